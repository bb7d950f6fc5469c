package schema

import (
	"cmp"
	"reflect"
)

// merged returns one schema for s, the target of its $ref and the parts of its allOf. Where they
// share a keyword the first counts, so the result may allow more than s does, but never less.
func (s *Schema) merged() *Schema {
	m := &Schema{}
	parts, seen := []*Schema{s}, map[*Schema]bool{s: true}
	for i := 0; i < len(parts); i++ {
		part := parts[i]
		for _, next := range append([]*Schema{part.target}, part.AllOf...) {
			if next != nil && !seen[next] {
				parts, seen[next] = append(parts, next), true
			}
		}
		m.fillFrom(part)
	}
	m.Required = withoutRepeats(m.Required)
	return m
}

func withoutRepeats(names []string) (distinct []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			distinct, seen[name] = append(distinct, name), true
		}
	}
	return distinct
}

func (s *Schema) fillFrom(other *Schema) {
	own, others := reflect.ValueOf(&s.limits).Elem(), reflect.ValueOf(&other.limits).Elem()
	for i := range own.NumField() {
		if !others.Field(i).IsZero() && own.Field(i).IsZero() {
			own.Field(i).Set(others.Field(i))
		}
	}
	if s.Type == nil {
		s.Type = other.Type
	}
	if s.Enum == nil {
		s.Enum = other.Enum
	}
	if s.AnyOf == nil {
		s.AnyOf = other.alternatives()
	}
	if s.Items == nil && s.PrefixItems == nil {
		s.Items, s.PrefixItems = other.Items, other.PrefixItems
	}
	if s.Properties == nil && other.Properties != nil {
		s.Properties = Object().Properties
	}
	for name, property := range other.properties() {
		s.SetProperty(name, cmp.Or(s.property(name), property))
	}
	s.Required = append(s.Required, other.Required...)
	s.AdditionalProperties = cmp.Or(s.AdditionalProperties, other.AdditionalProperties)
	if other.PatternProperties != nil {
		s.AdditionalProperties = &Schema{}
	}
	s.Description, s.never = cmp.Or(s.Description, other.Description), s.never || other.never
	s.Then, s.Else = cmp.Or(s.Then, other.Then), cmp.Or(s.Else, other.Else)
}

// withoutAlternatives turns the properties of a merged schema's alternatives into optional ones of its own.
func (s *Schema) withoutAlternatives() *Schema {
	flat := &Schema{}
	flat.fillFrom(s)
	flat.AnyOf = nil
	for _, alternative := range append(s.alternatives(), s.Then, s.Else) {
		if alternative == nil {
			continue
		}
		alternative = alternative.merged()
		if other := alternative.AdditionalProperties; other != nil && !other.never {
			flat.AdditionalProperties = cmp.Or(s.AdditionalProperties, &Schema{})
		}
		for name, property := range alternative.properties() {
			if earlier := flat.property(name); earlier != nil {
				property = &Schema{AnyOf: []*Schema{earlier, property}}
			}
			flat.SetProperty(name, cmp.Or(s.property(name), property))
		}
	}
	return flat
}
