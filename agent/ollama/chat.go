package ollama

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
)

// The roles that a message can have.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// ToolCall is the model's request for a tool, with its arguments as they came. In a Reply, nothing has been checked.
type ToolCall struct {
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// InPrompt returns the tool call as a message holds it. Arguments that are no JSON object are left out.
func (c ToolCall) InPrompt() api.ToolCall {
	arguments := c.Arguments
	var quoted string
	if json.Unmarshal(arguments, &quoted) == nil {
		arguments = []byte(quoted)
	}
	call := api.ToolCall{ID: c.ID, Function: api.ToolCallFunction{Name: c.Name}}
	if json.Unmarshal(arguments, &call.Function.Arguments) != nil {
		call.Function.Arguments = api.NewToolCallFunctionArguments()
	}
	return call
}

// Usage counts tokens. The prompt's count includes what Ollama had cached.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

// Add returns the sum of both.
func (u Usage) Add(other Usage) Usage {
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.TotalTokens += other.TotalTokens
	return u
}

// Request asks for one reply.
type Request struct {
	Model       string
	Messages    []api.Message
	Tools       api.Tools
	Format      json.RawMessage // a JSON Schema that the reply is made to follow
	MaxTokens   int             // half the window if zero
	Temperature *float64
	Stop        []string
	Sampling    map[string]float64 // more options, by Ollama's names
	Think       string             // "" or "off" for none, "on", "low", "medium" or "high"
	OnText      func(string)       // receives the content as it is generated; may be nil
	// IsPart marks one of the many requests for a long input, between which other calls may have their turn.
	IsPart bool
}

// Reply is a reply that Ollama finished.
type Reply struct {
	Content string
	Calls   []ToolCall
	Thought bool // the model thought first; the thinking is not kept
	CutOff  bool // it ran out of tokens
	Usage   Usage
	// EstimatedTokens is what Request.Tokens made of the prompt, to compare with Ollama's count.
	EstimatedTokens int
	// CachedTokens is how many of the prompt's tokens Ollama did not have to read. Older releases do not tell.
	CachedTokens int
	// Duration is the whole request; the other two are Ollama's time for the prompt and for the reply.
	Duration, PromptDuration, EvalDuration time.Duration
}

// chunk is the part of api.ChatResponse that matters here. It keeps a call's
// arguments raw: that type rounds long integers and fails on a string.
type chunk struct {
	Message struct {
		Content   string `json:"content"`
		Thinking  string `json:"thinking"`
		ToolCalls []struct {
			ID       string   `json:"id"`
			Function ToolCall `json:"function"`
		} `json:"tool_calls"`
	} `json:"message"`
	Done       bool   `json:"done"`
	DoneReason string `json:"done_reason"`
	Error      string `json:"error"`
	api.Metrics
}

const (
	maxChunkBytes = 512 // one token with its JSON around it
	// The slowest Raspberry Pi reads about 2.5 tokens a second.
	slowestRead = 400 * time.Millisecond
	// A timeout of a few seconds means a fast machine, which gets that long for this many tokens.
	tokensPerTimeout = 64
)

// Chat returns the model's reply. It posts the request itself, since api.Client
// allocates 8 MB for each and takes an unfinished reply for a whole one.
func (c *Client) Chat(ctx context.Context, request Request) (Reply, error) {
	model, err := c.describe(ctx, request.Model)
	if err != nil {
		return Reply{}, err
	}
	if !model.Vision && slices.ContainsFunc(request.Messages, HasPictures) { // Ollama would answer without them
		return Reply{}, Errorf(Refused, "the model %s cannot see pictures: choose one that can, such as gemma3:4b",
			request.Model)
	}
	if request.MaxTokens <= 0 {
		request.MaxTokens = model.Window / 2
	}

	reply := Reply{EstimatedTokens: request.Tokens()}
	var content strings.Builder
	began := time.Now()
	err = stream(ctx, c, exchange{
		path:       "/api/chat",
		model:      request.Model,
		body:       c.chatRequest(model, request),
		promptTime: time.Duration(reply.EstimatedTokens) * min(slowestRead, c.options.Timeout/tokensPerTimeout),
		maxBytes:   maxReplyBytes + int64(request.MaxTokens)*maxChunkBytes,
	}, func(part *chunk) (bool, error) {
		if part.Error != "" {
			return false, reportedError(Flaky, request.Model, part.Error)
		}
		content.WriteString(part.Message.Content)
		if request.OnText != nil && part.Message.Content != "" {
			request.OnText(part.Message.Content)
		}
		reply.add(part)
		return part.Done, nil
	})
	c.learn(request.Model, model, err)
	if KindOf(err) == BadAnswer && model.ownParser {
		c.preventHang(ctx, request.Model)
	}
	if err != nil {
		return Reply{}, err
	}
	reply.Content, reply.Duration = content.String(), time.Since(began)
	return reply, nil
}

// preventHang unloads a model whose parser has failed, on a release where it would answer no further request.
func (c *Client) preventHang(ctx context.Context, model string) {
	if version, _ := c.Version(ctx); IsOlder(version, FirstWithoutHang) {
		_ = c.unload(ctx, model) // if that fails, the next request times out and says so
	}
}

// Probe asks for one token of a fixed prompt, with the load settings of real requests.
// If it fails too, a fault lies with the server or the model, and not with a call.
func (c *Client) Probe(ctx context.Context, model string) error {
	_, err := c.Chat(ctx, Request{Model: model, Messages: []api.Message{{Role: User, Content: "Hi"}}, MaxTokens: 1})
	if KindOf(err) == BadAnswer { // the model ran, and one token is no whole reply
		return nil
	}
	return err
}

func (r *Reply) add(part *chunk) {
	for _, call := range part.Message.ToolCalls {
		call.Function.ID = call.ID
		r.Calls = append(r.Calls, call.Function)
	}
	r.Thought = r.Thought || part.Message.Thinking != ""
	r.CutOff = part.DoneReason == "length"
	r.Usage = Usage{part.PromptEvalCount, part.EvalCount, part.PromptEvalCount + part.EvalCount}
	r.PromptDuration, r.EvalDuration = part.PromptEvalDuration, part.EvalDuration
	if part.PromptEvalCachedCount != nil {
		r.CachedTokens = *part.PromptEvalCachedCount
	}
}

// chatRequest adds the settings that every request carries. Changing num_ctx or
// shift would reload the model; without truncate and shift, Ollama cuts silently.
func (c *Client) chatRequest(model description, request Request) *api.ChatRequest {
	body := &api.ChatRequest{
		Model:    model.address,
		Messages: arrange(model.System, request.Messages),
		Tools:    request.Tools,
		Format:   request.Format,
		Stream:   new(true),
		Think:    &api.ThinkValue{Value: model.think(request.Think)},
		Truncate: new(false),
		Shift:    new(false),
		Options:  map[string]any{"num_ctx": c.options.ContextWindow, "num_predict": request.MaxTokens},
	}
	if c.options.KeepAlive != 0 {
		body.KeepAlive = &api.Duration{Duration: c.options.KeepAlive}
	}
	if request.Temperature != nil {
		body.Options["temperature"] = *request.Temperature
	}
	for name, value := range request.Sampling {
		body.Options[name] = value
	}
	if len(request.Stop) > 0 {
		body.Options["stop"] = request.Stop
	}
	return body
}
