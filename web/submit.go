package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"picoclaw-lite/store"
)

// Receipt is the answer to an async call.
type Receipt struct {
	CallID string       `json:"call_id"`
	Status store.Status `json:"status"`
	*Waiting
}

// Submit stores a call, and answers with its receipt or its result, in GoClaw's shape.
func (g *Gate) Submit(w http.ResponseWriter, r *http.Request, upload *Upload, request store.NewCall) error {
	accepted, err := upload.Submit(r, g.Queue, request)
	if err != nil {
		return g.LogForeignAgent(err, request.Webhook.TenantID)
	}
	call, status := accepted.Call, http.StatusAccepted
	if accepted.Replayed {
		w.Header().Set("X-Idempotency-Replayed", "true")
		status = http.StatusOK
	}
	if call.Mode == store.Async {
		w.Header().Set("Location", CallPath(call.ID))
		return WriteJSON(w, status, Receipt{CallID: call.ID, Status: store.Queued})
	}
	ended, err := g.waitForResult(r.Context(), call)
	if _, held := errors.AsType[*Outage](err); held && call.Entrance == store.ViaTrigger {
		// The call will run, and a sender that took a 503 for a refusal would make it twice.
		w.Header().Set("Location", CallPath(call.ID))
		receipt := Receipt{CallID: call.ID, Status: store.Queued, Waiting: g.Queue.Waiting(call.ID)}
		return WriteJSON(w, http.StatusAccepted, receipt)
	}
	if err != nil {
		return &CallError{CallID: call.ID, Err: err}
	}
	return g.WriteOutcome(w, r, ended)
}

// waitForResult waits for a sync call for as long as the spec allows.
func (g *Gate) waitForResult(ctx context.Context, call store.Call) (store.Call, error) {
	ctx, stop := g.WithTimeout(ctx, g.SyncTimeout)
	defer stop()
	ended, err := g.Queue.WaitAsCaller(ctx, call, StopAtOutage)
	switch {
	case err == nil && ended.Result.Failure != nil:
		return ended, ended.Result.Failure
	case err == nil || !errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return ended, err
	}
	fate := "the call goes on: fetch its result from " + CallPath(call.ID)
	if now, err := g.Store.Call(call.TenantID, call.ID); err == nil && now.Status == store.Cancelled {
		fate = "the call had not begun, and is cancelled"
	}
	return ended, store.Errorf(store.TimedOut, "no answer within %s; %s. "+
		"For a slow model use async mode, or raise webhooks.sync_timeout", g.SyncTimeout, fate)
}

// WithTimeout is context.WithTimeout on the injected clock. The context's cause tells a timeout from a hang-up.
func (g *Gate) WithTimeout(parent context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := g.Clock.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// WriteOutcome sends a call as JSON or, if it is done and the caller asks so, as its bare output.
func (g *Gate) WriteOutcome(w http.ResponseWriter, r *http.Request, call store.Call) error {
	// Only the first choice counts: many libraries list text/plain after JSON.
	accepted := HeaderList(r.Header, "Accept", ",; ")
	if call.Status != store.Done || len(accepted) == 0 || accepted[0] != "text/plain" {
		outcome := OutcomeOf(call)
		outcome.Waiting = g.Queue.Waiting(call.ID)
		return WriteJSON(w, http.StatusOK, outcome)
	}
	w.Header().Set("X-Call-Id", call.ID)
	w.Header().Set("X-Finish-Reason", call.Result.FinishReason)
	Write(w, http.StatusOK, "text/plain; charset=utf-8", []byte(call.Result.Output))
	return nil
}

// PrefersAsync reports whether a request asks not to wait, and confirms it in the reply.
func PrefersAsync(w http.ResponseWriter, r *http.Request) bool {
	const preference = "respond-async"
	if !slices.Contains(HeaderList(r.Header, "Prefer", ",; "), preference) {
		return false
	}
	w.Header().Set("Preference-Applied", preference)
	return true
}
