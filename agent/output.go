package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// CheckSchema returns an error unless schema can serve as a Task's OutputSchema.
func CheckSchema(schema json.RawMessage) error {
	_, err := resolveSchema(schema)
	return err
}

func resolveSchema(text json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	var resolved *jsonschema.Resolved
	err := json.Unmarshal(text, &schema)
	if err == nil && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		err = errors.New("it must be an object")
	}
	if err == nil {
		// The library knows drafts 7 and 2020-12, and would fail every value under any other.
		if !strings.Contains(schema.Schema, "/draft-0") {
			schema.Schema = ""
		} else {
			schema.Schema = "http://json-schema.org/draft-07/schema#"
		}
		resolved, err = schema.Resolve(nil) // without a loader, nothing is fetched
	}
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid JSON Schema: %w", err)
	}
	return resolved, nil
}

func validate(schema *jsonschema.Resolved, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return schema.Validate(value)
}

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
