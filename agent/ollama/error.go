package ollama

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// Kind says what a caller can do about an Error.
type Kind string

// The kinds of Error.
const (
	Down      Kind = "down"       // Ollama cannot be reached; waiting cures it
	Flaky     Kind = "flaky"      // a reset, a 5xx or a reply without its end; another try may work
	TooLong   Kind = "too_long"   // the prompt does not fit the context window
	NoModel   Kind = "no_model"   // Ollama does not have the model
	Timeout   Kind = "timeout"    // Ollama fell silent
	BadAnswer Kind = "bad_answer" // the model's reply is of no use
	Refused   Kind = "refused"    // the request cannot work as it stands
)

// Error is a failure to get an answer. Its message names the cause and the cure.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error of the given kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of the *Error in err's chain, or "" if there is none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

const (
	maxErrorBytes = 2048
	noToolSupport = "does not support tools"
)

// connectionError explains a request that got no complete reply.
func (c *Client) connectionError(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return Errorf(Down, "cannot reach Ollama at %s (%v): start it with `ollama serve`, or set ollama.host", c.options.Host.Redacted(), op.Err)
	}
	return Errorf(Flaky, "Ollama at %s broke off its reply (%v): see its log for the cause", c.options.Host.Redacted(), err)
}

// statusError explains a reply whose status is not 200.
func (c *Client) statusError(response *http.Response, model string) error {
	status, text := response.StatusCode, errorText(response.Body)
	switch {
	case status == http.StatusNotFound && strings.Contains(text, "model") && strings.Contains(text, "not found"):
		return Errorf(NoModel, "Ollama has no model %q: run `ollama pull %s`, or choose one that `ollama list` shows", model, model)
	case status == http.StatusNotFound, status < http.StatusBadRequest:
		return Errorf(Refused, "%s answered %s, which Ollama would not: check ollama.host", c.options.Host.Redacted(), response.Status)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Errorf(Refused, "Ollama answered %s (%s): check the model's name and api_key", response.Status, text)
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return reportedError(Flaky, model, response.Status+": "+text)
	}
	return reportedError(Refused, model, response.Status+": "+text)
}

// reportedError explains a failure in Ollama's own words. The wording differs
// between releases, so whatever is not recognised keeps the given kind.
func reportedError(kind Kind, model, text string) error {
	has := func(part string) bool { return strings.Contains(text, part) }
	switch {
	case (has("exceeds") || has("longer than")) && (has("context length") || has("context size")):
		return Errorf(TooLong, "the prompt does not fit the context window of %s: shorten it, or raise agents.defaults.context_window", model)
	case has(noToolSupport):
		return NoToolSupport(model)
	case has("more system memory"):
		return Errorf(Refused, "Ollama cannot load %s (%s): choose a smaller model, or lower agents.defaults.context_window", model, text)
	case has("invalid JSON schema"), has("invalid format"):
		return Errorf(Refused, "Ollama cannot follow the output schema (%s): simplify it", text)
	}
	return Errorf(kind, "Ollama failed (%s): see its log for the cause", text)
}

// NoToolSupport is the error for tools that a model cannot use.
func NoToolSupport(model string) error {
	return Errorf(Refused, "the model %s %s: choose one that does, or offer no tools", model, noToolSupport)
}

// errorText returns the message of a failed reply: Ollama's error field, or a proxy's plain text.
func errorText(body io.Reader) string {
	data, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // the status alone is an answer
	var reply struct{ Error string }
	if json.Unmarshal(data, &reply) == nil && reply.Error != "" {
		return reply.Error
	}
	return strings.Join(strings.Fields(string(data)), " ")
}
