package openai

import (
	"net/http"
	"strings"

	wire "github.com/ollama/ollama/openai"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

func whole(q request, call store.Call) wire.ChatCompletion {
	message := wire.Message{Role: "assistant", Content: call.Result.Output, ToolCalls: q.toolCallsOf(call)}
	return wire.ChatCompletion{
		Id: "chatcmpl-" + call.ID, Object: "chat.completion", Created: call.CreatedAt.Unix(), Model: q.Model,
		Choices: []wire.Choice{{Message: message, FinishReason: &call.Result.FinishReason}}, Usage: *usageOf(call),
	}
}

func usageOf(call store.Call) *wire.Usage {
	u := call.Result.Usage
	return &wire.Usage{PromptTokens: u.PromptTokens, CompletionTokens: u.CompletionTokens, TotalTokens: u.TotalTokens}
}

// stream begins at the first text, so that most failures still get their status.
func (a api) stream(w http.ResponseWriter, r *http.Request, q request, call store.Call) error {
	c := &chunks{stream: web.NewStream(w), request: q, call: call}
	ended, err := a.wait(w, r, call, c.progress)
	if err == nil {
		err = c.end(ended)
	}
	if !c.stream.MustTell(err) {
		return err
	}
	return c.stream.Event("", problemOf(web.Public(a.Log, err), err))
}

// chunks sends text that, unlike our own events, cannot be taken back.
type chunks struct {
	stream  *web.Stream
	request request
	call    store.Call
	hasRole bool // a chunk has carried the role

	sent   string // of the current reply
	sentAt int    // the number of steps before that reply
	steps  int
}

func (c *chunks) progress(now web.Progress) error {
	if now.Outage != nil {
		return now.Outage
	}
	if now.Idle {
		return c.stream.KeepAlive()
	}
	c.steps = now.Steps
	return c.text(now.Text, false)
}

func (c *chunks) text(reply string, complete bool) error {
	more, continues := strings.CutPrefix(reply, c.sent)
	switch {
	case continues:
	case (!complete || reply == "") && strings.HasPrefix(c.sent, reply),
		strings.TrimSpace(reply) == strings.TrimSpace(c.sent):
		return nil // a second try has not caught up yet, the reply has no words, or only spaces differ
	case c.steps > c.sentAt:
		more = "\n\n" + reply // what was sent led up to a tool call
	default:
		return store.Errorf(store.ModelFault, "the model's reply changed after part of it was sent: "+
			"send the request again, or do without stream")
	}
	if more == "" {
		return nil
	}
	c.sent, c.sentAt = reply, c.steps
	return c.send(nil, wire.ChunkChoice{Delta: wire.Delta{Content: more}})
}

// send writes a chunk, which has one choice or else the usage.
func (c *chunks) send(usage *wire.Usage, choices ...wire.ChunkChoice) error {
	if !c.hasRole {
		choices[0].Delta.Role, c.hasRole = "assistant", true
	}
	return c.stream.Event("", struct {
		wire.ChatCompletionChunk
		Usage *wire.Usage `json:"usage"` // OpenAI sends null where Ollama's type sends nothing
	}{wire.ChatCompletionChunk{
		Id: "chatcmpl-" + c.call.ID, Object: "chat.completion.chunk", Created: c.call.CreatedAt.Unix(),
		Model: c.request.Model, Choices: append([]wire.ChunkChoice{}, choices...),
	}, usage})
}

// end gives the role, each tool call and the finish reason a chunk of its own: Home Assistant reads one thing of each.
func (c *chunks) end(call store.Call) error {
	if err := c.text(call.Result.Output, true); err != nil {
		return err
	}
	var choices []wire.ChunkChoice
	if !c.hasRole {
		choices = append(choices, wire.ChunkChoice{})
	}
	for _, toolCall := range c.request.toolCallsOf(call) {
		choices = append(choices, wire.ChunkChoice{Delta: wire.Delta{ToolCalls: []wire.ToolCall{toolCall}}})
	}
	for _, choice := range append(choices, wire.ChunkChoice{FinishReason: &call.Result.FinishReason}) {
		if err := c.send(nil, choice); err != nil {
			return err
		}
	}
	if c.request.StreamOptions.IncludeUsage {
		if err := c.send(usageOf(call)); err != nil {
			return err
		}
	}
	return c.stream.Line("data: [DONE]")
}
