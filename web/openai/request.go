package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	wire "github.com/ollama/ollama/openai"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

const maxStops, maxTools = 4, 128 // as at OpenAI

// request is the part of a chat completion request that can be honoured, and the meta of its audit payload.
// Ollama's own type lacks tool_choice and user, and drops most of a tool's schema.
type request struct {
	Model               string              `json:"model"`
	Messages            []message           `json:"messages"`
	Stream              bool                `json:"stream,omitempty"`
	StreamOptions       wire.StreamOptions  `json:"stream_options,omitzero"`
	MaxTokens           *int                `json:"max_tokens,omitempty"`
	MaxCompletionTokens *int                `json:"max_completion_tokens,omitempty"`
	Temperature         *float64            `json:"temperature,omitempty"`
	Stop                stops               `json:"stop,omitempty"`
	ReasoningEffort     string              `json:"reasoning_effort,omitempty"`
	ResponseFormat      wire.ResponseFormat `json:"response_format,omitzero"`
	Tools               []tool              `json:"tools,omitempty"`
	ToolChoice          json.RawMessage     `json:"tool_choice,omitempty"`
	ParallelToolCalls   *bool               `json:"parallel_tool_calls,omitempty"`
	User                web.Label           `json:"user,omitempty"`

	sampling map[string]float64
}

// stops is one string, or an array of them.
type stops []string

func (s *stops) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		raw = fmt.Appendf(nil, "[%s]", raw)
	}
	return json.Unmarshal(raw, (*[]string)(s))
}

type message struct {
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	ToolCalls  []wire.ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
}

// paramError is a refusal that the error's param field can point at.
type paramError struct {
	error
	param string
}

func (e paramError) Unwrap() error { return e.error }

func refuse(param, format string, args ...any) error {
	return paramError{store.Errorf(store.Invalid, "%s %s", param, fmt.Sprintf(format, args...)), param}
}

// samplingRanges has the fields that are Ollama's options of the same name.
var samplingRanges = map[string]struct{ least, most float64 }{
	"top_p": {0, 1}, "min_p": {0, 1}, "top_k": {0, math.MaxInt32}, "seed": {math.MinInt64, math.MaxInt64},
	"frequency_penalty": {-2, 2}, "presence_penalty": {-2, 2},
}

func decode(body []byte) (q request, err error) {
	var fields map[string]json.RawMessage
	if err := cmp.Or(web.DecodeJSON(body, &q), web.DecodeJSON(body, &fields)); err != nil {
		return q, err
	}
	q.sampling = map[string]float64{}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		name, value := strings.ToLower(field), strings.Join(strings.Fields(string(fields[field])), "")
		number, err := strconv.ParseFloat(value, 64)
		switch allowed, isSampling := samplingRanges[name]; {
		case honoured(name, value):
		case name == "n" && number == 1, name == "top_logprobs" && err == nil && number == 0: // the defaults
		case !isSampling:
			return q, refuse(fmt.Sprintf("%.80s", field), "is not supported by this gateway: leave it out")
		case err != nil || number < allowed.least || number > allowed.most:
			return q, refuse(name, "is %.40s: use a number from %.0f to %.0f", value, allowed.least, allowed.most)
		default:
			q.sampling[name] = number
		}
	}
	return q, nil
}

// honoured reports whether a field is one of request's, is a mere hint, or has a value that asks for nothing.
func honoured(name, value string) bool {
	return slices.Contains([]string{
		"model", "messages", "stream", "stream_options", "max_tokens", "max_completion_tokens", "temperature", "stop",
		"reasoning_effort", "response_format", "tools", "tool_choice", "parallel_tool_calls", "user",
		"prompt_cache_key", "safety_identifier", "metadata",
	}, name) || slices.Contains([]string{"null", "false", "[]", "{}", `"auto"`, `"none"`, `["text"]`}, value)
}

