package template

import (
	"fmt"
	"net/url"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matryer/is"

	"picoclaw-lite/store"
)

func TestATemplateRendersTheBodysTextAndValues(t *testing.T) {
	is := is.New(t)
	const body = `{"title":"{{.Body}} <b>","id":9007199254740993,"ok":false,"none":null,"alerts":[{"n":1},{"n":2}],"a-b":"c"}`
	for template, want := range map[string]string{
		``: body, `{{.Body}}`: body, `{{.JSON.title}}`: "{{.Body}} <b>", `{{.JSON.id}} {{.JSON.ok}}`: "9007199254740993 false",
		`{{range .JSON.alerts}}{{.n}};{{end}}`: "1;2;", `{{.JSON.alerts}}`: `[{"n":1},{"n":2}]`, `{{index .JSON "a-b" | json}}`: `"c"`,
		`{{with index .JSON "absent"}}{{.}}{{else}}-{{end}}`: "-", `{{$t := .JSON.none}}{{or $t "?"}}`: "?", `{{len .JSON.alerts}}`: "2",
	} {
		is.NoErr(Check(template))
		got, err := Render(template, body, nil)
		is.NoErr(err)
		is.Equal(got, want)
	}
}

func TestAFormsFieldShowsAllItsValuesAndIsFalseWhenBlank(t *testing.T) {
	is := is.New(t)
	form := url.Values{"room": {"hall"}, "note": {""}, "topping": {"ham", "egg"}}
	for template, want := range map[string]string{
		`{{.Form.topping}}`: "ham, egg", `{{range .Form.topping}}{{.}};{{end}}`: "ham;egg;", `{{json .Form.room}}`: `"hall"`,
		`{{if .Form.note}}Note{{end}}{{.Form.note}}`: "", `{{or .Form.note "none"}}`: "none", `{{eq .Form.note ""}}`: "true",
		`{{index .Form "first-name"}}`: "",
	} {
		got, err := Render(template, "", form)
		is.NoErr(err)
		is.Equal(got, want)
	}
}

func TestATemplatesNumbersAreNumbers(t *testing.T) {
	is := is.New(t)
	const body = `{"t":35,"h":40.25,"zero":0,"big":12000000,"id":9007199254740993,"s":"on","ok":true,"none":null}`
	for template, want := range map[string]string{
		`{{printf "%.1f %d %03d %s %v" .JSON.t .JSON.t .JSON.h .JSON.h .JSON.big}}`:          "35.0 35 040 40.25 12000000",
		`{{if .JSON.zero}}yes{{else}}no{{end}} {{.JSON.big}} {{.JSON.h}}`:                    "no 12000000 40.25",
		`{{gt .JSON.t 30}} {{gt .JSON.t 100}} {{le .JSON.h 40.25}} {{lt 1 .JSON.h}}`:         "true false true true",
		`{{eq .JSON.t 1 35}} {{ne .JSON.s "on"}} {{eq .JSON.ok true}} {{eq .JSON.none "x"}}`: "true false true false",
		`{{eq .JSON.id "9007199254740993"}} {{ge (len .Body) 5}}`:                            "true true",
	} {
		got, err := Render(template, body, nil)
		is.NoErr(err)
		is.Equal(got, want)
	}
}

func TestATextBesideANumberIsComparedAsTheNumberThatItSpells(t *testing.T) {
	is := is.New(t)
	const body = `{"state":"31.5","t":35,"off":"unavailable","nan":"NaN","id":9007199254740993,"list":[1]}`
	const template = `{{gt .JSON.state 4}} {{eq 31.5 .JSON.state}} {{gt .JSON.t "100"}} {{lt .Form.age 18}} {{gt .JSON.state "4"}}`
	got, err := Render(template, body, url.Values{"age": {" 9"}})
	is.NoErr(err)
	is.Equal(got, "true true false true false")
	for _, field := range []string{"off", "nan", "id", "list"} {
		_, err := Render("{{eq .JSON."+field+" 9007199254740992}}", body, nil)
		is.True(strings.Contains(fmt.Sprint(err), "both must be numbers"))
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
		_, err := Render(c.template, c.body, nil)
		is.Equal(store.CodeOf(err), store.Invalid)
		is.True(strings.Contains(err.Error(), c.words))
	}
}

