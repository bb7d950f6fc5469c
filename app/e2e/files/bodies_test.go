package files_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/logstest"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/signature"
)

const formType = "Content-Type: application/x-www-form-urlencoded"

func TestATriggersTextArrivesAsItWasMeant(t *testing.T) {
	f := started(t, nil)
	for _, c := range []struct{ body, header, want string }{
		{"room=K%C3%BCche&state=on", formType, "room: Küche\nstate: on"},
		{"a+b=c&d 100%", formType, "a+b=c&d 100%"},
		{"a+b=c", formType, "a+b=c"},
		{"Your+name=Ann+Lee&Urgent%3F=yes", formType, "Your name: Ann Lee\nUrgent?: yes"},
		{"aGVsbG8==", formType, "aGVsbG8=="},
		{"https://example.com/?q=a+b", formType, "https://example.com/?q=a+b"},
		{"room=K%C3%BCche", "Content-Type: text/plain", "room=K%C3%BCche"},
		{gzipped(`{"title":"packed"}`), "Content-Encoding: GZIP", `{"title":"packed"}`},
		{gzipped("a rotated log\n"), formType, "a rotated log"},
		{"caf\xe9 closed, and cut: \xc3", formType, "caf\uFFFD closed, and cut: \uFFFD"},
		{"caf\xe9", "Content-Type: text/plain; charset=windows-1252", "café"},
		{"<!doctype html><p>Now <b>39</b></p><script>track()</script>", formType, "Now 39"},
		{parts(`name="room"`, "hall", `name="none"; filename=""`, ""), multipartType, "room: hall"},
		{"--b\r\nContent-Type: text/plain\r\n\r\nhello\r\n--b--\r\n", "Content-Type: multipart/mixed; boundary=b", "hello"},
		{parts(`name="q"`, "Sum up", `name="f"; filename="a b.txt"`, "Peas\r\n"), multipartType, "q: Sum up\n\nFile a b.txt:\nPeas"},
	} {
		f.Equal(strings.TrimSuffix(f.shown(c.body, c.header).Content, "\nnone: "), c.want)
	}
}

func TestATemplateSeesFormsAndTheJSONPartAndShowsWhereAFileGoes(t *testing.T) {
	f := started(t, nil, "--template", "In the {{.Form.room}}")
	f.Equal(f.shown("room=K%C3%BCche&state=on", formType).Content, "In the Küche")
	f.Answers(f.Trigger(f.hook, "room=hall", "Content-Type: text/plain"), 400, "Content-Type is application/x-www-form-urlencoded")

	f.Home.Must("webhooks", "update", "w", "--template", "Who is at the {{.JSON.camera}}?")
	f.Equal(f.shown(gzipped(`{"camera":"gate"}`), "Content-Encoding: gzip").Content, "Who is at the gate?")
	event := parts(`name="event"`, `{"camera":"door"}`, `name="shot"; filename="s.jpg"`, photo(3000, 2000), `name="clip"; filename="c.zip"`, zipArchive)
	outcome := f.Outcome(f.Trigger(f.hook, event, multipartType), 200)
	shown := f.LastRequest().Last()
	f.Holds(shown.Content, "Who is at the door?", "[Not read: c.zip")
	f.Equal(widthOf(shown.Images[0]), 1024)
	f.Holds(string(outcome.Reading), `"method":"whole"`, `"skipped":[{"name":"c.zip"`)
	f.Answers(f.Trigger(f.hook, photo(80, 80)), 400, "a template sees no file")

	f.Home.Must("webhooks", "update", "w", "--template", "Before {{.Body}} after")
	f.Equal(f.shown("<!doctype html><p>page</p>").Content, "Before\n\npage\n\nafter")
}

