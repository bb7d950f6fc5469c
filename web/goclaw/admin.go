package goclaw

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/google/uuid"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

type (
	adminHandler   func(http.ResponseWriter, *http.Request, web.Admin) error
	webhookHandler func(http.ResponseWriter, *http.Request, managed) error
)

// managed is a webhook in the hands of its admin.
type managed struct {
	store.Webhook
	admin web.Admin
}

func (a *API) asAdmin(next adminHandler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		admin, err := a.IdentifyAdmin(r)
		if store.CodeOf(err) == store.Unauthenticated {
			a.Log.Warn("security.webhook.admin_denied", "peer", r.RemoteAddr)
		}
		if err != nil {
			return err
		}
		return next(w, r, admin)
	}
}

func (a *API) withWebhook(next webhookHandler) web.Handler {
	find := a.asAdmin(func(w http.ResponseWriter, r *http.Request, admin web.Admin) error {
		webhook, err := a.Store.FindWebhook(admin.TenantID, web.Param(r, "id"))
		if err != nil {
			return err
		}
		return next(w, r, managed{webhook, admin})
	})
	return a.enabled(func(w http.ResponseWriter, r *http.Request) error {
		if r.URL.Path == "/v1/webhooks/llm" {
			return web.WrongMethod(w, r, http.MethodPost)
		}
		return find(w, r)
	})
}

// AgentList is the answer of GET /v1/agents.
type AgentList struct {
	Agents []store.Agent `json:"agents"`
}

func (a *API) listAgents(w http.ResponseWriter, _ *http.Request, admin web.Admin) error {
	agents, err := a.Store.Agents(admin.TenantID)
	return web.Answer(w, AgentList{agents}, err)
}

// warnings accompany a webhook that has just been saved.
type warnings struct {
	Warnings []string `json:"warnings,omitempty"`
}

func readChange(w http.ResponseWriter, r *http.Request, admin web.Admin, before store.Webhook) (change store.Change, err error) {
	if err := web.ReadJSON(w, r, &change); err != nil {
		return change, err
	}
	for name, dir := range map[string]string{"workspace": before.Workspace, "notes": before.Notes} {
		if change.Has(name) && change.Text(name) != dir && !admin.Operator {
			return change, store.Errorf(store.Forbidden,
				"%s names a folder of this machine, which a tenant may not do: ask the operator to set it", name)
		}
	}
	return change, nil
}

func (a *API) create(w http.ResponseWriter, r *http.Request, admin web.Admin) error {
	change, err := readChange(w, r, admin, store.Webhook{})
	if err != nil {
		return err
	}
	if err := store.CheckKind(change.Text("kind")); err != nil {
		return err
	}
	if change.Text("agent_id") == "" {
		return store.Errorf(store.Invalid, `agent_id is required: give an id from GET /v1/agents, or "main"`)
	}
	issued, err := a.Store.CreateWebhook(admin.TenantID, fmt.Sprintf("%.100s", r.Header.Get("X-GoClaw-User-Id")), change)
	if err != nil {
		return a.LogForeignAgent(err, admin.TenantID)
	}
	return web.WriteJSON(w, http.StatusCreated, struct {
		store.IssuedWebhook
		warnings
	}{issued, warnings{a.Warnings(issued.Profile)}})
}

func (a *API) list(w http.ResponseWriter, r *http.Request, admin web.Admin) error {
	query := r.URL.Query()
	filter := store.WebhookFilter{TenantID: admin.TenantID, Search: query.Get("q"), Paging: web.Paging(r)}
	filter.IncludeRevoked, _ = strconv.ParseBool(query.Get("include_revoked"))
	if agent := query.Get("agent_id"); agent != "" {
		id, err := uuid.Parse(agent)
		if err != nil {
			return store.Errorf(store.Invalid, "agent_id is not a UUID: use an id from GET /v1/agents")
		}
		filter.AgentID = id.String()
	}
	page, err := a.Store.Webhooks(filter)
	return web.Answer(w, page, err)
}

func (a *API) get(w http.ResponseWriter, _ *http.Request, webhook managed) error {
	return web.WriteJSON(w, http.StatusOK, webhook.Webhook)
}

func (a *API) update(w http.ResponseWriter, r *http.Request, webhook managed) error {
	change, err := readChange(w, r, webhook.admin, webhook.Webhook)
	if err != nil {
		return err
	}
	if string(change["localhost_only"]) == "false" {
		return store.Errorf(store.Forbidden, "localhost_only cannot be cleared on Lite: "+
			"reach the gateway from another machine with `ssh -L`")
	}
	delete(change, "agent_id") // GoClaw ignores it here, as it does the kind
	updated, err := a.Store.UpdateWebhook(webhook.TenantID, webhook.ID, change)
	if err != nil {
		return err
	}
	a.Queue.Refresh() // its waiting calls may have another model now
	return web.WriteJSON(w, http.StatusOK, struct {
		store.Webhook
		warnings
	}{updated, warnings{a.Warnings(updated.Profile)}})
}

func (a *API) rotate(w http.ResponseWriter, _ *http.Request, webhook managed) error {
	issued, err := a.Store.RotateWebhook(webhook.TenantID, webhook.ID, store.NewSecret())
	return web.Answer(w, issued, err)
}

func (a *API) revoke(w http.ResponseWriter, _ *http.Request, webhook managed) error {
	if _, err := a.Store.RevokeWebhook(webhook.TenantID, webhook.ID); err != nil {
		return err
	}
	a.Queue.Refresh()
	return web.WriteJSON(w, http.StatusOK, web.Status{Status: "revoked"})
}

func (a *API) listCalls(w http.ResponseWriter, r *http.Request, webhook managed) error {
	calls, err := a.Store.WebhookCalls(webhook.Webhook, r.URL.Query().Get("status"), web.Paging(r))
	if err != nil {
		return err
	}
	page, err := store.MapPage(calls, func(listed store.ListedCall) (web.CallSummary, error) {
		summary, err := web.Summarize(a.Store, listed.Call)
		summary.Status, summary.Waiting = listed.CombinedStatus, a.Queue.Waiting(summary.ID)
		return summary, err
	})
	return web.Answer(w, page, err)
}

func (a *API) getCall(w http.ResponseWriter, r *http.Request, webhook managed) error {
	listed, err := a.Store.WebhookCall(webhook.Webhook, web.Param(r, "call"))
	if err != nil {
		return err
	}
	detail, err := web.Detail(a.Store, listed.Call)
	detail.Status, detail.Waiting = listed.CombinedStatus, a.Queue.Waiting(detail.ID)
	return web.Answer(w, detail, err)
}
