package ollama_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/ollama/ollamatest"
)

func connect(t testing.TB, options ollama.Options) (*ollamatest.Stub, *ollama.Client) {
	stub := ollamatest.NewStub(t)
	options.Host = stub.Host()
	client := ollama.New(options)
	t.Cleanup(client.Close)
	return stub, client
}

func hello(model string) ollama.Request {
	return ollama.Request{Model: model, MaxTokens: 64, Messages: []api.Message{{Role: ollama.User, Content: "hello"}}}
}

func mustFail(t *testing.T, err error, kind ollama.Kind, text string) {
	t.Helper()
	if ollama.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %q (%v), want %q with %q", ollama.KindOf(err), err, kind, text)
	}
}

func TestEveryRequestForbidsCuttingAndThinkingAndFixesTheWindow(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{ContextWindow: 2048, KeepAlive: -1, Token: "key"})
	request := hello("m")
	request.Temperature, request.Stop = new(0.0), []string{"END"}
	_, err := client.Chat(t.Context(), request)
	is.NoErr(err)

	sent := stub.Requests()[0]
	for _, part := range []string{
		`"model":"m"`, `"truncate":false`, `"shift":false`, `"think":false`, `"keep_alive":-1`,
		`"options":{"num_ctx":2048,"num_predict":64,"stop":["END"],"temperature":0}`,
	} {
		if !strings.Contains(string(sent.Body), part) {
			t.Errorf("%s is missing from %s", part, sent.Body)
		}
	}
	is.Equal(sent.Header.Get("Authorization"), "Bearer key")
}

func TestAReplyIsGatheredFromAllOfItsChunks(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{})
	calls := []ollama.ToolCall{
		{Name: "a", Arguments: json.RawMessage(`{"id":9007199254740993}`)},
		{Name: "b", Arguments: json.RawMessage(`"{\"path\":\"a\"}"`)},
	}
	stub.Script(ollamatest.Reply{Thinking: "hm", Pieces: []string{"one ", "two"}, Calls: calls, DoneReason: "length", PromptTokens: 7, CompletionTokens: 5})
	var pieces []string
	request := hello("m")
	request.OnText = func(piece string) { pieces = append(pieces, piece) }

	reply, err := client.Chat(t.Context(), request)
	is.NoErr(err)
	is.Equal(pieces, []string{"one ", "two"})
	is.Equal(reply.Content, "one two")
	is.Equal(reply.Calls, calls)
	is.True(reply.Thought && reply.CutOff)
	is.Equal(reply.Usage, ollama.Usage{PromptTokens: 7, CompletionTokens: 5, TotalTokens: 12})
}

func TestEachFailureHasItsKindAndItsCure(t *testing.T) {
	for name, test := range map[string]struct {
		reply ollamatest.Reply
		kind  ollama.Kind
		text  string
	}{
		"no done":           {ollamatest.Reply{Content: "ha", NoDone: true}, ollama.Flaky, "without finishing"},
		"broken":            {ollamatest.Reply{Content: "ha", Break: true}, ollama.Flaky, "broke off"},
		"error line":        {ollamatest.Reply{Content: "ha", Error: "runner died"}, ollama.Flaky, "runner died"},
		"502":               {ollamatest.Failure(502, ""), ollama.Flaky, "502"},
		"busy":              {ollamatest.Failure(503, "server busy"), ollama.Flaky, "server busy"},
		"its own deadline":  {ollamatest.Failure(500, "context deadline exceeded"), ollama.Flaky, "deadline"},
		"no memory":         {ollamatest.Failure(500, "model requires more system memory (5 GiB)"), ollama.Flaky, "smaller model"},
		"no memory, newer":  {ollamatest.Failure(500, "llama-server process has terminated: failed to allocate buffer"), ollama.Flaky, "smaller model"},
		"killed at load":    {ollamatest.Failure(500, "llama-server process has terminated: signal: killed"), ollama.Flaky, "short of memory"},
		"a slow load":       {ollamatest.Failure(500, "timed out waiting for llama-server to start - "), ollama.Flaky, "to start"},
		"a dead runner":     {ollamatest.Failure(500, "error unmarshalling llama-server response: invalid character"), ollama.Flaky, "its log"},
		"shutting down":     {ollamatest.Failure(499, "request canceled"), ollama.Flaky, "canceled"},
		"a slow proxy":      {ollamatest.Failure(408, ""), ollama.Flaky, "408"},
		"a parser's error":  {ollamatest.Failure(500, "unexpected end of JSON input"), ollama.BadAnswer, "what the model wrote"},
		"one in the stream": {ollamatest.Reply{Content: "So", Error: "XML syntax error on line 1"}, ollama.BadAnswer, "XML"},
		"no model":          {ollamatest.Failure(404, "model 'm' not found"), ollama.NoModel, "`ollama pull m`"},
		"not Ollama":        {ollamatest.Failure(404, "no such page"), ollama.Flaky, "ollama.host"},
		"redirect":          {ollamatest.Failure(307, ""), ollama.Flaky, "307"},
		"wrong key":         {ollamatest.Failure(401, "unauthorized"), ollama.Refused, "api_key"},
		"too long":          {ollamatest.Failure(400, "the input length exceeds the context length"), ollama.TooLong, "context_window"},
		"too long, newer":   {ollamatest.Failure(400, "the prompt is longer than the context length currently available"), ollama.TooLong, "context_window"},
		"no tools":          {ollamatest.Failure(400, "m does not support tools"), ollama.Refused, "offer no tools"},
		"without end":       {ollamatest.Text(strings.Repeat("x", 9<<20)), ollama.BadAnswer, "over 8 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			stub, client := connect(t, ollama.Options{})
			stub.Script(test.reply)
			_, err := client.Chat(t.Context(), hello("m"))
			mustFail(t, err, test.kind, test.text)
		})
	}
}

