package gateway_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
)

// notifier creates a webhook whose own callback is the receiver. The settings are pairs of a name and its value.
func (s *site) notifier(format string, settings ...any) hook {
	s.t.Helper()
	change := store.Change{}.Set("callback_url", s.receiver.URL+"/t0ken?chat_id=-4242").Set("callback_format", format)
	for i := 0; i < len(settings); i += 2 {
		change.Set(settings[i].(string), settings[i+1])
	}
	fields, err := store.MarshalText(change)
	s.NoErr(err)
	return s.webhook("," + fields[1:len(fields)-1])
}

// told makes a call that the model answers so, and returns its callback.
func (h hook) told(reply ollamatest.Reply, fields ...string) rig.Message {
	h.s.t.Helper()
	before := len(h.s.receiver.Await(0))
	h.s.ollama.Script(reply)
	h.queue("x", fields...)
	return h.s.receiver.Await(before + 1)[before]
}

func (h hook) patch(body string) rig.Message { return h.s.admin("PATCH", h.path(""), body) }

func replyWith(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		rig.Status(status, headers...)(w, r)
		fmt.Fprint(w, body)
	}
}

// words returns what a person would be shown of a callback.
func words(got rig.Message) string {
	if got.Header.Get("Content-Type") != "application/json" {
		return got.Body
	}
	body := rig.As[struct{ Content, Text string }](got)
	return body.Content + body.Text
}

func TestEachServiceGetsItsOwnFieldsAndTextThatPingsNobody(t *testing.T) {
	const answer = "@here <!channel> <@1> & \"a_b\"\n# [x](https://a.example/b_c) me@a.example"
	for format, want := range map[string]string{
		"text": answer, "ntfy": answer,
		"discord": `{"content":"**notes**\n@here \\<!channel\\> \\<@1\\> & \"a\\_b\"\n\\# \\[x](https://a.example/b_c) me@a.example",` +
			`"flags":4,"allowed_mentions":{"parse":[]}}`,
		"slack": `{"text":"notes\n@here &lt;!channel&gt; &lt;@1&gt; &amp; \"a_b\"\n# [x](https://a.example/b_c) me@a.example",` +
			`"mrkdwn":false,"link_names":false,"unfurl_links":false,"unfurl_media":false}`,
		"telegram": `{"chat_id":"-4242","text":"notes\n@` + "\u2060here <!channel> <@\u20601>" +
			` & \"a_b\"\n# [x](https://a.example/b_c) me@a.example","link_preview_options":{"is_disabled":true}}`,
	} {
		t.Run(format, func(t *testing.T) {
			s := newSite(t)
			h := s.notifier(format)
			got := h.told(ollamatest.Text(answer))
			s.Equal(got.Body, want)
			s.Equal(strings.HasSuffix(got.Path, "chat_id=-4242&wait=true"), format == "discord")
			s.Equal(got.Header.Get("Title") == "notes", format == "ntfy")
			s.Equal(got.Header.Get("X-Webhook-Signature") == sign(h.key(), s.clock.wall().Unix(), got.Body), format == "text")
			s.True(strings.Contains(words(h.told(ollamatest.Failure(400, "no such luck"))), "The call failed: "))
		})
	}
}

func TestALongAnswerIsCutAtACharacterAndSaysWhereTheRestIs(t *testing.T) {
	for format, limit := range map[string]int{"ntfy": 4095, "discord": 2000, "slack": 4000, "telegram": 4096} {
		t.Run(format, func(t *testing.T) {
			s := newSite(t)
			h := s.notifier(format, "callback_if", "{{.metadata.absent}}")
			for _, unit := range []string{"ab", "é😀", "<*& @a"} {
				var answer strings.Builder
				for i := range 2000 {
					fmt.Fprint(&answer, unit, i)
				}
				text := words(h.told(ollamatest.Text(answer.String())))
				size := len(utf16.Encode([]rune(text)))
				if format == "ntfy" {
					size = len(text)
				}
				s.True(size <= limit && size > limit-6)
				s.True(utf8.ValidString(text) && !strings.ContainsRune(text, utf8.RuneError))
				_, rest, _ := strings.Cut(text, "…\n\nThe rest: picoclaw-lite calls show ")
				s.Equal(h.peek(rest[:36]).Output, answer.String())
				s.True(strings.Contains(rest, "absent")) // the cause outlives the cut
			}
		})
	}
}

