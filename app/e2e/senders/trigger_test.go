package senders_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/agent/ollama/tinymodel"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

func basic[T ~string](user string, password T) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+string(password)))
}

func hubSignature[T ~string](secret T, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("X-Hub-Signature-256: sha256=%x", mac.Sum(nil))
}

func asForm(payload string) string { return url.Values{"payload": {payload}}.Encode() }

func TestATriggerTakesAnyTextAsItsInput(t *testing.T) {
	f := started(t)
	webhook := f.Home.Webhook("any")
	for body, input := range map[string]string{
		"a+b=c&d": "a+b=c&d", `{"input":"x"}`: `{"input":"x"}`, "\ufeffone\r\ntwo": "one\ntwo", "\xff\xfeh\x00\xe9\x00": "hé", "{{.Body}}": "{{.Body}}",
	} {
		f.Answers(f.Trigger(webhook, body, "Content-Type: application/x-www-form-urlencoded"), 200)
		f.Equal(f.LastRequest().Last().Content, input)
	}
	f.Answers(f.Trigger(webhook, " \n"), 400, "no text")
}

func TestATemplateShapesTheInputAndAMissingFieldIsAnError(t *testing.T) {
	f := started(t)
	webhook := f.Home.Webhook("shaped", "--template", `{{.JSON.title}} {{.JSON.id}} {{.JSON.tags}}{{with index .JSON "note"}}{{.}}{{end}}`)
	f.Equal(f.Outcome(f.Trigger(webhook, `{"title":"<a> & {{.Body}}","id":9007199254740993,"tags":["x"]}`), 200).Output, `<a> & {{.Body}} 9007199254740993 ["x"]`)
	f.Equal(f.Outcome(f.Trigger(webhook, `{"title":"a","id":1,"tags":{},"note":"!"}`), 200).Output, `a 1 {}!`)
	f.Answers(f.Trigger(webhook, `{"id":1,"tags":[]}`), 400, "title")
	f.Equal(len(f.Ollama.Requests()), 2)
}

func TestATemplateThatMakesNoTextIsNamedAsTheCause(t *testing.T) {
	f := started(t)
	webhook := f.Home.Webhook("picky", "--template", `{{if .JSON.firing}}Explain {{.JSON.title}}{{end}}`)
	f.Answers(f.Trigger(webhook, `{"firing":false}`), 400, "template makes no text")
}

func TestAnAsyncTriggerAnswersAtOnceAndCanBePolled(t *testing.T) {
	f := started(t)
	release := make(chan struct{})
	f.Ollama.Answer(func(ollamatest.Request) ollamatest.Reply { return ollamatest.Reply{Content: "Late.", Wait: release} })
	async, sync := f.Home.Webhook("async", "--mode", "async"), f.Home.Webhook("sync")
	accepted := map[store.Secret]rig.Message{async.Secret: f.Trigger(async, "Hi"), sync.Secret: f.Trigger(sync, "Hi", "Prefer: respond-async")}
	close(release)
	for secret, receipt := range accepted {
		f.Answers(receipt, 202)
		result := f.Get(receipt.Header.Get("Location")+"?wait=1m", basic("", secret), "Accept: text/plain")
		f.Equal(result.Body, "Late.")
	}
}

func TestASyncTriggerOutlivesItsSendersPatience(t *testing.T) {
	f := started(t, "webhooks.sync_timeout", "50ms")
	release := make(chan struct{})
	f.Ollama.Script(ollamatest.Reply{Content: "First.", Wait: release})
	webhook := f.Home.Webhook("slow", "--callback-url", f.Receiver.URL)
	f.Answers(f.Trigger(webhook, "running"), 504, "goes on")
	f.Answers(f.Trigger(webhook, "still queued"), 504, "goes on")
	close(release)
	outputs := f.called(1).Output + f.called(2).Output
	f.Holds(outputs, "First.", "still queued")
}

func TestBasicAuthTakesTheSecretAsPassword(t *testing.T) {
	f := started(t)
	webhook, other, strict := f.Home.Webhook("one"), f.Home.Webhook("other"), f.Home.Webhook("strict", "--require-hmac")
	f.Answers(f.Post(triggerPath("one"), "Hi", basic("anyone", webhook.Secret)), 200)
	f.Answers(f.Post("/v1/webhooks/llm", `{"input":"Hi"}`, basic("", webhook.Secret)), 200)
	f.Answers(f.Post(triggerPath("one"), "Hi", basic(string(webhook.Secret), "")), 401)
	f.Answers(f.Post(triggerPath("one"), "Hi", basic("", other.Secret)), 401)
	f.Answers(f.Post(triggerPath("one"), "Hi"), 401)
	f.Answers(f.Post(triggerPath("strict"), "Hi", basic("", strict.Secret)), 401, "require_hmac")
	f.Equal(len(f.Ollama.Requests()), 2)
}

