package rig

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience turns a wait that would never end into a failure. No test depends on its length.
const patience = time.Minute

// Process is a command that runs beside the test, and is killed at its end.
type Process struct {
	*exec.Cmd
	// Log holds its standard output and error.
	Log    *Log
	t      testing.TB
	exited chan struct{}
}

// Start starts a command.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: command, Log: NewLog(t), t: t, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = p.Log, p.Log, time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = command.Wait() // Exit reports the code
		p.Log.close()
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Gateway starts the home's gateway, and returns once it listens.
func (h *Home) Gateway(flags ...string) *Process {
	h.t.Helper()
	p := Start(h.t, h.Command(append([]string{"gateway"}, flags...)...))
	p.Log.Await("listening on")
	return p
}

// Exit waits for the process to end, and returns its code.
func (p *Process) Exit() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v did not end:\n%s", p.Args, p.Log)
	}
	return p.ProcessState.ExitCode()
}

// Signal sends a signal, and returns the code with which the process then ends.
func (p *Process) Signal(signal os.Signal) int {
	p.t.Helper()
	_ = p.Process.Signal(signal) // it may have ended already
	return p.Exit()
}

// Stop is SIGTERM.
func (p *Process) Stop() int { return p.Signal(syscall.SIGTERM) }

// Kill is kill -9.
func (p *Process) Kill() { p.Signal(os.Kill) }

// Log is text that a test can wait for.
type Log struct {
	watched
	text strings.Builder
}

// NewLog returns an empty Log.
func NewLog(t testing.TB) *Log { return &Log{watched: watched{t: t}} }

func (l *Log) Write(text []byte) (int, error) {
	l.change(func() { l.text.Write(text) })
	return len(text), nil
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Await returns once the log holds text.
func (l *Log) Await(text string) { l.AwaitCount(text, 1) }

// AwaitCount returns once the log holds text n times.
func (l *Log) AwaitCount(text string, n int) {
	l.t.Helper()
	if !l.until(func() bool { return strings.Count(l.text.String(), text) >= n }) {
		l.t.Fatalf("the log never said %q %d times:\n%s", text, n, l)
	}
}

// watched is state whose changes can be waited for.
type watched struct {
	t       testing.TB
	mu      sync.Mutex
	changed chan struct{}
	closed  bool
}

func (w *watched) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

func (w *watched) close() { w.change(func() { w.closed = true }) }

// until reports whether the condition, which runs under the lock, came to hold.
func (w *watched) until(condition func() bool) bool {
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	for {
		w.mu.Lock()
		if w.changed == nil {
			w.changed = make(chan struct{})
		}
		holds, closed, changed := condition(), w.closed, w.changed
		w.mu.Unlock()
		if holds || closed {
			return holds
		}
		select {
		case <-changed:
		case <-deadline.C:
			return false
		}
	}
}
