package gateway_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/matryer/is"
	"go.uber.org/goleak"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/agent/ollama/ollamatest/ports"
	"picoclaw-lite/app/config"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/app/gateway"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

const adminToken = "admin-token"

func TestMain(m *testing.M) {
	// After a 413, net/http keeps the connection for half a second.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*conn).closeWriteAndWait"))
}

// site is a gateway in this process, with real HTTP and SQLite, on a clock that only the test moves.
type site struct {
	*is.I
	t        *testing.T
	url      string
	home     config.Home
	cfg      config.Config
	db       *store.Store
	ollama   *ollamatest.Stub
	receiver *rig.Receiver
	network  *network
	clock    *clock
	log      *rig.Log
	stop     func()
	// freeMemory is what the machine has left of its 8 GiB.
	freeMemory atomic.Int64
}

// newSite takes settings as PICOCLAW_ variables without that prefix.
func newSite(t *testing.T, settings ...string) *site {
	t.Parallel()
	s := &site{
		I: is.New(t), t: t, home: config.Home(t.TempDir()), ollama: ollamatest.NewStub(t), receiver: rig.NewReceiver(t),
		network: &network{names: map[string]string{}}, clock: newClock(t), log: rig.NewLog(t),
	}
	environ := []string{"PICOCLAW_OLLAMA_HOST=" + s.ollama.URL, "PICOCLAW_GATEWAY_PORT=" + strconv.Itoa(ports.Reserve(t))}
	for _, setting := range settings {
		environ = append(environ, "PICOCLAW_"+setting)
	}
	var err error
	s.cfg, err = config.Load(s.home, environ)
	s.NoErr(err)
	s.freeMemory.Store(6<<30 + 1<<29)
	s.url = s.cfg.Gateway.URL()
	s.db = s.openStore()
	s.NoErr(s.db.Unlock(store.Key{1}, false))
	s.start()
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *site) openStore() *store.Store {
	options := gateway.StoreOptions(s.home, s.cfg, s.options().Guard)
	options.Now = s.clock.wall
	db, err := store.Open(s.home.Database(), options)
	s.NoErr(err)
	s.t.Cleanup(func() { db.Close() })
	return db
}

func (s *site) options() gateway.Options {
	guard := gateway.CallbackGuard(s.cfg)
	guard.LookUp, guard.Dial = s.network.lookUp, s.network.DialContext
	return gateway.Options{
		Home: s.home, Config: s.cfg, Store: s.db, Guard: guard, AdminToken: adminToken, Clock: s.clock, Now: s.clock.wall,
		ReadMemory: func() ollama.Memory { return ollama.Memory{Total: 8 << 30, Available: s.freeMemory.Load()} },
		Log:        slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
}

func (s *site) start() {
	listeners, err := web.Listen(s.cfg.Gateway.Host, s.cfg.Gateway.Port)
	s.NoErr(err)
	ctx, cancel := context.WithCancel(context.Background())
	served, g := make(chan error), gateway.New(s.options())
	go func() { served <- g.Serve(ctx, listeners) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		// Runs and deliveries get no grace. Moving the clock instead could end that of the replies too.
		for {
			select {
			case err := <-served:
				s.NoErr(err)
				return
			case endGrace := <-s.clock.graceBegun:
				endGrace()
			}
		}
	})
	s.Equal(s.do("GET", "/health", "").Status, 200)
}

func (s *site) restart() {
	s.stop()
	s.start()
}

func (s *site) do(method, path, body string, headers ...string) rig.Message {
	s.t.Helper()
	return rig.Do(s.t, method, s.url+path, body, headers...)
}

func (s *site) admin(method, path, body string) rig.Message {
	s.t.Helper()
	return s.do(method, path, body, rig.Bearer(adminToken))
}

// refused checks an error's status, its code, and words of its message.
func (s *site) refused(reply rig.Message, status int, code store.Code, words ...string) {
	s.t.Helper()
	problem := rig.As[web.Problem](reply)
	if reply.Status != status || problem.Error == nil || problem.Error.Code != code || !reply.Says(words...) {
		s.t.Fatalf("got %d %s, want %d %s with %q", reply.Status, reply.Body, status, code, words)
	}
}

func (s *site) storedCalls() int {
	page, err := s.db.Calls(store.CallFilter{TenantID: store.DefaultTenant})
	s.NoErr(err)
	return page.Total
}

