package agent

import (
	"io"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/history"
	"picoclaw-lite/agent/ollama"
)

// maxOverestimate bounds how much better than the estimate a tokenizer does, even in the script that suits it best.
const maxOverestimate = 4

// checkLength returns an error of kind TooLong for a text that could never fit a context window.
func checkLength(window int, text string) error {
	if !exceeds(sectionOf(text), window*maxOverestimate) {
		return nil
	}
	return ollama.Errorf(ollama.TooLong, "the input of %d bytes does not fit the context window of %d tokens: "+
		"shorten it, or raise agents.defaults.context_window", len(text), window)
}

// checkCallerTools is checkLength for a caller's tools, whose schemas grow when their references are written out.
func checkCallerTools(task Task, window int) error {
	if !task.CallerRunsTools {
		return nil
	}
	var texts []string
	for _, tool := range task.Tools {
		parameters, err := schemaOf(tool).Parameters()
		if err != nil {
			return ollama.Errorf(ollama.BadInput, "the schema of the tool %s is too large: simplify it", tool.Name)
		}
		texts = append(texts, tool.Name, tool.Description, string(parameters))
	}
	return checkLength(window, strings.Join(texts, ""))
}

func (t Task) inputText() string {
	var texts []string
	for _, message := range t.Input {
		texts = append(texts, message.Content)
		for _, call := range message.ToolCalls {
			texts = append(texts, call.Function.Arguments.String())
		}
	}
	return strings.Join(texts, "")
}

// exceeds reports whether a text is estimated at more than limit tokens. Its cost is bounded by the limit.
func exceeds(text *io.SectionReader, limit int) bool {
	return text.Size()*ollama.MaxTokensPerByte > int64(limit) && countTokens(text, limit) > limit
}

// countTokens estimates a text's tokens. It stops counting once they are over the limit.
func countTokens(text *io.SectionReader, limit int) (tokens int) {
	chunk := make([]byte, min(text.Size(), 32<<10))
	for at := int64(0); at < text.Size() && tokens <= limit; at += int64(len(chunk)) {
		n, _ := text.ReadAt(chunk, at) // a fault shows when the text is read for the model
		tokens += ollama.EstimateTokens(string(chunk[:n]))
	}
	return tokens
}

func sectionOf(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

// room is how many estimated tokens the prompt may have. It is less where Ollama has counted more than was estimated.
func (p *prompt) room() int {
	room := p.model.Window - p.maxTokens
	if m := p.measured; 0 < m.Estimate && m.Estimate < m.Tokens {
		const damping = 200 // a short prompt is mostly the template's own text, and says little about a long one
		return m.Estimate + int(int64(room-m.Tokens)*int64(m.Estimate+damping)/int64(m.Tokens+damping))
	}
	return room
}

func (p *prompt) measure(reply ollama.Reply) {
	estimate := ollama.EstimateTokens(p.model.System) + reply.EstimatedTokens
	p.measured = history.Size{Estimate: estimate, Tokens: reply.Usage.PromptTokens}
}

// ownTokens is the size of the prompt without the history.
func (p *prompt) ownTokens(steps []Step) int {
	messages := append(p.turn(steps).Messages, api.Message{Content: p.model.System + p.system})
	return ollama.Request{Messages: messages, Tools: p.tools}.Tokens()
}

func (p *prompt) pastTokens() int {
	size := 0
	for _, turn := range p.past {
		size += ollama.MessageTokens(turn.Messages)
	}
	return size
}

// fit makes room for the reply: history leaves the prompt, and then the results of earlier rounds.
// Any cut makes Ollama read the rest again, so it frees half the room and many steps pass before the next.
func (p *prompt) fit(steps []Step) {
	if len(p.past) == 0 && len(steps) == 0 {
		return
	}
	room := p.room() - p.ownTokens(steps) // for the history
	if p.pastTokens() <= room {
		return
	}
	p.dropTurns(room / 2)
	if p.pastTokens() > room {
		p.past = nil
	}
	if room < 0 {
		p.dropResults(steps, (p.room()+p.ownTokens(nil))/2)
	}
}

// dropTurns drops the oldest turns, but never the newest, until the rest has no more than that many tokens.
func (p *prompt) dropTurns(most int) {
	for past := p.pastTokens(); len(p.past) > 1 && past > most; p.past = p.past[1:] {
		past -= ollama.MessageTokens(p.past[0].Messages)
	}
}

// dropResults drops the oldest long results, but none of the latest round, until the prompt has no
// more than that many tokens. It reports whether it dropped any.
func (p *prompt) dropResults(steps []Step, most int) (dropped bool) {
	own := p.ownTokens(steps)
	for i := p.firstWhole; own > most && slices.ContainsFunc(steps[i:], hasToolCalls); i++ {
		if isLongResult(steps[i]) {
			own -= ollama.EstimateTokens(steps[i].Content)
			p.firstWhole, dropped = i+1, true
		}
	}
	return dropped
}

func isLongResult(step Step) bool { return isResult(step) && len(step.Content) > minResultBytes/2 }

// shrink answers Ollama's verdict that the prompt is too long. It halves the history, or else drops the
// results of earlier rounds, or else halves the longest results. It reports false when none of that is left.
func (p *prompt) shrink(steps []Step) bool {
	switch {
	case len(p.past) > 1:
		p.dropTurns(p.pastTokens() / 2)
		return true
	case len(p.past) == 1:
		p.past = nil
		return true
	case p.dropResults(steps, 0):
		return true
	}
	longest := 0
	for _, step := range steps[p.firstWhole:] {
		if isResult(step) || isReport(step) {
			longest = max(longest, len(step.Content))
		}
	}
	if p.resultLimit > 0 {
		longest = min(longest, p.resultLimit)
	}
	if longest < minResultBytes/2 {
		return false
	}
	p.resultLimit = longest / 2
	return true
}

// crowded reports that the reply was cut off by the window, well short of its own limit.
func (p *prompt) crowded(reply ollama.Reply) bool {
	usage := reply.Usage
	return reply.CutOff && usage.TotalTokens >= p.model.Window-1 && usage.CompletionTokens < p.maxTokens/2
}

func (p *prompt) tooLong(steps []Step) error {
	cure := "shorten it, or raise agents.defaults.context_window (as far as " + p.task.ModelName + " allows)"
	if p.task.Instructions == "" {
		cure += ", or give the webhook instructions, so that it is read in parts"
	}
	return ollama.Errorf(ollama.TooLong,
		"the input of %d bytes, with about %d tokens of instructions, memory and tools, does not fit the context "+
			"window of %d tokens: %s",
		len(p.task.inputText()), p.ownTokens(steps)-ollama.MessageTokens(p.task.Input), p.model.Window, cure)
}
