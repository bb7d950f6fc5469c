package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Types that only a tool with a Schema has.
const (
	number Type = "number"
	object Type = "object"
)

// maxExactInteger bounds the integers that survive Ollama, which passes numbers through float64.
const maxExactInteger = 1 << 53

// checkArguments returns a call's arguments in the types that the tool declares, with sorted
// keys. It converts only what loses nothing. Its error names the field, for the model to mend.
func checkArguments(tool Tool, raw json.RawMessage) (json.RawMessage, error) {
	arguments, err := decodeArguments(raw)
	if err != nil {
		return nil, err
	}
	params, open := tool.Params, false
	if tool.Schema != nil {
		params, open = paramsOf(tool.Schema)
	}
	// Ollama can attach the arguments of an unknown tool to a known one, so strays are refused.
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if !open && !slices.ContainsFunc(params, func(param Param) bool { return param.Name == name }) {
			return nil, fmt.Errorf("%s has no argument %q. It takes: %s", tool.Name, name, paramNames(params))
		}
	}
	for _, param := range params {
		if err := param.check(arguments); err != nil {
			return nil, fmt.Errorf("the argument %q %w", param.Name, err)
		}
	}

	checked := encode(arguments)
	if tool.Schema != nil {
		// A schema that cannot be read is left to the program that wrote it.
		if schema, err := resolveSchema(tool.Schema); err == nil {
			return checked, validate(schema, checked)
		}
	}
	return checked, nil
}

// check converts this param's argument in place.
func (p Param) check(arguments map[string]any) error {
	value, given := arguments[p.Name]
	// Models fill in what they do not need with null or "".
	blank := value == nil && p.Type != "" || value == "" && (p.Enum != nil || p.Type != String && p.Type != "")
	switch {
	case p.Required && (!given || blank):
		return errors.New("is required")
	case !given || blank:
		delete(arguments, p.Name)
		return nil
	}
	converted, ok := convert(value, p.Type, p.Items)
	text, _ := converted.(string)
	switch {
	case !ok && p.Items != "":
		return fmt.Errorf("must be an array of %ss", p.Items)
	case !ok:
		return fmt.Errorf("must be a JSON %s", p.Type)
	case p.Enum != nil && !slices.Contains(p.Enum, text):
		return fmt.Errorf("must be one of: %s", strings.Join(p.Enum, ", "))
	}
	arguments[p.Name] = converted
	return nil
}

// convert returns value as the wanted type. The empty type takes any value.
func convert(value any, want, items Type) (any, bool) {
	if text, ok := value.(string); ok && want != String && want != "" {
		if want == Boolean {
			text = strings.ToLower(text)
		}
		value, _ = decode([]byte(text)) // nil on failure, which has no type
	}
	switch v := value.(type) {
	case string:
		return v, want == String || want == ""
	case bool:
		if want == String {
			return strconv.FormatBool(v), true
		}
		return v, want == Boolean || want == ""
	case json.Number:
		return convertNumber(v, want)
	case map[string]any:
		return v, want == object || want == ""
	case []any:
		for i := range v {
			var ok bool
			if v[i], ok = convert(v[i], items, ""); !ok {
				return nil, false
			}
		}
		return v, want == Array || want == ""
	}
	return nil, want == ""
}

func convertNumber(value json.Number, want Type) (any, bool) {
	if want == number || want == "" {
		return value, true
	}
	if _, err := value.Int64(); err == nil && want == Integer {
		return value, true
	}
	// As text, 1.10 or a long id may already have lost digits.
	float, err := value.Float64()
	if err != nil || float != math.Trunc(float) || math.Abs(float) >= maxExactInteger {
		return nil, false
	}
	if want == String {
		return value.String(), true
	}
	return int64(float), want == Integer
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
	if !json.Valid(text) {
		return nil, errors.New("not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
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

func paramNames(params []Param) string {
	if len(params) == 0 {
		return "none"
	}
	names := make([]string, len(params))
	for i, param := range params {
		names[i] = param.Name
	}
	return strings.Join(names, ", ")
}
