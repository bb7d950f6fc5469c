package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/html/charset"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/internal/download"
)

type fetcher struct {
	WebFetchSettings
	client *http.Client
}

type fetchArgs struct {
	URL      string `json:"url"`
	MaxChars int    `json:"maxChars"`
	Offset   int64  `json:"offset"`
}

func (f fetcher) tool() agent.Tool {
	return agent.Tool{
		Name:        "web_fetch",
		Description: "Get the text of a web page.",
		Params:      []agent.Param{required("url"), optional("maxChars", agent.Integer), optional("offset", agent.Integer)},
		Run:         agent.Typed(f.run),
	}
}

func (f fetcher) run(ctx context.Context, args fetchArgs, budget int) (string, error) {
	address := strings.TrimSpace(args.URL)
	if !isWebURL(address) {
		return "", errors.New("url must start with https:// or http://")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.Timeout, fmt.Errorf("no whole answer within %s (tools.web_fetch.timeout)", f.Timeout))
	defer cancel()
	reply, err := download.Get(ctx, f.client, address, http.Header{"Accept": {"text/html, text/plain, */*;q=0.5"}}, f.MaxBytes)
	if err != nil {
		return "", fmt.Errorf("cannot fetch it: %w", cmp.Or(context.Cause(ctx), err))
	}
	text, err := pageText(reply)
	if err != nil {
		return "", err
	}
	if reply.Cut {
		text = fmt.Sprintf("[Only the first %d bytes were fetched (tools.web_fetch.max_bytes).]\n%s", f.MaxBytes, text)
	}
	return page(strings.NewReader(text), args.Offset, bytesOfChars(text, args.Offset, args.MaxChars), budget)
}

// bytesOfChars returns the length of count characters at offset.
func bytesOfChars(text string, offset int64, count int) int {
	rest := text[min(max(offset, 0), int64(len(text))):]
	for at := range rest {
		if count <= 0 {
			return at
		}
		count--
	}
	return len(rest)
}

func pageText(reply download.Reply) (string, error) {
	sniffed := http.DetectContentType(reply.Body)
	kind, _, _ := strings.Cut(strings.ToLower(cmp.Or(reply.ContentType, sniffed)), ";")
	isText := strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
	if !isText && !strings.HasPrefix(sniffed, "text/") {
		return "", fmt.Errorf("it is %.60s, not text", kind)
	}
	text, err := decode(reply)
	if err != nil || !strings.Contains(kind, "html") {
		return text, err
	}
	text, links := readable(text, reply.URL)
	if len(links) > 0 {
		text += "\n\nLinks:\n" + strings.Join(links, "\n")
	}
	return text, nil
}

func decode(reply download.Reply) (string, error) {
	encoding, name, declared := charset.DetermineEncoding(reply.Body, reply.ContentType)
	// The library guesses Windows-1252 when the first kilobyte is ASCII, which would garble JSON.
	// A body that was cut may end inside a character.
	valid := strings.ToValidUTF8(string(reply.Body), "")
	if !declared && name == "windows-1252" && (len(valid) == len(reply.Body) || reply.Cut && bytes.HasPrefix(reply.Body, []byte(valid))) {
		return valid, nil
	}
	text, err := encoding.NewDecoder().String(string(reply.Body))
	return strings.TrimPrefix(text, "\ufeff"), err
}
