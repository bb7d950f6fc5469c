package input

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// A FileError is a fault of the file, so trying again cannot help.
// Every other error of this package comes from the machine, the caller's reader or writer, or the context.
type FileError struct{ Err error }

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// textless is the reason for skipping a picture or a signature.
type textless struct{ error }

func (t textless) Unwrap() error { return t.error }

// blame lays an error on the file, unless the work was aborted for another cause.
func blame(ctx context.Context, err error) error {
	if ctx.Err() != nil || err == nil {
		return context.Cause(ctx)
	}
	return &FileError{err}
}

// damaged cuts the cause short, since some decoders quote the whole line that they failed on.
func damaged(what string, cause error) error {
	return fmt.Errorf("the %s is damaged or incomplete (%.100w)", what, cause)
}

// watched aborts the work when a read fails, since decoders tend to word that as a fault of the format.
// It also stops a decoder when the work ends.
type watched struct {
	ctx   context.Context
	abort context.CancelCauseFunc
	data  *io.SectionReader // to which an offset outside a damaged file is just its end
}

func (w watched) ReadAt(p []byte, offset int64) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.data.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		w.abort(err)
	}
	return n, err
}
