// Package batch puts a file of rows through a webhook. It stores a call for each row, which the gateway runs.
package batch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"picoclaw-lite/store"
	"picoclaw-lite/web/template"
)

// Batch is the work on a table's rows.
type Batch struct {
	Table
	Store *store.Store
	// Request gets each row's input in turn. Spec is what it resolves to.
	Request store.NewCall
	Spec    store.Spec
	// Again asks anew for the rows that have an answer.
	Again bool
	// CannotAsk is why the model cannot be asked now. It matters only if a row needs it.
	CannotAsk error
	// Reused counts the rows that had an answer.
	Reused int

	unfinished []string // the ids of calls
}

// Run returns once every row has a result. It keeps at most window calls unfinished, and cancels them if it fails.
func (b *Batch) Run(ctx context.Context, window int, progress func(done int, newestCall string)) (err error) {
	next, lastStart := 0, time.Now()
	for err == nil && (next < len(b.Rows) || len(b.unfinished) > 0) {
		if count := len(b.unfinished); next < len(b.Rows) && count < window {
			err = b.start(&b.Rows[next])
			next, lastStart = next+1, time.Now()
		} else {
			progress(next-count, b.unfinished[count-1])
			time.Sleep(min(5*time.Millisecond+time.Since(lastStart), time.Second/4)) // a slow model needs few looks
			err = b.dropFinished()
		}
		err = cmp.Or(err, ctx.Err())
	}
	_, cancelErr := b.Store.CancelCalls(b.Request.Webhook.TenantID, b.unfinished, "its batch was stopped")
	return cmp.Or(err, cancelErr)
}

// dropFinished stops waiting for the calls that have a result. Its error means that the batch cannot go on.
func (b *Batch) dropFinished() (err error) {
	b.unfinished = slices.DeleteFunc(b.unfinished, func(id string) bool {
		call, findErr := b.Store.Call(b.Request.Webhook.TenantID, id)
		err = cmp.Or(err, findErr, b.checkSpec(call))
		if failure := call.Result.Failure; failure != nil && failure.Code == store.NotFound {
			err = failure // the model is missing, so every row would fail
		}
		return call.Status.Finished()
	})
	return err
}

// start gives a row its call: one that has answered it or still may, or else a new one.
func (b *Batch) start(row *Row) error {
	if row.refusal != "" {
		return nil
	}
	text, err := template.Render(b.Request.Webhook.Template, row.input, nil)
	if err != nil || isBlank(row.input) || isBlank(text) {
		row.refusal = cmp.Or[error](err, store.Errorf(store.Invalid, "the row's input is empty")).Error()
		return nil
	}
	b.Request.Input, b.Request.RowKey = store.UserInput(text), store.Fingerprint(asText(b.Spec), text)
	b.Request.Reusable = func(call store.Call) bool {
		willAnswer := call.Status == store.Done || !call.Status.Finished() && b.CannotAsk == nil
		return !b.Again && willAnswer && b.checkSpec(call) == nil
	}
	receipt, err := b.Store.Accept(b.Request, func(store.Call) error { return b.CannotAsk })
	row.callID = receipt.Call.ID
	if receipt.Call.Status == store.Done {
		b.Reused++
	} else if err == nil {
		b.unfinished = append(b.unfinished, row.callID)
	}
	return err
}

// checkSpec is needed since a call is resolved only when it starts, which may be long after its key was made.
func (b *Batch) checkSpec(call store.Call) error {
	spec, err := b.Store.Spec(call)
	if spec != nil && asText(spec) != asText(b.Spec) {
		return store.Errorf(store.Conflict, "a row ran with other settings than the batch began with: "+
			"run it again, after restarting the gateway if its config.toml or environment is not this command's")
	}
	return err
}