func TestAStoppedOllamaIsDownUntilItIsBack(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{})
	stub.Stop()
	_, err := client.Chat(t.Context(), hello("m"))
	mustFail(t, err, ollama.Down, "`ollama serve`")

	stub.Start()
	version, err := client.Version(t.Context())
	is.NoErr(err)
	is.Equal(version, "0.24.0")
}

func TestSilenceBeforeOrWithinAReplyIsATimeout(t *testing.T) {
	for _, reply := range []ollamatest.Reply{ollamatest.Hang(), {Content: "so", Pause: make(chan struct{})}} {
		stub, client := connect(t, ollama.Options{Timeout: 50 * time.Millisecond})
		stub.Script(reply)
		_, err := client.Chat(t.Context(), hello("m"))
		mustFail(t, err, ollama.Timeout, "runs.timeout")
	}
}

func TestCancellingReturnsTheContextsError(t *testing.T) {
	stub, client := connect(t, ollama.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	stub.Answer(func(ollamatest.Request) ollamatest.Reply { cancel(); return ollamatest.Hang() })
	_, err := client.Chat(ctx, hello("m"))
	is.New(t).True(errors.Is(err, context.Canceled))
}

func TestCloudModelsGetNoPrompt(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{})
	for _, name := range []string{"kimi:cloud", "gpt-oss:120b-cloud", "kimi: CLOUD ", "kimi:cloud:local"} {
		_, err := client.Chat(t.Context(), hello(name))
		mustFail(t, err, ollama.Refused, "cloud model")
		mustFail(t, client.Pull(t.Context(), name, nil), ollama.Refused, "cloud model")
	}
	is.Equal(stub.Hits("/api/show"), 0)

	stub.SetModels(ollamatest.Model{Name: "alias", Remote: true}, ollamatest.Model{Name: "word-cloud"})
	_, err := client.Chat(t.Context(), hello("alias"))
	mustFail(t, err, ollama.Refused, "cloud model")
	is.Equal(stub.Hits("/api/chat"), 0)
	_, err = client.Chat(t.Context(), hello("word-cloud"))
	is.NoErr(err)
}

func TestTheLocalSuffixIsSentWhereTheServerKnowsIt(t *testing.T) {
	for want, knowsSuffix := range map[string]bool{"m:local": true, "m": false} {
		stub, client := connect(t, ollama.Options{})
		stub.Handle("/api/show", func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), ":local") && !knowsSuffix {
				w.WriteHeader(http.StatusBadRequest)
			}
			fmt.Fprint(w, `{"modelfile":"FROM m"}`)
		})
		client.Chat(t.Context(), hello("m"))
		is.New(t).Equal(stub.Requests()[0].Model, want)
	}
}

func TestAWarmCallIsOneRequestOnTheSameConnection(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{})
	peers := map[string]bool{}
	stub.Handle("/api/chat", func(w http.ResponseWriter, r *http.Request) {
		peers[r.RemoteAddr] = true
		fmt.Fprintln(w, `{"message":{"content":"hi"},"done":true}`)
	})
	for range 5 {
		_, err := client.Chat(t.Context(), hello("m"))
		is.NoErr(err)
	}
	is.Equal(stub.Hits("/api/show"), 1)
	is.Equal(len(peers), 1)
}

