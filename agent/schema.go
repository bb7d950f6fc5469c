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
	if keyword == "type" && json.Unmarshal(value, &names) != nil {
		names = []string{strings.Trim(string(value), `"`)}
	}
	return names
}

// formatOf is the schema without what crashes Ollama's grammar. The answer is still held to all of it.
func formatOf(schema json.RawMessage) json.RawMessage {
	return keepKeywords(schema, func(keyword string, value json.RawMessage) bool {
		switch keyword {
		case "pattern":
			return false
		case "minLength", "maxLength", "minItems", "maxItems":
			var count float64
			return json.Unmarshal(value, &count) != nil || count <= maxRepeats
		}
		return true
	})
}

// keepKeywords filters the keywords of a valid schema, or of a list of schemas, at every depth.
func keepKeywords(schema json.RawMessage, keep func(keyword string, value json.RawMessage) bool) json.RawMessage {
	inside := func(_ string, value json.RawMessage) json.RawMessage { return keepKeywords(value, keep) }
	return mapMembers(schema, func(keyword string, value json.RawMessage) json.RawMessage {
		if !keep(keyword, value) {
			return nil
		}
		switch keyword {
		case "const", "enum", "default", "examples": // these hold data
			return value
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependentRequired", "dependencies":
			return mapMembers(value, inside) // these hold the user's own names, which may look like keywords
		}
		return inside(keyword, value)
	})
}

// mapMembers replaces each member of an object or array, and leaves out those that become nil.
// It keeps their order, in which the model is made to write them.
func mapMembers(text json.RawMessage, replace func(name string, value json.RawMessage) json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, _ := decoder.Token()
	if _, nested := opening.(json.Delim); !nested {
		return text
	}
	var members [][]byte
	for decoder.More() {
		var name, label string
		if opening == json.Delim('{') {
			token, _ := decoder.Token()
			name, _ = token.(string)
			label = string(encode(name)) + ":"
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return text
		}
		if value = replace(name, value); value != nil {
			members = append(members, append([]byte(label), value...))
		}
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
