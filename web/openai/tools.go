package openai

import (
	"encoding/json"
	"fmt"

	wire "github.com/ollama/ollama/openai"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// tool is one that the client runs itself, or its choice of one.
type tool struct {
	Function store.CallerTool `json:"function"`
}

// applyTools has the model offered those of the client's tools that tool_choice allows, and none of the agent's.
func (q request) applyTools(options *store.CallOptions) error {
	var chosen tool
	_ = json.Unmarshal(q.ToolChoice, &chosen) // a word names no tool
	choice, only := string(q.ToolChoice), chosen.Function.Name
	isAuto := web.IsAbsent(q.ToolChoice) || choice == `"auto"`
	offerAll := isAuto || choice == `"required"`
	options.MustCallTool = !isAuto && choice != `"none"`
	seen := map[string]bool{}
	for i, tool := range q.Tools {
		name := tool.Function.Name
		if name == "" || seen[name] || i >= maxTools {
			return refuse(fmt.Sprintf("tools[%d]", i), "must be one of up to %d functions, with its own name", maxTools)
		}
		seen[name] = true
		options.Tools = []string{} // none of the agent's
		if offerAll || name == only {
			options.CallerTools = append(options.CallerTools, tool.Function)
		}
	}
	if options.MustCallTool && options.CallerTools == nil {
		return refuse("tool_choice", "chooses none of the request's tools: use auto, none, required or one function")
	}
	return nil
}

func storedToolCalls(sent []wire.ToolCall) (calls []store.ToolCall) {
	for _, call := range sent {
		arguments, _ := store.Marshal(call.Function.Arguments) // they stay a string, since they may be no JSON
		calls = append(calls, store.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
	}
	return calls
}

// toolCallsOf returns the tool calls of a result, with ids that no other in the conversation has.
func (q request) toolCallsOf(call store.Call) (calls []wire.ToolCall) {
	for i, made := range call.Result.ToolCalls {
		next := wire.ToolCall{ID: "call_" + store.Fingerprint(call.ID, made.ID), Index: i, Type: "function"}
		next.Function.Name, next.Function.Arguments = made.Name, string(made.Arguments)
		if i == 0 || q.ParallelToolCalls == nil || *q.ParallelToolCalls {
			calls = append(calls, next)
		}
	}
	return calls
}
