//go:build bench

package bench

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// answer is what both the mock model and the scripted one say.
const answer = "No tool is needed."

// patience turns a wait that would never end into a failure.
const patience = 5 * time.Minute

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// model is an Ollama that answers at once. It parses nothing, since it shares the cores with what is measured.
type model struct {
	url     string
	watcher atomic.Pointer[func(body []byte)]
}

func newModel(t *testing.T) *model {
	const reply = `{"message":{"role":"assistant","content":"` + answer + `"},"done":true,"done_reason":"stop","eval_count":5}` + "\n"
	m := new(model)
	m.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if watch := m.watcher.Load(); watch != nil && r.URL.Path == "/api/chat" {
			body, _ := io.ReadAll(r.Body) // a gateway may be killed halfway
			(*watch)(body)
		}
		io.Copy(io.Discard, r.Body)
		io.WriteString(w, reply)
	})
	return m
}

// watch shows each chat request to a function, and answers when that returns.
func (m *model) watch(watcher func(body []byte)) { m.watcher.Store(&watcher) }

// hold keeps all answers back until release is called.
func (m *model) hold(t *testing.T) (release func()) {
	released := make(chan struct{})
	m.watch(func([]byte) {
		select {
		case <-released:
		case <-t.Context().Done():
		}
	})
	return func() { close(released) }
}

// receiver counts callbacks, and insists that each holds the answer.
type receiver struct {
	t       *testing.T
	url     string
	arrived chan struct{}
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t, arrived: make(chan struct{}, 1<<20)}
	r.url = serve(t, func(_ http.ResponseWriter, request *http.Request) {
		if body, err := io.ReadAll(request.Body); err == nil && !bytes.Contains(body, []byte(answer)) {
			t.Errorf("a callback lacks the answer: %.500s", body)
		}
		r.arrived <- struct{}{}
	})
	return r
}

// await returns once n more callbacks have arrived.
func (r *receiver) await(n int) {
	deadline := time.After(patience)
	for i := range n {
		select {
		case <-r.arrived:
		case <-deadline:
			r.t.Fatalf("%d callbacks arrived, not %d", i, n)
		}
	}
}
