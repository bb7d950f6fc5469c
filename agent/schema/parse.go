package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	maxNesting     = 64
	patternTimeout = 250 * time.Millisecond
)

// Parse reads the schema of an answer, and refuses one that it could not enforce in full.
func Parse(text []byte) (*Schema, error) {
	r := newReader(text)
	root := r.resolve("#")
	finished := map[*Schema]bool{}
	for _, target := range r.targets {
		if loops(target, finished) {
			r.problem = errors.New("a $ref leads back to itself without passing a property or an item")
		}
	}
	if r.problem != nil {
		return nil, fmt.Errorf("the schema is not valid JSON Schema that stands alone (%w); correct it", r.problem)
	}
	return root, nil
}

// loops reports whether s can be applied to one value without end. finished holds false for the schemas on the way to s.
func loops(s *Schema, finished map[*Schema]bool) bool {
	if done, seen := finished[s]; seen || s == nil {
		return seen && !done
	}
	finished[s] = false
	for _, next := range slices.Concat(s.AllOf, s.alternatives(), []*Schema{s.target, s.Not, s.If, s.Then, s.Else}) {
		if loops(next, finished) {
			return true
		}
	}
	finished[s] = true
	return false
}

// ParseLeniently reads the schema of another program's tool. It leaves to that program the keywords
// that it cannot use, and patterns, which mean something else in each language.
func ParseLeniently(text []byte) *Schema {
	if bytes.Count(text, []byte(",")) > maxValues {
		return &Schema{tooLarge: true}
	}
	r := newReader(text)
	r.lenient = true
	return cmp.Or(r.resolve("#"), &Schema{})
}

// Check is stricter than Parse, and than the standard, by which any JSON object is a schema that allows all.
func Check(text json.RawMessage) error {
	s, err := Parse(text)
	if err != nil {
		return err
	}
	s.Description = ""
	if rules, _ := json.Marshal(s); string(rules) == "{}" || s.merged().never {
		return errors.New(`the schema asks for nothing; begin it like {"type":"object","properties":{…}}`)
	}
	return nil
}

// reader follows the references of one document, and keeps the first problem that it meets.
type reader struct {
	text    json.RawMessage
	targets map[string]*Schema // by $ref
	// members holds each object and array that a pointer has passed through, so that none is decoded twice.
	members map[string]map[string]json.RawMessage
	lenient bool
	problem error
}

func newReader(text []byte) *reader {
	return &reader{text: text, targets: map[string]*Schema{}, members: map[string]map[string]json.RawMessage{}}
}

func (r *reader) resolve(ref string) *Schema {
	if target, ok := r.targets[ref]; ok {
		return target
	}
	target := &Schema{}
	if json.Unmarshal(r.lookUp(ref), target) != nil {
		r.problem = cmp.Or(r.problem, fmt.Errorf(`%.80q is no part of it; a $ref looks like "#/$defs/NAME"`, ref))
		return nil
	}
	r.targets[ref] = target
	if !isShallow(target, maxNesting) {
		*target = Schema{problem: fmt.Errorf("it has a null in place of a schema, or more than %d levels", maxNesting)}
	}
	r.link(target)
	return target
}

func isShallow(s *Schema, levels int) bool {
	isDeep := func(child *Schema) bool { return !isShallow(child, levels-1) }
	return s != nil && levels > 0 && !slices.ContainsFunc(s.children(), isDeep)
}

// lookUp returns the part of the document that a JSON pointer names, or nil.
func (r *reader) lookUp(ref string) json.RawMessage {
	ref, _ = url.PathUnescape(ref)
	names := strings.Split(ref, "/")
	if names[0] != "#" {
		return nil
	}
	text, path := r.text, "#"
	for _, name := range names[1:] {
		if text == nil {
			break
		}
		if r.members[path] == nil {
			r.members[path] = membersOf(text)
		}
		text = r.members[path][strings.NewReplacer("~1", "/", "~0", "~").Replace(name)]
		path += "/" + name
	}
	return text
}

// membersOf returns those of an object by name, and those of an array by index. Other values have none.
func membersOf(text json.RawMessage) map[string]json.RawMessage {
	members := map[string]json.RawMessage{}
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil {
		_ = json.Unmarshal(text, &members)
	}
	for i, item := range items {
		members[strconv.Itoa(i)] = item
	}
	return members
}

func (r *reader) link(s *Schema) {
	if r.lenient {
		if s.problem != nil {
			s.limits = limits{}
		}
		if s.PatternProperties != nil {
			s.PatternProperties, s.AdditionalProperties = nil, &Schema{}
		}
	} else {
		r.problem = cmp.Or(r.problem, s.problem, s.compilePatterns())
	}
	if s.Ref != "" {
		s.target = r.resolve(s.Ref)
	}
	for _, child := range s.children() {
		r.link(child)
	}
}

