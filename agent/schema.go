package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxRepeats is the largest length or count that Ollama is asked to enforce. It spells each repeat out.
const maxRepeats = 100

// CheckSchema returns an error unless schema can serve as a Task's OutputSchema. It is
// stricter than the standard, by which any JSON object is a schema that allows all.
func CheckSchema(text json.RawMessage) (err error) {
	resolved, err := resolveSchema(text)
	if err != nil {
		return err
	}
	rules := *resolved.Schema()
	if rules.Extra, rules.Schema, rules.Title, rules.Description = nil, "", "", ""; string(encode(rules)) == "true" {
		return errors.New(`the schema asks for nothing; begin it like {"type":"object","properties":{…}}`)
	}
	keepKeywords(text, func(keyword string, value json.RawMessage) bool {
		for _, name := range typeNames(keyword, value) {
			if !slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, name) {
				err = fmt.Errorf("the type %.40q is none of object, array, string, number, integer, boolean and null", name)
			}
		}
		return true
	})
	return err
}

func typeNames(keyword string, value json.RawMessage) (names []string) {
	if keyword == "type" && json.Unmarshal(value, &names) != nil && value[0] == '"' {
		names = []string{strings.Trim(string(value), `"`)}
	}
	return names
}

// formatOf is the schema without what crashes Ollama's grammar. The answer is still held to all of it.
func formatOf(schema json.RawMessage) json.RawMessage {
	return keepKeywords(schema, func(keyword string, value json.RawMessage) bool {
		switch keyword {
		case "pattern":
			return value[0] != '"'
		case "minLength", "maxLength", "minItems", "maxItems":
			var count float64
			return json.Unmarshal(value, &count) != nil || count <= maxRepeats
		}
		return true
	})
}

// keepKeywords filters the members of a valid schema at every depth. It keeps their order, in which the model
// is made to write them. A property that is named like a keyword shows by its value, which is an object.
func keepKeywords(text json.RawMessage, keep func(keyword string, value json.RawMessage) bool) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, _ := decoder.Token()
	if _, nested := opening.(json.Delim); !nested {
		return text
	}
	var members [][]byte
	for decoder.More() {
		var keyword, label string
		if opening == json.Delim('{') {
			token, _ := decoder.Token()
			keyword, _ = token.(string)
			label = string(encode(keyword)) + ":"
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return text
		}
		if !keep(keyword, value) {
			continue
		}
		if !slices.Contains([]string{"const", "enum", "default", "examples"}, keyword) { // these hold data
			value = keepKeywords(value, keep)
		}
		members = append(members, append([]byte(label), value...))
	}
	closing, _ := decoder.Token()
	return fmt.Appendf(nil, "%v%s%v", opening, bytes.Join(members, []byte(",")), closing)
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
		return nil, fmt.Errorf("the schema is not valid JSON Schema that stands alone (%w); correct it", err)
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
