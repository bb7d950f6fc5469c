// Package openai lets a client of OpenAI's chat API call a webhook's agent, with the webhook's secret as its API key.
package openai

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	wire "github.com/ollama/ollama/openai"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

const shouldRetry = "X-Should-Retry"

type api struct{ *web.Gate }

// Routes lists what the entrance serves.
func Routes(gate *web.Gate) []web.Route {
	a := api{gate}
	return []web.Route{
		{Method: http.MethodPost, Path: "/v1/chat/completions", Handler: a.handle(a.complete)},
		{Method: http.MethodGet, Path: "/v1/models", Handler: a.handle(a.models)},
		{Method: http.MethodGet, Path: "/v1/models/*name", Handler: a.handle(a.models)},
		{Method: http.MethodPost, Path: "/v1/responses", Handler: a.handle(refuseResponses)},
	}
}

func refuseResponses(http.ResponseWriter, *http.Request) error {
	return store.Errorf(store.NotFound, `this gateway has the Chat Completions API, not the Responses API: `+
		`in n8n turn off "Use Responses API", and in Vercel's AI SDK write openai.chat(model) for openai(model)`)
}

func problemOf(public *store.Error, cause error) wire.ErrorResponse {
	problem := wire.Error{Message: public.Message, Code: new(string(public.Code)), Type: "invalid_request_error"}
	if web.StatusOf(public.Code) >= http.StatusInternalServerError {
		problem.Type = "server_error"
	}
	if refused, ok := errors.AsType[paramError](cause); ok {
		problem.Param = refused.param
	}
	return wire.ErrorResponse{Error: problem}
}

// handle answers errors in OpenAI's shape, and tells the SDKs, which repeat a 409 or a 5xx twice, when not to.
func (a api) handle(handler web.Handler) http.Handler {
	return web.HandleWith(a.Log, handler, func(w http.ResponseWriter, status int, public web.Problem, cause error) {
		mayHelp := status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
		w.Header().Set(shouldRetry, cmp.Or(w.Header().Get(shouldRetry), strconv.FormatBool(mayHelp)))
		_ = web.WriteJSON(w, status, problemOf(public.Error, cause))
	})
}

// models lists the webhook's agent as the one model, or returns it if the path names it.
func (a api) models(w http.ResponseWriter, r *http.Request) error {
	webhook, err := a.Identify(r)
	if err != nil {
		return err
	}
	agent, err := a.Store.FindAgent(webhook.TenantID, webhook.AgentID)
	if err != nil {
		return err
	}
	model := wire.Model{Id: agent.Name, Object: "model", Created: agent.CreatedAt.Unix(), OwnedBy: "picoclaw-lite"}
	switch name := strings.TrimPrefix(web.Param(r, "name"), "/"); {
	case name == "":
		return web.WriteJSON(w, http.StatusOK, wire.ListCompletion{Object: "list", Data: []wire.Model{model}})
	case strings.EqualFold(name, agent.Name), strings.EqualFold(name, webhook.Name):
		return web.WriteJSON(w, http.StatusOK, model)
	}
	return store.Errorf(store.NotFound, "this key lists no such model: use %s", agent.Name)
}

func (a api) complete(w http.ResponseWriter, r *http.Request) error {
	upload := web.NewUpload(a.Store)
	defer upload.Close()
	caller, err := a.Admit(w, r, upload, "", a.Store.MaxFileBytes())
	if err != nil {
		return err
	}
	q, request, err := a.readCall(caller)
	if err != nil {
		return err
	}
	receipt, err := upload.Submit(r, a.Queue, request)
	if err != nil {
		return err
	}
	w.Header().Set("X-Request-Id", receipt.Call.ID)
	if q.Stream {
		return a.stream(w, r, q, receipt.Call)
	}
	call, err := a.wait(w, r, receipt.Call, web.StopAtOutage)
	return web.Answer(w, whole(q, call), err)
}

// readCall reads model as the agent's or the webhook's name, and any other as one of Ollama's models.
func (a api) readCall(caller web.Caller) (q request, call store.NewCall, err error) {
	body, pictures, err := takePictures(caller.Upload)
	if err == nil {
		q, err = decode(body)
	}
	if err != nil {
		return q, call, err
	}
	input, err := q.input(pictures)
	if err != nil {
		return q, call, err
	}
	agent, err := a.Store.FindAgent(caller.Webhook.TenantID, caller.Webhook.AgentID)
	if err != nil {
		return q, call, err
	}
	call = caller.NewCall(store.ViaOpenAI, store.Sync, input, q)
	err = cmp.Or(q.apply(&call.Options, caller.Webhook, a.Store), q.applyTools(&call.Options))
	q.Model, q.Messages, q.Tools = cmp.Or(q.Model, agent.Name), nil, nil // they need no memory while the call waits
	if !strings.EqualFold(q.Model, agent.Name) && !strings.EqualFold(q.Model, caller.Webhook.Name) {
		call.Options.Model = q.Model
	}
	return q, call, err
}

// wait has no time limit, and returns a failed call as an error.
func (a api) wait(w http.ResponseWriter, r *http.Request, call store.Call, watch func(web.Progress) error) (store.Call, error) {
	ended, err := a.Queue.WaitAsCaller(r.Context(), call, watch)
	failure := ended.Result.Failure
	if err == nil && failure == nil {
		return ended, nil
	}
	if steps, _ := a.Store.Steps(call, 0); len(store.SumSteps(steps).ToolsRun) > 0 {
		w.Header().Set(shouldRetry, "false") // the call may have changed something
	}
	if err != nil {
		return ended, err
	}
	if failure.Code == store.NotFound && call.Options.Model != "" {
		return ended, store.Errorf(store.NotFound, "%v. For the agent's own model, use the name that GET /v1/models lists, "+
			"or map this one under [models]", failure)
	}
	return ended, failure
}
