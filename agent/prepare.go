package agent

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/ollama"
)

// When Ollama finds an input longer than was estimated, it is prepared again for this much of the window.
const (
	retryPercent  = 70
	maxRetries    = 5 // enough for a model that takes each byte for a token
	maxQueryBytes = 2000
)

// The ways in which an input can be read.
const (
	Whole     = "whole"
	Condensed = "condensed"
	InParts   = "parts"
)

// Reading says how an input was read.
type Reading struct {
	Method  string          `json:"method"`
	Parts   int             `json:"parts"`
	Skipped []input.Skipped `json:"skipped,omitempty"`
}

// Passages is what a search of a folder found.
type Passages struct {
	Text    string          // for the model: the passages, the best first, each under its path and line
	Sources []Source        // one for each passage
	Skipped []input.Skipped // for the caller: what could not be searched
}

// Source is a passage of the notes that the model was shown.
type Source struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

// preparation brings a task's files and long input into a form that fits the window.
type preparation struct {
	task    Task // without the text of its documents
	model   ollama.Info
	journal *journal

	documents    []*document
	skippedNotes []input.Skipped
	// step is the record of how the input is read. It starts from an earlier attempt's, so that parts stay the same.
	step Step
}

// read reads the task's events and files, and finds the passages of its notes.
func (p *preparation) read(ctx context.Context) (err error) {
	began := time.Now()
	if p.model, err = p.task.Model.Describe(ctx, p.task.ModelName); err != nil {
		return err
	}
	if err := checkCallerTools(p.task, p.model.Window); err != nil {
		return err
	}
	if err := p.readEvents(); err != nil {
		return err
	}
	if err := p.readFiles(ctx); err != nil {
		return err
	}
	if p.task.Notes != nil && p.step.Kind == "" {
		found, err := p.task.Notes(ctx, p.query())
		if err != nil {
			return err
		}
		p.step.Content, p.step.Sources, p.skippedNotes = found.Text, found.Sources, found.Skipped
	}
	p.task.passages, p.step.Duration = p.step.Content, time.Since(began)
	return nil
}

// query is what the notes are searched for: the caller's words, or else the start of the events or the first file.
func (p *preparation) query() string {
	query := p.task.asked()
	if (query == "" || p.task.Events != nil) && len(p.documents) > 0 {
		start, _ := io.ReadAll(io.NewSectionReader(p.documents[0].text, 0, maxQueryBytes)) // a fault shows when it is read
		query = strings.ToValidUTF8(string(start), "")
	}
	return query
}

// asked is what the caller has said since the last answer.
func (t Task) asked() (text string) {
	for _, message := range t.Input {
		switch {
		case message.Role == ollama.Assistant && len(message.ToolCalls) == 0:
			text = ""
		case message.Role == ollama.User:
			text = ollama.Paragraphs(text, strings.TrimSpace(message.Content))
		}
	}
	return text
}

// purpose is what a long input is read for. Without one, no notes can be taken of it.
func (t Task) purpose() string {
	text := t.Instructions
	for _, message := range t.Input {
		if message.Role == ollama.System {
			text = ollama.Paragraphs(text, message.Content)
		}
	}
	return ollama.Paragraphs(text, t.asked())
}

// withoutLongest takes the text of the caller's longest message out of a task, and returns it with its index.
func (t Task) withoutLongest() (rest Task, text string, index int) {
	for i, message := range t.Input {
		if message.Role == ollama.User && len(message.Content) > len(text) {
			text, index = message.Content, i
		}
	}
	t.Input = slices.Clone(t.Input)
	if text != "" {
		t.Input[index].Content = ""
	}
	return t, text, index
}

// room is how many more tokens the first prompt of a task could take.
func (p *preparation) room(task Task, window int) int {
	model := p.model
	model.Window = window
	prompt := newPrompt(task, nil, model)
	prompt.setTools(task.Tools)
	return prompt.room() - prompt.ownTokens(nil)
}

