// Package schema reads JSON Schema, from draft 4 to 2020-12, holds values to it, and restates it for Ollama.
//
// It has a validator of its own because no library's can be stopped or bounded: on a recursive
// union they take time and memory that grow exponentially with the depth of the value.
package schema

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"github.com/dlclark/regexp2/v2"
	orderedmap "github.com/wk8/go-ordered-map/v2"
)

// Schema is a JSON Schema in the terms of draft 2020-12.
type Schema struct {
	Type        Types  `json:"type,omitempty"`
	Description string `json:"description,omitempty"`
	Enum        []any  `json:"enum,omitempty"`
	limits

	Required []string `json:"required,omitempty"`
	// Properties keep their order, in which the model is made to write them.
	Properties            *orderedmap.OrderedMap[string, *Schema] `json:"properties,omitempty"`
	AdditionalProperties  *Schema                                 `json:"additionalProperties,omitempty"`
	PatternProperties     map[string]*Schema                      `json:"patternProperties,omitempty"`
	PropertyNames         *Schema                                 `json:"propertyNames,omitempty"`
	UnevaluatedProperties *Schema                                 `json:"unevaluatedProperties,omitempty"`

	PrefixItems      []*Schema `json:"prefixItems,omitempty"`
	Items            *Schema   `json:"items,omitempty"`
	Contains         *Schema   `json:"contains,omitempty"`
	UnevaluatedItems *Schema   `json:"unevaluatedItems,omitempty"`

	AllOf []*Schema `json:"allOf,omitempty"`
	AnyOf []*Schema `json:"anyOf,omitempty"`
	OneOf []*Schema `json:"oneOf,omitempty"`
	Not   *Schema   `json:"not,omitempty"`
	If    *Schema   `json:"if,omitempty"`
	Then  *Schema   `json:"then,omitempty"`
	Else  *Schema   `json:"else,omitempty"`
	Ref   string    `json:"$ref,omitempty"`

	never    bool    // no value fits
	target   *Schema // of Ref
	patterns map[string]*regexp2.Regexp
	tooLarge bool  // it was not read
	problem  error // why a keyword of this very object cannot be used
}

// limits are the keywords that hold no schema, and that Ollama does not show to a model.
type limits struct {
	Default          json.RawMessage `json:"default,omitempty"`
	StringFormat     string          `json:"format,omitempty"`
	Pattern          string          `json:"pattern,omitempty"`
	Minimum          *float64        `json:"minimum,omitempty"`
	Maximum          *float64        `json:"maximum,omitempty"`
	ExclusiveMinimum *float64        `json:"exclusiveMinimum,omitempty"`
	ExclusiveMaximum *float64        `json:"exclusiveMaximum,omitempty"`
	MultipleOf       *float64        `json:"multipleOf,omitempty"`
	MinLength        *float64        `json:"minLength,omitempty"`
	MaxLength        *float64        `json:"maxLength,omitempty"`
	MinItems         *float64        `json:"minItems,omitempty"`
	MaxItems         *float64        `json:"maxItems,omitempty"`
	MinContains      *float64        `json:"minContains,omitempty"`
	MaxContains      *float64        `json:"maxContains,omitempty"`
	MinProperties    *float64        `json:"minProperties,omitempty"`
	MaxProperties    *float64        `json:"maxProperties,omitempty"`
	UniqueItems      bool            `json:"uniqueItems,omitempty"`
}

// Types is the keyword "type", which holds one name or several.
type Types []string

func allTypes() Types {
	return Types{"object", "array", "string", "number", "integer", "boolean", "null"}
}

// UnmarshalJSON implements json.Unmarshaler. What is no name is kept as its text, to be refused later.
func (t *Types) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*[]string)(t)) != nil {
		*t = Types{string(text)}
		_ = json.Unmarshal(text, &(*t)[0])
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (t Types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// Object returns the schema of an object that has no properties yet.
func Object() *Schema {
	return &Schema{Type: Types{"object"}, Properties: orderedmap.New[string, *Schema]()}
}

// SetProperty adds a property, or replaces one in its place.
func (s *Schema) SetProperty(name string, property *Schema) {
	if s.Properties == nil {
		s.Properties = Object().Properties
	}
	s.Properties.Set(name, property)
}

func (s *Schema) property(name string) *Schema {
	if s.Properties == nil {
		return nil
	}
	return s.Properties.Value(name)
}

func (s *Schema) properties() iter.Seq2[string, *Schema] {
	return func(yield func(string, *Schema) bool) {
		for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
			if !yield(pair.Key, pair.Value) {
				return
			}
		}
	}
}

func (s *Schema) alternatives() []*Schema { return slices.Concat(s.AnyOf, s.OneOf) }

// children returns the schemas that are written inside s.
func (s *Schema) children() []*Schema {
	all := []*Schema{
		s.AdditionalProperties, s.PropertyNames, s.UnevaluatedProperties,
		s.Items, s.Contains, s.UnevaluatedItems, s.Not, s.If, s.Then, s.Else,
	}
	all = slices.DeleteFunc(all, func(child *Schema) bool { return child == nil })
	for _, property := range s.properties() {
		all = append(all, property)
	}
	return slices.Concat(all, s.PrefixItems, s.AllOf, s.alternatives(), slices.Collect(maps.Values(s.PatternProperties)))
}
