package config

import (
	"iter"
	"reflect"
	"strings"
)

// setting is a key and the place in a Config that holds its value.
type setting struct {
	key   string // dotted, from the top of the file
	value reflect.Value
	tag   reflect.StructTag
}

// Keys lists every dotted key. NAME stands for a name that the operator chooses.
func Keys() []string {
	return keysOf(setting{value: reflect.ValueOf(Config{})})
}

func keysOf(table setting) []string {
	var keys []string
	for s := range table.leaves() {
		if s.value.Kind() == reflect.Map && s.value.Type().Elem().Kind() == reflect.Struct {
			keys = append(keys, keysOf(s.element("NAME"))...)
		} else {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// variable names the environment variable of a key.
func variable(key string) string {
	return "PICOCLAW_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// fields yields the members of a table, each with its own name.
func (s setting) fields() iter.Seq2[string, setting] {
	return func(yield func(string, setting) bool) {
		for _, field := range reflect.VisibleFields(s.value.Type()) {
			name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if name == "" || name == "-" {
				continue
			}
			if !yield(name, setting{s.keyOf(name), s.value.FieldByIndex(field.Index), field.Tag}) {
				return
			}
		}
	}
}

// leaves yields every setting at or below s that is not a table of fixed keys.
func (s setting) leaves() iter.Seq[setting] {
	return func(yield func(setting) bool) { s.visitLeaves(yield) }
}

func (s setting) visitLeaves(yield func(setting) bool) bool {
	if s.value.Kind() != reflect.Struct {
		return yield(s)
	}
	for _, field := range s.fields() {
		if !field.visitLeaves(yield) {
			return false
		}
	}
	return true
}

// element makes a blank value for a list, map or pointer to hold.
func (s setting) element(name string) setting {
	return setting{s.keyOf(name), reflect.New(s.value.Type().Elem()).Elem(), s.tag}
}

func (s setting) keyOf(name string) string {
	if s.key == "" || name == "" {
		return s.key + name
	}
	return s.key + "." + name
}
