package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/plan"
	"picoclaw-lite/app/setup"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/goclaw"
)

func (p *program) agentsCommand() *cli.Command {
	return &cli.Command{
		Name: "agents", Usage: "make and manage the agents that webhooks call",
		Subcommands: []*cli.Command{
			{
				Name: "create", Usage: "make an agent",
				Description: `Its webhooks share its memory and its folder. It has no tools, but may read a --workspace.

   picoclaw-lite agents create --name notes --workspace ~/notes
   picoclaw-lite agents create --name diary --tools files
   picoclaw-lite agents create --name brief --instructions "Answer in one sentence."`,
				Flags: settingFlags(setup.ProfileSettings()),
				Action: p.changeAgent(func(c *cli.Context, r records, change store.Change) (store.Agent, error) {
					if old, err := r.db.FindAgent(r.tenant, c.String("name")); nameIsTaken(c.String("name"), err) {
						return old, fmt.Errorf("the agent %q exists: use `agents update`, or another --name", old.Name)
					}
					return r.db.CreateAgent(r.tenant, change)
				}),
			},
			{
				Name: "list", Usage: "list agents", Description: "picoclaw-lite agents list --json",
				Flags: recordFlags(), Action: p.withRecords(reading, p.listAgents),
			},
			{
				Name: "show", Usage: "show an agent", ArgsUsage: "AGENT", Description: "picoclaw-lite agents show main",
				Flags: recordFlags(),
				Action: p.withRecords(reading, func(c *cli.Context, r records) error {
					agent, err := r.db.FindAgent(r.tenant, c.Args().First())
					return p.showAgent(c, r, agent, err)
				}),
			},
			{
				Name: "update", Usage: "change the settings that are named", ArgsUsage: "AGENT",
				Description: "picoclaw-lite agents update main --model qwen2.5:1.5b",
				Flags:       settingFlags(setup.ProfileSettings()),
				Action: p.changeAgent(func(c *cli.Context, r records, change store.Change) (store.Agent, error) {
					return r.db.UpdateAgent(r.tenant, c.Args().First(), change)
				}),
			},
			{
				Name: "remove", Usage: "delete an agent, but none of its files", ArgsUsage: "AGENT",
				Description: "picoclaw-lite agents remove brief",
				Flags:       recordFlags(), Action: p.withRecords(writing, p.removeAgent),
			},
		},
	}
}

func (p *program) changeAgent(save func(*cli.Context, records, store.Change) (store.Agent, error)) cli.ActionFunc {
	return p.withChange(setup.ProfileSettings(), writing, func(c *cli.Context, r records, change store.Change) error {
		agent, err := save(c, r, change)
		if err != nil {
			return err
		}
		warnings, err := r.setup().AgentWarnings(agent)
		p.warn(warnings)
		return p.showAgent(c, r, agent, err)
	})
}

func (p *program) listAgents(c *cli.Context, r records) error {
	agents, err := r.db.Agents(r.tenant)
	if err != nil {
		return err
	}
	return p.show(c, goclaw.AgentList{Agents: agents}, func() {
		table(p, "ID,NAME,MODEL,TOOLS,WORKSPACE", agents, func(a store.Agent) []string {
			profile := r.effective(a, store.Webhook{})
			return []string{a.ID, a.Name, profile.Model, cmp.Or(strings.Join(profile.Tools, ","), "none"), a.Workspace}
		})
	})
}

func (p *program) showAgent(c *cli.Context, r records, a store.Agent, err error) error {
	if err != nil {
		return err
	}
	return p.show(c, a, func() {
		p.fields(slices.Concat(
			[]string{"id", a.ID, "name", a.Name},
			settingFields(setup.ProfileSettings(), r.effective(a, store.Webhook{})),
			[]string{"created", localTime(a.CreatedAt)},
		)...)
	})
}

// effective is a webhook's profile, or with the zero webhook an agent's, as its calls get it.
func (r records) effective(agent store.Agent, webhook store.Webhook) store.Profile {
	profile := plan.Effective(r.home, agent, webhook)
	profile.Model = r.cfg.ResolveModel(profile.Model)
	return profile
}

func (p *program) removeAgent(c *cli.Context, r records) error {
	agent, err := r.db.RemoveAgent(r.tenant, c.Args().First())
	if err != nil {
		return err
	}
	orphans, err := r.db.Webhooks(store.WebhookFilter{TenantID: r.tenant, AgentID: agent.ID})
	if err != nil {
		return err
	}
	for _, webhook := range orphans.Items {
		p.note("The webhook %s answers 404 until `picoclaw-lite webhooks update %s --agent main`.", webhook.Name, webhook.ID)
	}
	return p.report(c, web.Status{Status: "removed"}, "Removed %s (%s).", agent.Name, agent.ID)
}
