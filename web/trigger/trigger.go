// Package trigger takes the bodies of senders that cannot be taught an API.
package trigger

import (
	"net/http"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/template"
)

type api struct{ *web.Gate }

// Route is the trigger's one route.
func Route(gate *web.Gate) web.Route {
	return gate.Route(http.MethodPost, "/v1/webhooks/:id/trigger", api{gate}.trigger)
}

// meta is the meta of a trigger's audit payload. A body that is whole in the input is kept only there.
type meta struct {
	Body string `json:"body,omitempty"`
}

// trigger takes any sender's body through the webhook's template, mode and callback.
func (a api) trigger(w http.ResponseWriter, r *http.Request) error {
	upload := web.NewUpload(a.Store)
	defer upload.Close()
	caller, err := a.Admit(w, r, upload, web.Param(r, "id"), a.Store.MaxFileBytes())
	if err != nil {
		return err
	}
	if r.Header.Get("X-GitHub-Event") == "ping" { // its check of a new webhook asks for nothing
		return web.WriteJSON(w, http.StatusOK, web.Status{Status: "ok"})
	}
	webhook := caller.Webhook
	payload, err := Decode(upload, r.Header, a.PlainText)
	if err != nil {
		return err
	}
	input, err := payload.Input(webhook.Template, upload)
	if err != nil {
		return err
	}
	var audit meta
	if webhook.Template != "" && len(input) == 1 {
		audit.Body = payload.Text
	}
	call := caller.NewCall(store.ViaTrigger, webhook.Mode, input, audit)
	call.Callback, call.ContentHash = webhook.Callback(), payload.Hash
	if web.PrefersAsync(w, r) {
		call.Mode = store.Async
	}
	if webhook.Gather != "" {
		key, err := template.RenderKey(webhook.GatherKey, payload.bodyFor(webhook.GatherKey), payload.Form)
		if err != nil {
			return err
		}
		call.Gather(key)
	}
	return a.Submit(w, r, upload, call)
}
