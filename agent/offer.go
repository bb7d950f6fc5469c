package agent

import (
	"encoding/json"
	"strings"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/schema"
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
		if tool.delegates {
			last = append(last, described)
		} else {
			offered = append(offered, described)
		}
	}
	return append(offered, last...)
}

func parameters(tool Tool) api.ToolFunctionParameters {
	described := api.ToolFunctionParameters{Type: "object", Properties: api.NewToolPropertiesMap()}
	if tool.Schema == nil { // these need no translating, which would cost a fifth of a call's processor time
		for _, param := range tool.Params {
			property := api.ToolProperty{Type: []string{string(param.Type)}, Description: defuse(param.Description)}
			for _, value := range param.Enum {
				property.Enum = append(property.Enum, defuse(value))
			}
			if param.Items != "" {
				property.Items = map[string]Type{"type": param.Items}
			}
			if param.Required {
				described.Required = append(described.Required, param.Name)
			}
			described.Properties.Set(param.Name, property)
		}
		return described
	}
	text, _ := schemaOf(tool).Parameters() // what cannot be described is not shown
	// json.Marshal has escaped the brackets by which defuse knows a control token.
	plain := strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">").Replace(string(text))
	_ = json.Unmarshal([]byte(defuse(plain)), &described)
	return described
}

// schemaOf returns the schema of a tool's arguments.
func schemaOf(tool Tool) *schema.Schema {
	if tool.Schema == nil {
		return schema.ParseLeniently(encode(parameters(tool)))
	}
	return schema.ParseLeniently(tool.Schema)
}