func TestAServerThatOnlyChatsWillDo(t *testing.T) {
	for _, show := range []http.HandlerFunc{
		http.NotFound,
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotImplemented) },
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") },
	} {
		is := is.New(t)
		stub, client := connect(t, ollama.Options{ContextWindow: 4096})
		stub.Handle("/api/show", show)
		info, err := client.Describe(t.Context(), "m")
		is.NoErr(err)
		is.Equal(info, ollama.Info{Chat: true, Tools: true, Vision: true, Window: 4096})
		reply, err := client.Chat(t.Context(), hello("m"))
		is.NoErr(err)
		is.Equal(reply.Content, ollamatest.Hello)
	}
}

func TestADescriptionThatProvesWrongIsForgotten(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{})
	_, err := client.Describe(t.Context(), "m")
	is.NoErr(err)
	stub.SetModels()
	_, err = client.Chat(t.Context(), hello("m"))
	mustFail(t, err, ollama.NoModel, "ollama pull m")

	stub.SetModels(ollamatest.Model{Name: "m:latest", NoTools: true, Context: 512})
	info, err := client.Describe(t.Context(), "m")
	is.NoErr(err)
	is.Equal(info, ollama.Info{Chat: true, Vision: true, Window: 512})
}

func TestListsLeaveOutWhatCannotBeUsed(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{})
	stub.SetModels(ollamatest.Model{Name: "embed", Embedding: true}, ollamatest.Model{Name: "alias", Remote: true}, ollamatest.Model{Name: "chat", Size: 7})
	all, err := client.List(t.Context())
	is.NoErr(err)
	is.Equal(len(all), 2)
	chatting, err := client.ChatModels(t.Context())
	is.NoErr(err)
	is.Equal(len(chatting), 1)
	is.Equal(chatting[0].Name, "chat")
	is.Equal(chatting[0].Size, int64(7))
}

func TestAPullCountsOnlyIfItEndsInSuccess(t *testing.T) {
	is := is.New(t)
	stub, client := connect(t, ollama.Options{})
	var seen []string
	pull := func(ending string) error {
		stub.Handle("/api/pull", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, `{"status":"pulling a","total":10,"completed":4}`+"\n"+ending)
		})
		return client.Pull(t.Context(), "m", func(status string, done, total int64) { seen = append(seen, fmt.Sprint(status, " ", done, total)) })
	}
	is.NoErr(pull(`{"status":"success"}`))
	is.Equal(seen, []string{"pulling a 4 10", "success 0 0"})
	mustFail(t, pull(""), ollama.Flaky, "resumes")
	mustFail(t, pull(`{"error":"file does not exist"}`), ollama.Refused, "file does not exist")
}

func TestHostsAreReadAsOllamaReadsThem(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "http://127.0.0.1:11434",
		":8080":                    "http://127.0.0.1:8080",
		"0.0.0.0":                  "http://127.0.0.1:11434",
		"::":                       "http://[::1]:11434",
		"[::]:9":                   "http://[::1]:9",
		` "Pi.local" `:             "http://pi.local:11434",
		"http://pi.local":          "http://pi.local:80",
		"HTTPS://pi.local/ollama/": "https://pi.local:443/ollama",
		"pi.local:99999":           "",
		"pi.local:port":            "",
		"ftp://pi.local":           "",
		"https://ollama.com":       "",
	} {
		got := ""
		if host, err := ollama.ParseHost(text); err == nil {
			got = host.String()
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestAnAddressThatIsRefusedDoesNotShowItsPassword(t *testing.T) {
	is := is.New(t)
	for _, text := range []string{"me:secret@pi.local:99999", "htp://me:secret@pi.local", "https://me:a@secret@ollama.com"} {
		_, err := ollama.ParseHost(text)
		is.True(err != nil && strings.Contains(err.Error(), "xxxxx@") && !strings.Contains(err.Error(), "secret"))
	}
}

func TestHTTPSToAServerThatSpeaksPlainHTTPNamesTheCure(t *testing.T) {
	host := ollamatest.NewStub(t).Host()
	host.Scheme = "https"
	_, err := ollama.New(ollama.Options{Host: host}).Chat(t.Context(), hello("m"))
	mustFail(t, err, ollama.Flaky, "write http://")
}

func TestACallAllocatesKilobytesNotMegabytes(t *testing.T) {
	stub, client := connect(t, ollama.Options{})
	stub.KeepNoRequests()
	request := hello("m")
	request.Tools = api.Tools{{Type: "function"}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 20 {
		client.Chat(t.Context(), request)
	}
	runtime.ReadMemStats(&after)
	is.New(t).True((after.TotalAlloc-before.TotalAlloc)/20 < 200<<10)
}
