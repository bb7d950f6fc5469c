package goclaw

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// receipt is the answer to an async call.
type receipt struct {
	CallID string       `json:"call_id"`
	Status store.Status `json:"status"`
}

// submit stores a call, and answers with its receipt or its result.
func (a *API) submit(w http.ResponseWriter, r *http.Request, request store.NewCall) error {
	accepted, err := a.Queue.Submit(request)
	if err != nil {
		return a.noteForeignAgent(err, request.TenantID)
	}
	call, status := accepted.Call, http.StatusAccepted
	if accepted.Replayed {
		w.Header().Set("X-Idempotency-Replayed", "true")
		status = http.StatusOK
	}
	if call.Mode == store.Async {
		w.Header().Set("Location", web.CallPath(call.ID))
		return web.WriteJSON(w, status, receipt{CallID: call.ID, Status: store.Queued})
	}
	ended, err := a.attend(r.Context(), call)
	if err != nil {
		return &web.CallError{CallID: call.ID, Err: err}
	}
	return writeOutcome(w, r, ended)
}

// attend waits for a sync call for as long as the spec allows.
func (a *API) attend(ctx context.Context, call store.Call) (store.Call, error) {
	ctx, stop := a.withTimeout(ctx, a.SyncTimeout)
	defer stop()
	ended, err := a.Queue.Attend(ctx, call, nil)
	switch {
	case err == nil && ended.Result.Failure != nil:
		return ended, ended.Result.Failure
	case err == nil || !errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return ended, err
	}
	fate := "the call goes on: fetch its result from " + web.CallPath(call.ID)
	if now, err := a.Store.Call(call.TenantID, call.ID); err == nil && now.Status == store.Cancelled {
		fate = "the call had not begun, and is cancelled"
	}
	return ended, store.Errorf(store.TimedOut, "no answer within %s; %s. For a slow model use async mode, or raise webhooks.sync_timeout", a.SyncTimeout, fate)
}

// withTimeout is context.WithTimeout on the API's clock. The context's cause tells a timeout from a hang-up.
func (a *API) withTimeout(parent context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := a.Clock.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// writeOutcome sends a call as JSON or, if it is done and the caller asks so, as its bare output.
func writeOutcome(w http.ResponseWriter, r *http.Request, call store.Call) error {
	// Only the first choice counts: many libraries list text/plain after JSON.
	accepted := web.HeaderList(r.Header, "Accept", ",; ")
	if call.Status != store.Done || len(accepted) == 0 || accepted[0] != "text/plain" {
		return web.WriteJSON(w, http.StatusOK, OutcomeOf(call))
	}
	w.Header().Set("X-Call-Id", call.ID)
	w.Header().Set("X-Finish-Reason", call.Result.FinishReason)
	web.Write(w, http.StatusOK, "text/plain; charset=utf-8", []byte(call.Result.Output))
	return nil
}

func prefersAsync(w http.ResponseWriter, r *http.Request) bool {
	const preference = "respond-async"
	if !slices.Contains(web.HeaderList(r.Header, "Prefer", ",; "), preference) {
		return false
	}
	w.Header().Set("Preference-Applied", preference)
	return true
}
