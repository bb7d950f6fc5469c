// Package magicform_test holds the built binary to MagicForm's spec, and tests the agent command that shares its folders.
package magicform_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	token  = "your-shared-secret"
	agents = "[agents.defaults]\nmodel_name = \"small\"\nworkspace_root = \"root\"\n"
	// usual ends inside the channel's table, so that a test can add keys to it.
	usual = agents + "[channels.magicform]\nenabled = true\ntoken = \"" + token + "\"\n"
)

type fixture struct {
	rig.Checks
	t       *testing.T
	ollama  *ollamatest.Stub
	home    *rig.Home
	backend *rig.Receiver
	gateway *rig.Process
	heard   int // callbacks that next has returned
}

func newFixture(t *testing.T, config string) *fixture {
	t.Parallel()
	f := &fixture{Checks: rig.NewChecks(t), t: t, ollama: ollamatest.NewStub(t), backend: rig.NewReceiver(t)}
	f.home = rig.NewHome(t, f.ollama.URL)
	f.home.Write("config.toml", config)
	return f
}

func (f *fixture) start(flags ...string) *fixture {
	f.gateway = f.home.Gateway(flags...)
	return f
}

func started(t *testing.T) *fixture { return newFixture(t, usual).start() }

// write and read take paths under the workspace root.
func (f *fixture) write(name, content string) { f.home.Write(filepath.Join("root", name), content) }
func (f *fixture) path(name string) string    { return filepath.Join(f.home.Dir, "root", name) }

func (f *fixture) read(name string) string {
	f.Helper()
	text, err := os.ReadFile(f.path(name))
	f.NoErr(err)
	return string(text)
}

func (f *fixture) exists(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// fields change a request. Nil leaves a field out.
type fields map[string]any

func (f *fixture) body(changes fields) string {
	request := fields{"stackId": "s1", "conversationId": "c1", "message": "Hello", "workspace": "s1/c1", "callbackUrl": f.backend.URL + "/done"}
	for name, value := range changes {
		if request[name] = value; value == nil {
			delete(request, name)
		}
	}
	text, err := json.Marshal(request)
	f.NoErr(err)
	return string(text)
}

func (f *fixture) postText(body string) rig.Message {
	return rig.Do(f.t, http.MethodPost, f.home.URL+"/hooks/magicform", body, rig.Bearer(token))
}

func (f *fixture) post(changes fields) rig.Message { return f.postText(f.body(changes)) }

type receipt struct{ TaskID, CallID, Note string }

func (f *fixture) submit(changes fields) receipt {
	f.t.Helper()
	reply := f.post(changes)
	f.Answers(reply, http.StatusOK)
	return rig.As[receipt](reply)
}

type callback struct {
	StackID, ConversationID, TaskID, Type, Status, Response, Error, FinishReason string

	DurationMS int64
	ToolCalls  int
	TokenUsage *struct {
		PromptTokens int
		Model        string
	}
}

// next returns the callback after the last that it returned.
func (f *fixture) next() rig.Message {
	f.t.Helper()
	f.heard++
	return f.backend.Await(f.heard)[f.heard-1]
}

func (f *fixture) final() callback {
	f.t.Helper()
	for {
		if c := rig.As[callback](f.next()); c.Type == "final" {
			return c
		}
	}
}

// ask returns the last request that a successful call made of the model.
func (f *fixture) ask(changes fields) ollamatest.Request {
	f.t.Helper()
	f.submit(changes)
	if final := f.final(); final.Status != "success" {
		f.t.Fatalf("the call failed: %s", final.Error)
	}
	return f.lastRequest()
}

func (f *fixture) fails(changes fields, causes ...string) {
	f.t.Helper()
	f.submit(changes)
	final := f.final()
	f.Equal(final.Status, "error")
	f.Equal(final.Response, "")
	f.Holds(final.Error, causes...)
}

func (f *fixture) lastRequest() ollamatest.Request {
	requests := f.ollama.Await(1)
	return requests[len(requests)-1]
}

// sameJSON tells null from absent, and minds neither order nor spaces.
func (f *fixture) sameJSON(got, want string) {
	f.Helper()
	var a, b any
	f.NoErr(json.Unmarshal([]byte(got), &a))
	f.NoErr(json.Unmarshal([]byte(want), &b))
	f.Equal(a, b)
}

func skill(name, description string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n---\nThe body of " + name + ".\n"
}
