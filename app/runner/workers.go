package runner

import (
	"context"
	"slices"
	"time"

	"github.com/jonboulle/clockwork"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/ollama"
)

const (
	// linger is how long a run keeps its worker between steps. A quick tool then costs no cached prompt,
	// and a slow one holds nobody up. A sync call does not wait for it.
	linger = time.Second
	// maxAway bounds the async runs that are in a slow tool, without a worker.
	maxAway = 8
	// maxUrgentStreak is how many workers in a row go to sync calls before one goes to a waiting async call.
	maxUrgentStreak = 64
)

// workers are the rights to have a request with the model.
type workers struct {
	free         int
	runs         int
	wanting      []*run // started, and waiting for a worker
	lingering    []*run // holding one between steps
	urgentStreak int
	used         bool // some call has been run
}

// seat is a run's hold on a worker. The runner's lock guards it.
type seat struct {
	holding bool
	// owed says that the run's turn was overdue, so no sync call may take its worker before it has used it.
	owed    bool
	granted chan struct{}
	timer   clockwork.Timer
}

// dispatch gives out workers: to calls that a caller waits for, then to runs that have begun, then by lane.
func (r *Runner) dispatch() {
	w := &r.workers
	for r.draining.Err() == nil {
		e := r.nextUrgent()
		if w.free == 0 && (e == nil || !r.reclaim()) {
			return
		}
		overdue := e != nil && w.urgentStreak >= maxUrgentStreak
		if w.urgentStreak++; e == nil || overdue {
			w.urgentStreak = 0
			if other := r.nextOther(); other != nil {
				e = other
			}
		}
		if e == nil {
			return
		}
		r.serve(e)
		e.run.owed = overdue
	}
}

func (r *Runner) nextUrgent() *entry {
	for _, waited := range r.urgent {
		switch e := r.first(waited); {
		case e.state == queued:
			return e
		case e.state == active && slices.Contains(r.workers.wanting, e.run):
			return e
		}
	}
	return nil
}

func (r *Runner) nextOther() *entry {
	if i := slices.IndexFunc(r.workers.wanting, func(u *run) bool { return !r.isUrgent(u) }); i >= 0 {
		return r.workers.wanting[i].entry
	}
	if r.workers.runs >= r.Limits.Workers+maxAway {
		return nil
	}
	return r.lanes.next()
}

func (r *Runner) isUrgent(u *run) bool {
	return slices.ContainsFunc(r.urgent, func(waited *entry) bool { return r.first(waited) == u.entry })
}

// reclaim frees the worker of an async run that is between steps.
func (r *Runner) reclaim() bool {
	i := slices.IndexFunc(r.workers.lingering, func(u *run) bool { return !u.owed && !r.isUrgent(u) })
	if i >= 0 {
		r.unseat(r.workers.lingering[i])
	}
	return i >= 0
}

// serve gives a free worker to a call, and starts its run if it has none.
func (r *Runner) serve(e *entry) {
	r.workers.free--
	if e.state == active {
		r.workers.wanting = without(r.workers.wanting, e.run)
		e.run.holding = true
		close(e.run.granted)
		return
	}
	e.state, e.begun, e.run = active, true, r.newRun(e)
	e.run.holding = true
	r.workers.runs++
	r.workers.used = true
	r.rest(e.run)
	r.work.Go(e.run.carryOut)
}

// rest lets a run linger on its worker.
func (r *Runner) rest(u *run) {
	r.workers.lingering = append(r.workers.lingering, u)
	var timer clockwork.Timer
	timer = r.Clock.AfterFunc(linger, func() {
		r.locked(func() {
			if u.timer == timer {
				r.unseat(u)
			}
		})
	})
	u.timer = timer
}

func (r *Runner) wake(u *run) {
	r.workers.lingering = without(r.workers.lingering, u)
	if u.timer != nil {
		u.timer.Stop()
		u.timer = nil
	}
}

func (r *Runner) unseat(u *run) {
	r.wake(u)
	r.workers.wanting = without(r.workers.wanting, u)
	if u.holding {
		u.holding = false
		r.workers.free++
	}
}

// acquire waits until a run holds a worker.
func (r *Runner) acquire(ctx context.Context, u *run) error {
	granted := make(chan struct{})
	r.locked(func() {
		if r.wake(u); u.holding {
			close(granted)
		} else {
			u.granted, r.workers.wanting = granted, append(r.workers.wanting, u)
		}
	})
	select {
	case <-granted:
		if r.draining.Err() == nil {
			return nil
		}
	case <-ctx.Done():
	case <-r.draining.Done():
	}
	r.locked(func() { r.unseat(u) })
	return context.Canceled
}

// gatedModel asks the model only while its run holds a worker. A run's subagents share that one worker.
type gatedModel struct {
	agent.Model
	run *run
}

func (m gatedModel) Chat(ctx context.Context, request ollama.Request) (ollama.Reply, error) {
	u, r := m.run, m.run.runner
	u.asking.Lock()
	defer u.asking.Unlock()
	if err := r.acquire(ctx, u); err != nil {
		return ollama.Reply{}, err
	}
	defer r.locked(func() {
		u.owed = false
		r.rest(u)
	})
	return m.Model.Chat(ctx, request)
}
