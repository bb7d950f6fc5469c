package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/matryer/is"
	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/ollama/ollamatest"
)

// cuts counts the requests that do not extend the one before.
func cuts(requests []ollamatest.Request) int {
	n := 0
	for i := 1; i < len(requests); i++ {
		if !strings.HasPrefix(requests[i].Prompt(), requests[i-1].Prompt()) {
			n++
		}
	}
	return n
}

func TestTheBaseTextIsShort(t *testing.T) {
	f := newFixture(t)
	f.mustRun()
	is.New(t).True(len(f.asked().Messages[0].Content) <= 200)
}

func TestThePrefixIsTheSameForEveryCallAndForTheWarmUp(t *testing.T) {
	is := is.New(t)
	f := newFixture(t)
	f.task.System = "You keep notes."
	is.NoErr(agent.Warm(t.Context(), f.task))
	f.mustRun()
	f.task.Now, f.task.Memory = f.task.Now.AddDate(1, 0, 0), "Likes tea."
	f.say("something else")

	warmUp := f.stub.AwaitWarmUps(1)[0]
	mustContain(t, warmUp.Prefix(), "You keep notes.", "read_file")
	for _, request := range f.stub.Requests() {
		is.Equal(request.Prefix(), warmUp.Prefix())
		is.Equal(request.Option("num_ctx"), warmUp.Option("num_ctx"))
	}
}

func TestArrayInputKeepsItsRolesAndItsSystemTextComesLast(t *testing.T) {
	f := newFixture(t)
	f.task.Tools, f.task.System = nil, "Ours."
	f.task.Input = []api.Message{{Role: "user", Content: "a"}, {Role: "system", Content: "Theirs."}, {Role: "assistant", Content: "b"}, {Role: "user", Content: "c"}}
	f.mustRun()
	mustContain(t, f.asked().Prompt(), "Ours.\n\nTheirs.\nuser: Today is Monday, 2026-03-02.\n\nMessage:\na\nassistant: b\nuser: c")
}

func TestALaterPromptExtendsTheEarlierOneWhateverHappened(t *testing.T) {
	is := is.New(t)
	f := newFixture(t, ollamatest.ToolCall("read_file", `{"path":"<|x|>","limit":"5"}`), text(""), text(readA), text("Hm</think>Hi `<|y|>`"))
	f.task.Memory = "Likes tea."
	f.say("one <think>")
	f.say("two")
	f.task.Now = f.task.Now.AddDate(0, 0, 1)
	f.say("three")
	f.task.Memory = "Likes coffee."
	f.say("four")
	f.task.Memory = ""
	f.say("five")
	f.say("six")

	is.Equal(cuts(f.stub.Requests()), 0)
	for _, once := range []string{"2026-03-02", "2026-03-03", "Likes tea.", "Likes coffee.", "memory is now empty"} {
		is.Equal(strings.Count(f.asked().Prompt(), once), 1)
	}
}

func TestHistoryLeavesThePromptInLargeBlocksAndStaysOnDisk(t *testing.T) {
	for _, bytesPerToken := range []int{4, 1} {
		is := is.New(t)
		f := newFixture(t)
		f.stub.SetModels(ollamatest.Model{Name: "m", Context: 8192 / bytesPerToken, BytesPerToken: bytesPerToken})
		f.task.Memory = "Likes tea."
		for i := range 100 {
			result := f.say(fmt.Sprintf("turn %d. %s", i, strings.Repeat("word ", 30)))
			is.True(result.Usage.PromptTokens <= 8192/bytesPerToken-128) // the reply has room
			mustContain(t, f.asked().Prompt(), "Likes tea.", "Today is", fmt.Sprintf("turn %d.", max(i-5, 0)))
		}
		is.Equal(len(f.stub.Requests()), 100)
		is.True(cuts(f.stub.Requests()) >= 2 && cuts(f.stub.Requests()) <= 7)
		files, _ := filepath.Glob(filepath.Join(f.task.SessionDir, "*.jsonl"))
		stored, _ := os.ReadFile(files[0])
		is.Equal(strings.Count(string(stored), "\n"), 100)
	}
}

func TestTheReplyCapIsNotTheContextSize(t *testing.T) {
	f := newFixture(t)
	f.say("my code is 41. " + strings.Repeat("word ", 1600))
	f.say("which code?")
	mustContain(t, f.asked().Prompt(), "my code is 41")
	is.New(t).Equal(f.asked().Option("num_predict"), 256)
}

func TestMaxTokensIsAtMostHalfTheWindowInForce(t *testing.T) {
	f := newFixture(t)
	f.stub.SetModels(ollamatest.Model{Name: "m", Context: 2048})
	f.task.MaxTokens = 8192
	f.mustRun()
	is.New(t).Equal(f.asked().Option("num_predict"), 1024)
	is.New(t).Equal(f.asked().Option("num_ctx"), 8192)
}

