package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"picoclaw-lite/agent/tools"
	"picoclaw-lite/store"
)

// Records are one tenant's agents, webhooks and jobs, with the operator's settings for tools.
type Records struct {
	DB     *store.Store
	Tenant string
	Tools  tools.Settings
}

// jobValues is a job with the keys of its table.
type jobValues struct {
	store.Job
	Webhook  string `json:"webhook,omitempty"`
	Every    string `json:"every,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
}

// tables returns what is stored, beginning with the first agent. The jobs that agents made are left out.
func (r Records) tables() (tables []table, err error) {
	allAgents, agentsErr := r.DB.Agents(r.Tenant)
	liveWebhooks, webhooksErr := r.DB.LiveWebhooks(r.Tenant)
	jobs, jobsErr := r.DB.Jobs(r.Tenant)
	if err := cmp.Or(agentsErr, webhooksErr, jobsErr); err != nil {
		return nil, err
	}
	for _, agent := range allAgents {
		tables = append(tables, table{section: agents, name: agent.Name, values: store.Values(agent), id: agent.ID})
	}
	tables[0].name = store.MainAgent // even if it was renamed, so that it matches a new home's
	for _, webhook := range liveWebhooks {
		tables = append(tables, r.webhookTable(webhook))
	}
	for _, job := range jobs {
		if job.Source == "" {
			tables = append(tables, r.jobTable(job))
		}
	}
	return tables, nil
}

// webhookTable has the secret and the values of the headers only if the database is unlocked.
func (r Records) webhookTable(w store.Webhook) table {
	if headers, err := r.DB.CallbackHeaders(w); err == nil {
		w.CallbackHeaders = headers
	}
	secret, _ := r.DB.Secret(w)
	values := store.Values(w.WebhookSettings).Set("secret", secret).Set("agent", "(removed)")
	if agent, err := r.DB.FindAgent(r.Tenant, w.AgentID); err == nil {
		values.Set("agent", agent.Name)
	}
	return table{section: webhooks, name: w.Name, values: values, id: w.ID}
}

func (r Records) jobTable(job store.Job) table {
	webhook, _ := r.DB.WebhookOf(r.Tenant, job.WebhookID) // webhooks are never deleted
	values := jobValues{Job: job, Webhook: webhook.Name, Disabled: !job.Enabled}
	if job.Cron == "" {
		every := time.Duration(job.EverySeconds) * time.Second
		values.Every = strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(every.String())
	}
	return table{section: cron, name: job.Name, values: store.Values(values), id: job.ID, revoked: webhook.Revoked}
}

// save makes one edit in the store.
func (r Records) save(e edit) (err error) {
	switch {
	case e.isRemoval():
		err = r.remove(e.old)
	case e.section == webhooks:
		err = r.saveWebhook(e)
	case e.section == cron:
		err = r.saveJob(e)
	case e.isNew():
		_, err = r.DB.CreateAgent(r.Tenant, e.values)
	default:
		_, err = r.DB.UpdateAgent(r.Tenant, e.old.id, e.values)
	}
	return err
}

func (r Records) remove(stored table) (err error) {
	switch stored.section {
	case agents:
		_, err = r.DB.RemoveAgent(r.Tenant, stored.id)
	case webhooks:
		_, err = r.DB.RevokeWebhook(r.Tenant, stored.id)
	case cron:
		_, err = r.DB.RemoveJob(r.Tenant, stored.id)
	}
	return err
}

func (r Records) saveWebhook(e edit) (err error) {
	var saved store.IssuedWebhook
	e.values["agent_id"] = e.values["agent"] // which takes a name too
	if e.isNew() {
		saved, err = r.DB.CreateWebhook(r.Tenant, "cli", e.values)
	} else {
		saved.Webhook, err = r.DB.UpdateWebhook(r.Tenant, e.old.id, e.values)
	}
	if err != nil || bytes.Equal(e.values["secret"], e.old.values["secret"]) {
		return err
	}
	_, err = r.DB.RotateWebhook(r.Tenant, saved.ID, store.Secret(e.values.Text("secret")))
	return err
}

// saveJob replaces a job, since the store changes none.
func (r Records) saveJob(e edit) error {
	if !e.isNew() {
		if err := r.remove(e.old); err != nil {
			return err
		}
	}
	given, err := store.ApplyChange(jobValues{Job: store.Job{TenantID: r.Tenant}}, e.values)
	if err != nil {
		return err
	}
	every, err := store.ParseDuration(given.Every)
	if err != nil || every%time.Second != 0 || every == 0 && given.Cron == "" {
		return errors.New(`every must be whole seconds, such as "2h": give that, or a cron line`)
	}
	given.EverySeconds = int64(every / time.Second)
	if given.Webhook != "" {
		webhook, err := r.DB.FindWebhook(r.Tenant, given.Webhook)
		if err != nil {
			return fmt.Errorf("webhook: %w", err)
		}
		given.WebhookID = webhook.ID
	}
	job, err := r.DB.AddJob(given.Job, 0)
	if err != nil {
		return err
	}
	_, err = r.DB.EnableJob(r.Tenant, job.ID, !given.Disabled)
	return err
}
