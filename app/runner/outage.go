package runner

import (
	"context"
	"time"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/store"
)

const (
	firstProbe   = 250 * time.Millisecond
	slowestProbe = 2 * time.Second
	probeTimeout = 5 * time.Second
)

// waitOut queues a call again, and pauses its lane until its Ollama answers. The wait writes nothing.
func (r *Runner) waitOut(e *entry, server *ollama.Client) {
	e.state = queued
	r.lanes.hold(e)
	e.listeners().change(func(f *feed) { f.status = store.Queued })
	if r.outages[server] || r.draining.Err() != nil {
		return
	}
	r.outages[server] = true
	r.Log.Warn("Ollama cannot be reached; async calls wait for it", "cure", "start it with `ollama serve`, or correct ollama.host")
	r.work.Go(func() {
		for wait := firstProbe; r.pause(r.draining, wait); wait = min(2*wait, slowestProbe) {
			if r.isUp(server) {
				r.Log.Info("Ollama is back")
				r.locked(func() {
					delete(r.outages, server)
					r.lanes.resume()
				})
				return
			}
		}
	})
}

// isUp takes any answer, and even silence, for a server that is worth asking.
func (r *Runner) isUp(server *ollama.Client) bool {
	ctx, cancel := context.WithTimeout(r.draining, probeTimeout)
	defer cancel()
	_, err := server.Version(ctx)
	return ollama.KindOf(err) != ollama.Down && r.draining.Err() == nil
}
