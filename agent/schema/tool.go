package schema

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxParts bounds a schema whose references multiply. One this large would fill any prompt.
	maxParts, bytesPerPart = 2000, 100
	// maxValues bounds the work on a tool's schema before it is read. It leaves each part five values.
	maxValues = 5 * maxParts
	// maxExactInteger bounds the integers that survive Ollama, which passes numbers through float64.
	// It also lies just inside the bounds that JavaScript programs put on every integer.
	maxExactInteger = 1<<53 - 2
)

// Parameters restates a tool's schema in the few keywords that Ollama passes on to a model:
// references are written out, and limits move into descriptions.
func (s *Schema) Parameters() (json.RawMessage, error) {
	var d describer
	top := s.merged().withoutAlternatives() // Ollama keeps no alternatives at the top
	d.open = []*Schema{s}
	out := d.describe(top)
	if s.tooLarge || d.parts > maxParts {
		return nil, errors.New("it is too large")
	}
	object := Object()
	object.Required, object.Properties = out.Required, cmp.Or(out.Properties, object.Properties)
	return json.Marshal(object)
}

type describer struct {
	open  []*Schema // being described, so a reference to one of them is a cycle
	parts int
}

func (d *describer) describe(s *Schema) *Schema {
	d.parts++
	if d.parts > maxParts {
		return &Schema{}
	}
	m := s.merged()
	if slices.Contains(d.open, s) || slices.Contains(d.open, s.target) {
		return &Schema{Type: m.Type}
	}
	d.open = append(d.open, cmp.Or(s.target, s))
	defer func() { d.open = d.open[:len(d.open)-1] }()

	out := &Schema{Type: m.Type, Description: m.descriptionWithLimits(), Enum: m.Enum, Required: m.Required}
	own, _ := json.Marshal(out)
	d.parts += (len(own) + len(m.propertyNames())) / bytesPerPart
	for _, alternative := range m.AnyOf {
		out.AnyOf = append(out.AnyOf, d.describe(alternative))
	}
	for name, property := range m.properties() {
		out.SetProperty(name, d.describe(property))
	}
	if m.Items != nil && m.PrefixItems == nil {
		out.Items = d.describe(m.Items)
	}
	return out
}

// descriptionWithLimits appends the limits in JSON Schema's own words.
func (s *Schema) descriptionWithLimits() string {
	var keywords map[string]json.RawMessage
	text, _ := json.Marshal(s.limits)
	_ = json.Unmarshal(text, &keywords)
	var notes []string
	for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
		if value := string(keywords[keyword]); math.Abs(toFloat(json.Number(value))) <= maxExactInteger {
			notes = append(notes, keyword+" "+value)
		}
	}
	if notes == nil {
		return s.Description
	}
	return strings.TrimSpace(s.Description + " (" + strings.Join(notes, ", ") + ")")
}

// Arguments returns a tool call's arguments in the types that the schema declares. It converts only
// what loses nothing. Its error, which follows the tool's name, tells the model what to mend.
func (s *Schema) Arguments(arguments map[string]any) (any, error) {
	// Ollama can attach the arguments of an unknown tool to a known one, so strays are refused unless invited.
	top := s.merged().withoutAlternatives()
	isOpen := top.Properties == nil
	if top.AdditionalProperties != nil {
		isOpen = !top.AdditionalProperties.never
	}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if !isOpen && top.property(name) == nil {
			return nil, fmt.Errorf("has no argument %q. It takes: %s", name, cmp.Or(top.propertyNames(), "none"))
		}
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), maxTime, errTooCostly)
	defer cancel()
	v := &validator{ctx: ctx, plainIntegers: true}
	converted := v.convert(s, arguments)
	if err := v.validate(s, converted); err != nil {
		return nil, fmt.Errorf("was not run: %w", err)
	}
	return converted, nil
}

func (s *Schema) propertyNames() string {
	var names []string
	for name := range s.properties() {
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// convert returns the first reading of data that fits. If none does, it converts what it can of its members.
func (v *validator) convert(s *Schema, data any) any {
	defer v.leave()
	if !v.enter(1) || s == nil || v.validate(s, data) == nil {
		return data
	}
	m := s.merged()
	closest := v.convertMembers(m, data)
	candidates := []any{closest}
	for _, reading := range otherReadings(data) {
		candidates = append(candidates, v.convertMembers(m, reading))
	}
	for _, candidate := range candidates {
		for _, alternative := range append([]*Schema{nil}, m.AnyOf...) {
			if converted := v.convert(alternative, candidate); v.validate(s, converted) == nil {
				return converted
			}
		}
	}
	return closest
}

func (v *validator) convertMembers(s *Schema, data any) any {
	switch data := data.(type) {
	case []any:
		items := make([]any, len(data))
		for i, item := range data {
			items[i] = v.convert(s.item(i), item)
		}
		return items
	case map[string]any:
		object := map[string]any{}
		for name, value := range data {
			// Models fill in what they do not need with null or "".
			isBlank := value == nil || value == ""
			if !isBlank || v.validate(s.property(name), value) == nil {
				object[name] = v.convert(cmp.Or(s.property(name), s.AdditionalProperties), value)
			}
		}
		return object
	}
	return data
}

// otherReadings returns what else a model may have meant by a value.
func otherReadings(data any) []any {
	switch data := data.(type) {
	case bool:
		return []any{strconv.FormatBool(data)}
	case json.Number:
		// As text, 1.10 or a long id may already have lost digits.
		if whole := upTo(maxExactInteger, new(toFloat(data))); whole != nil {
			return []any{json.Number(strconv.FormatInt(int64(*whole), 10)), data.String()}
		}
	case string:
		if strings.EqualFold(data, "true") || strings.EqualFold(data, "false") {
			data = strings.ToLower(data)
		}
		var meant any
		if Decode([]byte(data), &meant) == nil && !strings.HasPrefix(strings.TrimSpace(data), `"`) {
			return append([]any{meant}, otherReadings(meant)...)
		}
	}
	return nil
}