// hook is a webhook as its caller holds it.
type hook struct {
	store.IssuedWebhook
	s *site
}

// webhook creates one with more JSON fields, each written with a leading comma.
func (s *site) webhook(fields string) hook {
	s.t.Helper()
	reply := s.admin("POST", "/v1/webhooks", `{"name":"notes","kind":"llm","agent_id":"main"`+fields+`}`)
	if reply.Status != http.StatusCreated {
		s.t.Fatal(reply.Body)
	}
	return hook{rig.As[store.IssuedWebhook](reply), s}
}

func (h hook) path(rest string) string { return "/v1/webhooks/" + h.ID + rest }

func (h hook) do(method, path, body string, headers ...string) rig.Message {
	h.s.t.Helper()
	return h.s.do(method, path, body, append(headers, rig.Bearer(h.Secret))...)
}

func (h hook) call(body string, headers ...string) rig.Message {
	h.s.t.Helper()
	return h.do("POST", "/v1/webhooks/llm", body, headers...)
}

// later makes a call in the background.
func (h hook) later(body string, headers ...string) <-chan rig.Message {
	reply := make(chan rig.Message, 1)
	go func() { reply <- h.call(body, headers...) }()
	return reply
}

// queue makes an async call that is polled for, and returns its id.
func (h hook) queue(input string, fields ...string) string {
	h.s.t.Helper()
	body := fmt.Sprintf(`{"input":%q`, input)
	for _, field := range fields {
		body += "," + field
	}
	reply := h.call(body+"}", "Prefer: respond-async")
	if reply.Status != http.StatusAccepted {
		h.s.t.Fatal(reply.Body)
	}
	return rig.As[web.Outcome](reply).CallID
}

func callback(url string) string { return fmt.Sprintf(`"callback_url":%q`, url) }

func (h hook) peek(id string) web.Outcome {
	return rig.As[web.Outcome](h.do("GET", "/v1/calls/"+id, ""))
}

func (h hook) result(id string) web.Outcome {
	return rig.As[web.Outcome](h.do("GET", "/v1/calls/"+id+"?wait=1h", ""))
}

func (h hook) detail(id string) web.CallDetail {
	return rig.As[web.CallDetail](h.s.admin("GET", h.path("/calls/"+id), ""))
}

// sign follows the spec's words, not the product's signer.
func sign(key []byte, unix int64, body string) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%d.%s", unix, body)
	return fmt.Sprintf("t=%d,v1=%x", unix, mac.Sum(nil))
}

func (h hook) key() []byte {
	key, err := hex.DecodeString(h.HMACSigningKey)
	h.s.NoErr(err)
	return key
}

func (h hook) signed(body, signature string) rig.Message {
	h.s.t.Helper()
	return h.s.do("POST", "/v1/webhooks/llm", body, "X-Webhook-Id: "+h.ID, "X-GoClaw-Signature: "+signature)
}

// hold keeps the model busy with a call until the returned function is called.
func (h hook) hold() (release func()) {
	gate, before := make(chan struct{}), len(h.s.ollama.Requests())
	h.s.ollama.Script(ollamatest.Reply{Content: "held", Wait: gate})
	h.queue("hold")
	h.s.ollama.Await(before + 1)
	return func() { close(gate) }
}

// asked returns the last message of each request that the model has had, once there are n.
func (s *site) asked(n int) (inputs []string) {
	for _, request := range s.ollama.Await(n) {
		inputs = append(inputs, request.Last().Content)
	}
	return inputs
}

// network stands in for DNS and for every address but loopback, so no test can reach another machine.
type network struct {
	mu      sync.Mutex
	names   map[string]string
	offline bool
	// elsewhere is the loopback address that serves all outside ones.
	elsewhere string
}

func (n *network) set(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

func (n *network) lookUp(_ context.Context, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.offline || n.names[host] == "" {
		return nil, &net.DNSError{Err: "no answer", Name: host, IsNotFound: !n.offline}
	}
	return []netip.Addr{netip.MustParseAddr(n.names[host])}, nil
}

func (n *network) DialContext(ctx context.Context, kind, address string) (net.Conn, error) {
	if !netip.MustParseAddrPort(address).Addr().IsLoopback() {
		n.set(func() { address = n.elsewhere })
	}
	return (&net.Dialer{}).DialContext(ctx, kind, address)
}
