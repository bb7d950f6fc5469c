package goclaw

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

const maxWait = time.Hour

type callHandler func(http.ResponseWriter, *http.Request, store.Call) error

// withCall finds a call for its tenant's admin, or for the webhook that made it. To all others it does not exist.
func (a *API) withCall(next callHandler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		admin, err := a.IdentifyAdmin(r)
		tenantID, webhookID := admin.TenantID, ""
		if store.CodeOf(err) == store.Unauthenticated {
			var webhook store.Webhook
			webhook, err = a.Identify(r)
			tenantID, webhookID = webhook.TenantID, webhook.ID
		}
		if err != nil {
			return err
		}
		call, err := a.Store.Call(tenantID, web.Param(r, "id"))
		if err != nil {
			return err
		}
		if webhookID != "" && webhookID != call.WebhookID {
			return store.NoSuchCall(web.Param(r, "id"))
		}
		return next(w, r, call)
	}
}

// poll answers with a call as it stands, after waiting for its end for as long as ?wait says.
func (a *API) poll(w http.ResponseWriter, r *http.Request, call store.Call) error {
	wait, err := store.ParseDuration(r.URL.Query().Get("wait"))
	if err != nil || wait < 0 || wait > maxWait {
		return store.Errorf(store.Invalid, "wait must be a time of up to one hour: write it like 30s or 5m")
	}
	if wait == 0 || call.Status.Finished() {
		return a.WriteOutcome(w, r, call)
	}
	ctx, stop := a.WithTimeout(r.Context(), wait)
	defer stop()
	latest, err := a.Queue.Watch(ctx, call, func(web.Progress) error { return nil })
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		latest, err = a.Store.Call(call.TenantID, call.ID)
	}
	if err != nil {
		return err
	}
	return a.WriteOutcome(w, r, latest)
}

func (a *API) cancel(w http.ResponseWriter, _ *http.Request, call store.Call) (err error) {
	if call.Status != store.Cancelled {
		call, err = a.Queue.Cancel(call.TenantID, call.ID)
	}
	return web.Answer(w, web.OutcomeOf(call), err)
}

// queue tells an admin what holds the queue up, and where the calls that ?calls names stand in it.
func (a *API) queue(w http.ResponseWriter, r *http.Request, admin web.Admin) error {
	tenantID := admin.TenantID
	if admin.Operator && r.Header.Get(web.TenantHeader) == "" {
		tenantID = ""
	}
	state := web.QueueState{Stalls: append([]web.Stall{}, a.Queue.Stalls(tenantID)...), Calls: map[string]*web.Waiting{}}
	for id := range strings.SplitSeq(r.URL.Query().Get("calls"), ",") {
		call, err := a.Store.Call(admin.TenantID, id)
		if call.Status == store.Queued && a.Queue.Waiting(call.ID) == nil {
			a.Queue.Refresh() // a command has stored it since the last tick
		}
		if waiting := a.Queue.Waiting(call.ID); err == nil && waiting != nil {
			state.Calls[id] = waiting
		}
	}
	return web.WriteJSON(w, http.StatusOK, state)
}
