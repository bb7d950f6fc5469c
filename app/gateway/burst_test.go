package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// event posts a trigger that is not waited for, and returns its call's id.
func (h hook) event(body string, headers ...string) string {
	h.s.t.Helper()
	reply := h.do("POST", h.path("/trigger"), body, headers...)
	if reply.Status != 202 {
		h.s.t.Fatal(reply.Status, reply.Body)
	}
	return rig.As[web.Receipt](reply).CallID
}

func TestABurstIsOneCallInWhichEqualEventsStandOnce(t *testing.T) {
	s := newSite(t, "RUNS_QUEUE_LIMIT=1")
	h := s.webhook(`,"gather":"1m"`)
	ids := make([]string, 200)
	var senders sync.WaitGroup
	for i := range ids {
		senders.Go(func() { ids[i] = h.event(fmt.Sprintf("disk full on node %d", i)) })
	}
	senders.Wait()
	s.Equal(h.event("smoke in the kitchen"), ids[0])
	s.Equal(len(slices.Compact(ids)), 1)
	s.Equal(h.peek(ids[0]).For, web.WaitingForBurst)
	s.Equal(len(s.ollama.Requests()), 0)

	s.clock.pass(time.Minute)
	result := h.result(ids[0])
	s.Equal(fmt.Sprint(result.Status, " ", result.Events, " ", string(result.Reading)), `done 201 {"method":"condensed","parts":1}`)
	asked := s.asked(1)[0]
	t.Log(asked)
	s.Equal(strings.Count(asked, "disk full"), 1)
	s.True(strings.Contains(asked, "200") && strings.Contains(asked, "smoke in the kitchen"))
	s.Equal(len(h.detail(ids[0]).Gathered), 201)
	found, err := s.db.Calls(store.CallFilter{TenantID: store.DefaultTenant, Search: "Smoke in"})
	s.True(err == nil && found.Total == 1)
}

func TestALoneEventReachesTheModelAsItIs(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"gather":60,"template":"Explain {{.Body}}"`)
	id := h.event("this")
	s.clock.pass(time.Minute)
	s.Equal(h.result(id).Events, 1)
	s.Equal(s.asked(1), []string{"Explain this"})
	s.Equal(h.call(`{"input":"no other entrance gathers"}`).Status, 200)
}

func TestEventsJoinUntilTheTimeHasPassedAndTheCallHasStarted(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"gather":"1m"`)
	release, gate := h.hold(), make(chan struct{})
	first := h.event("one")
	s.clock.pass(time.Minute)
	s.Equal(h.event("two"), first)

	s.ollama.Script(ollamatest.Reply{Content: "ok", Wait: gate})
	release()
	s.ollama.Await(2)
	s.True(h.event("three") != first)
	close(gate)
	s.Equal(h.result(first).Events, 2)
}

func TestEventsJoinACallThatWaitsOutAnOutage(t *testing.T) {
	s := newSite(t)
	s.ollama.AwaitWarmUps(1)
	h, fault := s.webhook(`,"gather":"1m"`), ollamatest.Failure(503, "server busy")
	s.ollama.Fail(&fault)
	id := h.event("one")
	s.clock.pass(time.Minute)
	wait := s.clock.pauses.await(250*time.Millisecond, 250*time.Millisecond)
	s.Equal(h.event("two"), id)
	s.ollama.Fail(nil)
	s.clock.Advance(wait)
	s.Equal(h.result(id).Events, 2)
}

func TestAnEventDoesNotWaitOutAWindowThatWasShortenedSince(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"gather":"1h"`)
	before := h.event("one")
	s.Equal(s.admin("PATCH", h.path(""), `{"gather":"1m","expire":"5m"}`).Status, 200)
	after := h.event("two")
	s.True(after != before)
	s.Equal(h.event("three"), after)
	s.clock.pass(time.Minute)
	s.Equal(h.result(after).Status, store.Done)
	s.clock.pass(time.Hour)
	s.Equal(h.result(before).Status, store.Done)
}

func TestOnlyEventsWithOneKeyJoin(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"gather":"1m","gather_key":"{{.JSON.room}}"`)
	hall := h.event(`{"room":"hall","n":1}`)
	s.True(h.event(`{"room":"attic"}`) != hall)
	s.Equal(h.event(`{"room":"hall","n":2}`), hall)
	s.refused(h.do("POST", h.path("/trigger"), `{"floor":1}`), 400, store.Invalid, "room", "--gather-key")
	s.True(s.webhook(`,"gather":"1m","gather_key":"{{.JSON.room}}"`).event(`{"room":"hall"}`) != hall)
}

func TestKeysAndAuditPayloadsBelongToEachEvent(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"gather":"1m","template":"{{.JSON.say}}"`)
	id := h.event(`{"say":"one"}`, "Idempotency-Key: a")
	h.event(`{"say":"two"}`, "Idempotency-Key: b")
	again := h.do("POST", h.path("/trigger"), `{"say":"two"}`, "Idempotency-Key: b")
	s.True(again.Status == 200 && again.Says(id))
	s.refused(h.do("POST", h.path("/trigger"), `{"say":"one"}`, "Idempotency-Key: b"), 409, store.KeyReused)

	events := h.detail(id).Gathered
	s.Equal(len(events), 2)
	for i, word := range []string{"one", "two"} {
		s.Equal(events[i].Input[0].Content, word)
		s.Equal(events[i].Audit.BodyHash, store.BodyHash(fmt.Appendf(nil, `{"say":%q}`, word)))
		s.True(strings.Contains(string(events[i].Audit.Meta), word))
	}
}

func TestAFullCallLetsTheNextOneOpen(t *testing.T) {
	for name, limit := range map[string]struct {
		body   string
		events int
	}{"events": {"x", 1000}, "bytes": {strings.Repeat("many words ", 30_000), 3}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "RUNS_MAX_INPUT=1048576", "WEBHOOKS_TENANT_RATE_LIMIT_PER_MIN=0")
			h := s.webhook(`,"gather":"1m","instructions":"Sum up."`)
			first := h.event(limit.body)
			for range limit.events - 1 {
				s.Equal(h.event(limit.body), first)
			}
			second := h.event(limit.body)
			s.True(second != first)
			s.Equal(h.event("small"), second)
		})
	}
}

func TestABurstOutlivesARestartAndAClockThatWasSetBack(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"gather":"1m"`)
	id := h.event("one")
	s.clock.await(time.Minute, time.Minute)
	s.clock.jump.Store(int64(-time.Hour))
	s.restart()
	s.Equal(h.event("two"), id)
	s.clock.pass(time.Minute)
	s.Equal(h.result(id).Events, 2)
}

