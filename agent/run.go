package agent

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/history"
	"picoclaw-lite/agent/ollama"
)

// Run carries out a task. A failure of the model is an *ollama.Error. Run does not
// retry one of kind Down or Flaky: the caller runs the task again, with its Done steps.
func Run(ctx context.Context, task Task) (Result, error) {
	if task.Record == nil {
		task.Record = func(context.Context, Step) error { return nil }
	}
	steps := &journal{record: task.Record, steps: slices.Clone(task.Done), recorded: len(task.Done)}
	result, err := converse(ctx, task, steps)
	if last, _ := lastRound(steps.steps); last.ForCaller {
		result.Output, result.ToolCalls, result.FinishReason = last.Content, last.Calls, "tool_calls"
	}
	steps.takeBack(PrepareStep) // nothing came of it; without a step, events may still join the call, and it may still expire
	result.Last = steps.steps[steps.recorded:]
	return result, err
}

// converse takes the task's turn in its conversation, if it has one, unless the history has that turn already.
func converse(ctx context.Context, task Task, steps *journal) (Result, error) {
	if task.SessionKey == "" {
		turn, err := runTurn(ctx, task, nil, steps)
		return resultOf(task, turn, err)
	}
	conversation, err := history.Open(ctx, task.SessionDir, task.SessionKey)
	if err != nil {
		return Result{}, err
	}
	defer conversation.Close()
	turn, found, err := conversation.Find(task.ID)
	switch {
	case err != nil:
	case found:
		replay(task, turn, steps)
	default:
		if turn, err = runTurn(ctx, task, conversation.Recent(), steps); err == nil {
			err = conversation.Append(turn)
		}
	}
	return resultOf(task, turn, err)
}

// Forget takes the task's turn back out of its history, if it is the last one. It needs only
// the task's ID, SessionDir and SessionKey, and a context that has not ended.
func Forget(ctx context.Context, task Task) error {
	if task.SessionKey == "" || task.ID == "" {
		return nil
	}
	conversation, err := history.Open(ctx, task.SessionDir, task.SessionKey)
	if err != nil {
		return err
	}
	defer conversation.Close()
	return conversation.RemoveLast(task.ID)
}

// Warm has Ollama load the model and read the part of the prompt that every such task starts with.
func Warm(ctx context.Context, task Task) error {
	task.Input = []api.Message{{Role: ollama.User, Content: "Hi"}}
	l, err := newLoop(ctx, task, nil, &journal{})
	if err != nil {
		return err
	}
	request := l.request()
	request.MaxTokens, request.Format = 1, nil
	_, err = task.Model.Chat(ctx, request)
	if ollama.KindOf(err) == ollama.BadAnswer { // one token is no whole reply
		return nil
	}
	return err
}

// runTurn prepares the input, and asks until there is an answer.
func runTurn(ctx context.Context, task Task, past []history.Turn, steps *journal) (history.Turn, error) {
	p := &preparation{task: task, journal: steps, step: lastPreparation(task.Done)}
	defer p.close()
	if err := p.read(ctx); err != nil {
		return history.Turn{}, err
	}
	window := p.model.Window
	for retries := 0; ; retries++ {
		var turn history.Turn
		fitted, err := p.fit(ctx, window)
		if err == nil {
			turn, err = answer(ctx, fitted, past, steps)
		}
		if retries == maxRetries || !p.mayRetry(err) {
			return turn, err
		}
		p.reset()
		window = window * retryPercent / 100
	}
}

func answer(ctx context.Context, task Task, past []history.Turn, steps *journal) (history.Turn, error) {
	l, err := newLoop(ctx, task, past, steps)
	if err != nil {
		return history.Turn{}, err
	}
	last, err := l.run(ctx)
	if err != nil {
		return history.Turn{}, err
	}
	turn := l.prompt.turn(l.steps)
	turn.CallID, turn.Time, turn.FinishReason = task.ID, task.Now, "stop"
	if last.CutOff {
		turn.FinishReason = "length"
	}
	turn.Usage, turn.ToolsRun = steps.totals()
	return turn, nil
}

// replay adds the last steps of a call that reached the history, but whose result was never committed.
func replay(task Task, turn history.Turn, steps *journal) {
	own := steps.of(0, 0)
	last := Step{
		Kind: ModelStep, Iteration: count(own, isReply) + 1,
		Content: turn.Messages[len(turn.Messages)-1].Content, CutOff: turn.FinishReason == "length",
	}
	recorded, toolsRun := steps.totals()
	last.Usage = ollama.Usage{
		PromptTokens:     turn.Usage.PromptTokens - recorded.PromptTokens,
		CompletionTokens: turn.Usage.CompletionTokens - recorded.CompletionTokens,
		TotalTokens:      turn.Usage.TotalTokens - recorded.TotalTokens,
	}
	if !endsInAnswer(own) {
		// A restored backup may lack steps that were taken, and the steps are what the result is summed from.
		for _, tool := range turn.ToolsRun[min(len(toolsRun), len(turn.ToolsRun)):] {
			steps.addLater(Step{Kind: ToolStep, Tool: tool, Ran: true, Iteration: last.Iteration})
		}
		steps.addLater(last)
	}
	if task.OnText != nil {
		task.OnText(last.Content)
	}
}

func resultOf(task Task, turn history.Turn, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	result := Result{Output: turn.Messages[len(turn.Messages)-1].Content, FinishReason: turn.FinishReason}
	if len(task.OutputSchema) > 0 {
		result.OutputJSON = json.RawMessage(result.Output)
	}
	return result, nil
}
