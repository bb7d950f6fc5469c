package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/ollama"
)

// maxSubagents bounds the subagents of one call. They cannot have any of their own.
const maxSubagents = 4

const (
	subagentName = "subagent"
	spawnName    = "spawn"
)

// Subagent returns the tool that hands a task to a fresh agent and waits for its answer.
func Subagent() Tool {
	return delegatingTool(subagentName, "Have a helper do a task and return its answer.")
}

// Spawn returns the tool that starts a subagent in the background. The run does not end before it has reported.
func Spawn() Tool {
	return delegatingTool(spawnName, "Start a helper on a task in the background. It reports later.")
}

func delegatingTool(name, description string) Tool {
	return Tool{
		Name:        name,
		Description: description,
		Params:      []Param{{Name: "task", Type: String, Required: true}, {Name: "label", Type: String}},
		SideEffects: true,
		delegates:   true,
	}
}

// assignment is the arguments of both tools.
type assignment struct {
	Task  string `json:"task"`
	Label string `json:"label"`
}

func assignmentOf(arguments json.RawMessage) assignment {
	var a assignment
	_ = json.Unmarshal(arguments, &a) // they have passed checkArguments
	return a
}

// delegations returns the steps that made subagents. A subagent's number is its place here, from 1.
// It goes by the names, since a run may resume with other tools than it began with.
func (l *loop) delegations() []Step {
	var steps []Step
	for _, step := range l.steps {
		if step.Ran && (step.Tool == subagentName || step.Tool == spawnName) {
			steps = append(steps, step)
		}
	}
	return steps
}

// delegate answers a call of either tool. A spawned subagent starts once that answer is recorded.
func (l *loop) delegate(ctx context.Context, tool string, arguments json.RawMessage) (toolResult, error) {
	if tool == spawnName {
		return toolResult{text: "Started. Its report will follow your next answer."}, nil
	}
	return runSubagent(ctx, l.task, l.journal, len(l.delegations())+1, assignmentOf(arguments))
}

// runSubagent returns an error only for what must stop or suspend the whole run.
// A subagent's steps are in the journal too, so it resumes as its parent does.
func runSubagent(ctx context.Context, task Task, steps *journal, number int, a assignment) (toolResult, error) {
	task.Input = slices.DeleteFunc(slices.Clone(task.Input), func(m api.Message) bool { return m.Role != ollama.System })
	task.Input = append(task.Input, api.Message{Role: ollama.User, Content: a.Task})
	task.OutputSchema, task.Labels, task.Stop, task.OnTool, task.OnText = nil, nil, nil, nil, nil
	child, err := newLoop(ctx, task, nil, steps)
	if err != nil {
		return toolResult{}, err
	}
	child.subagent = number
	child.setTools(task.Tools)

	answer, err := child.run(ctx)
	switch kind := ollama.KindOf(err); {
	case kind == ollama.BadAnswer || kind == ollama.TooLong:
		return toolResult{text: "the helper failed: " + err.Error(), failed: true}, nil
	case answer.CutOff:
		answer.Content += "\n[The helper's answer was cut off here.]"
	}
	return toolResult{text: answer.Content}, err
}

// unreported returns the numbers of the spawned subagents whose reports the model has not been given.
func (l *loop) unreported() []int {
	var numbers []int
	for i, step := range l.delegations() {
		if step.Tool == spawnName {
			numbers = append(numbers, i+1)
		}
	}
	return numbers[min(count(l.steps, isReport), len(numbers)):]
}

func (l *loop) pendingReports() int { return len(l.unreported()) }

// startSpawned starts each spawned subagent that has neither reported nor been started by this attempt.
func (l *loop) startSpawned(ctx context.Context) {
	for _, number := range l.unreported() {
		if l.spawned[number] != nil {
			continue
		}
		task := l.task // the loop changes its own while the subagent runs
		a := assignmentOf(l.delegations()[number-1].Arguments)
		run := sync.OnceValues(func() (toolResult, error) { return runSubagent(ctx, task, l.journal, number, a) })
		l.spawned[number] = run
		l.running.Go(func() { _, _ = run() }) // collect takes the result
	}
}

// collect waits for the next report.
func (l *loop) collect(ctx context.Context) error {
	number := l.unreported()[0]
	result, err := l.spawned[number]()
	if err != nil {
		return err
	}
	a := assignmentOf(l.delegations()[number-1].Arguments)
	text := fmt.Sprintf("Report of the helper for %q:\n%s", cmp.Or(a.Label, fmt.Sprintf("%.60s", a.Task)), result.text)
	text = clip(text, l.prompt.budget(l.steps, l.pendingReports()))
	return l.addStep(ctx, Step{Kind: ReportStep, Tool: spawnName, Content: text, Failed: result.failed})
}
