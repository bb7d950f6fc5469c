// Package magicform speaks PicoClaw's MagicForm webhook: its request, and its three callbacks.
package magicform

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

const maxIDLength = 255

// Hook serves the webhook and its health check.
type Hook struct {
	*web.Gate
	Path string
	// Token is empty to let every local caller in.
	Token      string
	BackendURL string
	AllowFrom  []string
	// CheckPath judges a path under the workspace root.
	CheckPath func(relative string) error
}

// request is the webhook's body, and the meta of its audit payload.
type request struct {
	StackID        web.Label `json:"stackId"`
	ConversationID web.Label `json:"conversationId"`
	UserID         web.Label `json:"userId,omitempty"`
	Message        string    `json:"message"`
	Workspace      *string   `json:"workspace,omitempty"`
	ConfigDir      *string   `json:"configDir,omitempty"`
	CallbackURL    string    `json:"callbackUrl,omitempty"`
	AllowedTools   []string  `json:"allowedTools,omitempty"`
	AllowedSkills  []string  `json:"allowedSkills,omitempty"`
}

type accepted struct {
	TaskID string `json:"taskId"`
	CallID string `json:"callId"`
	Note   string `json:"note,omitempty"`
}

type health struct {
	Status  string `json:"status"`
	Channel string `json:"channel"`
}

// Health is the hook's health check.
func Health() web.Route {
	return web.Health("/health/magicform", health{Status: "ok", Channel: "magicform"})
}

// Before serves the hook ahead of a router, so that its path may be any text and every method reaches it.
func (h *Hook) Before(router http.Handler) http.Handler {
	hook := web.HandleWith(h.Log, h.serve, writeError)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.TrimSuffix(r.URL.Path, "/") == strings.TrimSuffix(h.Path, "/") {
			hook.ServeHTTP(w, r)
		} else {
			router.ServeHTTP(w, r)
		}
	})
}

// writeError answers in plain text, with PicoClaw's words where it has them.
func writeError(w http.ResponseWriter, status int, problem web.Problem, _ error) {
	text := problem.Error.Message
	switch status {
	case http.StatusMethodNotAllowed:
		text = "Method not allowed"
	case http.StatusRequestEntityTooLarge:
		text = "Request body too large"
	}
	web.Write(w, status, "text/plain; charset=utf-8", []byte(text+"\n"))
}

func (h *Hook) serve(w http.ResponseWriter, r *http.Request) error {
	if r.Method != http.MethodPost {
		return web.WrongMethod(w, r, http.MethodPost)
	}
	body, err := web.ReadBody(w, r)
	if err != nil {
		return err
	}
	if h.Token != "" && !web.SameToken(web.Bearer(r), h.Token) {
		h.Log.Warn("security.magicform.auth_failed", "peer", r.RemoteAddr,
			"cure", "send channels.magicform.token as a bearer token")
		return store.Errorf(store.Unauthenticated, "Unauthorized")
	}
	var q request
	if err := web.DecodeJSON(body, &q); err != nil {
		return store.Errorf(store.Invalid, "Invalid JSON: %v", err)
	}
	call, err := h.call(q, body)
	if err != nil {
		return err
	}
	receipt, err := h.Queue.Submit(call)
	if err != nil {
		return err
	}
	reply := accepted{TaskID: receipt.Call.TaskID, CallID: receipt.Call.ID}
	if call.Callback.URL == "" {
		reply.Note = "there is neither a callbackUrl nor a backend_url: " +
			"read the result with `picoclaw-lite calls show " + reply.CallID + "`"
	}
	return web.WriteJSON(w, http.StatusOK, reply)
}

func (h *Hook) call(q request, body []byte) (call store.NewCall, err error) {
	stack, err := h.stack(q)
	if err != nil {
		return call, err
	}
	user := cmp.Or(string(q.UserID), "anonymous")
	if len(h.AllowFrom) > 0 && !slices.Contains(h.AllowFrom, user) {
		h.Log.Warn("security.magicform.sender_denied", "stack", stack.ID)
		return call, store.Errorf(store.Forbidden, "Forbidden: userId %.100q is not in channels.magicform.allow_from", user)
	}
	call = store.NoWebhook(store.DefaultTenant).NewCall(store.ViaMagicForm, store.Async, store.UserInput(q.Message))
	call.Options, call.BodyHash, call.Callback.Format = stack.Options(user), store.BodyHash(body), store.MagicFormFormat
	if call.Callback.URL, err = h.callbackURL(q); err != nil {
		return call, err
	}
	call.Meta, err = store.Marshal(q)
	return call, err
}

func (h *Hook) stack(q request) (stack *Stack, err error) {
	stack = &Stack{
		ID: string(q.StackID), ConversationID: string(q.ConversationID),
		Tools: allowlist(q.AllowedTools), Skills: allowlist(q.AllowedSkills),
	}
	if strings.TrimSpace(stack.ID) == "" || strings.TrimSpace(stack.ConversationID) == "" || strings.TrimSpace(q.Message) == "" {
		return nil, store.Errorf(store.Invalid, "Missing required fields: stackId, conversationId, message")
	}
	for _, id := range []web.Label{q.StackID, q.ConversationID, q.UserID} {
		if utf8.RuneCountInString(string(id)) > maxIDLength {
			return nil, store.Errorf(store.Invalid, "Invalid id: stackId, conversationId and userId may have %d characters each",
				maxIDLength)
		}
	}
	if stack.Workspace, err = h.path("workspace", q.Workspace); err != nil {
		return nil, err
	}
	stack.ConfigDir, err = h.path("configDir", q.ConfigDir)
	return stack, err
}

// allowlist keeps the spec's rule that only an empty list allows all.
func allowlist(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return store.Names(names)
}

func (h *Hook) path(field string, path *string) (string, error) {
	if path == nil {
		return "", nil
	}
	if err := h.CheckPath(*path); err != nil {
		return "", store.Errorf(store.Invalid, "Invalid %s: %v", field, err)
	}
	return *path, nil
}

func (h *Hook) callbackURL(q request) (string, error) {
	field, url := "callbackUrl", strings.TrimSpace(q.CallbackURL)
	if url == "" && h.BackendURL == "" {
		return "", nil
	}
	if url == "" {
		field, url = "backend_url", strings.TrimRight(h.BackendURL, "/")+"/claw-agent/callback"
	}
	if err := h.CheckCallback(url); err != nil {
		h.Log.Warn("security.webhook.callback_ssrf_blocked", "receiver", store.Origin(url))
		return "", store.Errorf(store.Invalid, "Invalid %s: %v", field, err)
	}
	return url, nil
}
