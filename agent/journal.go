package agent

import (
	"context"
	"sync"

	"picoclaw-lite/agent/ollama"
)

// journal holds the steps of a run, those of its subagents included.
type journal struct {
	record func(context.Context, Step) error

	mu       sync.Mutex
	steps    []Step
	recorded int // how many of them are stored
}

// add stores a step, and any that wait before it. It does so even if ctx has ended, since the work behind them is done.
func (j *journal) add(ctx context.Context, step Step) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.steps = append(j.steps, step)
	for ; j.recorded < len(j.steps); j.recorded++ {
		if err := j.record(context.WithoutCancel(ctx), j.steps[j.recorded]); err != nil {
			j.takeBack(StartStep) // a tool whose start is not stored does not start
			return err
		}
	}
	return nil
}

// addLater saves a commit: the step is stored with the next one, or by the caller with the result.
func (j *journal) addLater(step Step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.steps = append(j.steps, step)
}

// takeBack removes the latest step, if it is of that kind and not stored. It needs the lock while subagents run.
func (j *journal) takeBack(kind StepKind) {
	if last := len(j.steps) - 1; last >= j.recorded && j.steps[last].Kind == kind {
		j.steps = j.steps[:last]
	}
}

// of returns the steps of one subagent or one part, or for two zeros those of the agent itself.
// Parts count only since the input was last prepared.
func (j *journal) of(subagent, part int) []Step {
	j.mu.Lock()
	defer j.mu.Unlock()
	var steps []Step
	for _, step := range j.steps {
		if step.Kind == PrepareStep && part > 0 {
			steps = nil
		} else if step.Kind != PrepareStep && step.Subagent == subagent && step.Part == part {
			steps = append(steps, step)
		}
	}
	return steps
}

func (j *journal) totals() (usage ollama.Usage, toolsRun []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, step := range j.steps {
		usage = usage.Add(step.Usage)
		if step.Ran {
			toolsRun = append(toolsRun, step.Tool)
		}
	}
	return usage, toolsRun
}
