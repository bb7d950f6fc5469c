package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/internal/download"
)

const searchTimeout = 30 * time.Second

type searchArgs struct {
	Query string `json:"query"`
	Count int    `json:"count"`
}

// hit is a result of either engine.
type hit struct {
	Title, URL  string
	Content     string // SearXNG's snippet, plain text
	Description string // Brave's, which is HTML
}

func (h hit) String() string {
	snippet := withoutTags(h.Description)
	return fmt.Sprintf("- %.150s\n  %.500s\n  %.300s", oneLine(h.Title), oneLine(h.URL), oneLine(h.Content+snippet))
}

func (t toolbox) webSearch() agent.Tool {
	return agent.Tool{
		Name:        "web_search",
		Description: "Search the web.",
		Params:      []agent.Param{required("query"), optional("count", agent.Integer)},
		Run:         agent.Typed(t.searchWeb),
	}
}

func (t toolbox) searchWeb(ctx context.Context, args searchArgs, budget int) (string, error) {
	if err := notBlank("query", args.Query); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	search, count := t.brave, resultCount(args.Count)
	if t.settings.Web.SearXNGURL != "" {
		search = t.searXNG
	}
	hits, err := search(ctx, args.Query, count)
	if err != nil {
		return "", fmt.Errorf("cannot search: %w", err)
	}
	return listResults(hits[:min(len(hits), count)], budget), nil
}

// searXNG has no use for a count: it always sends a whole page of results.
func (t toolbox) searXNG(ctx context.Context, query string, _ int) ([]hit, error) {
	var reply struct {
		Results      []hit
		Unresponsive [][]string `json:"unresponsive_engines"` // pairs of name and reason
	}
	base := strings.TrimSuffix(strings.TrimRight(t.settings.Web.SearXNGURL, "/"), "/search")
	address := base + "/search?" + url.Values{"q": {query}, "format": {"json"}}.Encode()
	// SearXNG's limiter turns away a client that names no language, or does not take HTML.
	header := http.Header{"Accept": {"application/json, text/html;q=0.9"}, "Accept-Language": {"*"}}
	err := download.JSON(ctx, t.deps.Configured, address, header, &reply)
	switch {
	case errors.Is(err, download.StatusError(http.StatusTooManyRequests)):
		return nil, fmt.Errorf("%w; SearXNG's limiter allows a program only a few searches an hour, "+
			"unless the operator adds this machine to pass_ip in its limiter.toml", err)
	case errors.Is(err, download.StatusError(http.StatusForbidden)):
		return nil, fmt.Errorf("%w; the operator must add json to search.formats in SearXNG's settings.yml", err)
	case len(reply.Results) == 0 && len(reply.Unresponsive) > 0:
		return nil, fmt.Errorf("no results, and some of SearXNG's engines did not answer: %.200s",
			fmt.Sprint(reply.Unresponsive))
	}
	return reply.Results, err
}

func (t toolbox) brave(ctx context.Context, query string, count int) ([]hit, error) {
	var reply struct{ Web struct{ Results []hit } }
	values := url.Values{"q": {query}, "count": {strconv.Itoa(count)}, "text_decorations": {"false"}}
	address := t.settings.Web.BraveURL + "?" + values.Encode()
	client := *t.deps.Configured // a redirect would carry the key along
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	err := download.JSON(ctx, &client, address, http.Header{"X-Subscription-Token": {t.settings.Web.BraveAPIKey}}, &reply)
	if status, ok := errors.AsType[download.StatusError](err); ok && status/100 == 4 {
		return nil, fmt.Errorf("%w; the query may be too long, the quota used up, or tools.web.brave_api_key wrong", err)
	}
	return reply.Web.Results, err
}

func withoutTags(markup string) string {
	var text strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(markup)); tokens.Next() != html.ErrorToken; {
		if token := tokens.Token(); token.Type == html.TextToken {
			text.WriteString(token.Data)
		}
	}
	return text.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
