package openai

import (
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/matryer/is"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// A watcher may miss any state of a run, so these are the states that it saw.
func TestAStreamNeverRepeatsOrSplicesText(t *testing.T) {
	for name, c := range map[string]struct {
		seen   []web.Progress
		output string
		sent   string // pieces between bars, and "!" for an error
	}{
		"nothing was seen":             {nil, "Hello", "Hello"},
		"text grows":                   {[]web.Progress{{Text: "He"}, {Text: "He"}, {Text: "Hell"}}, "Hello", "He|ll|o"},
		"the answer loses its spaces":  {[]web.Progress{{Text: "Hello "}}, "Hello", "Hello "},
		"a retry says the same":        {[]web.Progress{{Text: "Hel"}, {}, {Text: "H"}}, "Hello", "Hel|lo"},
		"a retry says something else":  {[]web.Progress{{Text: "Yes"}, {}}, "No", "Yes|!"},
		"a retry stops short":          {[]web.Progress{{Text: "Yes, but"}, {}}, "Yes", "Yes, but|!"},
		"words lead up to a tool call": {[]web.Progress{{Text: "Wait."}, {Steps: 2}}, "Done", `Wait.|\n\nDone`},
	} {
		t.Run(name, func(t *testing.T) {
			is, recorder := is.New(t), httptest.NewRecorder()
			stream := &chunks{stream: web.NewStream(recorder)}
			for _, state := range c.seen {
				is.NoErr(stream.progress(state))
			}
			err := stream.end(store.Call{Result: store.Result{Output: c.output}})
			var sent []string
			for _, match := range regexp.MustCompile(`"content":"([^"]*)"`).FindAllStringSubmatch(recorder.Body.String(), -1) {
				sent = append(sent, match[1])
			}
			if err != nil {
				sent = append(sent, "!")
			}
			is.Equal(strings.Join(sent, "|"), c.sent)
			is.Equal(strings.HasSuffix(recorder.Body.String(), "data: [DONE]\n\n"), err == nil)
		})
	}
}

func TestAnIdleStreamSendsAComment(t *testing.T) {
	is, recorder := is.New(t), httptest.NewRecorder()
	is.NoErr((&chunks{stream: web.NewStream(recorder)}).progress(web.Progress{Idle: true}))
	is.Equal(recorder.Body.String(), ": waiting\n\n")
}
