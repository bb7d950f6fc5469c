package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"
)

// offer describes tools to the model in their given order, but with those that
// subagents lack at the end, so that a subagent's prompt starts as its parent's does.
func offer(tools []Tool) api.Tools {
	var offered, last api.Tools
	for _, tool := range tools {
		described := api.Tool{Type: "function", Function: api.ToolFunction{
			Name:        tool.Name,
			Description: defuse(tool.Description),
			Parameters:  parameters(tool),
		}}
		if tool.delegation == none {
			offered = append(offered, described)
		} else {
			last = append(last, described)
		}
	}
	return append(offered, last...)
}

func parameters(tool Tool) api.ToolFunctionParameters {
	described := api.ToolFunctionParameters{Type: "object", Properties: api.NewToolPropertiesMap()}
	if tool.Schema != nil {
		schema := readForeign(tool.Schema)
		described.Required = schema.Required
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			described.Properties.Set(name, schema.property(name))
		}
		return described
	}
	for _, param := range tool.Params {
		property := api.ToolProperty{Type: api.PropertyType{string(param.Type)}, Description: param.Description}
		for _, value := range param.Enum {
			property.Enum = append(property.Enum, value)
		}
		if param.Items != "" {
			property.Items = api.ToolProperty{Type: api.PropertyType{string(param.Items)}}
		}
		if param.Required {
			described.Required = append(described.Required, param.Name)
		}
		described.Properties.Set(param.Name, property)
	}
	return described
}

// foreignSchema is the top level of a JSON Schema that another program wrote.
type foreignSchema struct {
	Properties  map[string]json.RawMessage `json:"properties"`
	Required    []string                   `json:"required"`
	Additional  json.RawMessage            `json:"additionalProperties"`
	Patterns    json.RawMessage            `json:"patternProperties"`
	Defs        map[string]json.RawMessage `json:"$defs"`
	Definitions map[string]json.RawMessage `json:"definitions"`
}

func readForeign(text json.RawMessage) foreignSchema {
	var schema foreignSchema
	value, _ := decode(text)
	_ = json.Unmarshal([]byte(defuse(string(encode(value)))), &schema) // what cannot be read is not shown
	return schema
}

// property returns as much of a property as Ollama keeps. It would show a $ref as {}, so that is followed.
func (s foreignSchema) property(name string) api.ToolProperty {
	text := s.Properties[name]
	var outer struct {
		Ref         string `json:"$ref"`
		Description string `json:"description"`
	}
	_ = json.Unmarshal(text, &outer) // a property can be just true
	if target, ok := strings.CutPrefix(outer.Ref, "#/$defs/"); ok {
		text = s.Defs[target]
	} else if target, ok := strings.CutPrefix(outer.Ref, "#/definitions/"); ok {
		text = s.Definitions[target]
	}

	var property api.ToolProperty
	if json.Unmarshal(text, &property) != nil {
		var plain struct{ Type api.PropertyType }
		_ = json.Unmarshal(text, &plain)
		property = api.ToolProperty{Type: plain.Type}
	}
	property.Description = cmp.Or(outer.Description, property.Description)
	return property
}

// paramsOf returns the params that a schema declares, and whether it takes others too.
func paramsOf(text json.RawMessage) (params []Param, open bool) {
	schema := readForeign(text)
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		param := Param{Name: name, Required: slices.Contains(schema.Required, name)}
		if types := schema.property(name).Type; len(types) == 1 && types[0] != "null" {
			param.Type = Type(types[0])
		}
		params = append(params, param)
	}
	return params, schema.Properties == nil || schema.Patterns != nil || schema.Additional != nil && string(schema.Additional) != "false"
}
