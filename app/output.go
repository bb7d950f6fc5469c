package app

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"picoclaw-lite/store"
)

// show prints a result: as JSON if the command line asks so, and otherwise through forPeople.
func (p *program) show(c *cli.Context, value any, forPeople func()) error {
	if !c.Bool("json") {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(p.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// report is show for a result that people get as one sentence.
func (p *program) report(c *cli.Context, value any, format string, args ...any) error {
	return p.show(c, value, func() { fmt.Fprintln(p.stdout, printable(fmt.Sprintf(format, args...))) })
}

// note tells the person something that is not the command's result.
func (p *program) note(format string, args ...any) {
	fmt.Fprintln(p.stderr, printable(fmt.Sprintf(format, args...)))
}

func (p *program) warn(warnings []string) {
	for _, warning := range warnings {
		p.note("%s", warning)
	}
}

// table prints one line for each item, under a header whose titles are separated by commas.
func table[T any](p *program, header string, items []T, row func(T) []string) {
	if len(items) == 0 {
		p.note("There are none.")
		return
	}
	columns := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ReplaceAll(header, ",", "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	columns.Flush()
}

// showPage prints a page of a listing, and says how to get the next.
func showPage[T any](p *program, c *cli.Context, page store.Page[T], header string, row func(T) []string) error {
	return p.show(c, page, func() {
		table(p, header, page.Items, row)
		if next := page.Offset + len(page.Items); next < page.Total {
			p.note("%d more: add --offset %d", page.Total-next, next)
		}
	})
}

// fields prints pairs of a label and a value, leaving out the empty values.
func (p *program) fields(pairs ...string) {
	width := 14
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			width = max(width, len(pairs[i])+1)
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		if value := strings.TrimSpace(printable(pairs[i+1])); value != "" {
			fmt.Fprintf(p.stdout, "%-*s%s\n", width, pairs[i], strings.ReplaceAll(value, "\n", "\n"+strings.Repeat(" ", width)))
		}
	}
}

// printable removes the control characters with which a caller's or a model's text could steer a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

// clip shortens text to one line of at most width characters.
func clip(text string, width int) string {
	runes := []rune(oneLine(fmt.Sprintf("%.*s", 4*width, text)))
	if len(runes) <= width {
		return string(runes)
	}
	return string(runes[:width-1]) + "…"
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func millis(ms int64) string { return (time.Duration(ms) * time.Millisecond).String() }

// when returns text if the condition holds, for a field that is left out otherwise.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
