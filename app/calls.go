package app

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

func (p *program) callsCommand() *cli.Command {
	return &cli.Command{
		Name: "calls", Usage: "see what was asked and what became of it",
		Subcommands: []*cli.Command{
			{
				Name: "list", Usage: "list calls, newest first",
				Description: "picoclaw-lite calls list --status failed --webhook notes",
				Flags: listingFlags(
					textFlag("status", "only this `STATUS`: queued, running, done, failed or cancelled"),
					textFlag("webhook", "only those of this `WEBHOOK`"),
					textFlag("search", "only those with these `WORDS` in their input or result, or with this part of an id"),
				),
				Action: p.withRecords(reading, p.listCalls),
			},
			{
				Name: "show", Usage: "show a call with its steps and delivery attempts", ArgsUsage: "ID",
				Description: "ID is a call's id, or MagicForm's taskId.",
				Flags:       recordFlags(),
				Action: p.withRecords(reading, func(c *cli.Context, r records) error {
					return p.showCall(c, r, c.Args().First())
				}),
			},
			{
				Name: "cancel", Usage: "end calls that are queued or running", ArgsUsage: "[ID]",
				Description: `Only a callback in the goclaw format hears of it. A running call stops within delivery.tick.

   picoclaw-lite calls cancel --webhook alerts --status queued`,
				Flags:  selectionFlags("queued or running"),
				Action: p.withSelection(p.cancelCalls),
			},
			{
				Name: "rerun", Usage: "queue the requests of finished calls again, as new calls", ArgsUsage: "[ID]",
				Description: `The agent runs with today's settings, and the result goes to the same callback.
The flags pass over a failed or cancelled call that has been rerun: its rerun stands for it.
To resend a stored result, use deliveries retry.

   picoclaw-lite calls rerun --status failed --since 2h`,
				Flags: selectionFlags("done, failed or cancelled",
					textFlag("model", "ask this `MODEL` instead"), switchFlag("no-callback", "send the results nowhere")),
				Action: p.withSelection(p.rerunCalls),
			},
		},
	}
}

func (p *program) listCalls(c *cli.Context, r records) (err error) {
	filter := store.CallFilter{
		TenantID: r.tenant, Status: store.Status(word(c, "status")), Search: c.String("search"), Paging: paging(c),
	}
	if filter.WebhookID, err = r.webhookID(c); err != nil {
		return err
	}
	calls, err := r.db.Calls(filter)
	if err != nil {
		return err
	}
	page, err := store.MapPage(calls, func(call store.Call) (web.CallSummary, error) { return web.Summarize(r.db, call) })
	if err != nil {
		return err
	}
	r.addWaiting(c.Context, page.Items)
	return showPage(p, c, page, "ID,CREATED,FROM,STATUS,CALLBACK,TOOK,INPUT", func(call web.CallSummary) []string {
		return []string{
			call.ID, localTime(call.CreatedAt), clip(cmp.Or(r.webhookName(call.WebhookID), string(call.Entrance)), 20),
			call.Status + when(call.Waiting != nil, " ("+waitingText(call.Waiting)+")"),
			string(call.DeliveryStatus), when(!call.CompletedAt.IsZero(), millis(call.DurationMS)), clip(call.Preview, 40),
		}
	})
}

func (p *program) showCall(c *cli.Context, r records, id string) error {
	call, err := r.db.Call(r.tenant, id)
	if err != nil {
		return err
	}
	detail, err := web.Detail(r.db, call)
	if err != nil {
		return err
	}
	summary := []web.CallSummary{detail.CallSummary}
	r.addWaiting(c.Context, summary)
	detail.CallSummary = summary[0]
	return p.show(c, detail, func() { p.printCall(r, detail) })
}
