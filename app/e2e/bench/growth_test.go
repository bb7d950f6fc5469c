//go:build bench

package bench

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// noise is how much longer than its due a job may take before that counts as growth.
const noise = 1.5

func prose(length int) string {
	const sentence = "The disk of the kitchen Pi is nearly full. "
	return strings.Repeat(sentence, length/len(sentence)+1)[:length]
}

func TestInputs(t *testing.T) {
	figures := newTable(t, "Inputs up to the limit", "Interface", "20 B", "1 kB", "10 kB", "100 kB", "1 MB", "Target")
	g := newGateway(t, newModel(t).url)
	g.home.Set("agents.defaults.context_window", "524288")
	for _, entrance := range g.start().entrances() {
		cells, linear := []string{entrance.name}, true
		var last time.Duration
		for _, length := range []int{20, 1e3, 1e4, 1e5, 1e6} {
			input := prose(length)
			took := sample(9, func() { entrance.call(input, "") })
			linear = linear && (last == 0 || ratio(took, last) <= 10*noise)
			cells, last = append(cells, span(took)), took
		}
		figures.row(append(cells, target("linear", linear))...)
	}
}

func TestHistory(t *testing.T) {
	figures := newTable(t, "A long conversation, with a full window", "Interface", "100 turns", "10,000 turns", "Target")
	const turns, samples = 55, 45
	g := newGateway(t, newModel(t).url).start()
	for _, entrance := range []entrance{{"sync", g.sync}, {"async", g.async}, {"MagicForm", g.magicForm}, {"`agent`", g.agent}} {
		turn := func() { entrance.call(prose(1000), entrance.name) }
		sample(turns, turn)
		short := sample(samples, turn)
		g.lengthenHistory(turns+samples, 10000)
		long := sample(samples, turn)
		figures.row(entrance.name, span(short), span(long), target("no slower", ratio(long, short) <= noise))
	}
}

// lengthenHistory repeats the turns of the one conversation that has that many.
func (g *gateway) lengthenHistory(has, wanted int) {
	found := false
	check(filepath.WalkDir(g.home.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".jsonl" {
			return err
		}
		if turns := must(os.ReadFile(path)); bytes.Count(turns, []byte("\n")) == has {
			found = true
			return os.WriteFile(path, bytes.Repeat(turns, wanted/has), 0o600)
		}
		return nil
	}))
	if !found {
		g.t.Fatalf("no conversation has %d turns", has)
	}
}

func TestBacklog(t *testing.T) {
	figures := newTable(t, "A backlog", "Figure", "1,000 calls", "10,000 calls", "Target")
	usual, tenfold := timeBacklog(t, 1000), timeBacklog(t, 10000)
	for i, long := range tenfold {
		figures.row(long.name, span(usual[i].took), span(long.took), target("linear", ratio(long.took, usual[i].took) <= 10*noise))
	}
}

func timeBacklog(t *testing.T, calls int) []timing {
	model := newModel(t)
	g := newGateway(t, model.url).start()
	release := model.hold(t)
	accepting := timed(func() { g.flood(calls) })
	listing := sample(9, func() { g.home.Must("calls", "list", "--status", "queued") })
	g.process.Kill()
	starting := g.launch()
	release()
	draining := timed(func() { g.receiver.await(calls) })
	return []timing{
		{"Accept them", accepting}, {"`calls list --status queued`", listing},
		{"Start to `/health` after `kill -9`", starting}, {"Run and deliver them, one worker", draining},
	}
}
