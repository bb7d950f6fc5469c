package app

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/input"
)

// decodeStep reads a stored step. What it cannot read stays empty.
func decodeStep(stored json.RawMessage) (step agent.Step) {
	_ = json.Unmarshal(stored, &step)
	return step
}

// describeStep says in a few words what a step was.
func describeStep(step agent.Step) string {
	who := when(step.Subagent > 0, fmt.Sprintf("subagent %d: ", step.Subagent))
	switch {
	case step.Kind == agent.PrepareStep:
		return describePreparation(step)
	case step.Part > 0 && step.Fault == "":
		return fmt.Sprintf("notes %d, after %s: %s", step.Part, millis(step.Duration.Milliseconds()), clip(step.Content, 80))
	case step.Kind == agent.StartStep:
		return who + step.Tool + " begins"
	case step.Kind == agent.ToolStep:
		mark := "→"
		if step.Failed {
			mark = "failed:"
		}
		return fmt.Sprintf("%s%s %s %s %s", who, step.Tool, clip(string(step.Arguments), 60), mark, clip(step.Content, 80))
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

func skippedLines(skipped []input.Skipped) (lines []string) {
	for _, item := range skipped {
		lines = append(lines, fmt.Sprintf("Not read: %s, since %s.", item.Name, item.Reason))
	}
	return lines
}

// describePreparation says how the input was read, and what of the notes was shown.
func describePreparation(step agent.Step) string {
	var lines []string
	if reading := step.Reading; reading != nil {
		lines = append(lines, map[string]string{
			agent.Whole: "the input is read whole", agent.Condensed: "alike lines or events are condensed",
			agent.InParts: fmt.Sprintf("the input is read in %d parts", reading.Parts),
		}[reading.Method])
		lines = append(lines, skippedLines(reading.Skipped)...)
	}
	for _, source := range step.Sources {
		lines = append(lines, fmt.Sprintf("from the notes: %s, line %d", source.Path, source.Line))
	}
	return cmp.Or(strings.Join(lines, "\n"), "nothing in the notes matches")
}
