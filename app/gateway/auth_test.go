package gateway_test

import (
	"strings"
	"testing"
	"time"

	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
)

const (
	hello = `{"input":"hello"}`

	second, minute, hour = time.Second, time.Minute, time.Hour
	year                 = 365 * 24 * hour
)

func TestA401DoesNotRevealWhetherTheWebhookExists(t *testing.T) {
	s := newSite(t)
	live, revoked, now := s.webhook(""), s.webhook(""), s.clock.wall().Unix()
	s.admin("DELETE", revoked.path(""), "")
	unknown := live
	unknown.ID, unknown.Secret = strangeID, "wh_NOPE"

	want := s.do("POST", "/v1/webhooks/llm", hello)
	s.refused(want, 401, store.Unauthenticated)
	for _, reply := range []rig.Message{
		unknown.call(hello), revoked.call(hello),
		unknown.signed(hello, sign(live.key(), now, hello)), revoked.signed(hello, sign(revoked.key(), now, hello)),
		live.signed(hello, sign(revoked.key(), now, hello)), live.signed(hello, sign(live.key(), now, hello+" ")),
		live.do("POST", "/v1/webhooks/llm", hello, "X-Webhook-Id: "+live.ID, "X-GoClaw-Signature: "+sign(nil, now, hello)), // no fallback to the token
		s.do("POST", "/v1/webhooks/llm", hello, rig.Bearer(live.HMACSigningKey)),
	} {
		s.Equal(reply.Status, 401)
		s.Equal(reply.Body, want.Body)
	}
	s.log.Await("security.webhook.auth_failed")
	s.Equal(s.storedCalls(), 0)
}

func TestASignatureMayUseEitherKeyInAnySpelling(t *testing.T) {
	s := newSite(t)
	h, now := s.webhook(`,"require_hmac":true`), s.clock.wall().Unix()
	s.refused(h.call(hello), 401, store.Unauthenticated, "require_hmac")
	s.Equal(h.signed(hello, sign(h.key(), now, hello)).Status, 200)
	s.Equal(h.signed(hello, sign([]byte(h.Secret), now, hello)).Status, 200)

	stamp, mac, _ := strings.Cut(sign(h.key(), now+1, hello), ",v1=")
	s.Equal(h.signed(hello, "v1=00, v0=x, v1="+strings.ToUpper(mac)+" , "+stamp).Status, 200)
	s.refused(h.signed(hello, mac), 401, store.Unauthenticated, "t=UNIX_SECONDS")
}

func TestSkewOf300SecondsPassesAnd301DoesNot(t *testing.T) {
	s := newSite(t)
	h, now := s.webhook(""), s.clock.wall().Unix()
	for _, unix := range []int64{now - 300, now + 300} {
		s.Equal(h.signed(hello, sign(h.key(), unix, hello)).Status, 200)
	}
	for _, unix := range []int64{now - 301, now + 301, now * 1000, -1 << 63} {
		s.refused(h.signed(hello, sign(h.key(), unix, hello)), 401, store.Unauthenticated, "timestamp skew")
	}
}

func TestASignatureWorksOnceForAsLongAsItIsValid(t *testing.T) {
	s := newSite(t)
	h := s.webhook("")
	signature := sign(h.key(), s.clock.wall().Unix()+300, hello)
	s.Equal(h.signed(hello, signature).Status, 200)
	s.refused(h.signed(hello, signature), 401, store.Unauthenticated, "hmac_replay")
	s.log.Await("security.webhook.hmac_replay")

	s.restart()
	s.clock.Advance(9 * minute)
	stamp, mac, _ := strings.Cut(signature, ",v1=")
	s.refused(h.signed(hello, "v1="+strings.ToUpper(mac)+","+stamp), 401, store.Unauthenticated, "hmac_replay")
	s.Equal(s.storedCalls(), 1)
}

func TestASignedCallCannotBeReplayedToReadResults(t *testing.T) {
	s := newSite(t)
	h, now := s.webhook(`,"require_hmac":true`), s.clock.wall().Unix()
	signature := sign(h.key(), now, hello)
	path := "/v1/calls/" + rig.As[struct {
		ID string `json:"call_id"`
	}](h.signed(hello, signature)).ID
	s.Equal(s.do("GET", path, hello, "X-Webhook-Id: "+h.ID, "X-GoClaw-Signature: "+signature).Status, 401)
	for range 2 {
		s.Equal(s.do("GET", path, "", "X-Webhook-Id: "+h.ID, "X-GoClaw-Signature: "+sign(h.key(), now, "")).Status, 200)
	}
}