// input puts the results of tools in the order of their calls, by which most chat templates pair the two.
func (q request) input(pictures []store.File) ([]store.Message, error) {
	var input, awaited []store.Message // awaited is the part of input that is kept free for the latest calls' results
	for i, m := range q.Messages {
		param := fmt.Sprintf("messages[%d]", i)
		next, err := contentOf(param+".content", m.Content, pictures)
		if err != nil {
			return nil, err
		}
		next.Role, next.ToolCalls = strings.ToLower(strings.TrimSpace(m.Role)), storedToolCalls(m.ToolCalls)
		if next.Role != "tool" {
			input = append(input, next)
			for _, call := range next.ToolCalls {
				input = append(input, store.Message{ResultOf: store.ToolCall{ID: call.ID, Name: call.Name}})
			}
			awaited = input[len(input)-len(next.ToolCalls):]
			continue
		}
		at := slices.IndexFunc(awaited, func(a store.Message) bool { return a.Role == "" && a.ResultOf.ID == m.ToolCallID })
		if at < 0 || at >= maxTools {
			return nil, refuse(param+".tool_call_id", "answers no tool call: send up to %d tool_calls just before it", maxTools)
		}
		next.ResultOf = awaited[at].ResultOf
		awaited[at] = next
	}
	return store.CleanMessages("messages", input)
}

// contentOf reads content that is a string, or an array of text and pictures.
func contentOf(param string, content json.RawMessage, pictures []store.File) (message store.Message, err error) {
	if web.IsAbsent(content) {
		return message, nil
	}
	if content[0] != '[' {
		err := store.DecodeField(param, content, &message.Content)
		return message, err
	}
	var parts []struct {
		Type, Text string
		Image      json.RawMessage `json:"image_url"` // a URL, or an object that has one
	}
	if err := store.DecodeField(param, content, &parts); err != nil {
		return message, err
	}
	var texts []string
	for _, part := range parts {
		if part.Type == "text" {
			texts = append(texts, part.Text)
			continue
		}
		if part.Type != "image_url" {
			return message, refuse(param, "has a part of type %.40q: send text and image_url only", part.Type)
		}
		_, saved, _ := strings.Cut(string(part.Image), `"`+savedPrefix)
		number, _, _ := strings.Cut(saved, `"`)
		i, err := strconv.ParseUint(number, 10, 8)
		if err != nil || int(i) >= len(pictures) {
			return message, refuse(param, "has an image_url that is no data: URL in base64, and nothing is fetched: "+
				"send the picture in base64")
		}
		message.Files = append(message.Files, pictures[i])
	}
	message.Content = strings.Join(texts, "\n")
	return message, nil
}

// apply makes the request's settings the call's options.
func (q request) apply(options *store.CallOptions, webhook store.Webhook, db *store.Store) (err error) {
	options.User, options.Temperature, options.Sampling = string(q.User), q.Temperature, q.sampling
	if t := q.Temperature; t != nil && (*t < 0 || *t > 2) {
		return refuse("temperature", "is %v: use 0 to 2", *t)
	}
	options.Think = map[string]store.Think{
		"none": "off", "minimal": "low", "low": "low", "medium": "medium", "high": "high", "xhigh": "high", "max": "high",
	}[strings.ToLower(strings.TrimSpace(q.ReasoningEffort))]
	if options.Think == "" && q.ReasoningEffort != "" && q.ReasoningEffort != "auto" {
		return refuse("reasoning_effort", "is %.40q: use none, low, medium or high", q.ReasoningEffort)
	}
	param, limit := "max_completion_tokens", q.MaxCompletionTokens
	if limit == nil {
		param, limit = "max_tokens", q.MaxTokens
	}
	if limit != nil {
		if *limit < 1 {
			return refuse(param, "is %d: use 1 or more", *limit)
		}
		options.MaxTokens = *limit
	}
	options.Stop = q.Stop
	if len(q.Stop) > maxStops || slices.Contains(q.Stop, "") {
		return refuse("stop", "must be a string that is not empty, or up to %d of them", maxStops)
	}
	switch format := q.ResponseFormat; {
	case format.Type == "" || format.Type == "text":
		return nil
	case format.Type != "json_object" && format.Type != "json_schema":
		return refuse("response_format.type", "is %.40q: use text, json_object or json_schema", format.Type)
	case webhook.OutputSchema != nil || len(webhook.Labels) > 0:
		return refuse("response_format", "cannot replace the webhook's own output schema or labels: leave it out")
	case format.JsonSchema != nil:
		options.OutputSchema, err = db.CleanSchema("response_format.json_schema.schema", format.JsonSchema.Schema)
	}
	if options.OutputSchema == nil {
		options.OutputSchema = json.RawMessage(`{"type":"object"}`)
	}
	return err
}
