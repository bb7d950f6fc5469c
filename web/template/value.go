package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"unicode/utf8"

	"picoclaw-lite/store"
)

// number is a JSON number in a template.
type number float64

func (n number) String() string { return strconv.FormatFloat(float64(n), 'f', -1, 64) }

// Decode returns the value of a JSON text as templates take it. Its error says where the text is broken.
func Decode(text string) (any, error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &json.RawMessage{})); ok {
		before := text[:syntax.Offset]
		line, column := strings.Count(before, "\n")+1, utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
		near := strings.ToValidUTF8(before[max(0, len(before)-30):], "")
		if syntax.Error() == "unexpected end of JSON input" {
			return nil, fmt.Errorf("it ends too soon, after %q", near)
		}
		return nil, fmt.Errorf("it breaks at line %d, column %d, at the end of %q", line, column, near)
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return withNumbers(value), err
}

// withNumbers turns each json.Number into a number, but for the long ids that would lose digits.
func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if n, err := value.Float64(); err == nil && math.Abs(n) < 1<<53 {
			return number(n)
		}
	case []any:
		for i := range value {
			value[i] = withNumbers(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = withNumbers(value[key])
		}
	}
	return value
}

// comparisons replaces text/template's comparisons, which will not compare 35.5 with 30.
func comparisons() template.FuncMap {
	ordered := func(holds func(order int) bool) func(a, b any) (bool, error) {
		return func(a, b any) (bool, error) {
			order, err := compare(a, b)
			return holds(order), err
		}
	}
	return template.FuncMap{
		"eq": equalsAny,
		"ne": func(a, b any) (bool, error) {
			equal, err := equalsAny(a, b)
			return !equal, err
		},
		"lt": ordered(func(order int) bool { return order < 0 }),
		"le": ordered(func(order int) bool { return order <= 0 }),
		"gt": ordered(func(order int) bool { return order > 0 }),
		"ge": ordered(func(order int) bool { return order >= 0 }),
	}
}

func equalsAny(a any, others ...any) (bool, error) {
	for _, b := range others {
		_, isBool := a.(bool)
		if isBool || a == nil || b == nil {
			if a == b {
				return true, nil
			}
		} else if order, err := compare(a, b); err != nil || order == 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// compare orders two numbers or two texts. A long id counts as its digits.
// Beside a number, a text counts as the number that it spells: a form has only texts, as do Home Assistant's states.
func compare(a, b any) (int, error) {
	first, firstErr := asText(a)
	second, secondErr := asText(b)
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return 0, err
	}
	_, aIsNumber := asNumber(a)
	_, bIsNumber := asNumber(b)
	x, xIsNumber := readNumber(a, first)
	y, yIsNumber := readNumber(b, second)
	switch {
	case !aIsNumber && !bIsNumber && isText(a) && isText(b):
		return cmp.Compare(first, second), nil
	case xIsNumber && yIsNumber:
		return cmp.Compare(x, y), nil
	}
	return 0, problemf("cannot compare %.40q with %.40q: both must be numbers, or both text", first, second)
}

// readNumber returns a value as a number, or else the one that its text spells exactly.
func readNumber(value any, text string) (float64, bool) {
	if n, ok := asNumber(value); ok {
		return n, true
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n, err == nil && math.Abs(n) < 1<<53
}

func asNumber(value any) (float64, bool) {
	if v := reflect.ValueOf(value); v.CanInt() || v.CanUint() || v.CanFloat() {
		return v.Convert(reflect.TypeFor[float64]()).Float(), true
	}
	return 0, false
}

func isText(value any) bool {
	switch value.(type) {
	case string, fmt.Stringer:
		return true
	}
	return false
}

// asText shows objects and arrays as JSON, and refuses what text/template would print as "<no value>".
func asText(value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", problemf("is missing or null")
	case string:
		return value, nil
	case fmt.Stringer:
		return value.String(), nil
	}
	return store.MarshalText(value)
}