func TestTheAllowlistJudgesThePeerAfterAuthentication(t *testing.T) {
	s := newSite(t)
	for _, entries := range []string{`"127.0.0.1"`, `"10.0.0.0/8"," 127.0.0.0/8"`, `"::ffff:127.0.0.0/104"`} {
		s.Equal(s.webhook(`,"ip_allowlist":[`+entries+`]`).call(hello).Status, 200)
	}
	h := s.webhook(`,"ip_allowlist":["127.0.0.2","::1"]`)
	s.refused(h.call(hello, "X-Forwarded-For: 127.0.0.2"), 403, store.Forbidden, "ip_allowlist")
	s.log.Await("security.webhook.ip_denied")
	h.Secret = "wh_WRONG"
	s.Equal(h.call(hello).Status, 401)
}

func TestNeitherAProxyNorAWebPageGetsIn(t *testing.T) {
	s := newSite(t)
	h := s.webhook("")
	for _, header := range []string{
		"Host: evil.example", "Host: 127.0.0.1.evil.example:80", "X-Forwarded-For: 127.0.0.1, 203.0.113.9", "X-Real-IP: 192.168.1.2",
		`Forwarded: proto=https;For="[2001:db8::1]:4711"`, "Forwarded: for=unknown", "Origin: https://evil.example", "Origin: null",
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
	} {
		s.refused(h.call(hello, header), 403, store.Forbidden, "localhost_only")
		s.Equal(s.do("GET", "/health", "", header).Status, 403)
	}
	s.log.Await("security.webhook.localhost_only_violation")
	s.Equal(s.do("HEAD", "/health", "").Status, 200)
	for _, header := range []string{"Host: LOCALHOST:9", "Host: [::1]:18790", "X-Forwarded-For: ::1", `Forwarded: for="[::1]:80"`, "Origin: " + s.url, "Sec-Fetch-Site: none"} {
		s.Equal(h.call(hello, header).Status, 200)
	}
}

func TestBothRateTiersMustPass(t *testing.T) {
	s := newSite(t, "WEBHOOKS_TENANT_RATE_LIMIT_PER_MIN=3")
	limited, free := s.webhook(`,"rate_limit_per_min":2`), s.webhook("")
	for range 5 {
		limited.signed(hello, sign(nil, s.clock.wall().Unix(), hello)) // failed authentication spends nothing
	}
	s.Equal(limited.call(hello).Status, 200)
	s.Equal(limited.call(hello).Status, 200)
	reply := limited.call(hello)
	s.refused(reply, 429, store.RateLimited, "its rate_limit_per_min")
	s.Equal(reply.Header.Get("Retry-After"), "60")
	s.Equal(free.call(hello).Status, 200) // that refusal spent none of the tenant's
	s.refused(free.call(hello), 429, store.RateLimited, "tenant_rate_limit_per_min")
	s.log.Await("security.webhook.rate_limited")

	s.clock.jump.Store(int64(-year))
	s.clock.Advance(minute)
	s.Equal(limited.call(hello).Status, 200)
}

func TestSecretsAndCallbackPathsStayOutOfTheLog(t *testing.T) {
	s := newSite(t)
	h := s.webhook("")
	s.receiver.Script(rig.Hang)
	h.queue("a", callback(strings.Replace(s.receiver.URL, "//", "//me:hush@", 1)+"/hush?key=hush"))
	s.receiver.Await(1)
	s.clock.pass(15 * second)
	s.log.Await("did not answer within 15s")
	h.call(`{"input":"b",` + callback("http://10.0.0.1/hush") + `}`)
	s.do("POST", "/v1/webhooks/llm/hush", hello, rig.Bearer("hush"))
	s.log.Await("security.webhook.callback_ssrf_blocked")
	for _, secret := range []string{"hush", string(h.Secret), h.HMACSigningKey, adminToken} {
		s.True(!strings.Contains(s.log.String(), secret))
	}
}
