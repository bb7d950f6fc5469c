package input

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"picoclaw-lite/agent/userfile"
)

// DefaultMaxBytes is the value of Options.MaxBytes when that is 0.
const DefaultMaxBytes = 64 << 20

// ErrNoVision is in the error for a file that holds only pictures, when none may be returned.
var ErrNoVision = errors.New("only a model with vision can read it")

// A RunFunc runs an installed program, confined where the machine can, until it ends or ctx does.
// Its error wraps exec.ErrNotFound for a missing program, and is an *exec.ExitError for one that failed.
type RunFunc func(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) error

// A Reader reads files. It is safe for concurrent use, and bounds the memory of all who share it:
// it decodes one picture at a time, and beside that converts one PDF or HTML page.
type Reader struct {
	run       RunFunc
	pictures  *semaphore.Weighted
	documents *semaphore.Weighted
}

// NewReader returns a Reader that starts poppler's programs with run.
func NewReader(run RunFunc) *Reader {
	return &Reader{run: run, pictures: semaphore.NewWeighted(1), documents: semaphore.NewWeighted(1)}
}

// Options are the limits for one file.
type Options struct {
	MaxBytes    int64 // bounds the text and, apart from it, all that is unpacked on the way
	MaxPictures int   // 0 for a model without vision; further pictures are skipped
}

// A Result is what a file holds besides its text.
type Result struct {
	Pictures [][]byte // in JPEG: upright, opaque and at most 1,024 pixels on each side
	Skipped  []Skipped
	// LostText says why the first of Skipped that may hold text was not read. Pictures and signatures hold none.
	LostText error
}

// Skipped is an attachment or a range of pages that was not read.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Read writes a file's text to w as UTF-8 with LF line ends, with U+FFFD for each byte that cannot be read.
// A file of which everything would be skipped is an error. After an error, what was written is of no use.
func (r *Reader) Read(ctx context.Context, w io.Writer, file File, options Options) (Result, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	c := &conversion{Reader: r, Options: options, ctx: ctx, abort: abort}
	defer c.removeSpool()
	clean := &cleaner{out: c.limit(w, &c.written, "its text is longer than")}
	valid := transform.NewWriter(clean, unicode.UTF8.NewDecoder())
	c.out = bufio.NewWriterSize(valid, 32<<10)

	file.Data = watched{ctx, abort, file.open()}
	found, err := detect(file)
	if err == nil {
		err = c.convert(file, found)
	}
	err = cmp.Or(err, c.out.Flush(), valid.Close(), clean.Close())
	if err == nil && c.written == 0 && len(c.result.Pictures) == 0 {
		err = c.firstSkip
	}
	if err := blame(ctx, err); err != nil {
		return Result{}, err
	}
	return c.result, nil
}

// PlainText returns the text of some bytes, unless they are a file of another type.
func PlainText(data []byte, contentType string) (text string, ok bool) {
	file := File{Data: bytes.NewReader(data), Size: int64(len(data)), ContentType: contentType}
	if kind, err := Detect(file); err != nil || kind.Kind != KindText || kind.Gzipped {
		return "", false
	}
	var decoded strings.Builder
	_, err := NewReader(nil).Read(context.Background(), &decoded, file, Options{}) // text needs no other program
	return decoded.String(), err == nil
}

// A conversion is the reading of one file and all that is in it. Its methods return faults of the file, which
// cost a mail only that attachment. Faults of the machine and limits on the whole end it through abort.
type conversion struct {
	*Reader
	Options
	ctx   context.Context
	abort context.CancelCauseFunc

	out       *bufio.Writer  // keeps its first error, so single writes need no check
	spooled   *userfile.Temp // the attachments and the text of PDFs, one after another
	result    Result
	firstSkip error

	written, unpacked    int64
	mailParts, mailDepth int
	htmlWithText         int
}

func (c *conversion) convert(file File, found Type) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // a stranger's file must not end the gateway through a decoder's bug
			err = damaged("file", fmt.Errorf("%v", cause))
		}
	}()
	switch found.Kind {
	case KindPicture:
		return c.picture(file)
	case KindPDF:
		return c.pdf(file)
	case KindDOCX:
		return c.docx(file)
	}
	var text io.Reader = file.open()
	if found.Gzipped {
		if text, err = gzip.NewReader(text); err != nil {
			return err
		}
		text = io.TeeReader(text, c.unpacking(io.Discard))
	}
	text = decode(text, found.Charset)
	switch found.Kind {
	case KindHTML:
		return c.html(text, file.URL)
	case KindMail:
		return c.mailbox(text)
	}
	if _, err := io.Copy(c.out, text); err != nil {
		return damaged("file", err)
	}
	return nil
}

func (c *conversion) skip(name string, reason error) {
	c.result.Skipped = append(c.result.Skipped, Skipped{Name: name, Reason: reason.Error()})
	if c.firstSkip == nil {
		c.firstSkip = fmt.Errorf("it has no text; %s: %w", name, reason)
	}
	if _, isTextless := errors.AsType[textless](reason); !isTextless && c.result.LostText == nil {
		c.result.LostText = &FileError{fmt.Errorf("%s: %w", name, reason)}
	}
}

// unpacking counts what is written to w against the limit.
func (c *conversion) unpacking(w io.Writer) io.Writer {
	return c.limit(w, &c.unpacked, "it unpacks to more than")
}

// limit returns a writer that ends the conversion when w fails, or when total passes MaxBytes.
func (c *conversion) limit(w io.Writer, total *int64, complaint string) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		*total += int64(len(p))
		if *total > c.MaxBytes {
			limit := humanize.IBytes(uint64(c.MaxBytes))
			c.abort(&FileError{fmt.Errorf("%s the limit of %s; send a part of it", complaint, limit)})
		} else if _, err := w.Write(p); err != nil {
			c.abort(err)
		}
		return len(p), context.Cause(c.ctx)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// spool keeps what write produces on the disk. If write fails, the file holds what came before the error.
func (c *conversion) spool(write func(io.Writer) error) (_ File, err error) {
	if c.spooled == nil {
		if c.spooled, err = userfile.NewTemp(); err != nil {
			c.abort(err)
			return File{}, err
		}
	}
	start, startErr := c.spooled.Seek(0, io.SeekCurrent)
	err = write(c.unpacking(c.spooled))
	end, endErr := c.spooled.Seek(0, io.SeekCurrent)
	data := watched{c.ctx, c.abort, Span{start, end}.open(c.spooled)}
	return File{Data: data, Size: end - start}, cmp.Or(err, startErr, endErr)
}

func (c *conversion) removeSpool() {
	if c.spooled != nil {
		c.spooled.Close()
	}
}
