package ollama

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
)

// Kind says what a caller can do about an Error.
type Kind string

// The kinds of Error.
const (
	Down      Kind = "down"       // Ollama cannot be reached; waiting cures it
	Flaky     Kind = "flaky"      // a reset, a 5xx, a failed load or a reply without its end
	TooLong   Kind = "too_long"   // the prompt does not fit the context window
	BadInput  Kind = "bad_input"  // the input cannot be read
	NoVision  Kind = "no_vision"  // the input has a picture, and the model cannot see
	NoModel   Kind = "no_model"   // Ollama does not have the model
	Timeout   Kind = "timeout"    // Ollama fell silent
	BadAnswer Kind = "bad_answer" // the model's reply is of no use
	Refused   Kind = "refused"    // the request cannot work as it stands
)

// Error is a failure to get an answer. Its message names the cause and the cure.
type Error struct {
	Kind    Kind
	Message string
	noRoute bool // the server lacks that part of Ollama's API, at least for now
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

// IsRetryable reports a request that failed in a way which may be the server's fault, and may pass.
func IsRetryable(err error) bool {
	kind := KindOf(err)
	return kind == Down || kind == Flaky || kind == Timeout
}

const (
	maxErrorBytes = 2048
	noToolSupport = "does not support tools"
)

func isNoRoute(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.noRoute
}

// connectionError explains a request that got no complete reply.
func (c *Client) connectionError(err error) error {
	host := c.options.Host.Redacted()
	op, _ := errors.AsType[*net.OpError](err)
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	switch {
	case strings.Contains(err.Error(), "too many open files"): // a failed look-up keeps only the words
		return Errorf(Down, "cannot open a connection to Ollama (%v): "+
			"raise the limit on open files, as with `ulimit -n`", err)
	case op != nil && op.Op == "dial" && c.options.MaySleep:
		return Errorf(Down, "cannot reach Ollama at %s (%v): if its machine is on, start it there with OLLAMA_HOST=0.0.0.0, "+
			"and check its address in ollama.prefer", host, op.Err)
	case op != nil && op.Op == "dial":
		return Errorf(Down, "cannot reach Ollama at %s (%v): start it with `ollama serve`, or set ollama.host",
			host, op.Err)
	case strings.HasPrefix(err.Error(), "tls: "):
		return Errorf(Flaky, "cannot make a secure connection to Ollama at %s (%v): "+
			"check the certificate of the proxy before it, or write http:// if it has none", host, err)
	case syntax != nil:
		return c.notOllama("with something other than JSON")
	}
	return Errorf(Flaky, "Ollama at %s broke off its reply (%v): see its log, and any proxy or tunnel before it",
		host, err)
}

// notOllama may pass, since a proxy answers in its own way while Ollama restarts behind it.
func (c *Client) notOllama(answer string) error {
	message := fmt.Sprintf("%s answered %s, which Ollama would not: check ollama.host", c.options.Host.Redacted(), answer)
	return &Error{Kind: Flaky, Message: message, noRoute: true}
}

// statusError explains a reply whose status is not 200.
func (c *Client) statusError(response *http.Response, model string) error {
	const cancelled = 499 // Ollama's status for a request that its own shutdown has cut off
	status, text := response.StatusCode, errorText(response.Body)
	switch {
	case status == http.StatusNotFound && strings.Contains(text, "model") && strings.Contains(text, "not found"):
		return Errorf(NoModel, "Ollama has no model %q: run `ollama pull %[1]s`, or choose one that `ollama list` shows",
			model)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented,
		status < http.StatusBadRequest:
		return c.notOllama(response.Status)
	case status == http.StatusForbidden && strings.Contains(text, "cloud is disabled"):
		return cloudError(model)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Errorf(Refused, "Ollama answered %s (%s): check the model's name and api_key", response.Status, text)
	case status == http.StatusInternalServerError && isBadReply(text):
		return badReply(text)
	case status >= cancelled, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return reportedError(Flaky, model, response.Status+": "+text)
	}
	return reportedError(Refused, model, response.Status+": "+text)
}

// reportedError explains a failure in Ollama's own words. The wording differs
// between releases, so whatever is not recognised keeps the given kind.
func reportedError(kind Kind, model, text string) error {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	switch {
	case isBadReply(text):
		return badReply(text)
	case has("exceeds", "longer than") && has("context length", "context size"):
		return Errorf(TooLong, "the prompt does not fit the context window of %s: "+
			"shorten it, or raise agents.defaults.context_window", model)
	case has(noToolSupport):
		return NoToolSupport(model)
	case has("memory", "failed to allocate", "unable to allocate", "signal: killed"):
		return Errorf(Flaky, "Ollama is short of memory for %s (%s): "+
			"free some, choose a smaller model, or lower agents.defaults.context_window", model, text)
	case has("invalid JSON schema", "invalid format:", "JSON schema conversion failed", "parse grammar"):
		return Errorf(Refused, "Ollama cannot follow the output schema (%s): simplify it", text)
	}
	return Errorf(kind, "Ollama failed (%s): see its log for the cause", text)
}

// isBadReply reports an error that is about what the model wrote. Ollama passes its parsers' errors
// on bare, with the status of a crash, so only their first words tell them from one.
func isBadReply(text string) bool {
	return text == "EOF" || slices.ContainsFunc([]string{
		"invalid character", "unexpected end of JSON", "json: cannot unmarshal", "XML syntax error", "xml: ",
		"expected element type", "failed to parse JSON", "failed to parse XML", "failed to parse Laguna",
		"failed to parse function call", "error parsing tool call", "empty function name", "empty Laguna",
		"empty Glimmer", "undeclared Glimmer", "parse Glimmer", "Glimmer recipient", "incomplete GLM tool call",
		"mismatched arg_key", "tool '", "llama-server returned invalid tool call", "prediction aborted",
	}, func(start string) bool { return strings.HasPrefix(text, start) })
}

func badReply(text string) error {
	return Errorf(BadAnswer, "Ollama could not read what the model wrote: %.200s", text)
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
