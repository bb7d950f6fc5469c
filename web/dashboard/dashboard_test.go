package dashboard

import (
	"context"
	"encoding/json"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/matryer/is"

	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/goclaw"
)

const homeToken = "the home's token"

// fixture is the dashboard on a real store and a test clock. It has no runner.
type fixture struct {
	*is.I
	t      *testing.T
	db     *store.Store
	clock  *clockwork.FakeClock
	routes []web.Route
	url    string
}

type idleQueue struct{ web.Queue }

func (idleQueue) Waiting(string) *web.Waiting { return nil }
func (idleQueue) Stalls(string) []web.Stall   { return nil }
func (idleQueue) Refresh()                    {}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	f, log := fixture{I: is.New(t), t: t, clock: clockwork.NewFakeClock()}, slog.New(slog.DiscardHandler)
	db, err := store.Open(filepath.Join(t.TempDir(), "lite.db"), store.Options{})
	f.NoErr(err)
	t.Cleanup(func() { db.Close() })
	f.NoErr(db.Unlock(store.NewKey(), false))
	gate := &web.Gate{Store: db, Queue: idleQueue{}, AdminToken: homeToken, Clock: f.clock, Now: time.Now, Log: log}
	api := &goclaw.API{Gate: gate}
	api.Warnings = func(store.Profile) []string { return nil }
	f.routes = Routes(Options{
		Gate: gate, API: api.Routes(),
		CheckModel: func(context.Context) ModelHealth { return ModelHealth{} },
	})
	server := httptest.NewServer(web.NewRouter(append(api.Routes(), f.routes...), log))
	t.Cleanup(server.Close)
	f.db, f.url = db, server.URL
	return f
}

func (f fixture) do(method, path, body string, headers ...string) rig.Message {
	return rig.Do(f.t, method, f.url+path, body, headers...)
}

func (f fixture) link(token string) (code string) {
	_, code, _ = strings.Cut(rig.As[Link](f.do("POST", LinksPath, "", rig.Bearer(token))).Path, "#code=")
	return code
}

func (f fixture) redeem(code string) rig.Message {
	return f.do("POST", "/ui/session", `{"code":"`+code+`"}`)
}

// signIn returns the headers of a session: its cookie, and its key.
func (f fixture) signIn(token string) []string {
	reply := f.redeem(f.link(token))
	cookie, err := http.ParseSetCookie(reply.Header.Get("Set-Cookie"))
	f.NoErr(err)
	f.True(cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode && cookie.Path == "/ui/")
	return []string{"Cookie: " + cookie.Name + "=" + cookie.Value, keyHeader + ": " + rig.As[signInReply](reply).Key}
}

func (f fixture) works(session []string) bool {
	return f.do("GET", "/ui/api/health", "", session...).Status == http.StatusOK
}

func TestALinkWorksOnceAndForFiveMinutes(t *testing.T) {
	f := newFixture(t)
	prompt, late := f.link(homeToken), f.link(homeToken)
	f.clock.Advance(5*time.Minute - time.Second)
	f.Equal([]int{f.redeem("").Status, f.redeem(prompt).Status, f.redeem(prompt).Status}, []int{401, 201, 401})
	f.clock.Advance(time.Second)
	f.Equal(f.redeem(late).Status, 401)
}

func TestASessionEndsWithSigningOutOrAfterTwelveHours(t *testing.T) {
	f := newFixture(t)
	leaves, stays := f.signIn(homeToken), f.signIn(homeToken)
	f.Equal(f.do("DELETE", "/ui/session", "", leaves...).Status, 200)
	f.clock.Advance(12*time.Hour - time.Second)
	f.True(!f.works(leaves) && f.works(stays))
	f.clock.Advance(time.Second)
	f.True(!f.works(stays))
}

func TestEveryRouteButThePageNeedsBothHalvesOfOneSession(t *testing.T) {
	f := newFixture(t)
	one, other := f.signIn(homeToken), f.signIn(homeToken)
	public := map[string]bool{"GET /ui": true, "GET /ui/": true, "GET /ui/assets/:file": true, "POST /ui/session": true}
	for _, route := range f.routes {
		if public[route.Method+" "+route.Path] {
			continue
		}
		for _, headers := range [][]string{nil, one[:1], one[1:], {one[0], other[1]}} {
			if reply := f.do(route.Method, route.Path, "{}", headers...); reply.Status != 401 {
				t.Errorf("%s %s with %q answers %d", route.Method, route.Path, headers, reply.Status)
			}
		}
	}
}

