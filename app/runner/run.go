package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/app/plan"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

const (
	// maxStrikes crashes or broken replies in one step fail the call, so that it cannot block the queue.
	maxStrikes = 3
	// diskPause is how often a use of the database that failed is tried again.
	diskPause = time.Second
)

// run is one stretch of work on a call. It ends with the result, or with the call back in the queue.
type run struct {
	runner *Runner
	entry  *entry
	ticket *ticket
	ctx    context.Context
	cancel context.CancelFunc
	asking sync.Mutex

	call store.Call
	task agent.Task
	// memoryIsShort says that Ollama's cache is to be freed once the run or its part is over.
	memoryIsShort bool
	// stall is set while the run waits for the database. The runner's lock guards it.
	stall *outage
}

func (r *Runner) startRun(e *entry, route plan.Route) {
	u := &run{runner: r, entry: e, ticket: r.newTicket(route, e)}
	u.ctx, u.cancel = context.WithCancel(r.alive)
	u.ticket.reservedUntil = r.Clock.Now().Add(reserveFor)
	e.setRun(u)
	r.markUsed()
	r.work.Go(func() {
		defer u.cancel()
		waitsFor := u.advance()
		r.locked(func() { r.endRun(u, waitsFor) })
	})
}

// endRun forgets a call that has its result, and queues one that waits for something.
func (r *Runner) endRun(u *run, waitsFor error) {
	e, route := u.entry, u.ticket.route
	u.ticket.discard()
	u.freeMemoryIfShort()
	if waitsFor == nil || e.watchers().over {
		if !e.lane.paused {
			e.lane.outage = nil
		}
		r.remove(e)
		return
	}
	e.setRun(nil)
	if !slices.Contains(r.awaited, e) {
		r.stopAwaiting(e) // its caller has gone, so it needs no sync slot while it waits
	}
	e.feed.status = store.Queued
	e.feed.wake()
	if ollama.IsRetryable(waitsFor) || isMachineFault(waitsFor) || isNoModel(waitsFor) && r.mayHaveModel(e.lane, route) {
		e.mayTry = false
		r.pause(e, route, waitsFor)
	}
}

// advance takes the call as far as it can go now. It returns what the call waits for, or nil if it has ended.
func (u *run) advance() (waitsFor error) {
	r := u.runner
	err := u.persist(func() (err error) {
		u.call, err = r.Store.Call(u.entry.TenantID, u.entry.ID)
		return err
	})
	switch {
	case isCancelled(err):
		return err
	case err != nil || u.call.Status.Finished():
		return nil
	case u.call.Entrance == store.ViaOpenAI && !u.entry.acceptedHere:
		return u.finish(agent.Result{}, errCutOff)
	}
	return u.work()
}

// work makes attempts until the call has its result, or meets a fault that is not its own.
func (u *run) work() (waitsFor error) {
	r, suspect := u.runner, u.entry.beganOutage != nil
	if suspect {
		if fault := u.probe(); fault != nil {
			return fault
		}
	}
	for lastFault := cmp.Or(u.entry.beganOutage, errCrashed); ; {
		result, err := u.attempt(lastFault)
		switch {
		case err == nil:
			return u.finish(result, nil)
		case errors.Is(err, store.ErrFinished):
			return nil
		case errors.Is(err, errOtherRoute):
			return err
		case u.ctx.Err() != nil || isCancelled(err):
			return u.requeue(result, context.Canceled)
		case isMachineFault(err) || ollama.KindOf(err) == ollama.Down:
			return u.requeue(result, err)
		case !ollama.IsRetryable(err):
			return u.failOrPassOn(result, err)
		}
		if fault := u.probe(); fault != nil {
			if suspect && !isCancelled(fault) {
				u.call.Strikes++ // Ollama worked just before, so the call takes it down, and would for ever
			}
			u.entry.beganOutage = err
			return u.requeue(result, fault)
		}
		if err := u.recordAll(result.Last); err != nil {
			return u.requeue(agent.Result{}, err)
		}
		r.Log.Warn("a step failed", "call", u.call.ID, "strike", u.call.Strikes+1, "error", err)
		lastFault = err
	}
}

// failOrPassOn ends a call that this route cannot answer, unless another may.
func (u *run) failOrPassOn(result agent.Result, cause error) (waitsFor error) {
	r, e, route, elsewhere := u.runner, u.entry, u.ticket.route, false
	r.locked(func() {
		switch ollama.KindOf(cause) {
		case ollama.Refused, ollama.NoVision:
			e.refusal, elsewhere = cause, r.passOn(e, route)
		case ollama.NoModel:
			elsewhere = r.mayHaveModel(e.lane, route)
			if !elsewhere {
				cause = cmp.Or(e.refusal, cause) // the host that has the model knows best
			}
		}
	})
	if !elsewhere {
		return u.finish(result, cause)
	}
	r.Log.Debug("a call goes to another Ollama", "call", e.ID, "from", route.Host.Name, "error", cause)
	return u.requeue(result, cause)
}

