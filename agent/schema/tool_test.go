package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/matryer/is"

	"picoclaw-lite/agent/schema"
)

func parameters(t *testing.T, text string) string {
	described, err := schema.ParseLeniently([]byte(text)).Parameters()
	is.New(t).NoErr(err)
	return string(described)
}

// converted returns the arguments as the tool would get them, or else the error.
func converted(text, arguments string) string {
	var given map[string]any
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	decoder.Decode(&given)
	got, err := schema.ParseLeniently([]byte(text)).Arguments(given)
	if err != nil {
		return err.Error()
	}
	encoded, _ := json.Marshal(got)
	return string(encoded)
}

func withProperty(property string) string {
	return `{"type":"object","required":["p"],"properties":{"p":` + property + `},"$defs":{
		"name":{"type":"string","description":"A name"},"loop":{"anyOf":[{"$ref":"#/$defs/loop"}]},
		"tree":{"type":"object","properties":{"n":{"type":"integer"},"child":{"$ref":"#/$defs/tree"}}}}}`
}

func TestSchemasKeepTheirMeaningInOllamasKeywords(t *testing.T) {
	for given, want := range map[string]string{
		`true`:                                `{}`,
		`{"$ref":"#/$defs/name"}`:             `{"type":"string","description":"A name"}`,
		`{"$ref":"other.json"}`:               `{}`,
		`{"$ref":"#/$defs/tree"}`:             `{"type":"object","properties":{"n":{"type":"integer"},"child":{"type":"object"}}}`,
		`{"oneOf":[{"const":1},{"const":2}]}`: `{"anyOf":[{"enum":[1]},{"enum":[2]}]}`,
		`{"type":["string","null"]}`:          `{"type":["string","null"]}`,
		`{"items":{"$ref":"#/$defs/name"}}`:   `{"items":{"type":"string","description":"A name"}}`,
		`{"maximum":9007199254740991}`:        `{}`,

		`{"description":"Count","default":3,"minimum":1}`:         `{"description":"Count (default 3, minimum 1)"}`,
		`{"description":"Own","allOf":[{"$ref":"#/$defs/name"}]}`: `{"type":"string","description":"Own"}`,
		`{"minimum":0,"exclusiveMinimum":true}`:                   `{"description":"(exclusiveMinimum 0)"}`,
		`{"type":"string","required":true,"maxLength":"5"}`:       `{"type":"string"}`,
	} {
		is.New(t).Equal(parameters(t, withProperty(given)), `{"type":"object","required":["p"],"properties":{"p":`+want+`}}`)
	}
}

func TestAlternativesAtTheTopBecomeOptionalProperties(t *testing.T) {
	const text = `{"oneOf":[{"properties":{"kind":{"const":"a"},"x":{"type":"string"}},"required":["x"]},{"properties":{"kind":{"const":"b"}}}]}`
	is.New(t).Equal(parameters(t, text), `{"type":"object","properties":{"kind":{"anyOf":[{"enum":["a"]},{"enum":["b"]}]},"x":{"type":"string"}}}`)
	is.New(t).Equal(converted(text, `{"kind":"a","x":1}`), `{"kind":"a","x":"1"}`)
}

func TestASchemaWithTooManyValuesIsRefusedUnread(t *testing.T) {
	for _, text := range []string{
		`{"allOf":[` + strings.Repeat(`{},`, 200_000) + `{}]}`,
		`{"required":[` + strings.Repeat(`"a",`, 200_000) + `"a"]}`,
	} {
		_, err := schema.ParseLeniently([]byte(text)).Parameters()
		wantError(t, err, "too large")
	}
}

func TestTheCostOfReadingReferencesGrowsInLineWithTheirNumber(t *testing.T) {
	cost := func(count int) float64 {
		var properties, definitions []string
		for i := range count {
			properties = append(properties, fmt.Sprintf(`"p%d":{"$ref":"#/$defs/d%[1]d"}`, i))
			definitions = append(definitions, fmt.Sprintf(`"d%d":{"type":"string"}`, i))
		}
		text := fmt.Sprintf(`{"properties":{%s},"$defs":{%s}}`, strings.Join(properties, ","), strings.Join(definitions, ","))
		return testing.AllocsPerRun(1, func() { parameters(t, text) })
	}
	is.New(t).True(cost(500) < 15*cost(50))
}

func TestReferencesThatMultiplyAreRefused(t *testing.T) {
	_, err := schema.ParseLeniently([]byte(multiplying("anyOf"))).Parameters()
	wantError(t, err, "too large")
}

func TestArgumentsAreConvertedAtAnyDepth(t *testing.T) {
	const optional = `{"anyOf":[{"type":"integer"},{"type":"null"}]}`
	for _, c := range []struct{ property, given, want string }{
		{optional, `"5"`, `5`},
		{optional, `null`, `null`},
		{`{"type":["integer","null"]}`, `"5.0"`, `5`},
		{`{"anyOf":[{"type":"integer"},{"type":"string"}]}`, `"5"`, `"5"`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"type":"array","items":{"properties":{"a":` + optional + `,"b":` + optional + `}}}`, `[{"a":"5","b":""}]`, `[{"a":5}]`},
		{`{"anyOf":[{"type":"array","items":` + optional + `},{"type":"null"}]}`, `"[\"5\"]"`, `[5]`},
		{`{"additionalProperties":{"type":"boolean"}}`, `{"on":"True"}`, `{"on":true}`},
		{`{"items":[{"type":"string"},{"type":"number"}]}`, `[1,"1.5"]`, `["1",1.5]`},
		{`{"$ref":"#/$defs/tree"}`, `{"child":{"child":{"n":"5"}}}`, `{"child":{"child":{"n":5}}}`},
		{`{"type":"number","minimum":0,"exclusiveMinimum":true}`, `"0.5"`, `0.5`},
		{`{"pattern":"^\\w+$"}`, `"Küche"`, `"Küche"`},
	} {
		is.New(t).Equal(converted(withProperty(c.property), `{"p":`+c.given+`}`), `{"p":`+c.want+`}`)
	}
	for property, want := range map[string]string{
		optional: `"p" must be a JSON integer`, `{"$ref":"#/$defs/loop"}`: "too deeply", `{"enum":[1]}`: "one of: 1",
	} {
		wantError(t, fmt.Errorf("%s", converted(withProperty(property), `{"p":"five"}`)), want)
	}
}

func TestUndeclaredArgumentsPassOnlyWhereTheSchemaInvitesThem(t *testing.T) {
	for text, want := range map[string]string{
		`{"type":"object","additionalProperties":true}`:                `{"x":"5"}`,
		`{"properties":{},"additionalProperties":{"type":"integer"}}`:  `{"x":5}`,
		`{"patternProperties":{"^x":{}},"additionalProperties":false}`: `{"x":"5"}`,
		`{"type":"object"}`: `{"x":"5"}`,
		`{"type":"object","additionalProperties":false}`: `has no argument "x". It takes: none`,
		`{"properties":{"a":{},"b":{}}}`:                 `has no argument "x". It takes: a, b`,
	} {
		is.New(t).Equal(converted(text, `{"x":"5"}`), want)
	}
}
