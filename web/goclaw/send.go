package goclaw

import (
	"context"
	"net/http"
	"strings"

	"github.com/jonboulle/clockwork"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/trigger"
)

// sendRequest is the body of /test and /send or, beside files, the JSON part of it.
type sendRequest struct {
	llmRequest
	// Deliver also posts the result to the webhook's callback. Template takes the input through its template.
	Deliver  bool `json:"deliver"`
	Template bool `json:"template"`
}

// test runs a webhook for its admin, without its secret and outside its rate limit.
func (a *API) test(w http.ResponseWriter, r *http.Request, webhook managed) error {
	caller := web.Caller{Webhook: webhook.Webhook, Upload: web.NewUpload(a.Store)}
	defer caller.Close()
	call, err := a.adminCall(w, r, caller, store.ViaTest)
	if err != nil {
		return err
	}
	return a.Submit(w, r, caller.Upload, call)
}

// send is test for a person who is watching: it streams, has no time limit, and hanging up cancels it.
func (a *API) send(w http.ResponseWriter, r *http.Request, webhook managed) error {
	caller := web.Caller{Webhook: webhook.Webhook, Upload: web.NewUpload(a.Store)}
	defer caller.Close()
	call, err := a.adminCall(w, r, caller, store.ViaSend)
	if err != nil {
		return err
	}
	receipt, err := caller.Submit(r, a.Queue, call)
	if err != nil {
		return err
	}
	return a.stream(w, r, receipt.Call, a.waitPatiently)
}

func (a *API) adminCall(w http.ResponseWriter, r *http.Request, caller web.Caller, via store.Entrance) (store.NewCall, error) {
	var request sendRequest
	files, err := a.readSendRequest(w, r, caller.Upload, &request)
	if err != nil {
		return store.NewCall{}, err
	}
	call, err := request.call(caller, via, files)
	if err != nil {
		return call, err
	}
	if request.Deliver {
		call.Callback = caller.Webhook.Callback()
		if call.Callback.Format == "" {
			return call, store.Errorf(store.Invalid, "the webhook has no callback to deliver to: "+
				"give it one with `webhooks update --callback-url`")
		}
	}
	if request.Template && len(call.Input) == 1 {
		call.Input, err = trigger.TextInput(caller.Webhook.Template, call.Input[0], caller.Upload)
	}
	return call, err
}

func (a *API) readSendRequest(w http.ResponseWriter, r *http.Request, body *web.Upload, into *sendRequest) ([]store.File, error) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		if err := body.Receive(w, r, store.MaxInput); err != nil {
			return nil, err
		}
		return nil, web.DecodeJSON(body.Bytes, into)
	}
	if err := body.Receive(w, r, a.Store.MaxFileBytes()); err != nil {
		return nil, err
	}
	payload, err := trigger.Decode(body, r.Header, a.PlainText)
	if err != nil {
		return nil, err
	}
	if payload.JSON == "" {
		return nil, store.Errorf(store.Invalid, `the body has no JSON part: add one like {"input":"Hello"} beside the files`)
	}
	for i := range payload.Files {
		payload.Files[i].Optional = false // the JSON part is only the request
	}
	return payload.Files, web.DecodeJSON([]byte(payload.JSON), into)
}

// waitPatiently sits out an outage. A call that has not begun gives up after the sync timeout,
// so that scripts do not pile up behind an Ollama that stays down.
func (a *API) waitPatiently(ctx context.Context, call store.Call, watch func(web.Progress) error) (store.Call, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var patience clockwork.Timer
	return a.Queue.WaitAsCaller(ctx, call, func(now web.Progress) error {
		held := now.Outage != nil && now.Steps == 0
		if held && patience == nil {
			patience = a.Clock.AfterFunc(a.SyncTimeout, func() { giveUp(now.Outage) })
		} else if !held && patience != nil {
			patience.Stop()
			patience = nil
		}
		return watch(now)
	})
}