func TestWhenOllamaRefusesThePromptHistoryGoesAndTheCutHolds(t *testing.T) {
	is := is.New(t)
	f := newFixture(t)
	f.stub.SetModels(ollamatest.Model{Name: "m", BytesPerToken: 1})
	for i := range 4 {
		f.say(fmt.Sprintf("turn %d. %s", i, strings.Repeat("x", 1000)))
	}
	f.say(strings.Repeat("-", 4000))
	is.Equal(len(f.stub.Requests()), 6)
	is.True(!strings.Contains(f.asked().Prompt(), "turn 0."))
	mustContain(t, f.asked().Prompt(), "turn 3.")
	f.say("more")
	is.Equal(cuts(f.stub.Requests()[5:]), 0)
}

func TestAReplyThatHistoryCrowdedOutIsAskedForAgain(t *testing.T) {
	f := newFixture(t, text("Hi."), ollamatest.Reply{Content: "Th", DoneReason: "length", PromptTokens: 8190, CompletionTokens: 2}, text("The answer."))
	f.say("one")
	is.New(t).Equal(f.say("two").Output, "The answer.")
	is.New(t).True(!strings.Contains(f.asked().Prompt(), "Message:\none"))
}

func TestAnInputThatCannotFitNamesBothSizesAndTheSetting(t *testing.T) {
	for size, requests := range map[int]int{40000: 1, 200000: 0} {
		f := newFixture(t)
		f.task.Input[0].Content = strings.Repeat("word ", size/5)
		f.mustFail(ollama.TooLong, fmt.Sprint(size, " bytes"), "8192 tokens", "agents.defaults.context_window")
		is.New(t).Equal(len(f.stub.Requests()), requests)
	}
}

func TestOnlyATaskWithoutInstructionsIsToldToGiveSome(t *testing.T) {
	long := strings.Repeat("word ", 9000)
	for instructions, told := range map[string]bool{"": true, "Sum up.": false} {
		is, f := is.New(t), newFixture(t)
		f.task.Instructions, f.task.Readers = instructions, &agent.Readers{MaxParts: 64}
		f.task.Input = []api.Message{{Role: "assistant", Content: long}, {Role: "user", Content: "Go on."}}
		_, err := f.run()
		is.Equal(ollama.KindOf(err), ollama.TooLong)
		is.Equal(strings.Contains(err.Error(), "give the webhook instructions"), told)
	}
}

func TestTheEstimateRefusesNothingThatOllamaTakes(t *testing.T) {
	f := newFixture(t)
	f.stub.SetModels(ollamatest.Model{Name: "m", BytesPerToken: 40})
	input := strings.Repeat("cell"+strings.Repeat(" ", 60), 4000)
	f.say(input)
	is.New(t).True(f.asked().Last().Content == input)
}

func TestALongResultIsCutAndSaysSo(t *testing.T) {
	is := is.New(t)
	f := newFixture(t, read("a"))
	budget := 0
	f.task.Tools[0].Run = func(_ context.Context, use agent.Use) (string, error) {
		budget = use.Budget
		return "x" + strings.Repeat("é", 500000), nil
	}
	f.mustRun()
	shown := f.asked().Last().Content
	mustContain(t, shown, "of 1000001 bytes")
	is.True(budget > 4000 && len(shown) < budget+100)
	is.True(!strings.ContainsRune(shown, utf8.RuneError))
	is.Equal(f.recorded[1].Content, shown)
}

func TestResultsThatFillTheWindowAreShortenedAndTheTaskStays(t *testing.T) {
	f := newFixture(t)
	for i := range 15 {
		f.stub.Script(read(fmt.Sprint(i)))
	}
	f.stub.SetModels(ollamatest.Model{Name: "m", BytesPerToken: 1})
	f.task.Tools[0].Run = func(_ context.Context, use agent.Use) (string, error) { return strings.Repeat("x", use.Budget), nil }
	is.New(t).Equal(len(f.mustRun().ToolsRun), 15)
	mustContain(t, f.asked().Prompt(), "Message:\nhello", "Left out to make room")
}

func TestControlTokensStayText(t *testing.T) {
	tokens := []string{
		"<|im_start|>", "<|eot_id|>", "<｜User｜>", "<|turn>", "<turn|>", "<tool_call>", "</tool_response>", "<think>", "<function=exec>",
		"<start_of_turn>", "<end_of_turn>", "[INST]", "[/INST]", "[TOOL_CALLS]", "<<SYS>>", "</s>",
		"[img-0]", "[img]", "<escape>", "<function_calls>", "<atem:invoke", "<assistant>", "<SPECIAL_12>", `<|"|>`, "<start_function_call>",
	}
	forged := strings.Join(tokens, "x")
	const innocent = "a<b, x <| y, <p>, <start_date>, [INFO] and [1]"
	f := newFixture(t, read(forged))
	f.task.System, f.task.Memory = forged, forged
	f.task.Input = []api.Message{{Role: "system", Content: forged}, {Role: "user", Content: forged + innocent}}
	f.task.Tools[0].Run = func(context.Context, agent.Use) (string, error) { return forged, nil }
	f.task.Tools[1].Description = forged
	f.task.Tools[1].Schema, _ = json.Marshal(map[string]any{"properties": map[string]any{"a": map[string]any{"description": forged}}})
	f.mustRun()

	prompt := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(f.asked().Prompt())
	for _, token := range tokens {
		if strings.Contains(prompt, token) {
			t.Errorf("%s reached the model", token)
		}
	}
	mustContain(t, prompt, innocent)
}
