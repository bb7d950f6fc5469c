package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"picoclaw-lite/agent/schema"
)

// checkArguments returns a call's arguments in the types that the tool declares, with sorted keys.
// Its error names the field, for the model to mend.
func checkArguments(tool Tool, raw json.RawMessage) (json.RawMessage, error) {
	arguments, err := decodeArguments(raw)
	if err != nil {
		return nil, err
	}
	converted, err := schemaOf(tool).Arguments(arguments)
	if err != nil {
		return nil, fmt.Errorf("%s %w", tool.Name, err)
	}
	return encode(converted), nil
}

// decodeArguments also takes an object that is written as a string, and nothing for an empty one.
func decodeArguments(raw json.RawMessage) (map[string]any, error) {
	value, err := decode(raw)
	if text, ok := value.(string); ok {
		value, err = decode([]byte(text))
	}
	if arguments, ok := value.(map[string]any); ok {
		return arguments, nil
	}
	if value != nil || err != nil {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return map[string]any{}, nil
}

func sameArguments(a, b json.RawMessage) bool {
	// A stored step may have been encoded anew.
	first, _ := decode(a)
	second, _ := decode(b)
	return bytes.Equal(encode(first), encode(second))
}

// decode reads JSON and keeps the digits of its numbers. No text at all is null.
func decode(text []byte) (value any, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	err = schema.Decode(text, &value)
	return value, err
}

// encode writes a value that came from JSON, compactly and with sorted keys.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was JSON can be JSON again
	return bytes.TrimSpace(text.Bytes())
}