// fit returns the task with its input in a form that fits a window. It reads in parts if need be.
func (p *preparation) fit(ctx context.Context, window int) (Task, error) {
	began := time.Now()
	p.separateLongMessage(window)
	if len(p.documents) == 0 {
		return p.task, p.record(ctx, "", 0, began)
	}
	room := p.room(p.task, window)
	hasPurpose := p.task.purpose() != ""
	if most := window * maxOverestimate; !hasPurpose && p.tokens(most) > most {
		return p.task, noPurpose(p.bytes(), p.model.Window)
	}
	if hasPurpose && !p.fits(room, window) {
		if err := p.condenseLogs(ctx); err != nil {
			return p.task, err
		}
	}
	if !hasPurpose || p.fits(room, window) {
		return p.whole(ctx, began)
	}
	return p.readInParts(ctx, window, room, began)
}

// fits reports whether the documents are worth trying whole. Ollama has the last word, and refuses quickly.
func (p *preparation) fits(room, window int) bool {
	tokens := p.tokens(2 * window)
	if p.bytes() >= 3*int64(tokens) { // prose, for which the estimate is high
		tokens = tokens * 10 / 11
	}
	return p.step.PartTokens == 0 && tokens <= room+min(p.task.MaxTokens, window/2)/2
}

// separateLongMessage makes a document of a message that is too long, if the rest says what to do with it.
func (p *preparation) separateLongMessage(window int) {
	rest, text, index := p.task.withoutLongest()
	if len(text) < window/4 || rest.purpose() == "" || p.room(p.task, window) >= 0 || p.room(rest, window) < window/4 {
		return
	}
	long := &document{message: index, text: sectionOf(text)}
	p.task, p.documents = rest, slices.Insert(p.documents, 0, long)
}

func (p *preparation) whole(ctx context.Context, began time.Time) (Task, error) {
	task, method := p.task, Whole
	task.Input = slices.Clone(task.Input)
	for _, d := range p.documents {
		text, err := io.ReadAll(io.NewSectionReader(d.text, 0, d.text.Size()))
		if err != nil {
			return task, err
		}
		message := &task.Input[d.message]
		message.Content = ollama.Paragraphs(message.Content, d.heading(len(text) > 0)+strings.TrimRight(string(text), "\n"))
		for _, picture := range d.pictures {
			message.Images = append(slices.Clip(message.Images), picture)
		}
		if d.condensed {
			method = Condensed
		}
	}
	return task, p.record(ctx, method, 1, began)
}

// record makes a step of how the input is read, unless an earlier attempt has, or there is nothing to say.
func (p *preparation) record(ctx context.Context, method string, parts int, began time.Time) error {
	if p.step.Kind != "" || method == "" && p.task.Notes == nil {
		return nil
	}
	p.step.Kind, p.step.Duration = PrepareStep, p.step.Duration+time.Since(began)
	if method != "" || p.skippedNotes != nil {
		p.step.Reading = &Reading{Method: cmp.Or(method, Whole), Parts: max(parts, 1), Skipped: p.skippedNotes}
		for _, d := range p.documents {
			p.step.Reading.Skipped = append(p.step.Reading.Skipped, d.skipped...)
		}
	}
	if method == InParts {
		return p.journal.add(ctx, p.step) // at once, since those who watch need the number of parts
	}
	p.journal.addLater(p.step)
	return nil
}

// mayRetry reports whether an input that Ollama has found too long can be prepared for a smaller window.
func (p *preparation) mayRetry(err error) bool {
	rest := p.task
	if len(p.documents) == 0 {
		rest, _, _ = rest.withoutLongest()
	}
	return ollama.KindOf(err) == ollama.TooLong && len(p.journal.of(0, 0)) == 0 && rest.purpose() != ""
}

// reset forgets how the input was read, and keeps the passages of the notes.
func (p *preparation) reset() {
	p.journal.takeBack(PrepareStep)
	p.step = Step{Content: p.step.Content, Sources: p.step.Sources}
}

func noPurpose(bytes int64, window int) error {
	return ollama.Errorf(ollama.BadInput, "the input of %d bytes does not fit the context window of %d tokens: to have it "+
		"read in parts, say what to do with it, in a message beside it or in the webhook's instructions; "+
		"or shorten it, or raise agents.defaults.context_window", bytes, window)
}
