package files_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/signature"
)

var quickTicks = []string{"delivery.tick", "50ms"}

// event posts a trigger that gathers, and returns its call's id.
func (f fixture) event(body string, headers ...string) string {
	f.T.Helper()
	return f.Outcome(f.Trigger(f.hook, body, headers...), 202).CallID
}

func (f fixture) result(id string) web.Outcome {
	f.T.Helper()
	return f.Outcome(f.Get("/v1/calls/"+id+"?wait=1m", rig.Bearer(f.hook.Secret)), 200)
}

// hold keeps the model busy until the returned function is called, so that a burst stays open.
func (f fixture) hold() (release func()) {
	gate, before := make(chan struct{}), len(f.Ollama.Requests())
	f.Ollama.Script(ollamatest.Reply{Content: "held", Wait: gate})
	other := f.Home.Webhook(fmt.Sprint("hold", before))
	for i := range 4 { // more than there are runs at once
		f.Answers(f.LLM(other, fmt.Sprintf(`{"input":"hold %d"}`, i), "Prefer: respond-async"), 202)
	}
	f.Ollama.Await(before + 1)
	return func() { close(gate) }
}

func TestABurstKeepsTheFilesOfAllItsEventsThroughARestoreAndARerun(t *testing.T) {
	f := started(t, quickTicks, "--gather", "1ms")
	release := f.hold()
	f.Ollama.Answer(func(request ollamatest.Request) ollamatest.Reply {
		if len(request.Last().Images) > 0 {
			return ollamatest.Hang()
		}
		return ollamatest.Text("held")
	})
	shown := func() (messages []api.Message) {
		for _, request := range f.Ollama.Requests() {
			if len(request.Last().Images) > 0 {
				messages = append(messages, request.Last())
			}
		}
		return messages
	}
	id := f.event(photo(90, 90))
	f.Equal(f.event(parts(`name="q"`, "The gate", `name="f"; filename="b.jpg"`, photo(70, 70)), multipartType), id)
	f.Equal(f.event(photo(90, 90)), id)
	release()
	f.Eventually("the model has the burst", func() bool { return len(shown()) == 1 })
	archive := filepath.Join(t.TempDir(), "backup.tar.gz")
	f.Home.Must("backup", archive)
	f.Gateway.Kill()

	f.Home = rig.NewHome(t, f.Ollama.URL).Set("delivery.tick", "50ms")
	f.Home.Must("restore", archive)
	f.Ollama.Answer(ollamatest.Echo)
	f.Start()
	f.Equal(f.result(id).Events, 3)
	again := rig.JSON[web.CallDetail](f.Home, "calls", "rerun", id)
	f.Equal(f.result(again.ID).Events, 3)
	f.Equal(len(shown()), 3)
	for _, message := range shown() {
		f.Holds(message.Content, "The gate")
		f.Equal([]int{widthOf(message.Images[0]), widthOf(message.Images[1]), len(message.Images)}, []int{90, 70, 2})
	}
	f.Equal(f.Call(again.ID).Gathered, f.Call(id).Gathered)
	f.Equal(len(f.stored()), 2)
}

func TestABurstIsFullAtSixteenPicturesAndIsStillAnswered(t *testing.T) {
	f := started(t, nil, "--gather", "1ms")
	release := f.hold()
	first := f.event(photo(1024, 700))
	for i := range store.MaxFiles - 1 {
		f.Equal(f.event(photo(1024, 701+i)), first)
	}
	f.True(f.event(photo(50, 50)) != first)
	release()
	result := f.result(first)
	f.Equal(result.Error, "")
	f.Equal(result.Events, store.MaxFiles)
}