func TestAPictureReachesTheModelThroughEveryEntrance(t *testing.T) {
	f := started(t, []string{"delivery.tick", "50ms"})
	picture, asked := photo(2048, 1000), 0
	path := f.save("door, left.jpg", picture)
	chat := func(url string) func() {
		return func() {
			body := `{"messages":[{"role":"user","content":[{"type":"text","text":"data:who?"},{"type":"image_url","image_url":{"url" : "` + url + `"}}]}]}`
			f.Answers(f.Post("/v1/chat/completions", body, rig.Bearer(f.hook.Secret)), 200)
			f.Equal(f.LastRequest().Last().Content, "data:who?")
		}
	}
	dataURL := "data:image/jpeg;base64," + encoded(picture)
	for _, send := range []func(){
		func() { f.Answers(f.Trigger(f.hook, picture, formType), 200) },
		func() { f.Home.Must("send", "w", "Who?", "--file", path) },
		func() { f.Shell(`cat door*.jpg | picoclaw-lite send w "Who?"`) },
		func() { f.Home.Must("agent", "-m", "Who?", "--file", path, "-s", "a") },
		func() { f.Shell(`picoclaw-lite agent -m "Who?" -s b < "door, left.jpg"`) },
		func() {
			f.Answers(f.LLM(f.hook, `{"attachments":[{"name":"a.jpg","data":"`+encoded(picture)+`"}]}`), 200)
		},
		func() {
			f.Answers(f.LLM(f.hook, `{"input":[{"content":"Who?","images":["`+encoded(picture)+`"]}]}`), 200)
		},
		chat(dataURL),
		chat(strings.NewReplacer("/9j", `\/9j`, "AAAA", `AA\u0041\r\nA`).Replace(dataURL)),
		chat("data:image/jpeg;base64," + encoded(picture+strings.Repeat("\x00", 3<<20))),
		func() { f.Home.Must("cron", "add", "-n", "door", "-m", "Who?", "--file", path, "--every", "1s") },
	} {
		send()
		asked++
		f.Equal(widthOf(f.Ollama.Await(asked)[asked-1].Last().Images[0]), 1024)
	}
	f.Gateway.Stop()
	f.Equal(len(f.stored()), 2) // each content once
	for _, call := range rig.JSON[store.Page[web.CallSummary]](f.Home, "calls", "list").Items {
		f.True(len(f.Call(call.ID).RequestPayload) < 1000)
	}
}

func TestAPDFIsRead(t *testing.T) {
	rig.Program(t, "pdftotext")
	f := started(t, nil)
	f.Home.Must("send", "w", "When does it end?", "--file", f.save("lease.pdf", pdfOf("The lease ends in May.")))
	f.Holds(f.LastRequest().Last().Content, "When does it end?\n\nFile lease.pdf:\n", "The lease ends in May.")
}

func TestWhatCannotBeReadIsRefusedByNameAndNothingIsKept(t *testing.T) {
	f := started(t, []string{"runs.max_input", "2000000"})
	f.Ollama.SetModels(ollamatest.Model{Name: "blind", NoVision: true}, ollamatest.Model{Name: "seer"})
	f.Home.Must("webhooks", "update", "w", "--model", "blind")
	f.Answers(f.Trigger(f.hook, zipArchive), 400, "ZIP")
	f.Answers(f.Trigger(f.hook, parts(`name="q"`, "Sum up", `name="f"; filename="a.zip"`, zipArchive), multipartType), 400, "a.zip", "ZIP")
	f.Answers(f.Trigger(f.hook, photo(80, 80)), 400, "blind cannot see", "such as seer")
	f.Answers(f.Trigger(f.hook, strings.Repeat("x", 2000001)), 413, "runs.max_input")
	f.Answers(f.Trigger(f.hook, gzipped(strings.Repeat("x", 50<<20)), "Content-Encoding: gzip"), 413, "runs.max_input")
	f.Answers(f.Trigger(f.hook, "plain", "Content-Encoding: gzip"), 400, "gzip")
	f.Answers(f.Trigger(f.hook, "plain", "Content-Encoding: br"), 400, "use gzip")
	f.Answers(f.Trigger(f.hook, parts(`name="f"; filename="a"`, "text")[:60], multipartType), 400, "multipart")
	f.Answers(f.Trigger(f.hook, parts(slices.Repeat([]string{`name="f"; filename="a"`, "text"}, 40)...), multipartType), 400, "at most 16")
	f.Answers(f.LLM(f.hook, `{"input":"x","attachments":[{"name":"a","data":"not base64!"}]}`), 400, "attachments[0].data")
	f.Answers(f.Post("/v1/chat/completions", `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"http://a/b.png"}}]}]}`,
		rig.Bearer(f.hook.Secret)), 400, "nothing is fetched")
	f.Equal(f.stored(), nil)
	f.Equal(f.Home.Run("calls", "list").Stdout, "")
}

func TestACallerCannotNameAStoredFile(t *testing.T) {
	f := started(t, nil)
	f.shown(gzipped("private"))
	id := filepath.Base(f.stored()[0])
	f.Answers(f.LLM(f.hook, `{"input":[{"content":"Show it","files":[{"id":"`+id+`","size":30}]}]}`), 200)
	f.Equal(f.LastRequest().Last().Content, "Show it")
}

