//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestCost(t *testing.T) {
	figures := newFigures(t, "The cost of a call")
	const calls = 1000
	model := newModel(t)
	g, relay := newGateway(t, model.url).start(), startRelay(t, model.url)
	before := g.commits()
	ours := costOf(&g.service, calls, func() { g.async(hello, "") })
	commits := float64(g.commits()-before) / calls
	least := costOf(relay, calls, func() { relay.async(hello, "") })
	figures.row("Request to callback, median", span(ours.median), span(least.median)+" relay; one fsync takes "+span(fsyncTime(t)),
		target("8 ms", ours.median <= 8*time.Millisecond))
	figures.row("CPU per call", span(ours.cpu), span(least.cpu)+" relay", target("3 ms", ours.cpu <= 3*time.Millisecond))
	figures.row("Written per call", fmt.Sprintf("%s in %.1f transactions", size(ours.written), commits), "", "")

	stack := costOf(&g.service, calls/4, func() { g.magicForm(hello, "") })
	figures.row("A new MagicForm conversation: median, CPU, written", span(stack.median)+", "+span(stack.cpu)+", "+size(stack.written), "", "")
}

// cost is that of one call.
type cost struct {
	median, cpu time.Duration
	written     int64
}

func costOf(s *service, calls int, call func()) cost {
	before := s.usage()
	took := sample(calls, call)
	after := s.usage()
	return cost{took, (after.cpu - before.cpu) / time.Duration(calls), (after.written - before.written) / int64(calls)}
}

// fsyncTime is what this disk takes to make a small write durable.
func fsyncTime(t *testing.T) time.Duration {
	file := must(os.Create(filepath.Join(t.TempDir(), "probe")))
	defer file.Close()
	return sample(200, func() {
		must(file.Write(make([]byte, 4096)))
		check(file.Sync())
	})
}

func TestThroughput(t *testing.T) {
	figures := newFigures(t, "Throughput")
	const calls = 10000
	model := newModel(t)
	g, relay := newGateway(t, model.url), startRelay(t, model.url)
	g.home.Set("runs.workers", fmt.Sprint(callers))
	rate := func(s *service) float64 {
		return calls / timed(func() {
			s.flood(calls)
			s.receiver.await(calls)
		}).Seconds()
	}
	ours, most := rate(&g.start().service), rate(relay)
	figures.row("Async calls delivered a second, 16 callers", fmt.Sprintf("%.0f", ours), "", target("1,000", ours >= 1000))
	figures.row("The same, as a share of the relay's", fmt.Sprintf("%.0f%%", 100*ours/most), fmt.Sprintf("%.0f a second", most), target("a third", ours >= most/3))
	used := g.usage()
	figures.row("CPU per call", span(used.cpu/calls), span(relay.usage().cpu/calls)+" relay", "")
	figures.row("Written per call", size(used.written/calls), "", "")
	figures.row("Peak resident memory", size(used.peak), "", target("40 MB", used.peak <= 40e6))
}