func TestARerunPassesOverTheCallsThatHaveLostAFile(t *testing.T) {
	f := started(t, append(quickTicks, "runs.max_input", "1048576", "retention.input_bytes", "2500000"), "--gather", "1ms")
	large := func(mark string) string { return photo(80, 80) + strings.Repeat(mark, 1e6) }
	release := f.hold()
	lost := f.event("motion")
	f.Equal(f.event(large("a")), lost)
	release()
	f.result(lost)
	f.result(f.event(large("b")))
	f.result(f.event(large("c")))

	f.Exits(f.Home.Run("calls", "rerun", lost), 1, lost, "no longer kept")
	f.Exits(f.Home.Run("calls", "rerun", "--webhook", "w"), 1, "2 calls were queued again", lost, "no longer kept")
	f.Equal(rig.JSON[store.Page[web.CallSummary]](f.Home, "calls", "list", "--webhook", "w").Total, 5)
}

func TestSignedAndGzippedTriggersJoinABurstOnce(t *testing.T) {
	f := started(t, nil, "--gather", "1h", "--gather-key", "{{.JSON.room}}", "--require-hmac")
	byGoClaw := func(body string, headers ...string) rig.Message {
		signed := signature.Sign(f.hook.Secret.SigningKey(), time.Now(), []byte(body))
		return f.Post("/v1/webhooks/w/trigger", body, append(headers, signature.RequestHeader+": "+signed.String())...)
	}
	byGitHub := func(body string, headers ...string) rig.Message {
		mac := hmac.New(sha256.New, []byte(f.hook.Secret))
		mac.Write([]byte(body))
		return f.Post("/v1/webhooks/w/trigger", body, append(headers, fmt.Sprintf("%s: sha256=%x", signature.HubHeader, mac.Sum(nil)))...)
	}
	id := f.Outcome(byGoClaw(`{"room":"hall","n":1}`), 202).CallID
	f.Answers(byGoClaw(gzipped(`{"room":"hall","n":2}`), "Content-Encoding: gzip"), 202, id)
	f.Answers(byGitHub(gzipped(`{"room":"hall","n":3}`), "Content-Encoding: gzip"), 202, id)
	f.Answers(byGitHub(gzipped(`{"room":"hall","n":3}`), "Content-Encoding: gzip"), 200, id)
	f.Equal(f.Call(id).Events, 3)
}

func TestRevokingEndsAnOpenBurstAndOnlyItsFilesArePruned(t *testing.T) {
	rig.Slow(t)
	f := started(t, append(quickTicks, "retention.calls", "2s"), "--gather", "1h")
	id := f.event(photo(90, 90))
	f.event(photo(70, 70))
	foreign := f.Home.Write("inputs/README.txt", "not a call's")
	f.Home.Must("webhooks", "revoke", "w")
	f.Equal(f.Call(id).Status, "cancelled")
	f.Answers(f.Trigger(f.hook, photo(50, 50)), 401)
	f.Eventually("the files are pruned", func() bool { return len(f.stored()) <= 1 })
	f.Equal(f.stored(), []string{foreign})
	f.Equal(len(f.Ollama.Requests()), 0)
}

func TestASyncCallThatExpiresGetsA504AndItsRerunWaitsItsTurn(t *testing.T) {
	f := started(t, quickTicks, "--expire", "100ms")
	release := f.hold()
	expired := f.Trigger(f.hook, photo(90, 90))
	f.Answers(expired, 504, `"expired"`, "calls rerun")
	again := rig.JSON[web.CallDetail](f.Home, "calls", "rerun", rig.As[web.Problem](expired).CallID)
	f.Answers(f.Post("/v1/chat/completions", `{"messages":[{"content":"Hello"}]}`, rig.Bearer(f.hook.Secret)), 504, `"expired"`)
	release()
	f.Equal(f.result(again.ID).Status, store.Done)
}

