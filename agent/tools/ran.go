package tools

import (
	"encoding/json"

	"picoclaw-lite/agent"
)

// Ran returns the arguments of a step in which the named tool did its work.
func Ran[Args any](step agent.Step, tool string) (args Args, ok bool) {
	ok = step.Kind == agent.ToolStep && step.Tool == tool && step.Ran && !step.Failed && json.Unmarshal(step.Arguments, &args) == nil
	return args, ok
}
