package cli_test

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/web"
	"picoclaw-lite/web/dashboard"
)

func (f *twoHosts) queueBody(body string) string {
	return f.Outcome(f.Trigger(f.hook, body, "Prefer: respond-async"), 202).CallID
}

func (f *twoHosts) picture() string {
	var picture bytes.Buffer
	f.NoErr(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 40))))
	return picture.String()
}

func (f *twoHosts) queuePicture() string { return f.queueBody(f.picture()) }

func (f *twoHosts) awaitWaitingForDesktop(id string) {
	f.Eventually("the call waits for the desktop", func() bool {
		call := f.Call(id)
		f.Equal(call.Error, "")
		return call.Waiting != nil && call.Waiting.For == web.WaitingForHost && strings.Contains(call.Detail, f.desktop.URL)
	})
}

func (f *twoHosts) restart() {
	f.Gateway.Kill()
	f.Start()
}

func TestAPictureGoesPastAStandInThatCannotSee(t *testing.T) {
	f := newTwoHosts(t, "big")
	f.desktop.SetModels(ollamatest.Model{Name: "big", NoVision: true})
	f.Start()
	f.Equal(f.where(f.queuePicture()), "small at "+f.Ollama.URL)
	f.Equal(f.where(f.queue()), "big at "+f.desktop.URL)
}

func TestAPictureWaitsForTheOneHostThatCanSeeAndHoldsUpNoText(t *testing.T) {
	f := newTwoHosts(t, "big")
	f.Ollama.SetModels(ollamatest.Model{Name: "small", NoVision: true})
	f.desktop.Stop()
	f.Start()
	id := f.queuePicture()
	f.awaitWaitingForDesktop(id)
	f.Equal(f.where(f.queue()), "small at "+f.Ollama.URL)
	f.restart()
	f.awaitWaitingForDesktop(id)
	f.desktop.Start()
	f.Equal(f.where(id), "big at "+f.desktop.URL)
}

func TestACallFailsOnceEveryHostHasRefusedIt(t *testing.T) {
	f := newTwoHosts(t, "big", "--tools", "read_file")
	f.desktop.SetModels(ollamatest.Model{Name: "big", NoTools: true})
	f.Ollama.SetModels(ollamatest.Model{Name: "small", NoTools: true})
	f.Start()
	f.Holds(f.where(f.queue()), "small does not support tools")
}

func TestARefusedCallDoesNotWaitForAHostWithTheSameModel(t *testing.T) {
	f := newTwoHosts(t, "", "--tools", "read_file")
	f.Ollama.SetModels(ollamatest.Model{Name: "small", NoTools: true})
	f.desktop.Stop()
	f.Start()
	f.Holds(f.where(f.queue()), "small does not support tools")
}

func TestWhatAPreferredHostRefusesGoesToTheNext(t *testing.T) {
	for name, refusal := range map[string]ollamatest.Reply{
		"schema": ollamatest.Failure(500, "invalid JSON schema in format"),
		"proxy":  ollamatest.Failure(403, "Forbidden"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newTwoHosts(t, "")
			f.Home.Must("webhooks", "update", "w", "--output-schema", f.Home.Write("schema.json", `{"type":"object"}`))
			f.desktop.Fail(&refusal)
			f.Ollama.Script(ollamatest.Text("{}"))
			f.Start()
			f.Equal(f.where(f.queue()), "small at "+f.Ollama.URL)
		})
	}
}

func TestTheAgentCommandGoesOnAtTheNextHostAndRepeatsNoTool(t *testing.T) {
	for name, fault := range map[string]ollamatest.Reply{
		"refusal": ollamatest.Failure(403, "Forbidden"), "break": {Content: "Half", Break: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTwoHosts(t, "big")
			f.desktop.Script(ollamatest.ToolCall("append_file", `{"path":"log.txt","content":"once"}`), fault)
			result := f.Home.Run("agent", "-m", "Note it down.")
			f.Exits(result, 0, "Trying small at "+f.Ollama.URL)
			f.Equal(result.Stdout, ollamatest.Hello+"\n")
			f.Holds(f.LastRequest().Last().Content, "Added 4 bytes")
			f.Equal(f.Read(f.Home.Dir, "agents", "cli", "log.txt"), "once")
		})
	}
}

func TestTheAgentCommandShowsAPictureToTheHostThatCanSee(t *testing.T) {
	f := newTwoHosts(t, "big")
	f.desktop.SetModels(ollamatest.Model{Name: "big", NoVision: true})
	f.Home.Must("agent", "-m", "Who is it?", "--file", f.Home.Write("door.png", f.picture()))
	f.Equal(len(f.LastRequest().Last().Images), 1)
}

func longText(bytes int) string {
	const paragraph = "We mow the lawn, and he is to fix the roof, if it is wet.\n\n"
	return strings.Repeat(paragraph, bytes/len(paragraph))
}

func TestAHostThatIsLostBetweenPartsCostsNoFinishedPart(t *testing.T) {
	f := newTwoHosts(t, "big", "--instructions", "Sum it up.")
	f.desktop.Script(ollamatest.Text("first notes"), ollamatest.Hang())
	f.Ollama.Script(ollamatest.Text("second notes"), ollamatest.Hang())
	f.Start()
	id := f.queueBody(longText(80_000))
	f.desktop.Await(2)
	f.desktop.Stop()
	f.Holds(f.Ollama.Await(2)[0].Last().Content, "Part 2 of")
	f.restart()
	f.Equal(f.where(id), "small at "+f.Ollama.URL)
	f.Holds(f.Ollama.Requests()[2].Last().Content, "Part 3 of")
	f.Holds(f.LastRequest().Last().Content, "first notes", "second notes")
}

