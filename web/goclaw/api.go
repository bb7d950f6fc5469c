// Package goclaw speaks GoClaw's webhook API, Lite edition, and the routes that Lite adds beside it.
package goclaw

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/julienschmidt/httprouter"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// API serves /v1/webhooks, /v1/calls and /v1/agents.
type API struct {
	Store  *store.Store
	Queue  web.Queue
	Gate   *Gate
	Admins web.Admins
	// CheckCallback is the outbound guard's judgement of a URL.
	CheckCallback func(url string) error
	SyncTimeout   time.Duration
	Clock         clockwork.Clock
	Log           *slog.Logger
}

// Route is one method and path.
type Route struct {
	Method, Path string
	handler      web.Handler
}

// Routes lists what the API serves.
func (a *API) Routes() []Route {
	return []Route{
		{http.MethodGet, "/v1/agents", a.asAdmin(a.listAgents)},
		{http.MethodGet, "/v1/calls/:id", a.withCall(a.poll)},
		{http.MethodDelete, "/v1/calls/:id", a.withCall(a.cancel)},
		{http.MethodGet, "/v1/calls/:id/events", a.withCall(a.events)},

		{http.MethodPost, "/v1/webhooks", a.enabled(a.asAdmin(a.create))},
		{http.MethodGet, "/v1/webhooks", a.enabled(a.asAdmin(a.list))},
		// httprouter cannot hold /v1/webhooks/llm beside /v1/webhooks/:id/rotate, so llm is an :id too.
		{http.MethodPost, "/v1/webhooks/:id", a.enabled(a.byKind)},
		{http.MethodGet, "/v1/webhooks/:id", a.withWebhook(a.get)},
		{http.MethodPatch, "/v1/webhooks/:id", a.withWebhook(a.update)},
		{http.MethodDelete, "/v1/webhooks/:id", a.withWebhook(a.revoke)},
		{http.MethodPost, "/v1/webhooks/:id/rotate", a.withWebhook(a.rotate)},
		{http.MethodGet, "/v1/webhooks/:id/calls", a.withWebhook(a.listCalls)},
		{http.MethodGet, "/v1/webhooks/:id/calls/:call", a.withWebhook(a.getCall)},
		{http.MethodPost, "/v1/webhooks/:id/test", a.withWebhook(a.test)},
		{http.MethodPost, "/v1/webhooks/:id/send", a.withWebhook(a.send)},
		{http.MethodPost, "/v1/webhooks/:id/trigger", a.enabled(a.trigger)},
	}
}

// Mount adds the routes to a router.
func (a *API) Mount(router *httprouter.Router) {
	for _, route := range a.Routes() {
		router.Handler(route.Method, route.Path, web.Handle(a.Log, route.handler))
	}
}

func param(r *http.Request, name string) string {
	return httprouter.ParamsFromContext(r.Context()).ByName(name)
}

// enabled answers 404 while the encryption key is missing, as GoClaw does.
func (a *API) enabled(next web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := a.Gate.checkEnabled(); err != nil {
			return err
		}
		return next(w, r)
	}
}

func (a *API) byKind(w http.ResponseWriter, r *http.Request) error {
	switch param(r, "id") {
	case store.KindLLM:
		return a.llm(w, r)
	case "message":
		a.Log.Warn("security.webhook.kind_mismatch", "kind", "message")
		return store.Errorf(store.Forbidden, "message webhooks need GoClaw's Standard edition: use POST /v1/webhooks/llm")
	}
	return store.Errorf(store.NotFound, "nothing is posted to this path: use /v1/webhooks/llm, or /v1/webhooks/{id}/trigger")
}
