package mcp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestSchemasKeepTheirMeaningInOllamasKeywords(t *testing.T) {
	const definitions = `"$defs":{"name":{"type":"string","description":"A name"},
		"tree":{"type":"object","properties":{"child":{"$ref":"#/$defs/tree"}}}}`
	for given, want := range map[string]string{
		`true`:                                                    `{}`,
		`{"$ref":"#/$defs/name"}`:                                 `{"type":"string","description":"A name"}`,
		`{"$ref":"other.json"}`:                                   `{}`,
		`{"$ref":"#/$defs/tree"}`:                                 `{"type":"object","properties":{"child":{"type":"object"}}}`,
		`{"oneOf":[{"const":1},{"const":2}]}`:                     `{"anyOf":[{"enum":[1]},{"enum":[2]}]}`,
		`{"type":["string","null"]}`:                              `{"type":["string","null"]}`,
		`{"items":{"$ref":"#/$defs/name"}}`:                       `{"items":{"type":"string","description":"A name"}}`,
		`{"maximum":9007199254740991}`:                            `{}`,
		`{"description":"Count","default":3,"minimum":1}`:         `{"description":"Count (default 3, minimum 1)"}`,
		`{"description":"Own","allOf":[{"$ref":"#/$defs/name"}]}`: `{"type":"string","description":"Own"}`,
	} {
		got, err := reduceSchema(json.RawMessage(`{"type":"object","required":["p"],"properties":{"p":` + given + `},` + definitions + `}`))
		is.New(t).NoErr(err)
		is.New(t).Equal(string(got), `{"type":"object","properties":{"p":`+want+`},"required":["p"]}`)
	}
}

func TestAlternativesAtTheTopBecomeOptionalProperties(t *testing.T) {
	got, err := reduceSchema(json.RawMessage(`{"oneOf":[
		{"properties":{"kind":{"const":"a"},"x":{"type":"string"}},"required":["x"]},{"properties":{"kind":{"const":"b"}}}]}`))
	is.New(t).NoErr(err)
	is.New(t).Equal(string(got), `{"type":"object","properties":{"kind":{"anyOf":[{"enum":["a"]},{"enum":["b"]}]},"x":{"type":"string"}}}`)
}

func TestReferencesThatMultiplyAreRefused(t *testing.T) {
	var definitions []string
	for i := range 60 {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"anyOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	_, err := reduceSchema(json.RawMessage(`{"$ref":"#/$defs/d0","$defs":{` + strings.Join(definitions, ",") + `}}`))
	is.New(t).True(err != nil && strings.Contains(err.Error(), "too large"))
}