func TestATemplateMakesTheMessageOrElseThePlainOneSaysWhyNot(t *testing.T) {
	s := newSite(t)
	h := s.notifier("text", "callback_template", "{{.metadata.room}}: {{.output}}{{.error_code}}")
	s.Equal(h.told(ollamatest.Text("Warm."), `"metadata":{"room":"Küche"}`).Body, "Küche: Warm.")
	s.Equal(h.told(ollamatest.Text("Warm.")).Body,
		"Warm.\n\n(callback_template failed: {{.metadata.room}} needs the field \"room\", which is missing)")

	h.patch(`{"callback_template":"All is well: {{.output}}"}`)
	s.True(strings.HasPrefix(h.told(ollamatest.Failure(400, "no such luck")).Body, "The call failed: "))
	h.patch(`{"callback_template":"{{.error_code}}"}`)
	s.True(strings.HasPrefix(h.told(ollamatest.Failure(400, "no such luck")).Body, "The call failed: "))
	h.patch(`{"callback_template":"It has {{.status}}. {{.error}}"}`)
	s.True(h.told(ollamatest.Failure(400, "no such luck")).Says("It has failed. ", "no such luck"))
}

func TestAFieldNamedStatusElsewhereDoesNotHideAFailure(t *testing.T) {
	s := newSite(t)
	h := s.notifier("text")
	for _, template := range []string{
		"{{.metadata.status}}: {{.output}}", "Verdict: {{with .output_json}}{{.status}}{{end}}", "{{.output_json.error}}",
	} {
		h.patch(`{"callback_template":"` + template + `"}`)
		got := h.told(ollamatest.Failure(400, "no such luck"), `"metadata":{"status":"firing"}`)
		s.True(got.Says("The call failed: ", "no such luck") && !got.Says("callback_template"))
	}
}

func TestAPersonIsToldThatAnAnswerRanOutOfTokens(t *testing.T) {
	s := newSite(t)
	const want = "Check sda and…\n\n(The answer ran out of tokens: raise the webhook's max_tokens.)"
	cutOff := ollamatest.Reply{Content: "Check sda and", DoneReason: "length"}
	h := s.notifier("text")
	s.Equal(h.told(cutOff).Body, want)
	h.patch(`{"callback_template":"{\"text\":\"{{.output}}\"}"}`)
	s.Equal(words(h.told(cutOff)), want)
	h.patch(`{"callback_template":"","callback_format":"goclaw"}`)
	s.True(h.told(cutOff).Says(`"output":"Check sda and"`, `"finish_reason":"length"`))
}

func TestDiscordGetsNoBackslashInsideALink(t *testing.T) {
	s := newSite(t)
	const links = "https://a.example/@b_c https://a.example/Küche_(Raum)#a_b https://a.example/?q=a,b_c"
	s.Equal(words(s.notifier("discord").told(ollamatest.Text(links+" a_b"))), "**notes**\n"+links+` a\_b`)
}

