package gateway

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/VictoriaMetrics/metrics"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// count adds an ended call to the metrics. No label holds a user's text.
func count(m *metrics.Set, call store.Call) {
	seconds := []float64{0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600}
	result := call.Result
	m.GetOrCreateCounter(fmt.Sprintf(`picoclaw_calls_total{entrance=%q,status=%q}`, call.Entrance, call.Status)).Inc()
	m.GetOrCreateCounter(`picoclaw_tokens_total{kind="prompt"}`).Add(result.Usage.PromptTokens)
	m.GetOrCreateCounter(`picoclaw_tokens_total{kind="completion"}`).Add(result.Usage.CompletionTokens)
	m.GetOrCreateCounter(`picoclaw_tool_runs_total`).Add(len(result.ToolsRun))
	m.GetOrCreatePrometheusHistogramExt(`picoclaw_call_duration_seconds`, seconds).Update(float64(result.DurationMS) / 1000)
}

// serveMetrics is for the operator alone, since it tells of all tenants.
func (g *Gateway) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	admin, err := g.gate.IdentifyAdmin(r)
	if err != nil {
		return err
	}
	if !admin.Operator {
		return store.Errorf(store.Forbidden, "the metrics cover all tenants: use the token that `picoclaw-lite token` prints")
	}
	totals, err := g.Store.Totals("")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	writeByStatus(&text, "picoclaw_calls", totals.Calls)
	writeByStatus(&text, "picoclaw_deliveries", totals.Deliveries)
	g.metrics.WritePrometheus(&text)
	metrics.WriteProcessMetrics(&text)
	metrics.WriteFDMetrics(&text)
	web.Write(w, http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", text.Bytes())
	return nil
}

func writeByStatus(w io.Writer, name string, totals map[string]int) {
	fmt.Fprintf(w, "# TYPE %s_stored gauge\n", name)
	for _, status := range slices.Sorted(maps.Keys(totals)) {
		metrics.WriteGaugeUint64(w, fmt.Sprintf(`%s_stored{status=%q}`, name, status), uint64(totals[status]))
	}
}
