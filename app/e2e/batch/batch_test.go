package batch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

func TestMain(m *testing.M) { rig.Main(m) }

type fixture struct{ *rig.Fixture }

// start gives a gateway with the webhook w, whose model repeats its input. The tick never comes.
func start(t *testing.T, settings ...string) fixture {
	f := fixture{rig.New(t, append(settings, "delivery.tick", "1h")...).Start()}
	f.Ollama.Answer(ollamatest.Echo)
	f.Home.Webhook("w")
	return f
}

func (f fixture) file(name, content string) string {
	path := filepath.Join(f.T.TempDir(), name)
	f.NoErr(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f fixture) numbers(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "row %d\n", i)
	}
	return f.file("rows.txt", text.String())
}

func (f fixture) batch(args ...string) rig.Result {
	return f.Home.Run(append([]string{"batch", "w"}, args...)...)
}

func (f fixture) startBatch(args ...string) *rig.Process {
	return rig.Start(f.T, f.Home.Command(append([]string{"batch", "w"}, args...)...))
}

func (f fixture) calls(status store.Status) int {
	return rig.JSON[store.Page[web.CallDetail]](f.Home, "calls", "list", "--status", string(status)).Total
}

func (f fixture) asked() int { return len(f.Ollama.Requests()) }

func TestTheManualSortsAFileAndComparesModelsAndWordings(t *testing.T) {
	f := start(t)
	f.Ollama.Answer(func(request ollamatest.Request) ollamatest.Reply {
		if request.Model == "qwen3:0.6b" || strings.Contains(request.Last().Content, "parcel") {
			return ollamatest.Text("delivery")
		}
		return ollamatest.Text("billing")
	})
	dir := t.TempDir()
	f.Shell("cd " + dir + "\n" + f.Manual("batches.md", "Sort a file").Block("sh", 0))
	f.Equal(f.Read(dir, "sorted.csv"),
		"text,label,output,error\nWhere is my parcel?,delivery,delivery,\nI was charged twice.,billing,billing,\n")

	compared := f.Home.Shell("cd " + dir + "\n" + f.Manual("batches.md", "Find out what is good enough").Block("sh", 0))
	f.Exits(compared, 0, "Right: 1 of 2 (50%)", `1  expected "billing", got "delivery"`, "Right: 2 of 2 (100%)", "s a row")
	f.Equal(f.asked(), 8)
}

func TestASecondRunAsksOnlyForRowsWithoutAnAnswer(t *testing.T) {
	f := start(t)
	f.Ollama.Script(ollamatest.Text("first"), ollamatest.Failure(400, "no thanks"))
	path := f.file("rows.txt", "a\nb\n")
	failed := f.batch(path)
	f.Exits(failed, 1, "0 of them reused", "no answer")
	f.Holds(failed.Stdout, `{"input":"a","error":"","output":"first"}`, "no thanks")

	f.Exits(f.batch(path), 0, "1 of them reused")
	f.Exits(f.batch(f.file("more.txt", "c\nb\na\nc\n")), 0)
	f.Equal(f.asked(), 4)
	f.Exits(f.batch(path, "--again"), 0, "0 of them reused")
	f.Equal(f.asked(), 6)

	f.Gateway.Stop()
	reused := f.batch(path)
	f.Exits(reused, 0, "2 of them reused")
	f.Equal(reused.Stdout, `{"input":"a","error":"","output":"a"}`+"\n"+`{"input":"b","error":"","output":"b"}`+"\n")
	for _, args := range [][]string{{path, "--again"}, {path, "--model", "other"}, {f.numbers(1)}} {
		f.Exits(f.batch(args...), 1, "no gateway answers", "picoclaw-lite gateway")
	}
	f.Equal(f.calls(store.Queued)+f.calls(store.Cancelled), 0)
	f.Exits(f.batch(path), 0, "2 of them reused")
}

func TestAnswersOfEachWordingAndModelAreKeptApart(t *testing.T) {
	f := start(t)
	path := f.numbers(2)
	f.Exits(f.batch(path), 0)
	f.Exits(f.batch(path, "--model", f.LastRequest().Model), 0, "2 of them reused")
	f.Exits(f.batch(path, "--model", "other"), 0, "Model: other. Rows: 2, 0 of them reused")
	f.Home.Must("webhooks", "update", "w", "--instructions", "Shout.")
	f.Exits(f.batch(path), 0, ", 0 of them reused")
	f.Home.Must("webhooks", "update", "w", "--instructions", "")
	f.Exits(f.batch(path), 0, "2 of them reused")
}

func TestAnAnswerUnderSettingsThatChangedInMidBatchIsNotReused(t *testing.T) {
	f, release := start(t), make(chan struct{})
	f.Ollama.Script(ollamatest.Reply{Content: "calm", Wait: release}, ollamatest.Text("LOUD"))
	path := f.numbers(2)
	running := f.startBatch(path)
	f.Ollama.Await(1)
	running.Kill()
	f.Home.Must("webhooks", "update", "w", "--instructions", "Shout.")
	close(release)
	f.Eventually("both rows are done", func() bool { return f.calls(store.Done) == 2 })

	f.Home.Must("webhooks", "update", "w", "--instructions", "")
	again := f.batch(path)
	f.Exits(again, 0, "1 of them reused")
	f.Lacks(again.Stdout, "LOUD")
}

