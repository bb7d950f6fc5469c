//go:build linux

package faults_test

import (
	"context"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"picoclaw-lite/agent/history"
	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
)

func TestKillsAtRandomMomentsLoseNothingAndDoubleNothing(t *testing.T) {
	rig.Slow(t)
	kills := scaled(t, 25, 1000)
	s := newSite(t, "runs.workers", "2", "runs.queue_limit", "40")
	s.Ollama.KeepNoRequests()
	var asked atomic.Int64
	s.Ollama.Answer(func(request ollamatest.Request) ollamatest.Reply {
		asked.Add(1)
		return obey(request)
	})
	ctx, stopLoad := context.WithCancel(t.Context())
	defer stopLoad()
	sent := make(chan []job, 1)
	go func() { sent <- s.newLoad().run(ctx, math.MaxInt64) }()

	began := time.Now()
	s.killAtRandom(kills, &asked, 24)
	gateway := s.Home.Gateway()
	stopLoad()
	jobs := <-sent
	s.drain()
	s.Equal(gateway.Stop(), 0)

	figure(t, "Kills", kills)
	s.checkDatabase()
	calls := s.storedCalls()
	s.checkAcknowledgements(jobs, calls)
	s.checkResults(calls)
	s.checkCallbacks(calls)
	s.checkHistories(calls)
	figure(t, "Time for the kills", time.Since(began).Round(time.Second))
}

// killAtRandom starts and kills the gateway, mostly after the model has been asked up to so many times.
func (s *site) killAtRandom(kills int, asked *atomic.Int64, most int64) {
	t, choose := s.T, random(s.T, 0)
	for range kills {
		gateway := rig.Start(t, s.Home.Command("gateway"))
		if choose.IntN(10) > 0 { // the others die while they start and recover
			gateway.Log.Await("listening on")
			enough := asked.Load() + choose.Int64N(most)
			s.Eventually("the model is asked", func() bool { return asked.Load() >= enough })
		}
		time.Sleep(time.Duration(choose.Int64N(int64(20 * time.Millisecond))))
		if gateway.Kill(); gateway.ProcessState.Exited() {
			t.Fatalf("the gateway ended by itself:\n%s", gateway.Log)
		}
	}
}

type storedCall struct {
	seq                        int
	name, status, output       string
	failure, deliveryID        string
	inConversation, hasEffects bool
}

func (s *site) storedCalls() map[string]storedCall {
	calls := map[string]storedCall{}
	for _, row := range s.query(`SELECT c.id, c.seq, r.preview, c.status, c.result ->> 'output', coalesce(c.result ->> '$.failure.message', ''),
		iif(r.callback_url = '', '', r.delivery_id), c.conversation, c.side_effects FROM calls c JOIN requests r ON r.call_seq = c.seq`) {
		seq, _ := strconv.Atoi(row[1])
		calls[row[0]] = storedCall{seq, row[2], row[3], row[4], row[5], row[6], row[7] != "", row[8] == "1"}
	}
	return calls
}

// checkAcknowledgements finds every call that a caller was told of, as it was told.
func (s *site) checkAcknowledgements(jobs []job, calls map[string]storedCall) {
	acknowledged := 0
	for _, j := range jobs {
		if j.status == 0 {
			continue
		}
		acknowledged++
		call := calls[j.reply.id()]
		if call.name != j.name || j.reply.Output != "" && j.reply.Output != call.output {
			s.T.Errorf("%s was answered %d %+v, but the store has %+v", j.name, j.status, j.reply, call)
		}
	}
	s.True(acknowledged > 0)
	figure(s.T, "Calls acknowledged between the kills", acknowledged)
}

// checkResults allows one call for each job, and one effect for each tool.
func (s *site) checkResults(calls map[string]storedCall) {
	effects, runs := s.effects(), map[string]int{}
	var failed, unsure int
	for id, call := range calls {
		// The key of a call that failed before any side effect may run again.
		if call.status == "done" || call.hasEffects {
			runs[call.name]++
		}
		sound := runs[call.name] <= 1 && effects[call.name] <= 1
		switch {
		case call.status == "failed" && strings.Contains(call.failure, "crashed"):
			failed++
		case call.output == "unsure of "+call.name:
			unsure++
		default:
			sound = sound && call.output == "did "+call.name && (effects[call.name] == 1) == strings.HasPrefix(call.name, "tool")
		}
		if !sound {
			s.T.Errorf("call %s is %+v, after %d runs and %d effects", id, call, runs[call.name], effects[call.name])
		}
	}
	s.True(len(effects) > 0)
	figure(s.T, "Tools that took effect", len(effects))
	figure(s.T, "Tools cut off, with their outcome reported as unknown", unsure)
	figure(s.T, "Calls failed by three kills in one step", failed)
}

// checkCallbacks wants each result at the receiver, and any repeat to be the same bytes under the same id.
func (s *site) checkCallbacks(calls map[string]storedCall) {
	bodies, repeats := map[string]string{}, 0
	for _, callback := range s.Receiver.Await(1) {
		if callback.Says(`"type":"progress"`) {
			continue
		}
		id := callback.Header.Get("X-Webhook-Delivery-Id")
		if first, seen := bodies[id]; seen {
			repeats++
			s.Equal(callback.Body, first)
		}
		bodies[id] = callback.Body
	}
	owed := 0
	for id, call := range calls {
		if call.deliveryID == "" {
			continue
		}
		if owed++; !strings.Contains(bodies[call.deliveryID], call.output+call.failure) {
			s.T.Errorf("call %s is %+v, but its receiver has %q", id, call, bodies[call.deliveryID])
		}
	}
	s.Equal(len(bodies), owed)
	figure(s.T, "Callbacks", owed)
	figure(s.T, "Callbacks repeated, with the same id and body", repeats)
}

// checkHistories wants one turn for each answered call of a conversation, in the order of their arrival.
func (s *site) checkHistories(calls map[string]storedCall) {
	turns := map[string]int{}
	for path, text := range s.files("*.jsonl") {
		previous := 0
		for line := range strings.Lines(text) {
			var turn history.Turn
			if json.Unmarshal([]byte(line), &turn) != nil {
				continue // torn, so its call must have written it again
			}
			if turns[turn.CallID]++; calls[turn.CallID].seq <= previous {
				s.T.Errorf("%s has the turn of call %s twice, or out of order", path, turn.CallID)
			}
			previous = calls[turn.CallID].seq
		}
	}
	for id, call := range calls {
		if call.inConversation && call.status == "done" && turns[id] != 1 {
			s.T.Errorf("call %s has %d turns", id, turns[id])
		}
	}
	s.True(len(turns) > 0)
}
