package agent

import (
	"slices"

	"picoclaw-lite/agent/ollama"
)

// What an agent does next depends only on its steps, so a resumed run needs no code of its own.

const (
	maxFaults     = 2 // useless replies in a row: one is retried
	maxIdleRounds = 3 // rounds in a row in which every call was refused
)

func isReply(step Step) bool      { return step.Kind == ModelStep }
func isResult(step Step) bool     { return step.Kind == ToolStep }
func isReport(step Step) bool     { return step.Kind == ReportStep }
func hasToolCalls(step Step) bool { return len(step.Calls) > 0 }

func count(steps []Step, matches func(Step) bool) int {
	n := 0
	for _, step := range steps {
		if matches(step) {
			n++
		}
	}
	return n
}

// lastRound returns the latest reply and what followed it.
func lastRound(steps []Step) (reply Step, since []Step) {
	for i, step := range slices.Backward(steps) {
		if isReply(step) {
			return step, steps[i+1:]
		}
	}
	return Step{}, nil
}

// lastPreparation returns the latest step that says how the input is read, or the zero Step.
func lastPreparation(steps []Step) Step {
	for _, step := range slices.Backward(steps) {
		if step.Kind == PrepareStep {
			return step
		}
	}
	return Step{}
}

// pendingToolCalls returns the calls of the latest reply that have no result yet.
func pendingToolCalls(steps []Step) []ollama.ToolCall {
	reply, since := lastRound(steps)
	return reply.Calls[min(count(since, isResult), len(reply.Calls)):]
}

func endsInAnswer(steps []Step) bool {
	reply, since := lastRound(steps)
	awaitsTools := hasToolCalls(reply) && !reply.ForCaller
	return isReply(reply) && len(since) == 0 && !awaitsTools && !reply.Failed && reply.Feedback == ""
}

// stuck returns the error that ends an agent which is getting nowhere.
func (l *loop) stuck() error {
	steps, model, maxRounds := l.steps, l.task.ModelName, l.task.MaxIterations
	faults, idleRounds := 0, 0
	for _, step := range steps {
		switch {
		case step.Ran:
			idleRounds = 0
		case isReply(step) && !step.Failed:
			faults = 0
			if hasToolCalls(step) {
				idleRounds++
			}
		case step.Feedback != "":
			faults++
		}
	}
	switch {
	case faults >= maxFaults:
		return ollama.Errorf(ollama.BadAnswer, "%s gave no usable reply in %d tries (%s): "+
			"reword the request, or choose a larger model",
			model, faults, steps[len(steps)-1].Fault)
	case idleRounds >= maxIdleRounds && len(pendingToolCalls(steps)) == 0:
		last := steps[len(steps)-1]
		return ollama.Errorf(ollama.BadAnswer, "%s is going in circles: %d times in a row it asked only for calls "+
			"that were refused, last %s (%s); reword the request, or choose a larger model",
			model, idleRounds, last.Tool, last.Content)
	case count(steps, hasToolCalls) > maxRounds:
		return ollama.Errorf(ollama.BadAnswer, "%s still had no answer after %d rounds of tools: "+
			"split the task, or raise agents.defaults.max_tool_iterations", model, maxRounds)
	}
	return nil
}