func TestAHubSignatureRunsOnceHoweverItIsRepeated(t *testing.T) {
	f := started(t)
	webhook := f.Home.Webhook("hub", "--require-hmac", "--mode", "async", "--callback-url", f.Receiver.URL)
	const body = `{"text": "a+b & 100%"}`
	address, signed := triggerPath(webhook.ID), hubSignature(webhook.Secret, body)
	first := f.Outcome(f.Post(address, body, signed), 202)
	f.Equal(f.called(1).Output, body)
	f.Gateway.Kill()
	f.Start()

	for _, repeat := range []rig.Message{
		f.Post(address, body, signed, "X-GitHub-Delivery: another", "Idempotency-Key: another"),
		f.Post(address, body, strings.ToUpper(signed)),
		f.Post(address, asForm(body), signed),                                     // as Gitea signs a form
		f.Post(address, asForm(body), hubSignature(webhook.Secret, asForm(body))), // as GitHub does
	} {
		f.Equal(f.Outcome(repeat, 200).CallID, first.CallID)
		f.Equal(repeat.Header.Get("X-Idempotency-Replayed"), "true")
	}
	f.Equal(len(f.Ollama.Requests()), 1)
}

func TestAWrongHubSignatureIsRefusedWhateverElseIsSent(t *testing.T) {
	f := started(t)
	webhook := f.Home.Webhook("hub")
	f.Answers(f.Post(triggerPath("hub"), "{} ", hubSignature(webhook.Secret, "{}")), 401)
	f.Answers(f.Post(triggerPath("hub"), "{}", "X-Hub-Signature-256: sha256="), 401)
	f.Answers(f.Trigger(webhook, "{}", hubSignature("another", "{}")), 401)
	f.Equal(len(f.Ollama.Requests()), 0)
	f.Answers(f.Trigger(webhook, "{}", "X-Hub-Signature-256: sha256="), 200) // Gitea without a secret of its own
}

func TestTheStandardWebhooksLibraryVerifiesEachAttempt(t *testing.T) {
	f := started(t, "delivery.retry_schedule", "10ms")
	webhook := f.Home.Webhook("standard", "--mode", "async", "--callback-url", f.Receiver.URL)
	own, err := standard.NewWebhook(webhook.StandardSecret)
	f.NoErr(err)
	foreign, err := standard.NewWebhook(f.Home.Webhook("other").StandardSecret)
	f.NoErr(err)
	f.Receiver.Script(rig.Status(503))
	f.Answers(f.Trigger(webhook, "héllo <&>"), 202)
	for _, attempt := range f.Receiver.Await(2) {
		f.NoErr(own.Verify([]byte(attempt.Body), attempt.Header))
		f.True(own.Verify([]byte(attempt.Body+" "), attempt.Header) != nil)
		f.True(foreign.Verify([]byte(attempt.Body), attempt.Header) != nil)
		f.Equal(attempt.Header.Get("Webhook-Id"), f.called(1).DeliveryID)
	}
}

func TestAnAnswerFitsTheOutputSchemaOrTheCallFails(t *testing.T) {
	rig.Program(t, "curl")
	f := started(t)
	call := f.recipe("Answers as JSON").Block("sh", 1)
	f.Ollama.Script(ollamatest.Text(`{"urgent":"very"}`), ollamatest.Text("```json\n{\"urgent\": true}\n```"))
	f.Holds(f.Shell(call), `"output_json":{"urgent":true}`)
	f.Holds(string(f.LastRequest().Format), `"urgent"`)

	f.Ollama.Script(ollamatest.Text(`{}`), ollamatest.Text(`Yes.`))
	f.Holds(f.Shell(call), `"code":"model_error"`, "schema")
}

// After its tool the model is scripted to answer in words, so that JSON is the work of Ollama's grammar.
func TestAnOutputSchemaOnRealOllama(t *testing.T) {
	t.Parallel()
	server := ollamatest.StartReal(t)
	server.Create(t, "tiny", tinymodel.Script{Plain: `{"urgent":true}`, Tool: `{"name":"list_dir","arguments":{"path":"."}}`, After: "It is high."})
	f := &fixture{rig.NewSerial(t, "ollama.host", server.URL, "agents.defaults.model_name", "tiny", "webhooks.sync_timeout", "2m")}
	f.Start()
	ask := func(name, tools, schema string) web.Outcome {
		return f.Outcome(f.Trigger(f.Home.Webhook(name, "--tools", tools, "--output-schema", f.save(name+".json", schema)), "The cellar is flooding."), 200)
	}
	f.Equal(string(ask("plain", "none", `{"type":"object","properties":{"urgent":{"type":"boolean"}},"required":["urgent"]}`).OutputJSON), `{"urgent":true}`)
	afterTool := ask("tools", "list_dir", `{"enum":["high"]}`)
	f.Equal(string(afterTool.OutputJSON), `"high"`)
	f.Equal(afterTool.ToolsRun, []string{"list_dir"})
}