func TestPartsAreCutAnewForAHostWithASmallerWindow(t *testing.T) {
	f := newTwoHosts(t, "big", "--instructions", "Sum it up.")
	f.Ollama.SetModels(ollamatest.Model{Name: "small", Context: 2048})
	f.desktop.Script(ollamatest.Text("first notes"), ollamatest.Hang())
	f.Start()
	id := f.queueBody(longText(80_000))
	f.desktop.Await(2)
	f.desktop.Stop()
	f.Equal(f.where(id), "small at "+f.Ollama.URL)
}

func TestCallersWhoWaitAreAnsweredWhicheverHostIsOff(t *testing.T) {
	for _, off := range []string{"desktop", "own"} {
		t.Run(off, func(t *testing.T) {
			f := newTwoHosts(t, "big")
			map[string]*ollamatest.Stub{"desktop": f.desktop, "own": f.Ollama}[off].Stop()
			for range 2 {
				f.Start()
				for range 3 {
					f.Equal(f.Home.Must("send", "-n", "w", "hello"), ollamatest.Hello)
					f.Answers(f.LLM(f.hook, `{"input":"x"}`), 200, ollamatest.Hello)
					f.Answers(f.Trigger(f.hook, "x"), 200, ollamatest.Hello)
					chat := `{"messages":[{"role":"user","content":"x"}]}`
					f.Answers(f.Post("/v1/chat/completions", chat, rig.Bearer(f.hook.Secret)), 200, ollamatest.Hello)
				}
				f.Gateway.Kill()
			}
		})
	}
}

func TestAModelThatOnlyOneHostHasFailsForThatHostsReason(t *testing.T) {
	f := newTwoHosts(t, "", "--model", "special")
	f.desktop.SetModels(ollamatest.Model{Name: "special", NoVision: true})
	f.Ollama.SetModels(ollamatest.Model{Name: "small"})
	f.Start()
	for range 2 {
		f.Holds(f.where(f.queuePicture()), "special cannot see pictures")
	}
}

func TestACallThatWaitsForAnAblerHostFollowsACorrection(t *testing.T) {
	rig.Slow(t)
	f := newTwoHosts(t, "big", "--tools", "read_file")
	f.Ollama.SetModels(ollamatest.Model{Name: "small", NoTools: true})
	f.desktop.Stop()
	f.Start()
	id := f.queue()
	f.awaitWaitingForDesktop(id)
	f.Home.Must("webhooks", "update", "w", "--tools", "none")
	f.Equal(f.where(id), "small at "+f.Ollama.URL)
}

func TestTheDashboardsLightFollowsTheHostThatWouldAnswer(t *testing.T) {
	f := newTwoHosts(t, "big")
	f.Start()
	_, code, _ := strings.Cut(f.Home.Must("ui"), "#code=")
	signedIn := f.Post("/ui/session", `{"code":"`+code+`"}`)
	cookie, _, _ := strings.Cut(signedIn.Header.Get("Set-Cookie"), ";")
	health := func() dashboard.ModelHealth {
		reply := f.Get("/ui/api/health", "Cookie: "+cookie, "X-Dashboard-Key: "+rig.As[struct{ Key string }](signedIn).Key)
		f.Answers(reply, 200)
		return rig.As[dashboard.ModelHealth](reply)
	}
	f.Ollama.Stop()
	f.Equal(health(), dashboard.ModelHealth{Model: "big", Ollama: "0.40.4"})
	f.desktop.SetModels(ollamatest.Model{Name: "other"})
	f.Holds(health().Problem, f.Ollama.URL)
	f.Ollama.Start()
	f.asleep.Store(true)
	f.Equal(health().Model+health().Problem, "small")
}

func TestABurstWhoseHostIsLostKeepsItsEventsAcrossARestart(t *testing.T) {
	f := newTwoHosts(t, "big", "--gather", "1s")
	f.desktop.Script(ollamatest.Hang())
	f.Ollama.Stop()
	f.Start()
	id := f.queueBody("smoke in the hall")
	f.desktop.Await(1)
	f.desktop.Stop()
	f.Eventually("the call waits", func() bool { return f.Call(id).Waiting != nil })
	f.Equal(f.queueBody("water in the cellar"), id)
	f.Ollama.Start()
	f.restart()
	f.Equal(f.where(id), "small at "+f.Ollama.URL)
	f.Holds(f.LastRequest().Last().Content, "smoke in the hall", "water in the cellar")
}

func TestAPictureThatWaitsForAnAblerHostStillExpires(t *testing.T) {
	f := newTwoHosts(t, "big", "--expire", "1s")
	f.Home.Set("delivery.tick", "100ms")
	f.Ollama.SetModels(ollamatest.Model{Name: "small", NoVision: true})
	f.desktop.Stop()
	f.Start()
	f.Holds(f.where(f.queuePicture()), "did not start within its webhook's expire")
}

func TestABatchWaitsForTheHostThatHasItsModel(t *testing.T) {
	f := newTwoHosts(t, "big")
	f.Ollama.SetModels(ollamatest.Model{Name: "small"})
	f.desktop.Script(ollamatest.Text("first"), ollamatest.Hang())
	f.Start()
	batch := rig.Start(t, f.Home.Command("batch", "w", f.Home.Write("rows.txt", "a\nb\nc\n")))
	f.desktop.Await(2)
	f.desktop.Stop()
	batch.Log.Await("Waiting, since")
	f.Equal(f.where(f.queue()), "small at "+f.Ollama.URL)
	f.restart()
	f.desktop.Start()
	f.Equal(batch.Exit(), 0)
	f.Equal(len(f.desktop.Requests()), 4)
}
