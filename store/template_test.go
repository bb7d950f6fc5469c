package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestATemplateRendersTheBodysTextAndValues(t *testing.T) {
	is := is.New(t)
	const body = `{"title":"{{.Body}} <b>","id":9007199254740993,"ok":false,"none":null,"alerts":[{"n":1},{"n":2}],"a-b":"c"}`
	for template, want := range map[string]string{
		``: body, `{{.Body}}`: body, `{{.JSON.title}}`: "{{.Body}} <b>", `{{.JSON.id}} {{.JSON.ok}}`: "9007199254740993 false",
		`{{range .JSON.alerts}}{{.n}};{{end}}`: "1;2;", `{{.JSON.alerts}}`: `[{"n":1},{"n":2}]`, `{{index .JSON "a-b" | json}}`: `"c"`,
		`{{with index .JSON "absent"}}{{.}}{{else}}-{{end}}`: "-", `{{$t := .JSON.none}}{{or $t "?"}}`: "?", `{{len .JSON.alerts}}`: "2",
	} {
		is.NoErr(checkTemplate(template))
		got, err := WebhookSettings{Template: template}.Render(body)
		is.NoErr(err)
		is.Equal(got, want)
	}
}

func TestAMissingFieldIsAnErrorAndNeverNoValue(t *testing.T) {
	is := is.New(t)
	for _, c := range []struct{ template, body, words string }{
		{`{{.JSON.title}}`, `{}`, "title"},
		{`{{.JSON.title}}`, `plain text`, "not JSON"},
		{`{{.JSON.title}}`, `{"title":null}`, "({{.JSON.title}} is missing or null)"},
		{`{{index .JSON "title"}}`, `{}`, "missing"},
		{`{{range .JSON}}{{.a.b}}{{end}}`, `[{"a":{}}]`, `"b"`},
		{`{{range .JSON}}{{$.Body}}{{end}}`, "[" + strings.Repeat("1,", 1000) + "1]", "1 MiB"},
	} {
		_, err := WebhookSettings{Template: c.template}.Render(c.body)
		is.Equal(CodeOf(err), Invalid)
		is.True(strings.Contains(err.Error(), c.words))
	}
}

func TestATemplateIsCheckedWhenSaved(t *testing.T) {
	is := is.New(t)
	for template, words := range map[string]string{
		`{{.title}}`: ".title", `{{if .body}}x{{end}}`: ".body", `{{.Body.x}}`: ".Body.x", `{{.JSON`: "unclosed", `{{shout .Body}}`: "shout",
		`{{template "template" .}}`: "another", `{{define "x"}}{{end}}`: "define", strings.Repeat("x", maxTemplate+1): "shorten",
	} {
		is.True(strings.Contains(fmt.Sprint(checkTemplate(template)), words))
	}
}