func TestARerunHasAllTheEvents(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"gather":"1m"`)
	id := h.event("the door is open")
	h.event("smoke")
	s.clock.pass(time.Minute)
	h.result(id)
	again, err := s.db.RerunCalls(store.DefaultTenant, []string{id}, "", false)
	s.NoErr(err)
	s.Equal(h.result(again[0]).Events, 2)
	s.Equal(s.asked(2)[1], s.asked(2)[0])
}

func TestACallExpiresAfterItsNewestEventAndTheModelIsNotAsked(t *testing.T) {
	s := newSite(t)
	release := s.webhook("").hold()
	h := s.webhook(`,"gather":"10s","expire":"1m",` + callback(s.receiver.URL))
	id := h.event("one")
	s.clock.Advance(50 * time.Second)
	s.Equal(h.event("two"), id)
	s.clock.Advance(50 * time.Second)
	s.Equal(h.peek(id).Status, store.Queued)

	s.clock.Advance(11 * time.Second)
	s.True(h.event("three") != id)
	s.True(s.receiver.Await(1)[0].Says(id, `"status":"failed"`, `"error_code":"expired"`, `"events":2`))
	release()
	s.Equal(len(s.ollama.Requests()), 1)
}

func TestACallThatHasExpiredBetweenTwoTicksDoesNotStart(t *testing.T) {
	s := newSite(t)
	release, h := s.webhook("").hold(), s.webhook(`,"expire":"1m"`)
	id := h.queue("late")
	s.clock.jump.Store(int64(time.Minute))
	release()
	s.Equal(h.result(id).ErrorCode, store.CallExpired)
	s.Equal(len(s.ollama.Requests()), 1)
}

func TestACallThatHasStartedDoesNotExpire(t *testing.T) {
	s := newSite(t)
	h, gate := s.webhook(`,"expire":"5s"`), make(chan struct{})
	s.ollama.Script(ollamatest.Reply{Content: "ok", Wait: gate})
	id := h.queue("slow")
	s.ollama.Await(1)
	s.clock.Advance(time.Minute)
	close(gate)
	s.Equal(h.result(id).Status, store.Done)
}

func TestHighGoesFirstAndLowLastButIsNotStarved(t *testing.T) {
	s := newSite(t)
	low, normal, high := s.webhook(`,"priority":"low"`), s.webhook(""), s.webhook(`,"priority":" High"`)
	release := normal.hold()
	s.webhook(`,"priority":"high","gather":"1h"`).event("not yet")
	low.queue("low")
	for range 100 {
		normal.queue("normal")
	}
	s.Equal(high.peek(high.queue("high")).Position, 1)
	release()
	asked := s.asked(103)
	s.Equal(asked[1], "high")
	s.Equal(slices.Index(asked, "low"), 65)
}

func TestAWarmUpThatComesLateTakesNoLowCallsTurn(t *testing.T) {
	s := newSite(t)
	s.ollama.AwaitWarmUps(1)
	low, normal := s.webhook(`,"priority":"low"`), s.webhook("")
	normal.hold()
	low.queue("low")
	for range 100 {
		normal.queue("normal")
	}
	s.restart() // the backlog starts before the warm-up does
	s.Equal(slices.Index(s.asked(103), "low"), 65)
}

func TestSettingsThatCouldNeverWorkAreRefusedWithTheirCure(t *testing.T) {
	s := newSite(t)
	for fields, cure := range map[string]string{
		`"gather":"soon"`:                                      "30s",
		`"gather":"-1m"`:                                       "30s",
		`"gather_key":"{{.Body}}"`:                             "set gather",
		`"gather":"1m","gather_key":"{{.Bod"`:                  "gather_key",
		`"gather":"1m","expire":"60s"`:                         "make expire the longer",
		`"priority":"urgent"`:                                  "high, normal or low",
		`"think":"hard"`:                                       "low, medium or high",
		`"labels":["spam"]`:                                    "give 2 to",
		`"labels":["spam","Spam "]`:                            "distinct",
		`"labels":["a","b"],"output_schema":{"type":"object"}`: "either labels or",
	} {
		s.refused(s.admin("POST", "/v1/webhooks", `{"name":"w","kind":"llm","agent_id":"main",`+fields+`}`), 400, store.Invalid, cure)
	}
}

func TestLabelsAndThinkReachTheModel(t *testing.T) {
	s := newSite(t)
	h := s.webhook(`,"labels":[" spam","Ham"],"think":true`)
	s.ollama.Script(ollamatest.Text("ham."))
	s.Equal(h.result(h.queue("Lunch?")).Output, "Ham")
	request := s.ollama.Requests()[0]
	s.True(strings.Contains(request.Prompt(), "spam\nHam"))
	s.Equal(request.Think.Value, true)
}
