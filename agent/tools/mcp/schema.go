package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxSchemaParts bounds a schema whose references multiply. One this large would fill any prompt.
const maxSchemaParts = 2000

// A property holds the only keywords that Ollama passes on to a model.
type property struct {
	Type        any                 `json:"type,omitempty"`
	Description string              `json:"description,omitempty"`
	Enum        []any               `json:"enum,omitempty"`
	Items       *property           `json:"items,omitempty"`
	AnyOf       []property          `json:"anyOf,omitempty"`
	Properties  map[string]property `json:"properties,omitzero"`
	Required    []string            `json:"required,omitempty"`
}

// reduceSchema rewrites a tool's schema so that its meaning survives Ollama: references are written
// out and limits move into descriptions. The result never refuses what the server would accept.
func reduceSchema(input any) (json.RawMessage, error) {
	encoded, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	var root jsonschema.Schema
	if err := json.Unmarshal(encoded, &root); err != nil {
		return nil, err
	}
	r := reducer{root: &root}
	reduced := r.reduce(&root)
	if r.parts > maxSchemaParts {
		return nil, errors.New("it is too large")
	}
	// Ollama keeps no alternatives at the top, so their properties become optional ones.
	top := property{Type: "object", Properties: map[string]property{}, Required: reduced.Required}
	for _, part := range append(reduced.AnyOf, reduced) {
		for name, p := range part.Properties {
			if other, clash := top.Properties[name]; clash {
				p = property{AnyOf: []property{other, p}}
			}
			top.Properties[name] = p
		}
	}
	return json.Marshal(top)
}

type reducer struct {
	root  *jsonschema.Schema
	open  []*jsonschema.Schema // being reduced, so a reference to one of them is a cycle
	parts int
}

func (r *reducer) reduce(s *jsonschema.Schema) property {
	if r.parts++; s == nil || r.parts > maxSchemaParts {
		return property{}
	}
	p := property{Type: typeOf(s)}
	if slices.Contains(r.open, s) {
		return p
	}
	r.open = append(r.open, s)
	defer func() { r.open = r.open[:len(r.open)-1] }()

	p.Description, p.Enum, p.Required = describe(s), s.Enum, s.Required
	if s.Const != nil {
		p.Enum = []any{*s.Const}
	}
	if s.Items != nil && len(s.PrefixItems) == 0 {
		p.Items = new(r.reduce(s.Items))
	}
	for _, alternative := range slices.Concat(s.AnyOf, s.OneOf) {
		p.AnyOf = append(p.AnyOf, r.reduce(alternative))
	}
	for name, child := range s.Properties {
		p.absorb(property{Properties: map[string]property{name: r.reduce(child)}})
	}
	for _, part := range append(slices.Clone(s.AllOf), r.target(s.Ref)) {
		if part != nil {
			p.absorb(r.reduce(part))
		}
	}
	return p
}

// target follows a reference to the root or one of its definitions. Any other allows every value.
func (r *reducer) target(ref string) *jsonschema.Schema {
	if name, ok := strings.CutPrefix(ref, "#/$defs/"); ok {
		return r.root.Defs[name]
	}
	if name, ok := strings.CutPrefix(ref, "#/definitions/"); ok {
		return r.root.Definitions[name]
	}
	if name, ok := strings.CutPrefix(ref, "#/properties/"); ok {
		return r.root.Properties[name]
	}
	if ref == "#" {
		return r.root
	}
	return nil
}

// absorb adds what other says and p does not.
func (p *property) absorb(other property) {
	if p.Type == nil {
		p.Type = other.Type
	}
	if p.Enum == nil {
		p.Enum = other.Enum
	}
	if p.AnyOf == nil {
		p.AnyOf = other.AnyOf
	}
	if p.Properties == nil {
		p.Properties = other.Properties
	} else {
		maps.Copy(p.Properties, other.Properties)
	}
	p.Description, p.Items = cmp.Or(p.Description, other.Description), cmp.Or(p.Items, other.Items)
	p.Required = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Required, other.Required))))
}

func typeOf(s *jsonschema.Schema) any {
	switch {
	case s.Type != "":
		return s.Type
	case len(s.Types) > 0:
		return s.Types
	}
	return nil
}

// describe appends the keywords that Ollama would drop, in JSON Schema's own words.
func describe(s *jsonschema.Schema) string {
	limits, err := json.Marshal(jsonschema.Schema{
		Default: s.Default, Format: s.Format, Pattern: s.Pattern,
		Minimum: meaningful(s.Minimum), Maximum: meaningful(s.Maximum),
		ExclusiveMinimum: s.ExclusiveMinimum, ExclusiveMaximum: s.ExclusiveMaximum,
		MinLength: s.MinLength, MaxLength: s.MaxLength, MinItems: s.MinItems, MaxItems: s.MaxItems,
	})
	var keywords map[string]json.RawMessage
	if err != nil || json.Unmarshal(limits, &keywords) != nil { // a schema without keywords is written as true
		return s.Description
	}
	var notes []string
	for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
		notes = append(notes, fmt.Sprintf("%s %s", keyword, keywords[keyword]))
	}
	return strings.TrimSpace(s.Description + " (" + strings.Join(notes, ", ") + ")")
}

// meaningful drops the bounds that JavaScript servers put on every integer.
func meaningful(bound *float64) *float64 {
	const largestSafeInteger = 1<<53 - 1
	if bound == nil || *bound >= largestSafeInteger || *bound <= -largestSafeInteger {
		return nil
	}
	return bound
}
