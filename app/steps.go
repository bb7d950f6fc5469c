package app

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/tools"
)

// decodeStep reads a stored step. What it cannot read stays empty.
func decodeStep(stored json.RawMessage) (step agent.Step) {
	_ = json.Unmarshal(stored, &step)
	return step
}

// describeStep puts a step on one line.
func describeStep(step agent.Step) string {
	who := when(step.Subagent > 0, fmt.Sprintf("subagent %d: ", step.Subagent))
	switch {
	case step.Kind == agent.StartStep:
		return who + step.Tool + " begins"
	case step.Kind == agent.ToolStep:
		return fmt.Sprintf("%s%s %s %s %s", who, step.Tool, clip(string(step.Arguments), 60), cmp.Or(when(step.Failed, "failed:"), "→"), clip(step.Content, 80))
	case step.Kind == agent.ReportStep:
		return who + "a subagent reports: " + clip(step.Content, 80)
	case step.Fault != "":
		return who + "the model's reply is of no use: " + step.Fault
	case len(step.Calls) == 0:
		return who + "the model answers, after " + millis(step.Duration.Milliseconds())
	}
	names := make([]string, len(step.Calls))
	for i, call := range step.Calls {
		names[i] = clip(call.Name, 40)
	}
	return who + "the model asks for " + strings.Join(names, ", ") + ", after " + millis(step.Duration.Milliseconds())
}

// showActivity tells of a tool's work on standard error.
func (p *program) showActivity(printer *answerPrinter, step agent.Step) {
	if step.Kind != agent.ToolStep {
		return
	}
	printer.endLine()
	if message, ok := tools.Ran[tools.MessageArgs](step, "message"); ok {
		p.note("» %s", message.Content)
	} else {
		p.note("· %s", describeStep(step))
	}
}
