package files_test

import (
	"strings"
	"testing"

	"picoclaw-lite/app/e2e/rig"
)

func TestABodyOfTheWrongKindIsRefusedWithItsOwnCure(t *testing.T) {
	f := started(t, nil, "--template", "In {{.Form.room}}")
	f.Answers(f.Trigger(f.hook, "room=living room", formType), 400, "is no form", "--data-urlencode")
	f.True(!f.Trigger(f.hook, "place=hall", formType).Says("is no form"))

	packed := gzipped(`{"input":"x","messages":[]}`)
	for _, path := range []string{"/v1/webhooks/llm", "/v1/chat/completions"} {
		f.Answers(f.Post(path, packed, rig.Bearer(f.hook.Secret), "Content-Encoding: gzip"), 400, "gzipped", "unpacked")
	}

	admin := rig.Bearer(strings.TrimSpace(f.Shell("picoclaw-lite token")))
	f.Answers(f.Post("/v1/webhooks/w/test", parts(`name="input"`, "Hello"), admin, multipartType), 400, "no JSON part")
}

func TestADataURLOfTextInAChatRequestIsNotTakenForAPicture(t *testing.T) {
	f := started(t, nil)
	const path, key = "/v1/chat/completions", `{"url":"data:text/plain,hi"}`
	body := `{"metadata":` + key + `,"messages":[{"role":"user","content":"What does ;base64, mean?"}]}`
	f.Answers(f.Post(path, body, rig.Bearer(f.hook.Secret)), 200)
	body = `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":` + key + `}]}]}`
	f.Answers(f.Post(path, body, rig.Bearer(f.hook.Secret)), 400, "no data: URL in base64")
}
