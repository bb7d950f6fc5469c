package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The limits of one validation. A step is one value read, or one schema applied to one value.
const (
	maxSteps = 300_000
	maxDepth = 500
	maxTime  = 10 * time.Second
)

var (
	errTooCostly = errors.New("it takes too long to check against the schema")
	errTooDeep   = errors.New("it is nested too deeply to check against the schema")
)

// Validate returns an error that names the first thing in which the JSON text departs from the schema.
func (s *Schema) Validate(ctx context.Context, text []byte) error {
	var data any
	if err := Decode(text, &data); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTooCostly)
	defer cancel()
	return (&validator{ctx: ctx}).validate(s, data)
}

type validator struct {
	ctx           context.Context
	plainIntegers bool // 5.0 and 1e3 are no integers
	steps, depth  int
	stopped       error // once it is set, no verdict counts
}

// node is a value in its place in the document.
type node struct {
	data    any
	name    string // as a property
	path    string
	members []*node
	// verdicts holds those of the targets of references. Only a reference can apply
	// one schema to one value twice, so this is what keeps the cost from multiplying.
	verdicts map[*Schema]verdict
}

type verdict struct {
	fault     string         // empty if the value fits
	evaluated map[*node]bool // the members that some keyword has covered
}

func (v *validator) validate(s *Schema, data any) error {
	fault := v.apply(s, v.read(data, "")).fault
	if v.stopped != nil || fault == "" {
		return v.stopped
	}
	return errors.New(fault)
}

// enter counts a step and a level, and reports whether the work may go on. A call of leave must follow.
func (v *validator) enter(steps int) bool {
	v.steps += steps
	v.depth++
	switch {
	case v.stopped != nil:
	case v.depth > maxDepth:
		v.stopped = errTooDeep
	case v.steps > maxSteps:
		v.stopped = errTooCostly
	case v.ctx.Err() != nil:
		v.stopped = context.Cause(v.ctx)
	}
	return v.stopped == nil
}

func (v *validator) leave() { v.depth-- }

func (v *validator) read(data any, path string) *node {
	n := &node{data: data, path: path}
	defer v.leave()
	if !v.enter(1) {
		return n
	}
	items, _ := data.([]any)
	for i, item := range items {
		n.members = append(n.members, v.read(item, fmt.Sprintf("%.100s[%d]", path, i)))
	}
	object, _ := data.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		member := v.read(object[name], n.pathOf(name))
		member.name = name
		n.members = append(n.members, member)
	}
	return n
}

func (n *node) pathOf(name string) string {
	return strings.TrimPrefix(fmt.Sprintf("%.100s.%.100s", n.path, name), ".")
}

func (n *node) fault(format string, args ...any) string {
	subject := "the value"
	if n.path != "" {
		subject = fmt.Sprintf("%q", n.path)
	}
	return subject + " " + fmt.Sprintf(format, args...)
}

// apply takes nil for a keyword that is absent.
func (v *validator) apply(s *Schema, n *node) (result verdict) {
	defer v.leave()
	if !v.enter(1) || s == nil {
		return result
	}
	result.fault = v.checkValue(s, n)
	if result.fault != "" {
		return result
	}
	v.steps += len(n.members) / 4
	if len(n.members) > 0 {
		result.evaluated = map[*node]bool{}
	}
	v.applyInPlace(s, n, &result)
	switch n.data.(type) {
	case map[string]any:
		v.applyToProperties(s, n, &result)
	case []any:
		v.applyToItems(s, n, &result)
	}
	return result
}

func (r *verdict) add(other verdict) {
	r.fail(other.fault)
	maps.Copy(r.evaluated, other.evaluated)
}

func (r *verdict) fail(fault string) { r.fault = cmp.Or(r.fault, fault) }

// applyInPlace covers the keywords that hold the value itself to further schemas.
func (v *validator) applyInPlace(s *Schema, n *node, result *verdict) {
	if s.target != nil {
		if _, known := n.verdicts[s.target]; !known {
			if n.verdicts == nil {
				n.verdicts = map[*Schema]verdict{}
			}
			n.verdicts[s.target] = v.apply(s.target, n)
		}
		result.add(n.verdicts[s.target])
	}
	for _, part := range s.AllOf {
		result.add(v.apply(part, n))
	}
	v.applyAlternatives(s.AnyOf, n, result)
	if v.applyAlternatives(s.OneOf, n, result) > 1 {
		result.fail(n.fault("must fit only one of the alternatives in oneOf"))
	}
	if s.Not != nil && v.apply(s.Not, n).fault == "" {
		result.fail(n.fault(`must not fit the schema under "not"`))
	}
	if s.If == nil {
		return
	}
	if condition := v.apply(s.If, n); condition.fault == "" {
		result.add(condition)
		result.add(v.apply(s.Then, n))
	} else {
		result.add(v.apply(s.Else, n))
	}
}

// applyAlternatives returns how many of them fit.
func (v *validator) applyAlternatives(alternatives []*Schema, n *node, result *verdict) int {
	var faults []string
	for _, alternative := range alternatives {
		if got := v.apply(alternative, n); got.fault == "" {
			result.add(got)
		} else {
			faults = append(faults, got.fault)
		}
	}
	fitting := len(alternatives) - len(faults)
	if fitting == 0 && len(faults) > 0 {
		result.fail(fmt.Sprintf("%.300s", strings.Join(slices.Compact(faults), ", or ")))
	}
	return fitting
}

// applyToMember does nothing once the value has failed, or for a keyword that is absent.
func (v *validator) applyToMember(s *Schema, member *node, result *verdict) {
	if s != nil && result.fault == "" {
		result.fault, result.evaluated[member] = v.apply(s, member).fault, true
	}
}

func (v *validator) applyToProperties(s *Schema, n *node, result *verdict) {
	for _, member := range n.members {
		if s.PropertyNames != nil {
			result.fail(v.apply(s.PropertyNames, &node{data: member.name, path: "the name of " + member.path}).fault)
		}
		own := s.property(member.name)
		v.applyToMember(own, member, result)
		for pattern, property := range s.PatternProperties {
			if v.matches(s, pattern, member.name) {
				own = property
				v.applyToMember(property, member, result)
			}
		}
		if own == nil {
			v.applyToMember(s.AdditionalProperties, member, result)
		}
		if !result.evaluated[member] {
			v.applyToMember(s.UnevaluatedProperties, member, result)
		}
	}
}

func (v *validator) applyToItems(s *Schema, n *node, result *verdict) {
	contained := 0
	for i, member := range n.members {
		v.applyToMember(s.item(i), member, result)
		if s.Contains != nil && v.apply(s.Contains, member).fault == "" {
			contained++
			result.evaluated[member] = true
		}
		if !result.evaluated[member] {
			v.applyToMember(s.UnevaluatedItems, member, result)
		}
	}
	if s.Contains != nil {
		result.fail(n.checkCount(contained, cmp.Or(s.MinContains, new(1.0)), s.MaxContains, `items that fit "contains"`))
	}
}

func (s *Schema) item(i int) *Schema {
	if i < len(s.PrefixItems) {
		return s.PrefixItems[i]
	}
	return s.Items
}
