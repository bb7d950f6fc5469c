package input_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"picoclaw-lite/agent/input"
)

func TestHTMLKeepsItsMeaning(t *testing.T) {
	long := strings.Repeat("long ", 20) + "note"
	for source, want := range map[string]string{
		"Now <del>49</del><ins>39</ins>, <s>9</s>":             "Now ~~49~~39, ~~9~~",
		"1 &lt; 2 &amp;&amp; a_b * <b>c</b>&nbsp;&amp;lt;":     "1 < 2 && a_b * c &lt;",
		"<h2>Steps</h2><ol start=3><li>Boil<ul><li>well</ol>":  "## Steps\n\n3. Boil\n   \n   - well",
		"<div>a</div><div>b<br>c</div><blockquote>said":        "a\n\nb\nc\n\n> said",
		"<pre>a &lt; b\n  c</pre>":                             "```\na < b\n  c\n```",
		"<script>x</script><nav><nav></nav>Menu</nav><svg/>Hi": "Hi",
		"<table><tr><th>Day<th>Tea<th>Cost<tr><td rowspan=2>Mon<td>Chai<td>3<tr><td>Mate<td>4"://
		"| Day | Tea | Cost |\n|---|---|---|\n| Mon | Chai | 3 |\n| Mon | Mate | 4 |",
		"<table><tr><td colspan=2 rowspan=2>A<td>B<tr><td>C<tr><td>D<td><td>F"://
		"| A | A | B |\n|---|---|---|\n| A | A | C |\n| D |  | F |",
		"<table><caption>Menu</caption><tr><td><p>a</p><p>b|c</p><td><ul><li>x<li>y</ul>"://
		"Menu\n| a b\\|c | - x - y |\n|---|---|",
		"<table><thead><tr><th rowspan=0>A<th>B<tbody><tr><td>1<td>2": "| A | B |\n|---|---|\n| 1 | 2 |",
		"<table><tr><td colspan=2>" + long + "<td>1":                  "| " + long + " | (same) | 1 |\n|---|---|---|",
		"<table><tr><td><h1>Bill</h1><tr><td>Hi<td><table><tr><td>Sum<td>5</table></table>"://
		"# Bill\n\nHi\n\n| Sum | 5 |\n|---|---|",
	} {
		wantText(t, declared("text/html", source), want)
	}
}

func TestInvisiblePaddingIsLeftOutOfAPage(t *testing.T) {
	for _, padding := range []string{"&zwnj;&nbsp;", "&#847; ", "&#847;&zwnj;&nbsp;&#8199;&shy;\n"} {
		wantText(t, declared("text/html", "<div>Sale"+strings.Repeat(padding, 90)+"</div>Ship&shy;ped"), "Sale\n\nShipped")
	}
	wantText(t, declared("text/html", "می&zwnj;روم"), "می\u200cروم")
}

func TestASelfClosedTagDoesNotSwallowThePage(t *testing.T) {
	wantText(t, file(`<html><head><title/><script src="a.js"/></head><body><p>Hello</p></body></html>`), "Hello")
}

func TestAListOfTasksShowsWhichAreDone(t *testing.T) {
	wantText(t, file(`<html><ul><li><input type="checkbox" checked />milk<li><input type=checkbox> eggs<input>`), "- [x] milk\n- [ ] eggs")
}

func TestLinksAreListedOnlyForAWebPage(t *testing.T) {
	page := file(`<html>See <a href="more?a=1&amp;b">the <b>list</b></a><a href="#top">.</a> <a href="mailto:a@b.test">Ann</a>`)
	wantText(t, page, "See the list. Ann")
	page.URL, _ = url.Parse("https://tea.test/shop/")
	wantText(t, page, "See the list. Ann\n\nLinks:\nthe list: https://tea.test/shop/more?a=1&b")
}

func TestNoPageMultipliesWithoutBound(t *testing.T) {
	page := func(source ...string) input.File { return declared("text/html", strings.Join(source, "")) }
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<font size=%d>", i)
	}
	wantText(t, page("<p>", unclosed.String(), strings.Repeat("<p>a", 5000)), strings.Repeat("a\n\n", 4999)+"a")
	wantText(t, page(strings.Repeat("<div>", 100_000), "deep"), "deep")
	wantText(t, page(strings.Repeat("<blockquote>", 400), "deep"), strings.Repeat("> ", 8)+"deep")
	wantText(t, page(strings.Repeat("<img src='data:"+strings.Repeat("A", 1<<20)+"'>", 6), "saved"), "saved")
	refuses(t, page(strings.Repeat("<blockquote>", 600)), input.Options{}, "nests too deeply")
	refuses(t, page("<ul><li><pre>", strings.Repeat("a\n", 500_001)), input.Options{}, "500,000 lines")
	refuses(t, page(strings.Repeat("a</br>b</p>", 50_001)), input.Options{}, "100,000 elements")
	refuses(t, page("<table><tr><td colspan=999999999 rowspan=999999999>wide<td>", strings.Repeat("<tr>", 9000)), input.Options{}, "4 MiB")
}
