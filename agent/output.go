package agent

import (
	"encoding/json"
	"strings"
)

// jsonRequest shows the schema to the model. Ollama's format only limits which tokens it may choose.
func jsonRequest(schema json.RawMessage) string {
	return "Give your answer as JSON that follows this schema: " + string(encode(schema))
}

// askedForJSON reports an answer in words, after which the format was asked for.
func askedForJSON(step Step) bool { return !step.Failed && step.Feedback != "" }

// judgeJSON holds an answer against the output schema.
func (l *loop) judgeJSON(step Step, formatted bool) Step {
	text := strings.TrimSpace(unfence(strings.TrimSpace(step.Content)))
	switch err := validate(l.schema, []byte(text)); {
	case err == nil && !step.CutOff:
		step.Content = text
	case !formatted:
		step.Feedback = jsonRequest(l.task.OutputSchema)
	case step.CutOff:
		return fault(step, "its JSON was cut off by max_tokens", "Your JSON was too long. Give a shorter answer.")
	default:
		why := clip(err.Error(), minResultBytes)
		return fault(step, "it does not follow the output schema: "+why, "Your JSON does not follow the schema: "+why+"\nAnswer again.")
	}
	return step
}
