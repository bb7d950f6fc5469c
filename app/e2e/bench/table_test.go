//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// table is a section's figures. It is printed as Markdown when the section ends.
type table struct{ text strings.Builder }

func newTable(t *testing.T, title string, columns ...string) *table {
	figures := new(table)
	fmt.Fprintf(&figures.text, "\n### %s\n\n", title)
	figures.row(columns...)
	figures.row(slices.Repeat([]string{"---"}, len(columns))...)
	t.Cleanup(func() { fmt.Println(figures.text.String()) })
	return figures
}

// newFigures is a table with the usual columns.
func newFigures(t *testing.T, title string) *table {
	return newTable(t, title, "Figure", "Measured", "Baseline", "Target")
}

func (t *table) row(cells ...string) { t.text.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

// target is a target's cell.
func target(text string, met bool) string {
	if met {
		return text + ": met"
	}
	return text + ": **missed**"
}

func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func timed(job func()) time.Duration {
	began := time.Now()
	job()
	return time.Since(began)
}

// sample runs a job n times, and returns the median of its times.
func sample(n int, job func()) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = timed(job)
	}
	return median(times)
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func span(d time.Duration) string {
	switch ms := ratio(d, time.Millisecond); {
	case ms >= 1000:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case ms >= 100:
		return fmt.Sprintf("%.0f ms", ms)
	case ms >= 1:
		return fmt.Sprintf("%.1f ms", ms)
	default:
		return fmt.Sprintf("%.2f ms", ms)
	}
}

// size counts in thousands, as the targets do.
func size(bytes int64) string {
	switch {
	case bytes >= 1e6:
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	case bytes >= 1e4:
		return fmt.Sprintf("%.0f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%d B", bytes)
}
