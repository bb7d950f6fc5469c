package rig

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// Message is a reply that a caller got, or a request that a receiver got.
type Message struct {
	Status       int
	Method, Path string
	Header       http.Header
	Body         string
	t            testing.TB
}

// Says reports whether the body holds every one of the texts.
func (m Message) Says(texts ...string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(m.Body, text) })
}

// As decodes a message's body.
func As[T any](m Message) (value T) {
	m.t.Helper()
	if err := json.Unmarshal([]byte(m.Body), &value); err != nil {
		m.t.Errorf("%v in %q", err, m.Body)
	}
	return value
}

// Bearer is the header line of a token.
func Bearer[T ~string](token T) string { return "Authorization: Bearer " + string(token) }

// NewRequest makes a request with headers written as "Name: value".
func NewRequest(t testing.TB, method, url, body string, headers ...string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Add(name, value); name == "Host" {
			request.Host = value
		}
	}
	return request
}

// Send makes a request on a connection of its own, so that a restarted gateway is never met through a stale one.
func Send(request *http.Request) (*http.Response, error) {
	return (&http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: patience}).RoundTrip(request)
}

// Do makes a request, and reads its reply. It may be called from any goroutine.
func Do(t testing.TB, method, url, body string, headers ...string) Message {
	t.Helper()
	response, err := Send(NewRequest(t, method, url, body, headers...))
	if err != nil {
		t.Error(err)
		return Message{t: t}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Error(err)
	}
	return Message{Status: response.StatusCode, Header: response.Header, Body: string(text), t: t}
}

// Receiver takes callbacks on loopback. It answers 200 unless it is told otherwise.
type Receiver struct {
	URL string
	watched
	received []Message
	answers  []http.HandlerFunc
	usual    http.HandlerFunc
}

// NewReceiver starts a Receiver that stops when the test ends.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{watched: watched{t: t}, usual: Status(http.StatusOK)}
	server := httptest.NewServer(r)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.URL = server.URL
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the sender was killed halfway
	}
	var answer http.HandlerFunc
	r.change(func() {
		r.received = append(r.received, Message{Method: request.Method, Path: request.RequestURI, Header: request.Header, Body: string(body), t: r.t})
		if answer = r.usual; len(r.answers) > 0 {
			answer, r.answers = r.answers[0], r.answers[1:]
		}
	})
	answer(w, request)
}

// Script queues answers, one for each request to come.
func (r *Receiver) Script(answers ...http.HandlerFunc) {
	r.change(func() { r.answers = append(r.answers, answers...) })
}

// Always sets the answer for when the script has run out.
func (r *Receiver) Always(answer http.HandlerFunc) { r.change(func() { r.usual = answer }) }

// Await returns all that was received, once that is at least n requests.
func (r *Receiver) Await(n int) (received []Message) {
	r.t.Helper()
	if !r.until(func() bool { return len(r.received) >= n }) {
		r.t.Fatalf("%d callbacks arrived, not %d", len(r.Await(0)), n)
	}
	r.change(func() { received = slices.Clone(r.received) })
	return received
}

// Status is an answer with headers written as "Name: value".
func Status(status int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			w.Header().Set(name, value)
		}
		w.WriteHeader(status)
	}
}

// Hang is an answer that never comes.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