func TestATokenIsCheckedBeforeTheBodyAndASignatureCoversItsRawBytes(t *testing.T) {
	f := started(t, nil, "--instructions", "What went wrong?")
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.Home.URL, "http://"))
	f.NoErr(err)
	defer conn.Close()
	fmt.Fprint(conn, "POST /v1/webhooks/w/trigger HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer wrong\r\nContent-Length: 9000000\r\n\r\n")
	status, err := bufio.NewReader(conn).ReadString('\n')
	f.NoErr(err)
	f.Holds(status, "401")

	log, _ := logstest.System(1, 2<<20)
	for body, encoding := range map[string]string{log: "identity", gzipped(log): "gzip"} {
		post := func(signed string) rig.Message {
			return f.Post("/v1/webhooks/w/trigger", body, "Content-Encoding: "+encoding,
				signature.RequestHeader+": "+signature.Sign(f.hook.Secret.SigningKey(), time.Now(), []byte(signed)).String())
		}
		f.Answers(post(body+"x"), 401)
		f.Answers(post(body), 200, `"method":"condensed"`)
	}
}

func TestAnEmptyPipeAsksNothing(t *testing.T) {
	f := started(t, nil)
	result := f.Home.Shell(`: | picoclaw-lite send w "Sum up these errors"`)
	f.Holds(result.Stderr, "empty", "-n")
	f.Equal(result.Code, 1)
	f.Equal(len(f.Ollama.Requests()), 0)
	f.Shell(`: | picoclaw-lite send -n w "Hello"`)
}

func TestGitHubsPingStartsNoRun(t *testing.T) {
	f := started(t, nil, "--template", "{{.JSON.issue.title}}")
	f.Answers(f.Trigger(f.hook, `{"zen":"Keep it simple."}`, "X-GitHub-Event: ping"), 200)
	f.Equal(f.Home.Run("calls", "list").Stdout, "")
}

func TestSendCanTryTheWholeJob(t *testing.T) {
	f := started(t, nil, "--template", "Explain {{.JSON.title}}")
	f.Holds(f.Home.Run("send", "w", "x", "--deliver").Stderr, "no callback")
	f.Home.Must("webhooks", "update", "w", "--callback-url", f.Receiver.URL)
	f.Shell(`echo '{"title":"the smoke"}' | picoclaw-lite send w --template --deliver`)
	f.Equal(f.LastRequest().Last().Content, "Explain the smoke")
	f.True(f.NextCallback().Says(ollamatest.Hello))
}

func TestStoredFilesHaveACapAndThoseOfFinishedCallsGoFirst(t *testing.T) {
	f := started(t, []string{"runs.max_input", "1048576", "retention.input_bytes", "2500000"})
	large := func(mark string) string { return photo(80, 80) + strings.Repeat(mark, 1e6) }
	first := f.Outcome(f.Trigger(f.hook, large("a")), 200).CallID
	second := f.Outcome(f.Trigger(f.hook, large("b")), 200).CallID
	f.Ollama.Answer(func(ollamatest.Request) ollamatest.Reply { return ollamatest.Hang() })
	f.Answers(f.Trigger(f.hook, large("c"), "Prefer: respond-async"), 202)
	f.Holds(f.Home.Run("calls", "rerun", first).Stderr, "no longer kept")
	f.Home.Must("calls", "rerun", second)
	f.Answers(f.Trigger(f.hook, large("d"), "Prefer: respond-async"), 503, "retention.input_bytes")
	f.Equal(len(f.stored()), 2)
}

func TestFilesAreInABackupAndArePrunedWithTheirCall(t *testing.T) {
	f := started(t, nil)
	f.Ollama.Script(ollamatest.Hang())
	f.Answers(f.Trigger(f.hook, photo(90, 90), "Prefer: respond-async"), 202)
	f.Ollama.Await(1)
	archive := filepath.Join(t.TempDir(), "backup.tar.gz")
	f.Home.Must("backup", archive)

	restored := rig.NewHome(t, f.Ollama.URL).Set("retention.calls", "1s")
	restored.Must("restore", archive)
	gateway := restored.Gateway("--debug")
	f.Equal(widthOf(f.Ollama.Await(2)[1].Last().Images[0]), 90)
	gateway.Log.Await("pruned")
	gateway.Stop()
	left, err := os.ReadDir(filepath.Join(restored.Dir, "inputs"))
	f.NoErr(err)
	f.Equal(len(left), 0)
}

func TestFileMayBeRepeatedAndANameMayHaveCommasAndSpaces(t *testing.T) {
	f := started(t, nil)
	f.Home.Must("send", "w", "Compare.", "--file", f.Home.Write("a, b.txt", "apples"), "--file", f.Home.Write("c.txt ", "cherries"))
	f.Holds(f.LastRequest().Prompt(), "File a, b.txt:\napples", "cherries")
}

func TestALabelMayHaveSpaces(t *testing.T) {
	f := started(t, nil, "--labels", "needs reply, spam")
	f.Ollama.Script(ollamatest.Text("Needs reply"))
	f.Equal(f.Home.Must("send", "w", "Lunch?"), "needs reply")
}