func TestABatchStopsRatherThanMixSettings(t *testing.T) {
	f, release := start(t), make(chan struct{})
	f.Ollama.Script(ollamatest.Reply{Content: "calm", Wait: release})
	running := f.startBatch(f.numbers(100))
	f.Ollama.Await(1)
	f.Home.Must("webhooks", "update", "w", "--instructions", "Shout.")
	close(release)
	f.Equal(running.Exit(), 1)
	f.Holds(running.Log.String(), "other settings")
	f.Lacks(running.Log.String(), "calm")
}

func TestAKilledBatchLosesNoAnswerAndAsksNothingTwice(t *testing.T) {
	f, release := start(t), make(chan struct{})
	f.Ollama.Script(ollamatest.Text("one"), ollamatest.Reply{Content: "two", Wait: release})
	path, out := f.numbers(100), f.file("out.jsonl", "old")
	killed := f.startBatch(path, "--out", out)
	f.Ollama.Await(2)
	killed.Kill()
	f.Equal(f.Read(out), "old")

	resumed := f.startBatch(path, "--out", out)
	resumed.Log.Await("1 of 100")
	close(release)
	f.Equal(resumed.Exit(), 0)
	f.Equal(f.asked(), 100)
	lines := strings.Split(f.Read(out), "\n")
	f.Equal(lines[1], `{"input":"row 1","error":"","output":"two"}`)
	f.Equal(lines[99], `{"input":"row 99","error":"","output":"row 99"}`)
	left, err := os.ReadDir(filepath.Dir(out))
	f.NoErr(err)
	f.Equal(len(left), 1)
}

func TestABatchGivesWayToOthersAndCtrlCLeavesNothingQueued(t *testing.T) {
	f, release := start(t, "runs.queue_limit", "8"), make(chan struct{})
	f.Ollama.Script(ollamatest.Reply{Content: "one", Wait: release}, ollamatest.Text("two"), ollamatest.Hang())
	other := f.Home.Webhook("other", "--mode", "async")
	running := f.startBatch(f.numbers(100))
	f.Ollama.Await(1)
	f.Answers(f.Trigger(other, "urgent"), 202)
	close(release)
	f.Equal(f.Ollama.Await(3)[1].Last().Content, "urgent")
	f.Equal(running.Signal(os.Interrupt), 1)
	f.Equal(f.calls(store.Queued)+f.calls(store.Running), 0)
}

func TestLimitsDoNotHoldABatchBackAndNoCallbackIsSent(t *testing.T) {
	f := start(t, "runs.queue_limit", "2")
	f.Home.Must("webhooks", "update", "w", "--rate-limit-per-min", "1", "--callback-url", f.Receiver.URL)
	f.Exits(f.batch(f.numbers(20)), 0, "Rows: 20,")
	f.Equal(f.asked(), 20)
	f.Holds(f.Home.Must("deliveries", "list", "--json"), `"total": 0`)
}

func TestASlowRowKeepsNoOtherWorkerWaiting(t *testing.T) {
	f, release := start(t, "runs.workers", "2"), make(chan struct{})
	f.Ollama.Script(ollamatest.Reply{Content: "slow", Wait: release})
	running := f.startBatch(f.numbers(150))
	f.Ollama.Await(150)
	close(release)
	f.Equal(running.Exit(), 0)
}

func TestABatchWaitsForOllamaAndForAGatewayThatRestarts(t *testing.T) {
	f := start(t)
	f.Ollama.Stop()
	running := f.startBatch(f.numbers(40))
	running.Log.Await("Waiting, since")
	f.Gateway.Stop()
	running.Log.Await("Waiting, since no gateway answers")
	f.Ollama.Start()
	f.Start()
	f.Equal(running.Exit(), 0)
	f.Equal(f.asked(), 40)
}

func TestAModelThatIsMissingEndsTheBatchAtOnce(t *testing.T) {
	f := start(t)
	f.Ollama.SetModels(ollamatest.Model{Name: "qwen3:4b"})
	f.Exits(f.batch(f.numbers(100), "--model", "qwen3:44b"), 1, "pull qwen3:44b")
	f.True(f.calls(store.Failed) <= 32)
}

func TestOutIsNeverTheInput(t *testing.T) {
	f := start(t)
	path, link := f.file("rows.txt", "a\n"), filepath.Join(t.TempDir(), "link")
	f.NoErr(os.Symlink(path, link))
	for _, out := range []string{path, link, t.TempDir(), "", filepath.Join(link+"s", "out.txt"), filepath.Join(path, "out.txt")} {
		f.Exits(f.batch(path, "--out", out), 2, "name another")
	}
	f.Exits(f.batch(link, "--out", path), 2)
	f.Equal(f.Read(path), "a\n")
	f.Equal(f.asked(), 0)
}

func TestABatchKeepsThePreferredHostsModelWhenThatHostSleeps(t *testing.T) {
	f, desktop := fixture{rig.New(t)}, ollamatest.NewStub(t)
	f.Ollama.SetModels(ollamatest.Model{Name: "small"})
	f.Home.Set("agents.defaults.model_name", "small")
	f.Home.Write("config.toml", fmt.Sprintf("[[ollama.prefer]]\nhost = %q\nmodel = \"large\"\n", desktop.URL))
	f.Start().Home.Webhook("w")
	desktop.Script(ollamatest.Text("one"), ollamatest.Hang())
	running := f.startBatch(f.numbers(5))
	desktop.Await(2)
	desktop.Stop()
	running.Log.Await("Waiting, since")
	desktop.Start()
	f.Equal(running.Exit(), 0)
	f.Holds(running.Log.String(), "Model: large. Rows: 5,")
	f.Equal(f.asked(), 0)
}