func TestAnAnswerCannotBreakOutOfATemplateOfJSON(t *testing.T) {
	s := newSite(t)
	const answer = "a\",\"admin\":true,\"b\":\"\\\n"
	h := s.notifier("text", "callback_template", `{ "quoted":"Says {{.output}}!", "bare":{{json .output}}, "all":{{.metadata}} }`)
	got := h.told(ollamatest.Text(answer+"z"), `"metadata":{"k":["\""]}`)
	s.Equal(got.Header.Get("Content-Type"), "application/json")
	s.Equal(rig.As[map[string]any](got), map[string]any{
		"quoted": "Says " + answer + "z!", "bare": answer + "z", "all": map[string]any{"k": []any{`"`}},
	})
	h.patch(`{"callback_template":"{{if .output}}[{\"a\":\"{{.output}}\"}]{{end}}"}`)
	s.Equal(rig.As[[]map[string]string](h.told(ollamatest.Text(answer+"z"))), []map[string]string{{"a": answer + "z"}})
	h.patch(`{"callback_template":"{\"n\":{{.output}}}"}`)
	s.Equal(h.told(ollamatest.Text(`1,"admin":true`)).Body, "1,\"admin\":true\n\n(callback_template failed: it does not make valid JSON)")
}

func TestATemplateOfJSONEscapesWhatItPrintsExactlyOnce(t *testing.T) {
	s := newSite(t)
	const answer, metadata = "Door\n\"open\"", `{"k\":\"\",\"admin":"v"}`
	h := s.notifier("text")
	for template, want := range map[string]map[string]string{
		`{"m":{{json (printf "Alert: %s" .output)}}}`:               {"m": "Alert: " + answer},
		`{"m":{{printf "%q" .output}}}`:                             {"m": answer},
		`{"m":"{{printf "%.5s" .output}}"}`:                         {"m": "Door\n"},
		`{"m":"{{urlquery .output}}"}`:                              {"m": url.QueryEscape(answer)},
		`{"m":"{{eq .output "Door\n\"open\""}}"}`:                   {"m": "true"},
		`{"m":"\"{{.metadata}}\\","n":{{json .output}}}`:            {"m": `"` + metadata + `\`, "n": answer},
		`{"m":""{{range $k, $v := .metadata}},"{{$k}}":"v"{{end}}}`: {"m": "", `k":"","admin`: "v"},
	} {
		h.patch(fmt.Sprintf(`{"callback_template":%q}`, template))
		s.Equal(rig.As[map[string]string](h.told(ollamatest.Text(answer), `"metadata":`+metadata)), want)
	}
}

func TestCallbackIfHoldsBackAnAnswerButNeverAFailure(t *testing.T) {
	for _, format := range []string{"goclaw", "text"} {
		t.Run(format, func(t *testing.T) {
			s := newSite(t)
			h := s.notifier(format, "callback_if", "{{.output_json.urgent}}", "output_schema", json.RawMessage(`{"type":"object"}`))
			s.ollama.Script(ollamatest.Text(`{"urgent":false}`))
			id := h.queue("x")
			s.log.Await("callback skipped")
			s.Equal(h.detail(id).DeliveryStatus, store.Skipped)
			s.True(h.told(ollamatest.Text(`{"urgent":true}`)).Says("true"))
			s.True(h.told(ollamatest.Failure(400, "no such luck")).Says("no such luck"))
			s.True(h.told(ollamatest.Text(`{"other":1}`)).Says("other", "callback_if failed"))
			s.Equal(len(s.receiver.Await(3)), 3)
		})
	}
}

func TestOnlyTheGoClawFormatTellsOfACancelledOrExpiredCall(t *testing.T) {
	s := newSite(t)
	program, person := s.notifier("goclaw", "callback_if", "false"), s.notifier("ntfy")
	defer s.webhook("").hold()()
	for _, h := range []hook{person, program} {
		h.do("DELETE", "/v1/calls/"+h.queue("x"), "")
		call, err := s.db.Call(store.DefaultTenant, h.queue("x"))
		s.NoErr(err)
		_, err = s.openStore().Finish(&call, store.Result{Failure: store.Errorf(store.CallExpired, "too late")}, nil)
		s.NoErr(err)
	}
	s.clock.Advance(5 * second)
	s.log.AwaitCount("callback skipped", 2)
	got := s.receiver.Await(2)
	s.True(len(got) == 2 && got[0].Says(`"status":"failed"`, "cancelled") && got[1].Says(`"status":"failed"`, "expired"))
}

func TestAURLThatACallerNamesGetsNoneOfTheWebhooksSettings(t *testing.T) {
	s := newSite(t)
	h := s.notifier("slack", "callback_if", "false", "callback_template", "x", "callback_headers", []string{"X-Key: k3y"})
	got := h.told(ollamatest.Text("Hi."), callback(s.receiver.URL+"/t0ken?chat_id=-4242"))
	s.True(got.Says(`"output":"Hi."`) && got.Header.Get("X-Key") == "")
}

func TestAServicesPauseHoldsBackItsOtherMessagesAndUsesUpNoRetry(t *testing.T) {
	for format, c := range map[string]struct {
		answer http.HandlerFunc
		waits  []int // milliseconds
	}{
		"discord":  {replyWith(429, `{"retry_after":64.57,"global":false}`), []int{64570}},
		"slack":    {replyWith(429, "rate_limited", "Retry-After: 31"), []int{31000}},
		"telegram": {replyWith(429, `{"ok":false,"error_code":429,"parameters":{"retry_after":9}}`), []int{9000}},
		"ntfy":     {replyWith(429, `{"code":42901}`), []int{5e3, 10e3, 20e3, 40e3, 80e3, 160e3, 320e3, 600e3}},
	} {
		t.Run(format, func(t *testing.T) {
			s := newSite(t)
			h := s.notifier(format)
			s.receiver.Always(c.answer)
			var ids []string
			for i := range 3 {
				s.ollama.Script(ollamatest.Text(fmt.Sprint("answer ", i)))
				ids = append(ids, h.result(h.queue("x")).CallID)
			}
			const refusals = 9
			for i := range refusals {
				wait := second / 1000 * time.Duration(c.waits[min(i, len(c.waits)-1)])
				wait = s.clock.await(wait-time.Millisecond, wait)
				s.Equal(len(s.receiver.Await(0)), i+1)
				if i == refusals-1 {
					s.receiver.Always(rig.Status(200))
				}
				s.clock.Advance(wait)
			}
			s.log.AwaitCount("callback delivered", 3)
			for i, got := range s.receiver.Await(refusals + 3)[refusals:] {
				s.True(got.Says(fmt.Sprint("answer ", i)))
				s.Equal(h.detail(ids[i]).Attempts, 1)
			}
		})
	}
}

func TestAReceiversReasonIsKeptWithoutTheSecretsThatItEchoes(t *testing.T) {
	s := newSite(t)
	address := strings.Replace(s.receiver.URL, "//", "//al1ce:pa%24sw0rd@", 1) + "/bot123456:AAH-t0k_en/s%C3%A9cret?auth=qu3ry%2Bv4lue&b4re"
	basic := base64.StdEncoding.EncodeToString([]byte("al1ce:pa$sw0rd"))
	s.receiver.Always(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(400)
		fmt.Fprintln(w, "chat not\r\n\x1bfound \xff", r.RequestURI, r.URL.Path, url.QueryEscape(r.URL.Path), r.URL.Query(),
			r.Header.Get("Authorization"), r.Header.Get("X-Key"), strings.Repeat("and so on ", 5000))
	})
	h := s.notifier("goclaw", "callback_url", address, "callback_headers", map[string]string{"x-key": "h3ader-value"})
	own, named := h.queue("x"), h.queue("x", callback(address))
	s.log.AwaitCount("callback failed", 2)
	s.Equal(s.receiver.Await(1)[0].Header.Get("Authorization"), "Basic "+basic)
	reason := h.detail(own).LastError
	s.True(strings.HasPrefix(reason, "the receiver answered 400 Bad Request: chat not found") && len(reason) < 500)

	shown := s.log.String() + h.patch(`{"name":"other"}`).Body + s.admin("POST", h.path("/rotate"), "").Body
	for _, path := range []string{"/v1/webhooks", h.path(""), h.path("/calls"), h.path("/calls/" + own), h.path("/calls/" + named)} {
		shown += s.admin("GET", path, "").Body
	}
	rig.NewChecks(t).Lacks(shown, "al1ce", "sw0rd", basic[:16], "123456:", "t0k_en", "écret", "A9cret", "qu3ry", "v4lue", "b4re", "h3ader")
}

func TestAWebhookThatIsReadAndSentBackKeepsItsURLAndHeadersUntilItMoves(t *testing.T) {
	s := newSite(t)
	h := s.notifier("text", "callback_headers", []string{"authorization: Bearer k3y", "Content-Type: text/csv"})
	whole := s.admin("GET", h.path(""), "")
	s.True(whole.Says(`"callback_url":"`+s.receiver.URL+`/…"`, `"callback_headers":{"Authorization":"…","Content-Type":"…"}`))
	s.Equal(h.patch(whole.Body).Status, 200)
	got := h.told(ollamatest.Text("Hi."))
	s.Equal([]string{got.Path, got.Header.Get("Authorization"), got.Header.Get("Content-Type")},
		[]string{"/t0ken?chat_id=-4242", "Bearer k3y", "text/csv"})

	h.patch(`{` + callback(s.receiver.URL+"/other") + `,"callback_headers":{"Authorization":"…","Tags":"a, b"}}`)
	got = h.told(ollamatest.Text("Hi."))
	s.Equal([]string{got.Path, got.Header.Get("Authorization"), got.Header.Get("Tags")}, []string{"/other", "Bearer k3y", "a, b"})

	for _, headers := range []string{"", `,"callback_headers":{"Authorization":"…"}`} {
		h.patch(`{"callback_headers":{"Authorization":"Bearer k3y"}}`)
		s.receiver = rig.NewReceiver(t)
		s.True(!h.patch(`{` + callback(s.receiver.URL) + headers + `}`).Says("callback_headers"))
		s.Equal(h.told(ollamatest.Text("Hi.")).Header.Get("Authorization"), "")
	}
}

func TestACallbackThatCouldNeverWorkIsRefusedWhenSaved(t *testing.T) {
	s := newSite(t)
	h := s.notifier("discord")
	for change, cause := range map[string]string{
		`"callback_format":"teams"`:                                   "slack or telegram",
		`"callback_format":"telegram",` + callback(s.receiver.URL):    "chat_id",
		`"callback_format":"goclaw","callback_template":"x"`:          "such as text",
		`"callback_template":"{{.Output}}"`:                           ".Output is unknown",
		`"callback_if":"{{if .output}}"`:                              "callback_if cannot be used",
		callback("http://127.0.0.1:9/…"):                              "whole URL",
		`"callback_headers":7`:                                        "object of strings",
		`"callback_headers":["Bearer s3cret"]`:                        "Name: value",
		`"callback_headers":["Bearer s3cret:x"]`:                      "Name: value",
		`"callback_headers":{"A":"s3cret\r\nB: c"}`:                   "one line",
		`"callback_headers":["A: s3cret","a: c"]`:                     "once",
		`"callback_headers":{"A":"…"}`:                                "give the value",
		`"callback_headers":{"content-length":"1"}`:                   "sets Content-Length itself",
		`"callback_headers":{"webhook-signature":"s3cret"}`:           "sets Webhook-Signature itself",
		`"callback_headers":{"Content-Type":"text/plain"}`:            "always JSON",
		`"callback_url":"","callback_headers":{"A":"s3cret"}`:         "set a callback_url",
		`"callback_headers":{"A":"` + strings.Repeat("a", 9e3) + `"}`: "shorten",
	} {
		reply := h.patch("{" + change + "}")
		s.refused(reply, 400, store.Invalid, cause)
		s.True(!reply.Says("s3cret"))
	}
}
