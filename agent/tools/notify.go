package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"picoclaw-lite/agent"
)

// These two tools only check and acknowledge.
// Whoever records the run's steps sends the callback, and reads the arguments with Ran.
type (
	// MessageArgs is what the model passes to the message tool.
	MessageArgs struct {
		Content string `json:"content"`
	}
	// EscalateArgs is what the model passes to the escalate tool.
	EscalateArgs struct {
		Reason string `json:"reason"`
		Notes  string `json:"notes"`
	}
)

// Ran returns the arguments of a step in which the named tool did its work.
func Ran[Args any](step agent.Step, tool string) (args Args, ok bool) {
	if step.Kind != agent.ToolStep || step.Tool != tool || !step.Ran || step.Failed {
		return args, false
	}
	err := json.Unmarshal(step.Arguments, &args)
	return args, err == nil
}

func (toolbox) message() agent.Tool {
	return agent.Tool{
		Name:        "message",
		Description: "Tell the user about progress. Not for the final answer.",
		Params:      []agent.Param{required("content")},
		SideEffects: true,
		Run: agent.Typed(func(_ context.Context, args MessageArgs, _ int) (string, error) {
			if err := notBlank("content", args.Content); err != nil {
				return "", err
			}
			return "Sent. Go on, and end with your answer.", nil
		}),
	}
}

func (toolbox) escalate() agent.Tool {
	return agent.Tool{
		Name:        "escalate",
		Description: "Call in a human, if asked to or if you cannot go on.",
		Params:      []agent.Param{required("reason"), optional("notes", agent.String)},
		SideEffects: true,
		Adds:        agent.Always,
		Run: agent.Typed(func(_ context.Context, args EscalateArgs, _ int) (string, error) {
			if err := notBlank("reason", args.Reason); err != nil {
				return "", err
			}
			return "A human will be told. Now say so to the user.", nil
		}),
	}
}

func notBlank(name, value string) error {
	if strings.TrimSpace(value) == "" {
		return fmt.Errorf("%s is empty", name)
	}
	return nil
}
