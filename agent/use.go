package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"picoclaw-lite/agent/ollama"
)

const outcomeUnknown = "this call was interrupted, and its outcome is unknown: " +
	"it may or may not have taken effect. It will not be run again"

// answerToolCall answers one tool call of the model, by running the tool or by saying why not.
func (l *loop) answerToolCall(ctx context.Context, call ollama.ToolCall) error {
	last := l.steps[len(l.steps)-1]
	if last.Kind == StartStep {
		last.Kind, last.Content = ToolStep, outcomeUnknown
		last.Ran, last.Failed, last.Unknown = true, true, true
		return l.addStep(ctx, last)
	}
	if isReply(last) {
		l.announce(last)
	}

	tool, arguments, err := l.checkToolCall(call)
	if err != nil {
		why := clip(err.Error(), 2*minResultBytes)
		return l.addStep(ctx, Step{Kind: ToolStep, Tool: call.Name, Arguments: call.Arguments, Failed: true, Content: why})
	}
	step := Step{Kind: StartStep, Tool: tool.Name, Arguments: arguments, SideEffects: tool.SideEffects}
	use := Use{Arguments: arguments, Budget: l.prompt.budget(l.steps, len(pendingToolCalls(l.steps)))}

	var result toolResult
	if tool.delegates {
		result, err = l.delegate(ctx, tool.Name, arguments)
	} else {
		began := time.Now()
		result, err = l.runTool(ctx, tool, use, step)
		step.Duration = time.Since(began)
	}
	if err != nil {
		return err
	}
	step.Kind, step.Ran = ToolStep, true
	step.Content, step.Failed = clip(cmp.Or(result.text, "(no output)"), use.Budget), result.failed
	return l.addStep(ctx, step)
}

// toolResult is what the model is told of a tool that ran.
type toolResult struct {
	text   string
	failed bool
}

// runTool runs a tool. Its error means that the run cannot go on.
func (l *loop) runTool(ctx context.Context, tool Tool, use Use, start Step) (toolResult, error) {
	if tool.SideEffects {
		if err := l.addStep(ctx, start); err != nil {
			return toolResult{}, err
		}
	}
	text, err := runRecovering(ctx, tool, use)
	switch {
	case err == nil:
		return toolResult{text: text}, nil
	case ctx.Err() != nil: // it was cut off, which is not its result
		return toolResult{}, ctx.Err()
	}
	return toolResult{text: ollama.Paragraphs(err.Error(), text), failed: true}, nil
}

func runRecovering(ctx context.Context, tool Tool, use Use) (text string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the tool %s crashed: %v", tool.Name, cause)
		}
	}()
	return tool.Run(ctx, use)
}

func (l *loop) announce(reply Step) {
	var names []string
	for _, call := range reply.Calls {
		if _, _, err := l.checkToolCall(call); err == nil {
			names = append(names, call.Name)
		}
	}
	if l.task.OnTool != nil && len(names) > 0 {
		l.task.OnTool(reply.Iteration, names)
	}
}

// checkToolCall decides whether a tool call may run. Its error is for the model.
func (l *loop) checkToolCall(call ollama.ToolCall) (Tool, json.RawMessage, error) {
	tool, offered := find(l.tools, call.Name)
	if !offered {
		return Tool{}, nil, fmt.Errorf("the tool %q is not available. %s", call.Name, available(l.tools))
	}
	arguments, err := checkArguments(tool, call.Arguments)
	switch {
	case err != nil:
	case l.repeats(tool, arguments):
		err = errors.New("you already made this call, and its result is above. It was not run again. Use that result")
	case tool.delegates && len(l.delegations()) >= maxSubagents:
		err = fmt.Errorf("there can be only %d helpers. Do the rest yourself", maxSubagents)
	}
	return tool, arguments, err
}

// repeats reports a tool call that has been made already, with nothing changed since.
func (l *loop) repeats(tool Tool, arguments json.RawMessage) bool {
	changed := false
	for i, step := range slices.Backward(l.steps) {
		tookEffect := step.Ran && step.SideEffects && (!step.Failed || step.Unknown)
		if step.Ran && step.Tool == tool.Name && sameArguments(step.Arguments, arguments) {
			switch {
			case step.Unknown, tookEffect && tool.Adds != nil && tool.Adds(arguments):
				return true
			case !tool.SideEffects && l.prompt.hasDropped(i, step):
				return false
			}
			return !changed
		}
		// A command that failed may have changed something too, and reading again does no harm.
		changed = changed || tookEffect || isReport(step) || step.Ran && step.SideEffects && !tool.SideEffects
	}
	return false
}

func find(tools []Tool, name string) (Tool, bool) {
	i := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return tools[i], true
}

// available tells the model which tools it has.
func available(tools []Tool) string {
	if len(tools) == 0 {
		return "You have no tools."
	}
	return "Your tools are: " + strings.Join(namesOf(tools), ", ") + "."
}

func namesOf(tools []Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}
