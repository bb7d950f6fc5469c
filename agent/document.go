package agent

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/input/logs"
	"picoclaw-lite/agent/ollama"
)

// File is a file that came with one of a task's messages.
type File struct {
	input.File
	// Message is the index of that message in the task's Input.
	Message int
	// Optional says that the message has content of its own, so the call can do without this file.
	Optional bool
}

// Readers are what all tasks share to read files and long input.
type Readers struct {
	Reader *input.Reader
	// NewScratch makes an empty file for text on its way to the model. The caller removes it.
	NewScratch func() (*os.File, error)
	// MaxBytes bounds what one file unpacks to, and MaxParts the parts of one input.
	MaxBytes int64
	MaxParts int

	condensing sync.Mutex // one log at a time, since each takes some megabytes
}

// document is a file, or a long message, as the model can read it.
type document struct {
	name      string
	message   int
	text      *io.SectionReader
	scratch   *os.File // holds the text of a file
	pictures  [][]byte
	skipped   []input.Skipped
	condensed bool
}

// heading tells the model which file follows, and what of it was not read.
func (d *document) heading(hasText bool) (text string) {
	for _, skipped := range d.skipped {
		text += fmt.Sprintf("[Not read: %s, since %s]\n", skipped.Name, skipped.Reason)
	}
	if d.name != "" && hasText {
		text += "File " + d.name + ":\n"
	}
	return text
}

// rewrite replaces the document's text with what write makes.
func (d *document) rewrite(readers *Readers, write func(io.Writer) error) error {
	scratch, err := readers.NewScratch()
	if err != nil {
		return err
	}
	os.Remove(scratch.Name()) // so that a crash leaves nothing behind; Windows lets it go only once it is closed
	buffered := bufio.NewWriter(scratch)
	err = write(buffered)
	d.close()
	d.scratch = scratch
	if err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	size, err := scratch.Seek(0, io.SeekCurrent)
	d.text = io.NewSectionReader(scratch, 0, size)
	return err
}

func (d *document) close() {
	if d.scratch != nil {
		d.scratch.Close()
		os.Remove(d.scratch.Name())
	}
}

func (p *preparation) close() {
	for _, d := range p.documents {
		d.close()
	}
}

// readEvents makes a document of a burst, in which equal events stand once.
func (p *preparation) readEvents() error {
	if p.task.Events == nil {
		return nil
	}
	d := &document{condensed: true}
	p.documents = append(p.documents, d)
	return d.rewrite(p.task.Readers, func(w io.Writer) error {
		burst := logs.NewBurst(w)
		return errors.Join(p.task.Events(burst.Add), burst.Close())
	})
}

func (p *preparation) readFiles(ctx context.Context) error {
	readers, faults := p.task.Readers, make([]error, len(p.task.Files))
	for i, file := range p.task.Files {
		d := &document{name: file.Name, message: file.Message, text: sectionOf("")}
		p.documents = append(p.documents, d)
		options := input.Options{MaxBytes: readers.MaxBytes}
		if p.model.Vision {
			options.MaxPictures = readers.MaxParts
		}
		var result input.Result
		faults[i] = d.rewrite(readers, func(w io.Writer) (err error) {
			result, err = readers.Reader.Read(ctx, w, file.File, options)
			return err
		})
		d.pictures, d.skipped = result.Pictures, result.Skipped
		if _, ofFile := errors.AsType[*input.FileError](faults[i]); ofFile {
			d.skipped = []input.Skipped{{Name: file.title(), Reason: faults[i].Error()}}
		} else if faults[i] != nil {
			return faults[i]
		}
		if errors.Is(faults[i], input.ErrNoVision) {
			return NoVision(p.task.ModelName, "")
		}
	}
	return unreadable(p.task.Files, faults)
}

func (f File) title() string { return cmp.Or(f.Name, "the file") }

// unreadable returns the error for files of which none can be read, unless the call can do without them.
func unreadable(files []File, faults []error) error {
	for i, file := range files {
		if !file.Optional && !slices.Contains(faults, nil) {
			return ollama.Errorf(ollama.BadInput, "cannot read %s: %v", file.title(), faults[i])
		}
	}
	return nil
}

// NoVision is the error for a picture that a model cannot see. installed names one that can, if Ollama has any.
func NoVision(model, installed string) error {
	return ollama.Errorf(ollama.NoVision,
		"the model %s cannot see pictures: give the call or its webhook one that can, such as %s",
		model, cmp.Or(installed, "gemma3:4b, which `picoclaw-lite models pull gemma3:4b` gets"))
}

func (p *preparation) condenseLogs(ctx context.Context) error {
	readers := p.task.Readers
	for _, d := range p.documents {
		if d.condensed || !logs.IsLog(d.text, d.text.Size()) {
			continue
		}
		readers.condensing.Lock()
		err := d.rewrite(readers, func(w io.Writer) error {
			return logs.Condense(ctx, io.NewSectionReader(d.text, 0, d.text.Size()), w)
		})
		readers.condensing.Unlock()
		if err != nil {
			return err
		}
		d.condensed = true
	}
	return nil
}

// tokens estimates the size of all documents. It stops counting once that is over the limit.
func (p *preparation) tokens(limit int) (total int) {
	for _, d := range p.documents {
		total += ollama.MessageTokens([]api.Message{{Content: d.heading(true), Images: make([]api.ImageData, len(d.pictures))}})
		total += countTokens(d.text, limit-total)
	}
	return total
}

func (p *preparation) bytes() (total int64) {
	for _, d := range p.documents {
		total += d.text.Size()
	}
	return total
}
