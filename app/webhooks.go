package app

import (
	"errors"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/gateway"
	"picoclaw-lite/app/setup"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

func (p *program) webhooksCommand() *cli.Command {
	const agentUsage = "the `AGENT` that answers (at first: main)"
	kind := &cli.StringFlag{Name: "kind", Value: store.KindLLM, Usage: "the `KIND`; Lite has only llm"}
	return &cli.Command{
		Name: "webhooks", Usage: "make and manage the credentials that call an agent",
		Subcommands: []*cli.Command{
			{
				Name: "create", Usage: "make a webhook, and print its secret and a curl line",
				Description: `The secret and the signing key are shown only now.

   picoclaw-lite webhooks create --name notes
   picoclaw-lite webhooks create --name alerts --mode async --template 'Explain: {{.JSON.title}}'`,
				Flags:  settingFlags(setup.WebhookSettings(), textFlag("agent", agentUsage), kind),
				Action: p.withChange(setup.WebhookSettings(), sealing, p.createWebhook),
			},
			{
				Name: "list", Usage: "list webhooks, newest first",
				Description: "picoclaw-lite webhooks list --agent main",
				Flags: listingFlags(
					textFlag("agent", "only those of this `AGENT`"), switchFlag("all", "include revoked ones"),
				),
				Action: p.withRecords(reading, p.listWebhooks),
			},
			{
				Name: "show", Usage: "show a webhook, without its secret", ArgsUsage: "WEBHOOK",
				Description: "picoclaw-lite webhooks show notes --json",
				Flags:       recordFlags(),
				Action: p.withRecords(reading, func(c *cli.Context, r records) error {
					webhook, err := r.db.FindWebhook(r.tenant, c.Args().First())
					return p.showWebhook(c, r, webhook, err)
				}),
			},
			{
				Name: "update", Usage: "change the settings that are named", ArgsUsage: "WEBHOOK",
				Description: `An empty value clears a setting.

   picoclaw-lite webhooks update notes --rate-limit-per-min 10 --require-hmac=false`,
				Flags:  settingFlags(setup.WebhookSettings(), textFlag("agent", agentUsage)),
				Action: p.withChange(setup.WebhookSettings(), writing, p.updateWebhook),
			},
			{
				Name: "test", Usage: "post a sample result to a webhook's callback, and print the answer", ArgsUsage: "WEBHOOK",
				Description: `It needs no gateway, asks no model, and ignores --callback-if.

   picoclaw-lite webhooks test notes`,
				Flags: []cli.Flag{tenantFlag(), &cli.StringFlag{
					Name: "output", Value: "This is a test of picoclaw-lite.",
					Usage: "take `TEXT`, or JSON, as the model's answer",
				}},
				Action: p.withRecords(sealing, p.testCallback),
			},
			{
				Name: "rotate", Usage: "replace a webhook's secret; the old one stops working at once", ArgsUsage: "WEBHOOK",
				Description: "picoclaw-lite webhooks rotate notes",
				Flags:       recordFlags(),
				Action: p.withRecords(sealing, func(c *cli.Context, r records) error {
					issued, err := r.db.RotateWebhook(r.tenant, c.Args().First(), store.NewSecret())
					return p.showIssued(c, r, issued, err)
				}),
			},
			{
				Name: "revoke", Usage: "stop a webhook for good, with its unfinished calls and deliveries", ArgsUsage: "WEBHOOK",
				Description: "picoclaw-lite webhooks revoke notes",
				Flags:       recordFlags(),
				Action:      p.withRecords(writing, p.revokeWebhook),
			},
		},
	}
}

func (p *program) createWebhook(c *cli.Context, r records, change store.Change) error {
	if err := store.CheckKind(c.String("kind")); err != nil {
		return err
	}
	if old, err := r.db.FindWebhook(r.tenant, c.String("name")); nameIsTaken(c.String("name"), err) && !old.Revoked {
		return fmt.Errorf("a webhook named %q exists: change it with `webhooks update`, or choose another --name", old.Name)
	}
	issued, err := r.db.CreateWebhook(r.tenant, "cli", change)
	if err == nil {
		p.warn(r.cfg.Tools.NotOffered(issued.Tools))
	}
	return p.showIssued(c, r, issued, err)
}

func (p *program) updateWebhook(c *cli.Context, r records, change store.Change) error {
	before, _ := r.db.FindWebhook(r.tenant, c.Args().First()) // the update reports its error
	webhook, err := r.db.UpdateWebhook(r.tenant, c.Args().First(), change)
	if err == nil {
		p.warn(r.cfg.Tools.NotOffered(webhook.Tools))
		if len(webhook.CallbackHeaders) < len(before.CallbackHeaders) && !change.Has("callback_headers") {
			p.note("The callback's headers were for the old host, and are dropped. Set new ones with --callback-header.")
		}
	}
	return p.showWebhook(c, r, webhook, err)
}

func (p *program) testCallback(c *cli.Context, r records) error {
	webhook, err := r.db.FindWebhook(r.tenant, c.Args().First())
	if err != nil {
		return err
	}
	if webhook.Revoked || webhook.CallbackURL == "" {
		return errors.New("the webhook is revoked or has no callback: a live one gets it with `webhooks update --callback-url`")
	}
	sender := gateway.Options{
		Config: r.cfg, Store: r.db, Guard: gateway.CallbackGuard(r.cfg), Clock: clockwork.NewRealClock(), Now: time.Now,
	}.NewTicker()
	answer, err := sender.Try(webhook, c.String("output"))
	if err == nil {
		fmt.Fprintf(p.stdout, "Sent to %s, and %s\n", webhook.ShownCallbackURL, answer)
	}
	return err
}

func (p *program) revokeWebhook(c *cli.Context, r records) error {
	webhook, err := r.db.RevokeWebhook(r.tenant, c.Args().First())
	if err != nil {
		return err
	}
	return p.report(c, web.Status{Status: "revoked"}, "Revoked %s (%s).", webhook.Name, webhook.ID)
}

func (p *program) listWebhooks(c *cli.Context, r records) error {
	filter := store.WebhookFilter{TenantID: r.tenant, IncludeRevoked: c.Bool("all"), Paging: paging(c)}
	if c.IsSet("agent") {
		agent, err := r.db.FindAgent(r.tenant, c.String("agent"))
		if err != nil {
			return err
		}
		filter.AgentID = agent.ID
	}
	page, err := r.db.Webhooks(filter)
	if err != nil {
		return err
	}
	return showPage(p, c, page, "ID,NAME,AGENT,SECRET,STATE,LAST USED", func(w store.Webhook) []string {
		return []string{w.ID, w.Name, r.agentName(w.AgentID), w.SecretPrefix + "…", stateOf(w), localTime(w.LastUsedAt)}
	})
}

func (r records) agentName(id string) string {
	agent, err := r.db.FindAgent(r.tenant, id)
	if err != nil {
		return when(id != "", "(removed)")
	}
	return agent.Name
}

// webhookID resolves the --webhook flag. Without the flag it is empty.
func (r records) webhookID(c *cli.Context) (string, error) {
	if !c.IsSet("webhook") {
		return "", nil
	}
	webhook, err := r.db.FindWebhook(r.tenant, c.String("webhook"))
	return webhook.ID, err
}

func (r records) webhookName(id string) string {
	if id == "" {
		return ""
	}
	webhook, _ := r.db.WebhookByID(id) // without one the name is empty
	return webhook.Name
}

// nameIsTaken takes the error of finding a record by the name that a new one is to get.
func nameIsTaken(name string, err error) bool {
	return name != "" && (err == nil || store.CodeOf(err) == store.Conflict)
}
