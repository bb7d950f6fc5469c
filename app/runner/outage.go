package runner

import (
	"context"
	"slices"
	"time"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/store"
)

const (
	firstProbe   = 250 * time.Millisecond
	slowestProbe = 2 * time.Second
	probeTimeout = 5 * time.Second
)

// isOutage reports a fault that waiting cures: an Ollama that is down, or a workspace's full disk.
func isOutage(err error) bool { return ollama.KindOf(err) == ollama.Down || isDiskFault(err) }

// waitOut queues a call again, and pauses its lane until the outage may be over. It counts no strike.
func (r *Runner) waitOut(e *entry, cause error, server *ollama.Client) {
	if ollama.KindOf(cause) != ollama.Down {
		server = nil
	}
	e.state = queued
	r.release(e)
	// The callers who wait behind it in its conversation would wait as long.
	for _, waited := range slices.Clone(r.urgent) {
		if r.first(waited) == e {
			r.urgent = without(r.urgent, waited)
			waited.listeners().change(func(f *feed) { f.stall = failureOf(cause) })
		}
	}
	r.lanes.hold(e)
	e.listeners().change(func(f *feed) { f.status = store.Queued })
	if r.outages[server] || r.draining.Err() != nil {
		return
	}
	r.outages[server] = true
	r.work.Go(func() {
		if server != nil {
			r.awaitOllama(server)
		} else {
			r.pause(r.draining, slowestProbe)
		}
		r.locked(func() {
			delete(r.outages, server)
			r.lanes.resume()
		})
	})
}

// awaitOllama writes nothing. It takes any answer, and even silence, for a server that is worth asking.
func (r *Runner) awaitOllama(server *ollama.Client) {
	r.Log.Warn("Ollama cannot be reached; async calls wait for it", "cure", "start it with `ollama serve`, or correct ollama.host")
	for wait := firstProbe; r.pause(r.draining, wait); wait = min(2*wait, slowestProbe) {
		ctx, cancel := context.WithTimeout(r.draining, probeTimeout)
		_, err := server.Version(ctx)
		cancel()
		if ollama.KindOf(err) != ollama.Down && r.draining.Err() == nil {
			r.Log.Info("Ollama is back")
			return
		}
	}
}