// probe tells whose fault a failed request was: if a fixed one fails too, it is not the call's. From now on the call
// asks alone, so that one which crashes the model takes no other with it.
func (u *run) probe() error {
	r, route := u.runner, u.ticket.route
	r.locked(func() { u.ticket.alone = true })
	err := r.withWorker(u.ctx, u.ticket, func() error { return route.Host.Client.Probe(u.ctx, route.Model) })
	if ollama.IsRetryable(err) || isCancelled(err) {
		return err
	}
	return nil
}

// attempt runs the agent from the call's last stored step. If the last attempt left the call running, that is a strike.
func (u *run) attempt(lastFault error) (result agent.Result, err error) {
	r := u.runner
	defer func() {
		if fault := recover(); fault != nil {
			r.Log.Error("a run panicked", "call", u.call.ID, "panic", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("the run met a bug (%v): the gateway's log has the details", fault)
		}
	}()
	resumes := !u.call.StartedAt.IsZero()
	spec, err := u.start()
	if err != nil {
		return result, err
	}
	if u.call.Strikes >= maxStrikes {
		return result, outOfStrikes(lastFault)
	}
	if u.task, err = r.Planner.Task(u.ctx, u.call, spec, u.ticket.route); err != nil {
		return result, err
	}
	task := u.task
	if resumes {
		if task.Done, err = u.storedSteps(); err != nil {
			return result, err
		}
	}
	closeFiles, err := r.Planner.GiveStoredInput(&task, u.call)
	defer closeFiles()
	if err != nil {
		return result, err
	}
	u.tell(func(f *feed) {
		f.status, f.steps = store.Running, len(task.Done)
		f.text.Reset()
	})
	task.Model = queuedModel{Model: task.Model, run: u}
	task.Record = func(_ context.Context, step agent.Step) error { return u.record(step) }
	task.OnTool = u.announceTools
	task.OnText = func(text string) { u.tell(func(f *feed) { f.text.WriteString(text) }) }
	task.OnDiscard = func() { u.tell(func(f *feed) { f.text.Reset() }) }
	return agent.Run(u.ctx, task)
}

// start resolves the call, and marks it as running.
func (u *run) start() (store.Spec, error) {
	r := u.runner
	planned, err := r.Planner.ResolveStored(u.call)
	if err != nil {
		return planned.Spec, err
	}
	r.locked(func() { r.place(u.entry, planned) })
	if !slices.Contains(planned.Routes, u.ticket.route) {
		return planned.Spec, errOtherRoute
	}
	return planned.Spec, u.persist(func() error {
		started, err := r.Store.Start(u.call, planned.Spec)
		if err == nil {
			u.call = started
		}
		return err
	})
}

// requeue puts the call back without a strike, and passes on what it waits for.
func (u *run) requeue(result agent.Result, waitsFor error) error {
	err := u.recordAll(result.Last)
	if err == nil {
		err = u.persist(func() error { return u.runner.Store.Requeue(u.call) }) // if it fails, the next start counts a strike
	}
	if errors.Is(err, store.ErrFinished) {
		return nil
	}
	return waitsFor
}

// finish stores the call's result. It returns an error only if the gateway stopped first.
func (u *run) finish(answer agent.Result, cause error) error {
	r, route := u.runner, u.ticket.route
	result := store.Result{
		Output: answer.Output, OutputJSON: answer.OutputJSON, FinishReason: answer.FinishReason, Failure: failureOf(cause),
	}
	for _, call := range answer.ToolCalls {
		result.ToolCalls = append(result.ToolCalls, store.ToolCall(call))
	}
	if u.task.ID != "" {
		result.Model, result.Host = route.Model, route.Host.Name
	}
	var last []json.RawMessage
	for _, step := range answer.Last {
		last = append(last, encode(step))
	}
	var due []store.PendingDelivery
	err := u.persist(func() (err error) {
		due, err = r.Store.Finish(&u.call, result, last)
		return err
	})
	switch {
	case err == nil:
		r.announce(u.call, due)
	case isCancelled(err):
		return err
	case !errors.Is(err, store.ErrFinished):
		r.Log.Error("cannot store a result", "call", u.call.ID, "error", err)
	case cause == nil: // a cancel came first, so the turn must not stay in the conversation
		if err := agent.Forget(r.alive, u.task); err != nil {
			r.Log.Error("a cancelled call stays in its conversation", "call", u.call.ID, "error", err)
		}
	}
	if cause == nil {
		r.locked(func() { r.resume(route) })
	}
	return nil
}

// persist repeats a use of the store for as long as it is unavailable. A full disk thus delays an answer,
// and does not cost it.
func (u *run) persist(use func() error) error {
	r := u.runner
	err := use()
	if store.CodeOf(err) != store.Unavailable {
		return err
	}
	r.Log.Error("cannot use the database; the call waits", "call", u.entry.ID, "error", err)
	u.setStall(r.newOutage(web.WaitingForDisk, err))
	defer u.setStall(nil)
	for store.CodeOf(err) == store.Unavailable {
		if !r.sleep(u.ctx, diskPause) {
			return context.Canceled
		}
		err = use()
	}
	return err
}

func (u *run) setStall(stall *outage) {
	u.runner.locked(func() {
		u.stall = stall
		u.runner.announceOutages()
	})
}
