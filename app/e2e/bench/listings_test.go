//go:build bench

package bench

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestListings(t *testing.T) {
	figures := newTable(t, "Start and listings", "Figure", "No calls", "40 calls", "1,000,000 calls", "Target")
	g := newGateway(t, newModel(t).url)
	rare := g.home.Webhook("rare")
	none := g.timeListings(rare.ID)

	// The oldest calls are the rare webhook's, so that a listing which scans must pass all others. Both fill a page.
	g.start()
	sample(20, func() { g.post("/v1/webhooks/llm", string(rare.Secret), encode(llmRequest{Input: hello})) })
	sample(20, func() { g.async(hello, "") })
	g.process.Stop()
	few := g.timeListings(rare.ID)

	g.copyLastCall(1e6 - 40)
	for i, many := range g.timeListings(rare.ID) {
		noSlower := many.took <= few[i].took*5/4+time.Millisecond/2 // within the noise
		figures.row(many.name, span(none[i].took), span(few[i].took), span(many.took), target("12 ms, no slower", many.took <= 12*time.Millisecond && noSlower))
	}
}

type timing struct {
	name string
	took time.Duration
}

func (g *gateway) timeListings(rareID string) []timing {
	const samples = 21
	starts := make([]time.Duration, samples)
	for i := range starts {
		starts[i] = g.launch()
		g.process.Stop()
	}
	timings := []timing{{"Start to `/health`", median(starts)}}

	defer g.start().process.Stop()
	for _, command := range []string{
		"calls list", "calls list --status done", "calls list --status failed", "calls list --webhook rare",
		"deliveries list", "deliveries list --status dead", "webhooks list", "agents list", "tenants list",
	} {
		timings = append(timings, timing{"`" + command + "`", sample(samples, func() { g.home.Must(strings.Fields(command)...) })})
	}
	search := func() { g.home.Must("calls", "list", "--search", "zebra") }
	timings = append(timings, timing{"`calls list --search zebra`", sample(3, search)})
	token, ids := g.home.Must("token"), strings.NewReplacer("{busy}", g.webhook, "{rare}", rareID)
	for _, path := range []string{
		"/v1/webhooks", "/v1/agents", "/v1/webhooks/{busy}/calls", "/v1/webhooks/{rare}/calls",
		"/v1/webhooks/{busy}/calls?status=done", "/v1/webhooks/{busy}/calls?status=dead",
	} {
		get := func() { must(exchange(g.client, http.MethodGet, g.url+ids.Replace(path), token, nil)) }
		timings = append(timings, timing{"`GET " + path + "`", sample(samples, get)})
	}
	return timings
}

// copyLastCall stores n copies of the newest call, with its request and delivery. Making them one by one would take minutes.
func (g *gateway) copyLastCall(n int) {
	db := must(sql.Open("sqlite", filepath.Join(g.home.Dir, "lite.db")+"?_pragma=journal_mode(off)&_pragma=synchronous(off)"))
	defer db.Close()
	for _, table := range []string{"calls", "requests", "deliveries"} {
		var columns string
		check(db.QueryRow(`SELECT group_concat(CASE
			WHEN name IN ('seq', 'call_seq') THEN name || ' + n'
			WHEN name IN ('id', 'delivery_id') THEN 'substr(' || name || ', 1, 24) || printf(''%012x'', n)'
			ELSE name END) FROM pragma_table_info(?)`, table).Scan(&columns))
		must(db.Exec(fmt.Sprintf(`WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?),
			original AS MATERIALIZED (SELECT * FROM %[1]s ORDER BY rowid DESC LIMIT 1)
			INSERT INTO %[1]s SELECT %[2]s FROM copies CROSS JOIN original`, table, columns), n))
	}
	must(db.Exec(`PRAGMA journal_mode = WAL`))
}
