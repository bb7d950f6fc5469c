// Package goclaw speaks GoClaw's webhook API, Lite edition, and the routes that Lite adds beside it.
package goclaw

import (
	"net/http"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// API serves /v1/webhooks, /v1/calls and /v1/agents.
type API struct {
	*web.Gate
	// Warnings says which of a profile's settings will have no effect.
	Warnings func(store.Profile) []string
}

// Routes lists what the API serves.
func (a *API) Routes() []web.Route {
	return []web.Route{
		a.Route(http.MethodGet, "/v1/agents", a.asAdmin(a.listAgents)),
		a.Route(http.MethodGet, "/v1/queue", a.asAdmin(a.queue)),
		a.Route(http.MethodGet, "/v1/calls/:id", a.withCall(a.poll)),
		a.Route(http.MethodDelete, "/v1/calls/:id", a.withCall(a.cancel)),
		a.Route(http.MethodGet, "/v1/calls/:id/events", a.withCall(a.events)),

		a.Route(http.MethodPost, "/v1/webhooks", a.enabled(a.asAdmin(a.create))),
		a.Route(http.MethodGet, "/v1/webhooks", a.enabled(a.asAdmin(a.list))),
		// httprouter cannot hold /v1/webhooks/llm beside /v1/webhooks/:id/rotate, so llm is an :id too.
		a.Route(http.MethodPost, "/v1/webhooks/:id", a.enabled(a.byKind)),
		a.Route(http.MethodGet, "/v1/webhooks/:id", a.withWebhook(a.get)),
		a.Route(http.MethodPatch, "/v1/webhooks/:id", a.withWebhook(a.update)),
		a.Route(http.MethodDelete, "/v1/webhooks/:id", a.withWebhook(a.revoke)),
		a.Route(http.MethodPost, "/v1/webhooks/:id/rotate", a.withWebhook(a.rotate)),
		a.Route(http.MethodGet, "/v1/webhooks/:id/calls", a.withWebhook(a.listCalls)),
		a.Route(http.MethodGet, "/v1/webhooks/:id/calls/:call", a.withWebhook(a.getCall)),
		a.Route(http.MethodPost, "/v1/webhooks/:id/test", a.withWebhook(a.test)),
		a.Route(http.MethodPost, "/v1/webhooks/:id/send", a.withWebhook(a.send)),
	}
}

// enabled answers 404 while the encryption key is missing, as GoClaw does.
func (a *API) enabled(next web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := a.CheckEnabled(); err != nil {
			return err
		}
		return next(w, r)
	}
}

func (a *API) byKind(w http.ResponseWriter, r *http.Request) error {
	switch web.Param(r, "id") {
	case store.KindLLM:
		return a.llm(w, r)
	case "message":
		a.Log.Warn("security.webhook.kind_mismatch", "kind", "message")
		return store.Errorf(store.Forbidden, "message webhooks need GoClaw's Standard edition: use POST /v1/webhooks/llm")
	}
	return store.Errorf(store.NotFound, "nothing is posted to this path: use /v1/webhooks/llm, or /v1/webhooks/{id}/trigger")
}
