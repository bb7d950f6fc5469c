package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/ollama"
)

const (
	// The notes on a part may take this share of the window. A written token costs six read ones.
	notesShare = 40
	// marginPercent of the window stays free in each part, for what the estimate misses.
	marginPercent = 4
	partText      = "You are shown one piece of a long input. Do not do the task below yet. Write down, in at most %d words, " +
		"only what this piece holds that the task needs: facts, names and numbers. " +
		"If it holds nothing, write \"nothing\".\n\nTask:\n%s"
	notesHeading = "The input was too long to show. These are notes on all of its %d parts, in order.\n\n"
)

// part is a piece of a document: some of its text, or one picture.
type part struct {
	*document
	input.Part
	picture []byte
}

// partReader asks for notes on one piece after another. All its requests start alike.
type partReader struct {
	task    Task
	journal *journal
	asked   int
}

// readInParts has notes taken on each part, merges them until they fit, and returns the task with them as its input.
func (p *preparation) readInParts(ctx context.Context, window, room int, began time.Time) (Task, error) {
	notesTokens := p.model.Window / notesShare
	reader := &partReader{journal: p.journal, task: Task{
		Model: p.task.Model, ModelName: p.task.ModelName, Temperature: new(0.0), MaxTokens: notesTokens,
		System: fmt.Sprintf(partText, notesTokens/2, ollama.Paragraphs(p.task.purpose(), p.task.shapeText())),
	}}
	reader.task.Instructions = reader.task.System
	budget := cmp.Or(p.step.PartTokens, p.room(reader.task, window*(100-marginPercent)/100))
	if min(budget, room) < window/10 {
		return p.task, ollama.Errorf(ollama.BadInput, "the instructions and the message leave no room for the input in the "+
			"context window of %d tokens: shorten them, or raise agents.defaults.context_window", p.model.Window)
	}
	parts, err := p.split(budget)
	if err != nil {
		return p.task, err
	}
	p.step.PartTokens = budget
	if err := p.record(ctx, InParts, len(parts), began); err != nil {
		return p.task, err
	}
	notes := make([]string, len(parts))
	for i, part := range parts {
		if notes[i], err = reader.read(ctx, part, i+1, len(parts)); err != nil {
			return p.task, err
		}
	}
	heading := fmt.Sprintf(notesHeading, len(parts))
	for _, d := range p.documents {
		heading += d.heading(false)
	}
	room -= ollama.EstimateTokens(heading)
	for len(notes) > 1 && ollama.EstimateTokens(ollama.Paragraphs(notes...)) > room && err == nil {
		notes, err = reader.merge(ctx, notes, budget, room)
	}
	task := p.task
	task.Input = slices.Clone(task.Input)
	message := &task.Input[p.documents[0].message]
	message.Content = ollama.Paragraphs(message.Content, heading+ollama.Paragraphs(notes...))
	return task, err
}

func (p *preparation) split(budget int) (parts []part, err error) {
	most := p.task.Readers.MaxParts
	estimate := func(text []byte) int { return ollama.EstimateTokens(string(text)) }
	splitter := input.Splitter{Budget: budget, MaxParts: most, Estimate: estimate}
	for _, d := range p.documents {
		var pieces []input.Part
		if d.text.Size() > 0 {
			pieces, err = splitter.Split(d.text, d.text.Size())
		}
		for _, piece := range pieces {
			parts = append(parts, part{document: d, Part: piece})
		}
		for _, picture := range d.pictures {
			parts = append(parts, part{document: d, picture: picture})
		}
		if errors.Is(err, input.ErrTooManyParts) || len(parts) > most {
			return nil, tooManyParts(p.bytes(), most)
		} else if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func tooManyParts(bytes int64, most int) error {
	return ollama.Errorf(ollama.BadInput, "the input has %d bytes of text, which is more than %d parts can hold: "+
		"send less of it, or raise runs.max_parts", bytes, most)
}

// read returns the notes on one part.
func (r *partReader) read(ctx context.Context, part part, number, total int) (string, error) {
	title := fmt.Sprintf("Part %d of %d", number, total)
	if part.name != "" {
		title += ", from " + part.name
	}
	text, err := part.Text(part.text)
	if err != nil {
		return "", err
	}
	message := api.Message{Role: ollama.User, Content: title + ":\n" + string(text)}
	if part.picture != nil {
		message.Images = []api.ImageData{part.picture}
	}
	notes, err := r.ask(ctx, message, r.task.MaxTokens)
	return title + ":\n" + notes, err
}

// merge makes fewer notes of many, in groups that fill a part.
func (r *partReader) merge(ctx context.Context, notes []string, budget, room int) (merged []string, err error) {
	var groups []string
	for _, next := range notes {
		if last := len(groups) - 1; last >= 0 && ollama.EstimateTokens(groups[last]+next) < budget {
			groups[last] = ollama.Paragraphs(groups[last], next)
		} else {
			groups = append(groups, next)
		}
	}
	// Each result is well under half of a group, so every round leaves fewer.
	tokens := max(r.task.MaxTokens, min(room/len(groups)/2, budget/8))
	for _, group := range groups {
		heading := fmt.Sprintf("This piece is notes on several parts. Merge them, in up to %d words:\n", tokens/2)
		text, err := r.ask(ctx, api.Message{Role: ollama.User, Content: heading + group}, tokens)
		if err != nil {
			return nil, err
		}
		merged = append(merged, text)
	}
	if len(merged) >= len(notes) {
		return nil, ollama.Errorf(ollama.BadAnswer, "the notes of %s do not get shorter: choose another model", r.task.ModelName)
	}
	return merged, nil
}

// ask runs a loop without tools, whose steps are stored under the next number. One that an earlier attempt
// has finished asks nothing.
func (r *partReader) ask(ctx context.Context, message api.Message, maxTokens int) (string, error) {
	r.asked++
	task := r.task
	task.Input, task.MaxTokens = []api.Message{message}, maxTokens
	l, err := newLoop(ctx, task, nil, r.journal)
	if err != nil {
		return "", err
	}
	l.part = r.asked
	answer, err := l.run(ctx)
	if answer.CutOff {
		answer.Content += " [These notes were cut off.]"
	}
	return strings.TrimSpace(answer.Content), err
}
