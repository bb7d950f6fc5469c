package app

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"
)

// lineHandler writes "time level message key=value…". slog's own handler quotes the values, so they stay on the line.
type lineHandler struct {
	slog.Handler
	line *line
}

type line struct {
	mu   sync.Mutex
	text bytes.Buffer
	out  io.Writer
}

func (p *program) newLogger(debug bool) *slog.Logger {
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey || attr.Key == slog.MessageKey {
			return slog.Attr{}
		}
		return attr
	}}
	if debug {
		options.Level = slog.LevelDebug
	}
	l := &line{out: p.stderr}
	log := slog.New(lineHandler{slog.NewTextHandler(&l.text, options), l})
	slog.SetDefault(log) // for the libraries
	return log
}

func (h lineHandler) Handle(ctx context.Context, record slog.Record) error {
	h.line.mu.Lock()
	defer h.line.mu.Unlock()
	fmt.Fprintf(&h.line.text, "%s %-5s %s", record.Time.Format(time.DateTime), record.Level, oneLine(record.Message))
	if record.NumAttrs() > 0 {
		h.line.text.WriteString("  ")
	}
	defer h.line.text.Reset()
	if err := h.Handler.Handle(ctx, record); err != nil {
		return err
	}
	_, err := h.line.text.WriteTo(h.line.out)
	return err
}

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return lineHandler{h.Handler.WithAttrs(attrs), h.line}
}
