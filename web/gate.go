package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"picoclaw-lite/store"
	"picoclaw-lite/web/signature"
)

// Gate is what all entrances share. It decides who may call, stores the calls, and waits for their results.
type Gate struct {
	Store *store.Store
	Queue Queue
	// AdminToken is the home's own. Those of other tenants are in the store.
	AdminToken string
	// TenantPerMin is how many calls each tenant may make in a minute, or 0 for any number.
	TenantPerMin int
	SyncTimeout  time.Duration
	// PlainText returns the text of a body, unless it is a file of another type.
	PlainText func(body []byte, contentType string) (text string, ok bool)
	// CheckCallback is the outbound guard's judgement of a URL.
	CheckCallback func(url string) error
	// Clock times waits and rates. Now is the wall clock, which judges timestamps.
	Clock clockwork.Clock
	Now   func() time.Time
	Log   *slog.Logger

	limits rateLimits
}

// Caller is a request that the gate has let in.
type Caller struct {
	Webhook store.Webhook
	*Upload
	key string
	// signedAs is a signature that has no timestamp, so that only its first use may start a run.
	signedAs string
}

// NewCall starts the caller's call. meta is what the entrance decoded, for the audit payload.
func (c Caller) NewCall(entrance store.Entrance, mode store.Mode, input []store.Message, meta any) store.NewCall {
	call := c.Webhook.NewCall(entrance, mode, input)
	call.BodyHash, call.IdempotencyKey, call.SignedAs = c.Hash, c.key, c.signedAs
	call.Meta, _ = store.Marshal(meta) // it came from JSON, or is text
	return call
}

// Admit authenticates a request, reads its body of up to limit bytes, and spends one call of both rate limits.
// named is the webhook that the path names, if it names one.
func (g *Gate) Admit(w http.ResponseWriter, r *http.Request, body *Upload, named string, limit int64) (Caller, error) {
	caller := Caller{Upload: body, key: r.Header.Get("Idempotency-Key")}
	receive := sync.OnceValue(func() error { return caller.Receive(w, r, limit) })
	if r.ContentLength > limit && g.Store.Unlocked() { // GoClaw refuses this before it looks at the credentials
		return caller, receive()
	}
	if err := g.identify(r, &caller, named, receive); err != nil {
		return caller, err
	}
	if err := receive(); err != nil {
		return caller, err
	}
	err := g.limits.spend(caller.Webhook, g.TenantPerMin, g.Clock.Now())
	if err != nil {
		g.Log.Warn("security.webhook.rate_limited", "webhook", caller.Webhook.ID)
	}
	return caller, err
}

// Identify is Admit for a request that starts no run, and so costs nothing. It reads no body: a signature covers
// the body alone, so any old signed call could otherwise be replayed as a GET.
func (g *Gate) Identify(r *http.Request) (store.Webhook, error) {
	caller := Caller{Upload: NewUpload(g.Store)}
	err := g.identify(r, &caller, "", func() error { return nil })
	return caller.Webhook, err
}

// identify calls receive only for a signature that could be right, and so needs the body.
func (g *Gate) identify(r *http.Request, caller *Caller, named string, receive func() error) error {
	if err := g.CheckEnabled(); err != nil {
		return err
	}
	if err := g.authenticate(r, caller, named, receive); err != nil {
		return err
	}
	if peer := Peer(r); !caller.Webhook.Allows(peer) {
		g.Log.Warn("security.webhook.ip_denied", "webhook", caller.Webhook.ID, "peer", peer)
		return store.Errorf(store.Forbidden, "%s is not in the webhook's ip_allowlist: "+
			"add it with `webhooks update --ip-allowlist`", peer)
	}
	return nil
}

// CheckEnabled refuses every request while the encryption key is missing, as GoClaw does.
func (g *Gate) CheckEnabled() error {
	if g.Store.Unlocked() {
		return nil
	}
	return store.Errorf(store.NotFound, "webhook subsystem disabled: %v, and restart the gateway", store.ErrNoKey)
}

// authenticate tries the one way that the request chose. A bad signature never falls back to a token.
func (g *Gate) authenticate(r *http.Request, caller *Caller, named string, receive func() error) error {
	signer := cmp.Or(named, r.Header.Get("X-Webhook-Id"))
	if header := r.Header.Get(signature.RequestHeader); header != "" {
		return g.bySignature(r, caller, signer, header, receive)
	}
	// Gitea sends the header with nothing after "sha256=" when it has no secret.
	if header := r.Header.Get(signature.HubHeader); header != "" && header != "sha256=" && r.Method == http.MethodPost {
		return g.byHubSignature(r, caller, signer, header, receive)
	}
	return g.bySecret(r, caller, named)
}

