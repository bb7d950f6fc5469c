package agent

import (
	"context"
	"encoding/json"
)

// Tool is something the model may ask for.
type Tool struct {
	Name        string
	Description string
	Params      []Param
	// Schema replaces Params for a tool whose JSON Schema comes from another program.
	Schema json.RawMessage
	// SideEffects marks a tool that must not run twice for one request of the model.
	SideEffects bool
	// Adds reports a use that adds something each time, as an append does. Such a use is never
	// repeated within a call, while any other is once something has changed. It may be nil.
	Adds func(arguments json.RawMessage) bool
	// Run's error is shown to the model, which may try again; it does not end the run.
	Run func(ctx context.Context, use Use) (string, error)

	// delegates is set, instead of Run, on the tools that hand a task to a subagent. The loop carries them out itself.
	delegates bool
}

// Always is the Adds of a tool that does nothing else.
func Always(json.RawMessage) bool { return true }

// Param is one argument of a tool. Ollama drops minimum, pattern and their kin,
// so limits belong in the description and are enforced by the tool.
type Param struct {
	Name        string
	Type        Type
	Description string
	Required    bool
	Enum        []string
	Items       Type // the element type of an Array
}

// Type is a JSON Schema type.
type Type string

// The types that a Param can have.
const (
	String  Type = "string"
	Integer Type = "integer"
	Boolean Type = "boolean"
	Array   Type = "array"
)

// Use is one call of a tool.
type Use struct {
	// Arguments is a JSON object that has passed the tool's Params or Schema.
	Arguments json.RawMessage
	// Budget is how many bytes of prose the prompt has room for; FitBudget measures other text.
	// A tool with more to say pages it.
	Budget int
}

// Typed adapts a function that takes its arguments as a struct.
func Typed[Args any](
	run func(ctx context.Context, args Args, budget int) (string, error),
) func(context.Context, Use) (string, error) {
	return func(ctx context.Context, use Use) (string, error) {
		var args Args
		if err := json.Unmarshal(use.Arguments, &args); err != nil {
			return "", err
		}
		return run(ctx, args, use.Budget)
	}
}
