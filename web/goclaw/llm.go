package goclaw

import (
	"encoding/json"
	"net/http"
	"strings"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// llmRequest is the body of POST /v1/webhooks/llm, and the meta of its audit payload.
type llmRequest struct {
	Input       json.RawMessage `json:"input"`
	Attachments []attachment    `json:"attachments,omitempty"`
	SessionKey  web.Label       `json:"session_key,omitempty"`
	UserID      web.Label       `json:"user_id,omitempty"`
	Model       string          `json:"model,omitempty"`
	Mode        string          `json:"mode,omitempty"`
	CallbackURL string          `json:"callback_url,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
}

func (a *API) llm(w http.ResponseWriter, r *http.Request) error {
	upload := web.NewUpload(a.Store)
	defer upload.Close()
	caller, err := a.Admit(w, r, upload, "", store.MaxInput)
	if err != nil {
		return err
	}
	var request llmRequest
	if err := web.DecodeJSON(caller.Bytes, &request); err != nil {
		return err
	}
	call, err := request.call(caller, store.ViaLLM, nil)
	if err != nil {
		return err
	}
	if err := a.chooseMode(w, r, request, &call); err != nil {
		return err
	}
	return a.Submit(w, r, upload, call)
}

// call turns the request, with the files that came beside it, into a sync call.
func (q llmRequest) call(caller web.Caller, entrance store.Entrance, files []store.File) (store.NewCall, error) {
	input, err := q.takeInput(caller.Upload, files)
	if err != nil {
		return store.NewCall{}, err
	}
	call := caller.NewCall(entrance, store.Sync, input, q)
	call.Options.Session, call.Options.User, call.Options.Model = string(q.SessionKey), string(q.UserID), q.Model
	if !web.IsAbsent(q.Metadata) {
		if q.Metadata[0] != '{' {
			return call, store.Errorf(store.Invalid, `metadata must be an object: write it like {"id":7}`)
		}
		call.Options.Metadata, err = store.Marshal(q.Metadata) // without the spaces, which do not count towards its size
	}
	return call, err
}

// chooseMode makes the call async if it asks to be, or has a callback_url, as in GoClaw.
func (a *API) chooseMode(w http.ResponseWriter, r *http.Request, q llmRequest, call *store.NewCall) error {
	mode, err := store.ParseMode(q.Mode)
	if err != nil {
		return err
	}
	url, polled := strings.TrimSpace(q.CallbackURL), web.PrefersAsync(w, r)
	if mode == store.Sync && url == "" && !polled {
		return nil
	}
	call.Mode, call.Callback = store.Async, call.Webhook.Callback()
	if url == "" && call.Callback.Format == "" && !polled {
		return store.Errorf(store.Invalid, "callback_url is required when mode is async: "+
			"add one, or send `Prefer: respond-async` and poll the Location")
	}
	if url == "" {
		return nil
	}
	call.Callback = store.Callback{URL: url, Format: store.GoClawFormat}
	if err := a.CheckCallback(url); err != nil {
		a.Log.Warn("security.webhook.callback_ssrf_blocked", "webhook", call.Webhook.ID, "receiver", store.Origin(url))
		return store.Errorf(store.Invalid, "callback_url: %v", err)
	}
	return nil
}