// compilePatterns takes JavaScript's syntax, as the standard does, or else the one that Python, Rust and Go share.
func (s *Schema) compilePatterns() error {
	s.patterns = map[string]*regexp2.Regexp{}
	for _, pattern := range append(slices.Collect(maps.Keys(s.PatternProperties)), s.Pattern) {
		if _, isKey := s.PatternProperties[pattern]; pattern == "" && !isKey {
			continue
		}
		compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
		if err != nil {
			compiled, err = regexp2.Compile(pattern, regexp2.RE2)
		}
		if err != nil {
			return fmt.Errorf("the pattern %.80q is no regular expression", pattern)
		}
		compiled.MatchTimeout = patternTimeout
		s.patterns[pattern] = compiled
	}
	return nil
}

// keywords is a Schema without its methods.
type keywords Schema

// written is a schema with the keywords that have several forms, or that Schema says another way.
type written struct {
	*keywords
	Items            json.RawMessage `json:"items"`
	AdditionalItems  *Schema         `json:"additionalItems"`
	Const            json.RawMessage `json:"const"`
	ExclusiveMinimum any             `json:"exclusiveMinimum"`
	ExclusiveMaximum any             `json:"exclusiveMaximum"`
	Nullable         bool            `json:"nullable"`
	DynamicRef       string          `json:"$dynamicRef"`
	RecursiveRef     string          `json:"$recursiveRef"`

	Dependencies, DependentRequired, DependentSchemas map[string]json.RawMessage
}

// UnmarshalJSON implements json.Unmarshaler. It does not fail: what is wrong becomes the schema's problem.
func (s *Schema) UnmarshalJSON(text []byte) error {
	if text := string(text); text == "true" || text == "false" {
		s.never = text == "false"
		return nil
	}
	w := written{keywords: (*keywords)(s)}
	err := Decode(text, &w)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		keyword := strings.NewReplacer("keywords.", "", "limits.", "").Replace(mistyped.Field)
		s.problem = fmt.Errorf("%s cannot be of type %s", cmp.Or(keyword, "a schema"), mistyped.Value)
	} else if err != nil {
		s.problem = errors.New("properties must be an object")
	}
	s.modernize(w)
	isEmpty := func(list []*Schema) bool { return list != nil && len(list) == 0 }
	refusesAll := s.Not != nil && reflect.ValueOf(*s.Not).IsZero()
	s.never = refusesAll || s.Enum != nil && len(s.Enum) == 0 || isEmpty(s.AnyOf) || isEmpty(s.OneOf)
	for _, name := range s.Type {
		if !slices.Contains(allTypes(), name) {
			s.Type, s.problem = nil, fmt.Errorf("the type %.40q is none of %s", name, strings.Join(allTypes(), ", "))
		}
	}
	exceeds := func(low, high *float64) bool { return high != nil && *high < *cmp.Or(low, new(0.0)) }
	if exceeds(s.MinLength, s.MaxLength) || exceeds(s.MinItems, s.MaxItems) || s.MultipleOf != nil && *s.MultipleOf <= 0 {
		s.problem = errors.New("no value can meet its multipleOf, maxLength or maxItems")
	}
	return nil
}

// modernize restates what older drafts and OpenAPI write differently.
func (s *Schema) modernize(w written) {
	if bytes.HasPrefix(w.Items, []byte("[")) {
		s.Items, s.problem = w.AdditionalItems, cmp.Or(s.problem, Decode(w.Items, &s.PrefixItems))
	} else if w.Items != nil {
		s.problem = cmp.Or(s.problem, Decode(w.Items, &s.Items))
	}
	if w.Const != nil {
		s.Enum = []any{nil}
		_ = Decode(w.Const, &s.Enum[0]) // it is JSON
	}
	if w.Nullable && s.Type != nil {
		s.Type = append(s.Type, "null")
	}
	s.Minimum, s.ExclusiveMinimum = bounds(s.Minimum, w.ExclusiveMinimum)
	s.Maximum, s.ExclusiveMaximum = bounds(s.Maximum, w.ExclusiveMaximum)
	s.Ref = cmp.Or(s.Ref, w.DynamicRef, w.RecursiveRef)
	for _, dependencies := range []map[string]json.RawMessage{w.Dependencies, w.DependentRequired, w.DependentSchemas} {
		for _, name := range slices.Sorted(maps.Keys(dependencies)) {
			then := &Schema{}
			if json.Unmarshal(dependencies[name], &then.Required) != nil {
				_ = then.UnmarshalJSON(dependencies[name])
			}
			s.AllOf = append(s.AllOf, &Schema{If: &Schema{Type: Types{"object"}, Required: []string{name}}, Then: then})
		}
	}
}

// bounds takes an exclusive bound as a number, or as draft 4's flag on the inclusive one.
func bounds(inclusive *float64, exclusive any) (_, _ *float64) {
	if exclusive == true {
		return nil, inclusive
	}
	if number, ok := exclusive.(json.Number); ok {
		return inclusive, new(toFloat(number))
	}
	return inclusive, nil
}

// Decode is json.Unmarshal that keeps the digits of numbers.
func Decode(text []byte, into any) error {
	if !json.Valid(text) {
		return json.Unmarshal(text, new(any)) // for its error
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func toFloat(number json.Number) float64 {
	float, _ := number.Float64()
	return min(max(float, -math.MaxFloat64), math.MaxFloat64)
}
