package app

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/agent/userfile"
	"picoclaw-lite/app/batch"
	"picoclaw-lite/store"
	"picoclaw-lite/web/template"
)

func (p *program) batchCommand() *cli.Command {
	return &cli.Command{
		Name: "batch", Usage: "put each line, CSV row or JSON line of a file through a webhook", ArgsUsage: "WEBHOOK FILE",
		Description: `Prints the rows with output and error added. A second run asks only for those that have no answer.

   picoclaw-lite batch sorter mails.csv --column text --expect label --out sorted.csv`,
		Flags: []cli.Flag{
			textFlag("column", "take the input from the column `NAME`, not the whole row"),
			textFlag("expect", "score the answers against the column `NAME`"),
			textFlag("charset", "read a file that is not Unicode in this `CHARSET`, such as windows-1252"),
			textFlag("model", "use this `MODEL`"),
			switchFlag("again", "ask anew for the rows that have an answer"),
			textFlag("out", "write the rows to `FILE`"),
			tenantFlag(),
		},
		Action: func(c *cli.Context) error {
			file, err := os.Open(c.Args().Get(1)) // before the home is entered, which gives up sudo's rights
			if err != nil {
				return err
			}
			defer file.Close()
			return p.withRecords(reading, func(c *cli.Context, r records) error { return p.batch(c, r, file) })(c)
		},
	}
}

func (p *program) batch(c *cli.Context, r records, file *os.File) error {
	if c.IsSet("out") {
		if err := checkOut(c, file); err != nil {
			return err
		}
	}
	b := &batch.Batch{
		Table: batch.Table{Column: word(c, "column"), Expect: word(c, "expect"), Charset: word(c, "charset")},
		Store: r.db, Again: c.Bool("again"),
	}
	s := &score{confusions: map[string]int{}}
	saved, err := userfile.Bytes(file, int64(r.cfg.Runs.MaxInput))
	if err == nil {
		err = b.Read(saved, strings.ToLower(filepath.Ext(file.Name())))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	if err := p.runBatch(c, r, b); err != nil {
		return err
	}
	if c.IsSet("out") {
		rows, out := io.Pipe()
		go func() { out.CloseWithError(b.Write(out, s.add)) }()
		err = userfile.ReplaceFrom(c.String("out"), rows, 0o666)
	} else {
		err = b.Write(p.stdout, s.add)
	}
	if err != nil {
		return err
	}
	p.note("Model: %s. Rows: %d, %d of them reused.", b.Spec.Model, len(b.Rows), b.Reused)
	if s.judged > 0 {
		p.note("Right: %d of %d (%d%%), at %s a row.", s.right, s.judged, 100*s.right/s.judged, millis(s.millis/s.judged))
	}
	pairs := slices.Sorted(maps.Keys(s.confusions))
	slices.SortStableFunc(pairs, func(a, b string) int { return s.confusions[b] - s.confusions[a] })
	for _, pair := range pairs[:min(len(pairs), 5)] {
		p.note("%6d  %s", s.confusions[pair], pair)
	}
	if s.failed > 0 {
		return fmt.Errorf("rows with no answer: %d. Their error says why, and the next run asks for them again", s.failed)
	}
	return nil
}

// checkOut refuses an --out that could not be written, before the model has spent hours on the rows.
func checkOut(c *cli.Context, input *os.File) error {
	path := c.String("out")
	in, _ := input.Stat()
	if old, err := os.Stat(path); path == "" || err == nil && (os.SameFile(in, old) || !old.Mode().IsRegular()) {
		return misuse(c, "--out is empty, the input, or not an ordinary file: name another")
	}
	folder := filepath.Dir(path) + string(filepath.Separator)
	if err := checkWritable(folder); err != nil {
		return misuse(c, "--out cannot be written in %s (%v): name another", folder, err)
	}
	return nil
}

func (p *program) runBatch(c *cli.Context, r records, b *batch.Batch) error {
	ctx, stop := interruptible(c)
	defer stop()
	webhook, err := r.db.FindWebhook(r.tenant, c.Args().First())
	if err != nil {
		return err
	}
	b.Request = webhook.NewCall(store.ViaBatch, store.Async, nil)
	b.Request.Options.Model, b.Request.Options.Priority = strings.TrimSpace(c.String("model")), store.Low
	planner := r.planner()
	planner.Store = r.db
	planned, err := planner.Resolve(b.Request.Call(), webhook)
	if err != nil {
		return err
	}
	model := planner.FirstRoute(ctx, planned).Model // the calls name it, so that no other stands in for it
	b.Spec, b.Request.Options.Model = planned.Spec, model
	b.Spec.Model, b.Spec.DefaultModel = model, false
	_, b.CannotAsk = r.queueState(ctx, r.tenant, nil)
	bar := &progressBar{out: p.stderr}
	defer bar.endLine()
	return b.Run(ctx, min(32*r.cfg.Runs.Workers, 1+r.cfg.Runs.QueueLimit/4), func(done int, newestCall string) {
		state, err := r.queueState(ctx, r.tenant, []string{newestCall}) // which makes the gateway take up new calls
		if waiting := state.Calls[newestCall]; waiting != nil && waiting.Detail != "" {
			bar.show("Waiting, since "+waiting.Detail, 0, 0, "")
		} else if err != nil && ctx.Err() == nil {
			bar.show("Waiting, since "+err.Error(), 0, 0, "")
		} else {
			bar.show(model, int64(done), int64(len(b.Rows)), fmt.Sprintf("%d of %d", done, len(b.Rows)))
		}
	})
}

// score sums up a batch. Only the rows that have a right answer are judged.
type score struct {
	failed, judged, right, millis int64
	confusions                    map[string]int
}

func (s *score) add(expected string, result store.Result) (output, problem string) {
	problem = when(result.FinishReason == "length", cutOffNote)
	if result.Failure != nil {
		problem = result.Failure.Message
		s.failed++
	}
	if expected != "" {
		s.judged, s.millis = s.judged+1, s.millis+result.DurationMS
		if want, got := plainAnswer(expected), plainAnswer(result.Output); want == got {
			s.right++
		} else {
			s.confusions[fmt.Sprintf("expected %.40q, got %.40q", want, got)]++
		}
	}
	return printable(result.Output), printable(problem)
}

// plainAnswer drops what does not make two answers differ: letter case, spacing, a full stop and the layout of JSON.
func plainAnswer(answer string) string {
	if value, err := template.Decode(answer); err == nil {
		answer, _ = store.MarshalText(value) // it came from JSON
	}
	return strings.TrimSuffix(strings.ToLower(oneLine(answer)), ".")
}
