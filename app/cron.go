package app

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/config"
	"picoclaw-lite/store"
)

type jobList struct {
	Jobs []store.Job `json:"jobs"`
}

func (p *program) cronCommand() *cli.Command {
	return &cli.Command{
		Name: "cron", Usage: "put a message to an agent at set times",
		Subcommands: []*cli.Command{
			{
				Name: "add", Usage: "add a job",
				Description: `A job makes an ordinary call while the gateway runs.
With --webhook it uses that webhook's agent and callback.

   picoclaw-lite cron add -n morning -m "Plan my day from todo.md" --cron "0 9 * * *" --tz Asia/Shanghai
   picoclaw-lite cron add -n check -m "Is anything new in inbox/?" --every 3600 --webhook notes`,
				Flags: recordFlags(
					textFlag("name", "call it `NAME`", "n"),
					textFlag("message", "send this `TEXT`", "m"),
					filesFlag("add the file at `PATH`, as it is each time; may be repeated"),
					textFlag("every", "fire every so many `SECONDS`, or at an interval such as 2h", "e"),
					textFlag("cron", "fire by this `LINE` of five fields", "c"),
					textFlag("tz", "read --cron in this `ZONE` (default: the machine's)", "timezone"),
					textFlag("webhook", "call this `WEBHOOK` (default: the agent main, with no callback)"),
				),
				Action: func(c *cli.Context) error {
					if c.IsSet("every") == c.IsSet("cron") {
						return misuse(c, "give either --every or --cron")
					}
					if err := require(c, "name", "message"); err != nil {
						return err
					}
					every, err := store.ParseDuration(c.String("every"))
					if err != nil || every%time.Second != 0 {
						return misuse(c, "--every takes whole seconds, or an interval such as 2h")
					}
					add := func(c *cli.Context, r records) (store.Job, error) { return addJob(c, r, every) }
					return p.changeJob("Added", add)(c)
				},
			},
			{
				Name: "list", Usage: "list jobs, those that agents made too", Description: "picoclaw-lite cron list",
				Flags: recordFlags(), Action: p.withRecords(reading, p.listJobs),
			},
			{
				Name: "remove", Usage: "delete a job", ArgsUsage: "JOB",
				Description: "picoclaw-lite cron remove check", Flags: recordFlags(),
				Action: p.changeJob("Removed", func(c *cli.Context, r records) (store.Job, error) {
					job, err := r.db.RemoveJob(r.tenant, c.Args().First())
					job.NextRunAt = time.Time{}
					return job, err
				}),
			},
			{
				Name: "run", Usage: "fire a job now, and leave its times as they are", ArgsUsage: "JOB",
				Description: "picoclaw-lite cron run morning", Flags: recordFlags(),
				Action: p.withRecords(writing, func(c *cli.Context, r records) error {
					call, err := r.db.RunJob(r.tenant, c.Args().First())
					if err != nil {
						return err
					}
					return p.showCall(c, r, call.ID)
				}),
			},
			p.switchJobCommand("enable", "Enabled", "let a job fire again, from its next time on", true),
			p.switchJobCommand("disable", "Disabled", "keep a job, but stop it from firing", false),
		},
	}
}

func (p *program) switchJobCommand(verb, done, usage string, enabled bool) *cli.Command {
	return &cli.Command{
		Name: verb, Usage: usage, ArgsUsage: "JOB", Description: "picoclaw-lite cron " + verb + " morning", Flags: recordFlags(),
		Action: p.changeJob(done, func(c *cli.Context, r records) (store.Job, error) {
			return r.db.EnableJob(r.tenant, c.Args().First(), enabled)
		}),
	}
}

func (p *program) changeJob(done string, change func(*cli.Context, records) (store.Job, error)) cli.ActionFunc {
	return p.withRecords(writing, func(c *cli.Context, r records) error {
		job, err := change(c, r)
		if err != nil {
			return err
		}
		next := when(!job.NextRunAt.IsZero(), " Next: "+localTime(job.NextRunAt)+", this machine's time.")
		return p.report(c, job, "%s %s (%s).%s", done, job.Name, job.ID, next)
	})
}

func addJob(c *cli.Context, r records, every time.Duration) (store.Job, error) {
	job := store.Job{
		TenantID: r.tenant, Name: c.String("name"), Message: c.String("message"),
		Timing: store.Timing{EverySeconds: int64(every / time.Second), Cron: c.String("cron"), Timezone: c.String("tz")},
	}
	_, err := r.db.FindJob(r.tenant, job.Name)
	if nameIsTaken(job.Name, err) {
		return job, fmt.Errorf("a job named %q exists: choose another --name, or first delete it with `cron remove`", job.Name)
	}
	for _, path := range c.StringSlice("file") {
		path, err := config.Absolute(path, ".")
		if err != nil {
			return job, err
		}
		if _, err := os.Stat(path); err != nil {
			return job, err
		}
		job.Files = append(job.Files, path)
	}
	if job.WebhookID, err = r.webhookID(c); err != nil {
		return job, err
	}
	return r.db.AddJob(job, 0)
}

func (p *program) listJobs(c *cli.Context, r records) error {
	jobs, err := r.db.Jobs(r.tenant)
	if err != nil {
		return err
	}
	return p.show(c, jobList{jobs}, func() {
		table(p, "ID,NAME,WHEN,NEXT,WEBHOOK,MESSAGE,LAST ERROR", jobs, func(job store.Job) []string {
			timing := "once"
			if job.EverySeconds > 0 {
				timing = "every " + millis(1000*job.EverySeconds)
			} else if job.Cron != "" {
				timing = job.Cron + " " + job.Timezone
			}
			return []string{
				job.ID, job.Name, timing, cmp.Or(localTime(job.NextRunAt), "disabled"),
				r.webhookName(job.WebhookID), clip(job.Message, 40), clip(job.LastError, 60),
			}
		})
	})
}