func TestARepeatMayHaveAnotherBoundaryOrPacking(t *testing.T) {
	f := started(t, nil)
	form := parts(`name="q"`, "Who?", `name="f"; filename="a.jpg"`, photo(90, 90))
	id := f.Outcome(f.Trigger(f.hook, form, multipartType, "Idempotency-Key: a"), 200).CallID
	f.Answers(f.Trigger(f.hook, strings.ReplaceAll(form, "--B", "--B2"), multipartType+"2", "Idempotency-Key: a"), 200, id)
	f.Answers(f.Trigger(f.hook, gzipped(form), multipartType, "Content-Encoding: gzip", "Idempotency-Key: a"), 200, id)
	f.Answers(f.Trigger(f.hook, strings.Replace(form, "Who?", "Why?", 1), multipartType, "Idempotency-Key: a"), 409)
	other := parts(`name="q"`, "Who?", `name="f"; filename="a.jpg"`, photo(70, 70))
	f.Answers(f.Trigger(f.hook, other, multipartType, "Idempotency-Key: a"), 409)

	id = f.Outcome(f.Trigger(f.hook, "smoke", "Idempotency-Key: b"), 200).CallID
	f.Answers(f.Trigger(f.hook, gzipped("smoke"), "Content-Encoding: gzip", "Idempotency-Key: b"), 200, id)
	f.Equal(len(f.Ollama.Requests()), 2)
	f.Equal(len(f.stored()), 1)
}

func TestTheFieldsBesideAJSONPartReachTheModel(t *testing.T) {
	f := started(t, nil)
	form := parts(`name="q"`, "What is wrong?", `name="state"`, `{"heat":90}`)
	f.Equal(f.shown(form, multipartType).Content, "q: What is wrong?\nstate: {\"heat\":90}")
	f.Equal(f.shown(parts(`name="state"`, `{"heat":90}`), multipartType).Content, `{"heat":90}`)
	f.Home.Must("webhooks", "update", "w", "--template", "{{.Form.q}} {{.JSON.heat}}")
	f.Equal(f.shown(form, multipartType).Content, "What is wrong? 90")
}

func TestACallbackTemplateSeesEventsReadingAndSourcesOfEveryCall(t *testing.T) {
	f := started(t, nil, "--gather", "1ms")
	f.Home.Must("webhooks", "update", "w", "--callback-url", f.Receiver.URL, "--callback-format", "text",
		"--callback-if", "{{gt .events 0}}", "--callback-template", "{{.events}}: {{.output}}")
	release := f.hold()
	f.event("one")
	f.event("two")
	release()
	f.Equal(f.NextCallback().Body, "2: "+ollamatest.Hello)
	f.Home.Must("webhooks", "test", "w", "--output", "sample")
	f.Equal(f.NextCallback().Body, "1: sample")

	f.Home.Must("webhooks", "update", "w", "--callback-template",
		"{{.events}}{{with .reading}} {{.method}}{{end}}{{range .sources}} {{.path}}{{end}}{{with .output_json}} JSON{{end}}")
	f.Home.Must("send", "w", "Hello", "--deliver")
	f.Equal(f.NextCallback().Body, "1")
	f.Home.Must("send", "w", "Sum up", "--deliver", "--file", f.save("a.txt", "Peas"))
	f.Equal(f.NextCallback().Body, "1 whole")
}

func TestTenantsShareAFileAndNothingElseOfABurst(t *testing.T) {
	f := started(t, nil, "--gather", "1h")
	tenant := rig.JSON[store.Tenant](f.Home, "tenants", "create", "--name", "next door")
	theirs := f.Home.Webhook("w", "--tenant", "next door", "--gather", "1h")
	id := f.event(photo(90, 90), "Idempotency-Key: a")
	other := f.Outcome(f.Post("/v1/webhooks/w/trigger", photo(90, 90), "Idempotency-Key: a", rig.Bearer(theirs.Secret)), 202)
	f.True(other.CallID != id)
	f.Answers(f.Get("/v1/calls/"+id, rig.Bearer(tenant.Token)), 404)
	f.Answers(f.Get("/v1/webhooks/w/calls/"+id, rig.Bearer(tenant.Token)), 404)
	f.Exits(f.Home.Run("calls", "cancel", id, "--tenant", "next door"), 1, "no call")
	f.Holds(f.Home.Must("calls", "cancel", "--status", "queued", "--tenant", "next door"), "cancelled: 1")
	f.Equal(f.Call(id).Status, "queued")
	f.Equal(len(f.stored()), 1)
}