func TestATemplateIsCheckedWhenSaved(t *testing.T) {
	is := is.New(t)
	for template, words := range map[string]string{
		`{{.title}}`: ".title", `{{if .body}}x{{end}}`: ".body", `{{.Body.x}}`: ".Body.x", `{{shout .Body}}`: "shout",
		`{{.JSON.title`: "lacks its }}", `{{.Title}}`: ".Title is unknown",
		`{{template "template" .}}`: "another", `{{define "x"}}{{end}}`: "define", strings.Repeat("x", maxTemplate+1): "shorten",
	} {
		is.True(strings.Contains(fmt.Sprint(Check(template)), words))
	}
}

func wantInvalid(t *testing.T, err error, words string) {
	t.Helper()
	jargon := regexp.MustCompile(`template: |t:\d|executing|interface \{|reflect|_value|_round|EOF|operand|nil`)
	if store.CodeOf(err) != store.Invalid || !strings.Contains(err.Error(), words) || jargon.MatchString(err.Error()) {
		t.Errorf("got the error %.400v, want plain words with %q", err, words)
	}
}

func TestATemplateIsBoundedWhateverItDoes(t *testing.T) {
	body := `{"n":1000000000000,"long":"` + strings.Repeat("<", 900_000) + `"}`
	for template, words := range map[string]string{
		`{{$s := .Body}}{{range 40}}{{$s = print $s $s}}{{end}}`:         "{{$s = print $s $s}} makes too much text",
		`{{$s := .Body}}{{range 40}}{{$s = printf "%q" $s}}{{end}}`:      "too much text",
		`{{$s := .Body}}{{range 40}}{{$s = js $s}}{{end}}`:               "too much text",
		`{{$s := "a"}}{{range 40}}{{$s = json $s}}{{end}}`:               "too much text",
		`{{$s := println` + strings.Repeat(" .Body", 2000) + `}}`:        "too much text",
		`{{$s := printf "` + strings.Repeat("%[1]s", 3000) + `" .Body}}`: "too much text",
		strings.Repeat(`{{$s := html .Body}}`, 500):                      "too much text",
		`{{printf "%999999d" 1}}`:                                        "too much text",
		`{{range .JSON.n}}{{end}}`:                                       "{{range .JSON.n}} needs a list",
		`{{range 1000000000000}}{{continue}}{{end}}`:                     "repeats more than 100000 times",
		`{{range 999}}{{range 999}}{{range 999}}{{end}}{{end}}{{end}}`:   "repeats more than",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		synctest.Test(t, func(t *testing.T) { // time stands still, so that a busy machine does not meet the deadline first
			_, err := Render(template, body, nil)
			wantInvalid(t, err, words)
		})
		runtime.ReadMemStats(&after)
		is.New(t).True(after.TotalAlloc-before.TotalAlloc < 150<<20)
	}
}

// slow is a text that takes a second to read.
type slow struct{}

func (slow) String() string { time.Sleep(time.Second); return "" }

func TestATemplateEndsAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := Root{}.Render(`{{range 50}}{{if eq $ "a"}}{{end}}{{end}}`, slow{})
		is.New(t).Equal(fmt.Sprint(err), "{{range 50}} takes longer than 2s")
	})
}

