package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"picoclaw-lite/agent/history"
	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/schema"
)

const defaultMaxIterations = 20

// loop is one agent at work: the task's own, a subagent, or the reader of one part.
type loop struct {
	task     Task
	model    ollama.Info
	subagent int // its number, or 0
	part     int // the number of the part that it reads, or 0
	journal  *journal
	steps    []Step // this agent's part of the journal

	tools  []Tool // those that are offered; no other can run
	schema *schema.Schema
	prompt *prompt

	spawned map[int]func() (toolResult, error) // by number; each waits for its subagent
	running sync.WaitGroup
}

func newLoop(ctx context.Context, task Task, past []history.Turn, steps *journal) (*loop, error) {
	info, err := task.Model.Describe(ctx, task.ModelName)
	switch {
	case err != nil:
		return nil, err
	case !info.Chat:
		return nil, ollama.Errorf(ollama.Refused, "the model %s cannot chat: choose one that can", task.ModelName)
	case !info.Tools && task.ToolsNamed && len(task.Tools) > 0:
		return nil, ollama.NoToolSupport(task.ModelName)
	case len(task.Labels) > 0 && len(task.OutputSchema) > 0:
		return nil, ollama.Errorf(ollama.Refused, "an answer cannot be both a label and JSON: "+
			"drop labels or output_schema")
	}
	if err := checkLength(info.Window, task.inputText()); err != nil {
		return nil, err
	}
	task.MaxIterations = cmp.Or(task.MaxIterations, defaultMaxIterations)
	if task.hasShape() {
		task.Temperature = cmp.Or(task.Temperature, new(0.0))
	}
	l := &loop{task: task, model: info, journal: steps, prompt: newPrompt(task, past, info)}
	l.spawned = map[int]func() (toolResult, error){}
	if len(task.OutputSchema) > 0 {
		l.schema, err = schema.Parse(task.OutputSchema)
		if err != nil {
			return nil, ollama.Errorf(ollama.Refused, "%v", err)
		}
	}
	l.setTools(task.Tools)
	return l, nil
}

// setTools offers those of the allowed tools that this agent can use.
func (l *loop) setTools(allowed []Tool) {
	l.task.Tools = allowed
	l.tools = slices.DeleteFunc(slices.Clone(allowed), func(tool Tool) bool {
		return !l.model.Tools || l.subagent > 0 && tool.delegates
	})
	l.prompt.setTools(l.tools)
}

// run takes steps until the agent has an answer.
func (l *loop) run(ctx context.Context) (Step, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer l.running.Wait()
	defer cancel()

	l.steps = l.journal.of(l.subagent, l.part)
	for first := true; !l.finished(); first = false {
		if err := cmp.Or(l.stuck(), ctx.Err()); err != nil {
			return Step{}, err
		}
		if !first && l.task.RefreshTools != nil {
			allowed, err := l.task.RefreshTools(ctx)
			if err != nil {
				return Step{}, err
			}
			l.setTools(allowed)
		}
		l.startSpawned(ctx)
		if err := l.nextStep(ctx); err != nil {
			return Step{}, err
		}
	}
	return l.steps[len(l.steps)-1], nil
}

func (l *loop) nextStep(ctx context.Context) error {
	switch pending := pendingToolCalls(l.steps); {
	case len(pending) > 0:
		return l.answerToolCall(ctx, pending[0])
	case l.pendingReports() > 0 && (endsInAnswer(l.steps) || isReport(l.steps[len(l.steps)-1])):
		return l.collect(ctx)
	}
	return l.ask(ctx)
}

func (l *loop) finished() bool { return endsInAnswer(l.steps) && l.pendingReports() == 0 }

// addStep adds a step to the journal.
func (l *loop) addStep(ctx context.Context, step Step) error {
	step.Subagent, step.Part, step.Iteration = l.subagent, l.part, count(l.steps, isReply)
	if isReply(step) {
		step.Iteration++
	}
	for i := range step.Calls { // one that was found in the reply's text has no id yet
		step.Calls[i].ID = cmp.Or(step.Calls[i].ID, fmt.Sprintf("call_%d_%d_%d", l.subagent, step.Iteration, i))
	}
	l.steps = append(l.steps, step)
	if l.subagent == 0 && l.part == 0 && isReply(step) && (l.finished() || l.stuck() != nil) {
		l.journal.addLater(step)
		return nil
	}
	return l.journal.add(ctx, step)
}

// ask gets the model's next reply. When it has changed the prompt instead, it takes no step.
func (l *loop) ask(ctx context.Context) error {
	l.prompt.fit(l.steps)
	request := l.request()
	live := l.newStream()
	if live.show != nil && !l.task.hasShape() && l.pendingReports() == 0 {
		request.OnText = live.write
	}

	reply, err := l.task.Model.Chat(ctx, request)
	if err != nil {
		live.retract()
		return l.adapt(ctx, err)
	}
	l.prompt.measure(reply)
	step := l.judge(ctx, reply, request.Format != nil)
	if l.schema != nil && step.Feedback != "" && ctx.Err() != nil {
		return ctx.Err() // the check was cut off, which is no fault of the answer
	}
	if l.prompt.crowded(reply) && l.prompt.shrink(l.steps) {
		step.Calls, step.Feedback = nil, ""
		step.Failed, step.Fault = true, "the context window filled up, so room was made"
	}

	err = l.addStep(ctx, step)
	if l.finished() {
		live.showOnly(step.Content)
	} else {
		live.retract()
	}
	return err
}

func (l *loop) request() ollama.Request {
	request := l.prompt.request(l.steps)
	request.Model, request.Temperature, request.Stop = l.task.ModelName, l.task.Temperature, l.task.Stop
	request.Sampling, request.Think, request.IsPart = l.task.Sampling, l.task.Think, l.part > 0
	if slices.ContainsFunc(l.steps, onlyThought) {
		request.Think = ""
		if l.model.AlwaysThinks { // its thinking counts against the limit, and has used that up once
			request.MaxTokens = l.model.Window / 2
		}
	}
	l.shape(&request)
	return request
}

// adapt does what keeps Ollama's error from recurring, or returns the error if nothing can.
func (l *loop) adapt(ctx context.Context, err error) error {
	switch kind := ollama.KindOf(err); {
	case kind == ollama.BadAnswer:
		return l.addStep(ctx, fault(Step{Kind: ModelStep}, err.Error(), l.invalidReply()))
	case kind == ollama.TooLong && l.prompt.shrink(l.steps):
		return nil
	case kind == ollama.TooLong:
		return l.prompt.tooLong(l.steps)
	case kind == ollama.Refused && len(l.tools) > 0 && !l.task.ToolsNamed:
		if info, failure := l.task.Model.Describe(ctx, l.task.ModelName); failure == nil && !info.Tools {
			l.model = info
			l.setTools(nil)
			return nil
		}
	}
	return err
}
