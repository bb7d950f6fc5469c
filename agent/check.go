package agent

import (
	"io"

	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/input/logs"
)

// CheckInput refuses, before a task is queued, an input that could never be read in a context window.
// It reports whether there is a picture among the files. Its cost is bounded, however long the input is.
func CheckInput(task Task, window int) (hasPicture bool, err error) {
	rest, longest, _ := task.withoutLongest()
	texts := []*io.SectionReader{sectionOf(longest)}
	faults := make([]error, len(task.Files))
	if len(task.Files) > 0 {
		rest, texts = task, nil
	}
	for i, file := range task.Files {
		var kind input.Type
		kind, faults[i] = input.Detect(file.File)
		hasPicture = hasPicture || kind.Kind == input.KindPicture
		if kind.Kind == input.KindText && kind.Charset == "utf-8" && !kind.Gzipped {
			texts = append(texts, io.NewSectionReader(file.Data, 0, file.Size))
		}
	}
	for _, text := range texts {
		switch most := window * task.Readers.MaxParts; {
		case rest.purpose() == "" && exceeds(text, window*maxOverestimate):
			return false, noPurpose(text.Size(), window)
		case text.Size() > int64(most) && !logs.IsLog(text, text.Size()) && exceeds(text, most):
			return false, tooManyParts(text.Size(), task.Readers.MaxParts)
		}
	}
	return hasPicture, unreadable(task.Files, faults)
}
