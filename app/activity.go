package app

import (
	"fmt"
	"strings"
	"time"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/tools"
)

// activity shows a run as it goes: its parts and tools on standard error, and its answer.
type activity struct {
	*program
	// live shows the answer as it is written. Text can be taken back only from a person's eyes,
	// so a pipe or a file gets the answer alone, when it is complete.
	live bool
	open bool // a line of the answer is unfinished

	bar   progressBar
	parts int
	spent time.Duration // on the parts so far
}

func (p *program) newActivity() *activity {
	return &activity{program: p, live: isTerminal(p.stdout), bar: progressBar{out: p.stderr}}
}

func (a *activity) text(more string) {
	a.bar.endLine()
	if a.live && more != "" {
		fmt.Fprint(a.stdout, printable(more))
		a.open = !strings.HasSuffix(more, "\n")
	}
}

func (a *activity) endLine() {
	a.bar.endLine()
	if a.open {
		a.text("\n")
	}
}

func (a *activity) finish(answer string) {
	if !a.live {
		fmt.Fprintln(a.stdout, strings.TrimSuffix(answer, "\n"))
	}
}

func (a *activity) showStep(step agent.Step) {
	message, isMessage := tools.Ran[tools.MessageArgs](step, "message")
	switch {
	case step.Reading != nil && step.Reading.Method == agent.InParts:
		a.parts, a.spent = step.Reading.Parts, 0
		a.showParts(0)
	case step.Part > 0 && step.Part <= a.parts:
		a.spent += step.Duration
		a.showParts(step.Part)
	case isMessage:
		a.endLine()
		a.note("» %s", message.Content)
	case step.Kind == agent.ToolStep:
		a.endLine()
		a.note("· %s", describeStep(step))
	}
	if step.Reading != nil && len(step.Reading.Skipped) > 0 {
		a.endLine()
		a.note("%s", strings.Join(skippedLines(step.Reading.Skipped), "\n"))
	}
}

func (a *activity) showParts(done int) {
	figures := fmt.Sprintf("%d of %d", done, a.parts)
	if done > 0 && done < a.parts {
		left := a.spent / time.Duration(done) * time.Duration(a.parts-done)
		figures += fmt.Sprintf(", about %s left", left.Round(time.Second))
	}
	a.bar.show("Reading in parts", int64(done), int64(a.parts), figures)
}

const cutOffNote = "the answer ran out of tokens: raise agents.defaults.max_tokens"

func (p *program) noteCutOff(finishReason string) {
	if finishReason == "length" {
		p.note("(%s)", cutOffNote)
	}
}