func TestPrintfTakesNumbersThatCameAsTextAndNeverGarbles(t *testing.T) {
	const body = `{"heat":"31.5","word":"warm","none":null,"id":9007199254740993,"list":[1,"a"],"on":true,"odd":"%!x"}`
	for template, want := range map[string]string{
		`{{printf "%.1f %d%%!" .JSON.heat .JSON.heat}}`:                                   "31.5 32%!",
		`{{printf "%d %s %t %.2s|%s" .JSON.id .JSON.list .JSON.on .JSON.word .JSON.odd}}`: `9007199254740993 [1,"a"] true wa|%!x`,
		`{{print .JSON.list}} {{print 1 2}} {{urlquery "a b"}}`:                           `[1,"a"] 1 2 a+b`,
	} {
		got, err := Render(template, body, nil)
		is.New(t).NoErr(err)
		is.New(t).Equal(got, want)
	}
	for template, words := range map[string]string{
		`{{printf "%.1f" .JSON.none}}`:   `{{printf "%.1f" .JSON.none}} is missing or null`,
		`{{.JSON.word | printf "%.1f"}}`: `{{.JSON.word | printf "%.1f"}} cannot show "warm" with %f`,
		`{{printf "%d %d" .JSON.heat}}`:  "one value for each %", `{{printf "%d" 1 2}}`: "one value for each %",
		`{{printf "%d%" 5}}`: "write %% for a percent sign", `{{print "a" .JSON.none}}`: "missing or null",
	} {
		_, err := Render(template, body, nil)
		wantInvalid(t, err, words)
	}
}

func TestErrorsAreInPlainWords(t *testing.T) {
	for template, words := range map[string]string{
		"a\n{{.Body\nb": "line 3: ", `{{.JSON`: "a {{ lacks its }}", `{{if .Body}}`: "lacks its {{end}}", `{{}}`: "nothing between",
		`{{.JSON.a-b}}`: "needs index", `{{title}}`: "starts with a dot", `{{.Body}`: "line 1", `{{end}}`: "unexpected {{end}}",
	} {
		wantInvalid(t, Check(template), words)
	}
	for template, words := range map[string]string{
		"é\né {{.JSON.a.b}} é": `({{.JSON.a.b}} needs the field "b", which is missing)`,
		`{{.JSON.text.b}}`:     "{{.JSON.text.b}} is missing", `{{.JSON.none.b}}`: "missing or null",
		`{{index .JSON.list 5}}`: "past the end", `{{index .JSON.none 0}}`: "missing or null", `{{len 5}}`: "{{len 5}} cannot be used",
		`{{len}}`: "too few", `{{if gt .JSON.none 1}}{{end}}`: "{{if gt .JSON.none 1}} is missing or null",
		`{{slice .JSON.text 0 9}}`: "past the end", `{{printf 1}}`: "cannot be used",
	} {
		_, err := Render(template, `{"a":{},"text":"x","none":null,"list":[]}`, nil)
		wantInvalid(t, err, words)
	}
}

func TestBrokenJSONIsShownWhereItBreaks(t *testing.T) {
	for body, words := range map[string]string{
		"{\n  \"tür\": 1,}": `breaks at line 2, column 12, at the end of "{\n  \"tür\": 1,}"`, `{"a":`: "ends too soon", ``: "ends too soon",
	} {
		_, err := Render(`{{.JSON.a}}`, body, nil)
		wantInvalid(t, err, words)
	}
}

type firstValue []string

func (f firstValue) String() string { return f[0] }

func TestAnotherRootHasItsOwnFields(t *testing.T) {
	is := is.New(t)
	root := Root{Setting: "other", Texts: []string{"output"}, Objects: []string{"extra"}, Example: "{{.output}}"}
	wantInvalid(t, root.Check(`{{.Body}}`), "other cannot be used (.Body is unknown): write it like {{.output}}")
	data, err := Decode(`{"output":"Hot.","extra":{}}`)
	is.NoErr(err)
	data.(map[string]any)["extra"] = map[string]firstValue{"heat": {"31.5", "7"}}
	got, err := root.Render(`{{.output}} {{.extra.heat}} {{printf "%.0f" .extra.heat}} {{eq .extra.heat "31.5"}}`, data)
	is.NoErr(err)
	is.Equal(got, "Hot. 31.5 32 true")
}

func FuzzNoTemplatePanics(f *testing.F) {
	for _, seed := range []string{`{{range $i, $x := .JSON.a}}{{printf "%[2]d %v" $i $x}}{{else}}{{1i}}{{end}}`, "\n{{- (index .JSON `a`).b -}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, template string) {
		if _, err := Render(template, `{"a":[1,null,{"b":"c"}]}`, nil); err != nil && !strings.Contains(template, "t:") {
			is.New(t).True(!strings.Contains(err.Error(), "template: t:"))
		}
	})
}
