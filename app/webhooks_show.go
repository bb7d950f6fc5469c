package app

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/config"
	"picoclaw-lite/app/setup"
	"picoclaw-lite/store"
	"picoclaw-lite/web/trigger"
)

func (p *program) showWebhook(c *cli.Context, r records, w store.Webhook, err error) error {
	if err != nil {
		return err
	}
	return p.show(c, w, func() {
		if agent, err := r.db.FindAgent(r.tenant, w.AgentID); err == nil {
			w.Profile = r.effective(agent, w)
		}
		p.fields(slices.Concat(
			[]string{
				"id", w.ID, "name", w.Name, "state", stateOf(w),
				"agent", r.agentName(w.AgentID), "secret", w.SecretPrefix + "…", "trigger", triggerURL(r.cfg, w),
			},
			settingFields(setup.WebhookSettings(), w),
			[]string{"created", localTime(w.CreatedAt), "last used", localTime(w.LastUsedAt)},
		)...)
	})
}

func stateOf(w store.Webhook) string {
	if w.Revoked {
		return "revoked"
	}
	return "active"
}

func triggerURL(cfg config.Config, w store.Webhook) string {
	return cfg.Gateway.URL() + "/v1/webhooks/" + w.ID + "/trigger"
}

func (p *program) showIssued(c *cli.Context, r records, w store.IssuedWebhook, err error) error {
	if err != nil {
		return err
	}
	return p.show(c, w, func() {
		p.fields("id", w.ID, "name", w.Name, "agent", r.agentName(w.AgentID), "secret", string(w.Secret),
			"signing key", w.HMACSigningKey, "as whsec", w.StandardSecret, "trigger", triggerURL(r.cfg, w.Webhook))
		p.note("\nKeep the secret and the key: they are not shown again. With `picoclaw-lite gateway` running, try:\n")
		fmt.Fprintln(p.stdout, trigger.Example(r.cfg.Gateway.URL(), w))
	})
}