func TestASessionIsNoAdminToken(t *testing.T) {
	f := newFixture(t)
	session := f.signIn(homeToken)
	f.Equal(f.do("POST", LinksPath, "", session...).Status, 401) // or it could renew itself for ever
	f.Equal(f.do("GET", "/v1/webhooks", "", session...).Status, 401)
	request, _ := json.Marshal(map[string]string{"name": "n", "kind": "llm", "agent_id": "main", "workspace": t.TempDir()})
	f.Equal(f.do("POST", "/ui/v1/webhooks", string(request), session...).Status, 403)
}

func TestATenantSeesAndTouchesOnlyItsOwn(t *testing.T) {
	f := newFixture(t)
	tenant, err := f.db.CreateTenant("neighbour")
	f.NoErr(err)
	webhook, err := f.db.CreateWebhook(store.DefaultTenant, "test", store.Change{}.Set("name", "private"))
	f.NoErr(err)
	request := webhook.NewCall(store.ViaLLM, store.Async, store.UserInput("private"))
	request.Callback = store.Callback{URL: "http://private.example", Format: store.GoClawFormat}
	receipt, err := f.db.Accept(request, nil)
	f.NoErr(err)
	call := receipt.Call
	_, err = f.db.Finish(&call, store.Result{Model: "private"}, []json.RawMessage{[]byte(`{"eval_duration_ns":1}`)})
	f.NoErr(err)

	owner, neighbour := f.signIn(homeToken), append(f.signIn(tenant.Token), web.TenantHeader+": default")
	for path, sign := range map[string]string{
		"api/calls": "private", "api/calls?q=priv": "private", "api/calls?webhook=" + webhook.ID: "private",
		"api/calls/" + call.ID: "private",
		"api/deliveries":       "private", "api/load": "private", "api/activity?span=hour": `"calls":1`,
		"v1/webhooks": "private", "v1/agents": webhook.AgentID,
	} {
		if !f.do("GET", "/ui/"+path, "", owner...).Says(sign) || f.do("GET", "/ui/"+path, "", neighbour...).Says(sign) {
			t.Errorf("%s does not show %s to its owner alone", path, sign)
		}
	}
	for _, action := range [][2]string{
		{"POST", "api/calls/" + call.ID + "/rerun"}, {"POST", "api/deliveries/" + call.DeliveryID + "/retry"},
		{"DELETE", "v1/calls/" + call.ID},
		{"POST", "v1/webhooks/" + webhook.ID + "/rotate"}, {"POST", "v1/webhooks/" + webhook.ID + "/send"}, {"DELETE",
			"v1/webhooks/" + webhook.ID},
	} {
		f.Equal(f.do(action[0], "/ui/"+action[1], `{"input":"hi"}`, neighbour...).Status, 404)
	}
}

func TestATenantsManySessionsEndOnlyItsOwnOldest(t *testing.T) {
	f := newFixture(t)
	tenant, err := f.db.CreateTenant("busy")
	f.NoErr(err)
	home, oldest, second := f.signIn(homeToken), f.signIn(tenant.Token), f.signIn(tenant.Token)
	for range maxPasses - 1 {
		f.signIn(tenant.Token)
	}
	f.True(f.works(home) && !f.works(oldest) && f.works(second))
}

func TestEveryFileHasATypeAndThePolicyAndTogetherTheyAreSmall(t *testing.T) {
	f, size := newFixture(t), 0
	files, err := fs.ReadDir(assets, "assets")
	f.NoErr(err)
	for _, file := range files {
		reply := f.do("GET", "/ui/assets/"+file.Name(), "")
		f.True(strings.Contains(reply.Header.Get("Content-Type"), "/"))
		f.True(strings.HasPrefix(reply.Header.Get("Content-Security-Policy"), "default-src 'none';"))
		size += len(reply.Body)
	}
	f.True(size < 110_000)
	f.Equal(f.do("GET", "/ui/assets/missing.js", "").Status, 404)
}
