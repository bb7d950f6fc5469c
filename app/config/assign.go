package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

// assign stores a value as the TOML library parsed it. The library's own mapping onto
// structs would read `timeout = 30` as 30 nanoseconds, and its errors speak of Go's types.
func (s setting) assign(value any) error {
	switch s.value.Kind() {
	case reflect.Struct, reflect.Map:
		if table, ok := value.(map[string]any); ok {
			return s.assignTable(table)
		}
	case reflect.Slice:
		if list, ok := value.([]any); ok {
			return s.assignList(list)
		}
	case reflect.Pointer:
		target := s.element("")
		s.value.Set(target.value.Addr())
		return target.assign(value)
	default:
		if s.assignScalar(value) {
			return nil
		}
	}
	return fmt.Errorf("%s must be %s", s.key, s.wants())
}

func (s setting) assignTable(table map[string]any) error {
	assign := s.assignField
	if s.value.Kind() == reflect.Map {
		s.value.Set(reflect.MakeMap(s.value.Type()))
		assign = s.assignEntry
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if err := assign(name, table[name]); err != nil {
			return err
		}
	}
	return nil
}

func (s setting) assignField(name string, value any) error {
	for known, field := range s.fields() {
		if known == name {
			return field.assign(value)
		}
	}
	return fmt.Errorf("unknown key %s; %s", s.keyOf(name), s.suggest(name))
}

func (s setting) assignEntry(name string, value any) error {
	entry := s.element(name)
	if _, split := value.(map[string]any); split && entry.value.Kind() == reflect.String {
		return fmt.Errorf("%s must be text; put a name that has a dot in quotes", entry.key)
	}
	if err := entry.assign(value); err != nil {
		return err
	}
	s.value.SetMapIndex(reflect.ValueOf(name), entry.value)
	return nil
}

func (s setting) assignList(list []any) error {
	s.value.Set(reflect.MakeSlice(s.value.Type(), 0, len(list)))
	for _, value := range list {
		item := s.element("")
		item.key = "each item of " + s.key
		if err := item.assign(value); err != nil {
			return err
		}
		s.value.Set(reflect.Append(s.value, item.value))
	}
	return nil
}

// assignScalar reports whether the value suits the setting.
func (s setting) assignScalar(value any) bool {
	if s.isDuration() {
		return s.assignDuration(fmt.Sprint(value))
	}
	switch value := value.(type) {
	case string:
		return s.setIf(s.value.Kind() == reflect.String, value)
	case bool:
		return s.setIf(s.value.Kind() == reflect.Bool, value)
	case float64:
		return s.setIf(s.value.CanFloat(), value)
	case int64:
		if s.tag.Get("numbers") == "ok" {
			return s.assignScalar(strconv.FormatInt(value, 10))
		}
		return s.setIf(s.value.CanFloat() || s.value.CanInt() && !s.value.OverflowInt(value), value)
	}
	return false
}

func (s setting) assignDuration(text string) bool {
	duration, err := time.ParseDuration(text)
	if err != nil {
		duration, err = time.ParseDuration(text + s.tag.Get("unit"))
	}
	return s.setIf(err == nil, duration)
}

func (s setting) setIf(fits bool, value any) bool {
	if fits {
		s.value.Set(reflect.ValueOf(value).Convert(s.value.Type()))
	}
	return fits
}

func (s setting) isDuration() bool { return s.value.Type() == reflect.TypeFor[time.Duration]() }

// wants describes a right value. It never quotes the wrong one, which may be a secret.
func (s setting) wants() string {
	switch kind := s.value.Kind(); {
	case s.isDuration():
		return `a duration with a unit of ms, s, m or h, such as "30s" or "720h"`
	case s.value.CanInt():
		return "a whole number, without quotes or a decimal point"
	case s.value.CanFloat():
		return "a number such as 0.7, without quotes"
	case kind == reflect.Bool:
		return "true or false, without quotes"
	case kind == reflect.String:
		return "text in quotes"
	case kind == reflect.Slice:
		return "a list in square brackets"
	default:
		return fmt.Sprintf("a table, with its keys below a line [%s]", s.key)
	}
}

// suggest tells what may have been meant by a name that this table does not have.
func (s setting) suggest(name string) string {
	name = strings.ToLower(name)
	var names []string
	for known := range s.fields() {
		names = append(names, known)
	}
	nearest := slices.MinFunc(names, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
	if levenshtein.ComputeDistance(name, nearest) <= max(len(name)/3, 2) {
		return "did you mean " + s.keyOf(nearest) + "?"
	}
	elsewhere := slices.DeleteFunc(Keys(), func(key string) bool { return !strings.HasSuffix(key, "."+name) })
	if len(elsewhere) > 0 && len(elsewhere) <= 2 {
		return "did you mean " + strings.Join(elsewhere, " or ") + "?"
	}
	return "the keys there are " + strings.Join(names, ", ")
}
