package tools

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const maxLinks = 50

// readable returns the text that a reader of the page would see, without its menus, and up to maxLinks of its links.
// It builds no tree, so neither time nor memory depends on how deeply the page nests.
func readable(page string, base *url.URL) (text string, links []string) {
	r := pageReader{base: base}
	tokens := html.NewTokenizer(strings.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		switch token := tokens.Token(); {
		case r.skips(token):
		case token.Type == html.TextToken:
			r.write(token.Data)
		case token.Type == html.EndTagToken:
			r.close(token.DataAtom)
		default:
			r.open(token)
		}
	}
	return r.text.String(), r.links
}

type pageReader struct {
	text strings.Builder
	gap  string // goes before the next word, so that empty elements leave no trace

	skipping     atom.Atom
	skipDepth    int
	preformatted bool

	base      *url.URL
	href      string
	linkStart int
	links     []string
}

func (r *pageReader) skips(token html.Token) bool {
	switch {
	case r.skipDepth == 0:
		switch token.DataAtom {
		case atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Nav, atom.Iframe, atom.Noframes, atom.Noembed:
			if token.Type == html.StartTagToken {
				r.skipping, r.skipDepth = token.DataAtom, 1
			}
		}
	case token.DataAtom == atom.Main && r.skipping == atom.Nav: // the menu was never closed
		r.skipDepth = 0
	case token.DataAtom == r.skipping && token.Type == html.StartTagToken:
		r.skipDepth++
	case token.DataAtom == r.skipping && token.Type == html.EndTagToken:
		r.skipDepth--
	}
	return r.skipDepth > 0
}

func (r *pageReader) open(token html.Token) {
	switch tag := token.DataAtom; tag {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		r.gap = "\n# "
	case atom.Li:
		r.gap = "\n- "
	case atom.Td, atom.Th:
		r.cell()
	case atom.Sup: // or 10² would read as 102
		r.write("^")
	case atom.A:
		r.href, r.linkStart = attribute(token, "href"), r.text.Len()
	default:
		r.preformatted = r.preformatted || tag == atom.Pre
		if isBlock(tag) && !strings.HasPrefix(r.gap, "\n") {
			r.gap = "\n"
		}
	}
}

// cell marks even an empty cell, so that the values after it stay in their columns.
func (r *pageReader) cell() {
	if !strings.HasPrefix(r.gap, "\n") {
		r.gap = " "
	}
	r.write("| ")
}

func (r *pageReader) close(tag atom.Atom) {
	r.preformatted = r.preformatted && tag != atom.Pre
	if isBlock(tag) {
		r.gap = "\n"
	}
	if tag == atom.A {
		r.noteLink()
	}
}

func (r *pageReader) write(text string) {
	for _, c := range text {
		if unicode.IsSpace(c) && !r.preformatted {
			if r.gap == "" {
				r.gap = " "
			}
			continue
		}
		if r.text.Len() == 0 {
			r.gap = strings.TrimLeft(r.gap, "\n ")
		}
		r.text.WriteString(r.gap)
		r.text.WriteRune(c)
		r.gap = ""
	}
}

func (r *pageReader) noteLink() {
	href := strings.TrimSpace(r.href)
	r.href = ""
	if r.base == nil || href == "" || href[0] == '#' || len(r.links) == maxLinks {
		return
	}
	target, err := r.base.Parse(href)
	if label := oneLine(r.text.String()[r.linkStart:]); err == nil && label != "" && isWebURL(target.String()) {
		r.links = append(r.links, fmt.Sprintf("%.80s: %s", strings.TrimLeft(label, "#- "), target))
	}
}

func attribute(token html.Token, name string) string {
	for _, attr := range token.Attr {
		if attr.Key == name {
			return attr.Val
		}
	}
	return ""
}

func isBlock(tag atom.Atom) bool {
	switch tag {
	case atom.Title, atom.P, atom.Div, atom.Br, atom.Hr, atom.Pre, atom.Blockquote, atom.Address, atom.Form, atom.Option,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Ul, atom.Ol, atom.Li, atom.Dt, atom.Dd,
		atom.Table, atom.Caption, atom.Tr, atom.Figcaption, atom.Summary,
		atom.Main, atom.Article, atom.Section, atom.Header, atom.Footer, atom.Aside:
		return true
	}
	return false
}