// deny logs why a request was turned away.
func (g *Gate) deny(r *http.Request, event, message string) error {
	g.Log.Warn("security.webhook."+event, "peer", r.RemoteAddr)
	return store.Errorf(store.Unauthenticated, "%s", message)
}

// unknown is the one answer for a webhook that does not exist, is revoked, or has another secret.
func (g *Gate) unknown(r *http.Request) error {
	return g.deny(r, "auth_failed", "the credentials are missing, wrong or revoked: send `Authorization: Bearer wh_…`, "+
		"or X-Webhook-Id with X-GoClaw-Signature; `picoclaw-lite webhooks rotate` gives a new secret")
}

func (g *Gate) bySecret(r *http.Request, caller *Caller, named string) error {
	_, password, _ := r.BasicAuth()
	webhook, err := g.Store.WebhookBySecret(store.Secret(cmp.Or(Bearer(r), strings.TrimSpace(password))))
	isNamed := named == "" || strings.EqualFold(named, webhook.ID) || strings.EqualFold(named, webhook.Name)
	switch {
	case err != nil && store.CodeOf(err) != store.NotFound:
		return err
	case err != nil || webhook.Revoked || !isNamed:
		return g.unknown(r)
	case webhook.RequireHMAC:
		return g.deny(r, "hmac_required", "this webhook has require_hmac set, so its secret is no token: "+
			"send X-Webhook-Id with X-GoClaw-Signature")
	}
	caller.Webhook = webhook
	return nil
}

// signer returns the live webhook that a signature claims to be from, and its secret.
// Only if there is one does it receive the body.
func (g *Gate) signer(r *http.Request, ref string, receive func() error) (store.Webhook, store.Secret, error) {
	webhook, err := g.Store.WebhookByID(ref)
	if store.CodeOf(err) == store.NotFound {
		webhook, err = g.Store.FindWebhook(store.DefaultTenant, ref)
	}
	if code := store.CodeOf(err); code == store.Unavailable || code == store.Internal {
		return webhook, "", err
	}
	if err != nil || webhook.Revoked {
		return webhook, "", g.unknown(r)
	}
	secret, err := g.Store.Secret(webhook)
	if err == nil {
		err = receive()
	}
	return webhook, secret, err
}

func (g *Gate) bySignature(r *http.Request, caller *Caller, ref, header string, receive func() error) error {
	signed, err := signature.Parse(header)
	if err != nil {
		return g.deny(r, "hmac_malformed", err.Error())
	}
	if err := signed.CheckTime(g.Now()); err != nil {
		return g.deny(r, "hmac_skew", err.Error())
	}
	webhook, secret, err := g.signer(r, ref, receive)
	if err != nil {
		return err
	}
	// The spec signs with the signing key, and the real GoClaw with the secret itself.
	if !signed.Matches(secret.SigningKey(), caller.Open()) && !signed.Matches([]byte(secret), caller.Open()) {
		return g.unknown(r)
	}
	caller.Webhook = webhook
	// Requests without a body all have one signature in one second, and repeating them changes nothing.
	if r.Method != http.MethodPost {
		return nil
	}
	fresh, err := g.Store.SeeSignature(time.Unix(signed.Unix, 0), signed.MAC)
	if err == nil && !fresh {
		return g.deny(r, "hmac_replay", "hmac_replay: this signature was used before: "+
			"sign each attempt anew, with a later timestamp")
	}
	return err
}

func (g *Gate) byHubSignature(r *http.Request, caller *Caller, ref, header string, receive func() error) error {
	webhook, secret, err := g.signer(r, ref, receive)
	if err != nil {
		return err
	}
	// Of a form, GitHub signs the form and Gitea the JSON inside it.
	matches := signature.MatchesHub(header, []byte(secret), caller.Open())
	caller.Webhook, caller.signedAs = webhook, caller.Hash
	if caller.Bytes != nil {
		caller.Bytes = FormPayload(caller.Bytes)
		caller.Hash, caller.signedAs = store.BodyHash(caller.Bytes), store.Fingerprint(string(caller.Bytes))
	}
	if !matches && !signature.MatchesHub(header, []byte(secret), caller.Open()) {
		return g.unknown(r)
	}
	return nil
}

// FormPayload returns the JSON of a body that is the form "payload=JSON", and any other body as it is.
func FormPayload(body []byte) []byte {
	if encoded, isForm := bytes.CutPrefix(body, []byte("payload=")); isForm {
		if payload, err := url.QueryUnescape(string(encoded)); err == nil && json.Valid([]byte(payload)) {
			return []byte(payload)
		}
	}
	return body
}
