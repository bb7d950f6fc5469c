package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/internal/download"
)

type fetchArgs struct {
	URL      string `json:"url"`
	MaxChars int    `json:"maxChars"`
	Offset   int64  `json:"offset"`
}

func (t toolbox) webFetch() agent.Tool {
	return agent.Tool{
		Name:        "web_fetch",
		Description: "Get the text of a web page.",
		Params: []agent.Param{
			required("url"), optional("maxChars", agent.Integer), optional("offset", agent.Integer),
		},
		Run: agent.Typed(t.fetchPage),
	}
}

func (t toolbox) fetchPage(ctx context.Context, args fetchArgs, budget int) (string, error) {
	address := strings.TrimSpace(args.URL)
	if !download.IsWebURL(address) {
		return "", errors.New("url must start with https:// or http://")
	}
	limits := t.settings.WebFetch
	reply, err := limits.get(ctx, t.deps.Fetch, address)
	if err != nil {
		return "", err
	}
	file := input.File{
		Data: bytes.NewReader(reply.Body), Size: int64(len(reply.Body)), ContentType: reply.ContentType, URL: reply.URL,
	}
	part := newExcerpt(args.Offset, budget)
	if reply.Cut {
		part.notes = fmt.Sprintf("[Only the first %d bytes were fetched (tools.web_fetch.max_bytes).]\n", limits.MaxBytes)
	}
	if err := part.convert(ctx, t.deps.Reader, file); err != nil {
		return "", fmt.Errorf("%s%w", part.notes, err)
	}
	return part.page(bytesOfChars(part.kept, args.MaxChars), budget)
}

func (s WebFetchSettings) get(ctx context.Context, client *http.Client, address string) (download.Reply, error) {
	late := fmt.Errorf("no whole answer within %s (tools.web_fetch.timeout)", s.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, late)
	defer cancel()
	accept := http.Header{"Accept": {"text/html, text/plain, */*;q=0.5"}}
	reply, err := download.Get(ctx, client, address, accept, s.MaxBytes)
	if err != nil {
		return reply, fmt.Errorf("cannot fetch it: %w", cmp.Or(context.Cause(ctx), err))
	}
	return reply, nil
}

// bytesOfChars returns the length of the first count characters.
func bytesOfChars(text []byte, count int) (length int) {
	for range min(count, len(text)) {
		_, size := utf8.DecodeRune(text[length:])
		length += size
	}
	return length
}
