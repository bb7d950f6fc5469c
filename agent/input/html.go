package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// These bound the tree of a page. Scripts, styles and embedded pictures do not count.
	maxPageBytes = 4 << 20
	maxPageTags  = 100_000
	maxPageLines = 500_000

	maxIndents = 8 // each level of a list or quotation lengthens every line in it
	maxLinks   = 50
)

var errPageTooLarge = errors.New(
	"the page is past the limit of 4 MiB of text, 100,000 elements or 500,000 lines; send it as text")

// html writes a page as Markdown without its menus and, if it has an address, then its links.
func (c *conversion) html(source io.Reader, address *url.URL) error {
	if err := c.documents.Acquire(c.ctx, 1); err != nil {
		return err
	}
	defer c.documents.Release(1)
	simple, err := simplify(source)
	if err != nil {
		return err
	}
	tree, err := html.Parse(simple)
	if err != nil {
		return fmt.Errorf("the page nests too deeply (%w); send it as text", err)
	}
	limitIndents(tree, maxIndents)
	p := &page{address: address}
	text, err := p.converter().ConvertNode(tree)
	if err := cmp.Or(err, p.err); err != nil {
		return err
	}
	if len(text) > 0 {
		c.htmlWithText++
	}
	_, _ = c.out.Write(text)
	if len(p.links) > 0 {
		fmt.Fprint(c.out, "\n\nLinks:\n"+strings.Join(p.links, "\n"))
	}
	return nil
}

// simplify keeps the text and the tags that carry meaning. That saves tokens, and makes the tree safe to build:
// a parser copies each unclosed <b> or <font> into every later paragraph, so a small page could take gigabytes.
func simplify(source io.Reader) (*bytes.Buffer, error) {
	var (
		simple bytes.Buffer
		hidden hiddenElement
		tags   int
		last   string // the last tag that was kept, unless text has followed
	)
	// Newsletters pad their preview line with hundreds of invisible characters. A single one may be part of a word.
	padding := regexp.MustCompile(`(?:[\x{34f}\x{200b}-\x{200d}\x{2060}\x{feff}][\s\p{Zs}]*){3,}`)
	plain := strings.NewReplacer("\u00a0", " ", "\u00ad", "") // a soft hyphen would hide its word from a search
	tokens := html.NewTokenizer(source)
	tokens.SetMaxBuf(2 * maxPageBytes)
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		if token.Type == html.SelfClosingTagToken { // or the <script/> of XHTML would make text of all later tags
			tokens.NextIsNotRawText()
		}
		hidden.follow(token)
		switch {
		case hidden.name != "" || token.Type == html.CommentToken:
		case token.Type == html.TextToken:
			simple.WriteString(html.EscapeString(padding.ReplaceAllString(plain.Replace(token.Data), " ")))
			if strings.TrimSpace(token.Data) != "" {
				last = ""
			}
		default:
			tag := simpleTag(token)
			if tag == "" || tag == "<p>" && last == tag {
				continue
			}
			if !strings.HasPrefix(tag, "</") {
				tags++
			}
			simple.WriteString(tag)
			last = tag
		}
		if simple.Len() > maxPageBytes || tags > maxPageTags {
			return nil, errPageTooLarge
		}
	}
	switch err := tokens.Err(); {
	case errors.Is(err, html.ErrBufferExceeded) || bytes.Count(simple.Bytes(), []byte("\n")) > maxPageLines:
		return nil, errPageTooLarge
	case !errors.Is(err, io.EOF):
		return nil, damaged("page", err)
	}
	return &simple, nil
}

// A hiddenElement is the script, style or menu that is being left out, if any.
type hiddenElement struct {
	name string
	open map[atom.Atom]int // it, and the elements in it
}

// follow also ends an element that was never closed: where one around it ends, or the page's main part starts.
func (h *hiddenElement) follow(token html.Token) {
	switch {
	case h.name == "" && token.Type == html.StartTagToken && isHidden(token.Data):
		*h = hiddenElement{token.Data, map[atom.Atom]int{token.DataAtom: 1}}
	case h.name == "":
	case token.Data == "main" && h.name == "nav":
		h.name = ""
	case token.Type == html.StartTagToken:
		h.open[token.DataAtom]++
	case token.Type == html.EndTagToken:
		h.open[token.DataAtom]--
		if left := h.open[token.DataAtom]; left < 0 || left == 0 && token.Data == h.name {
			h.name = ""
		}
	}
}

func isHidden(tag string) bool {
	switch tag {
	case "script", "style", "noscript", "template", "svg", "nav", "iframe", "noframes", "noembed":
		return true
	}
	return false
}

func simpleTag(token html.Token) string {
	switch token.Data {
	case "s", "strike":
		token.Data = "del"
	case "input":
		return tick(&html.Node{Attr: token.Attr})
	case "br": // a parser takes </br> for one too
		return "<br>"
	case "a", "pre", "blockquote", "ul", "ol", "li", "del", "sup", "h1", "h2", "h3", "h4", "h5", "h6",
		"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td":
	default:
		if dom.NameIsBlockNode(token.Data) || slices.Contains([]string{"title", "option", "center"}, token.Data) {
			return "<p>" // which ends the one before it, so that nothing nests
		}
		return ""
	}
	token.Attr = slices.DeleteFunc(token.Attr, func(attribute html.Attribute) bool {
		return !slices.Contains([]string{"href", "colspan", "rowspan", "start"}, attribute.Key)
	})
	return token.String()
}

// tick shows whether a box is ticked, as in a list of tasks.
func tick(input *html.Node) string {
	if dom.GetAttributeOr(input, "type", "") != "checkbox" {
		return ""
	}
	if _, checked := dom.GetAttribute(input, "checked"); checked {
		return "[x] "
	}
	return "[ ] "
}

func limitIndents(node *html.Node, left int) {
	switch dom.NodeName(node) {
	case "ul", "ol", "blockquote":
		left--
		if left < 0 {
			node.Data = "div"
		}
	}
	for child := range node.ChildNodes() {
		limitIndents(child, left)
	}
}

// A page renders the elements that the library would write for a browser and not for a model.
type page struct {
	address    *url.URL
	links      []string
	tableBytes int
	err        error
}

func (p *page) converter() *converter.Converter {
	markdown := converter.NewConverter(
		converter.WithEscapeMode(converter.EscapeModeDisabled),
		converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false))),
	)
	markdown.Register.Renderer(p.render, converter.PriorityEarly)
	// The library writes < as &lt;. These two undo that, and nothing else.
	markdown.Register.TextTransformer(func(_ converter.Context, text string) string {
		return strings.ReplaceAll(text, "&", "&amp;")
	}, converter.PriorityEarly)
	markdown.Register.TextTransformer(func(_ converter.Context, text string) string {
		return html.UnescapeString(text)
	}, converter.PriorityLate)
	return markdown
}

func (p *page) render(ctx converter.Context, w converter.Writer, node *html.Node) converter.RenderStatus {
	switch node.Data {
	case "br":
		fmt.Fprint(w, "\n")
	case "sup": // or 10² would read as 102
		fmt.Fprint(w, "^"+inside(ctx, node))
	case "del":
		fmt.Fprint(w, "~~"+inside(ctx, node)+"~~")
	case "a":
		label := inside(ctx, node)
		fmt.Fprint(w, label)
		p.noteLink(label, strings.TrimSpace(dom.GetAttributeOr(node, "href", "")))
	case "table":
		p.renderTable(ctx, w, node)
	default:
		return converter.RenderTryNext
	}
	return converter.RenderSuccess
}

func inside(ctx converter.Context, node *html.Node) string {
	var text bytes.Buffer
	ctx.RenderChildNodes(ctx, &text, node)
	return text.String()
}

func (p *page) noteLink(label, href string) {
	if p.address == nil || href == "" || href[0] == '#' || len(p.links) == maxLinks {
		return
	}
	label = strings.TrimLeft(oneLine(label), "#- ")
	target, err := p.address.Parse(href)
	if err == nil && label != "" && (target.Scheme == "http" || target.Scheme == "https") {
		p.links = append(p.links, fmt.Sprintf("%.80s: %s", label, target))
	}
}

// renderTable stands in for the library's, which gives up on a list in a cell and puts no bound on a span.
func (p *page) renderTable(ctx converter.Context, w converter.Writer, node *html.Node) {
	rows := table{out: writerFunc(func(line []byte) (int, error) {
		p.tableBytes += len(line)
		if p.tableBytes > maxPageBytes { // merged cells multiply
			return 0, errPageTooLarge
		}
		return w.Write(line)
	})}
	fmt.Fprint(w, "\n\n")
	for group := range node.ChildNodes() {
		if group.Data == "caption" {
			fmt.Fprint(w, inside(ctx, group)+"\n")
			continue
		}
		for _, row := range dom.AllChildElements(group) {
			cells := dom.AllChildElements(row)
			if isLayout(row, cells, rows) {
				for _, cell := range cells {
					fmt.Fprint(w, "\n"+inside(ctx, cell)+"\n")
				}
			} else if p.err == nil {
				p.writeRow(ctx, &rows, cells)
			}
		}
		rows.endSpans()
	}
	fmt.Fprint(w, "\n")
}

// isLayout reports whether a row only arranges the page, as those of most HTML mail do.
func isLayout(row *html.Node, cells []*html.Node, rows table) bool {
	isTable := func(node *html.Node) bool { return dom.NodeName(node) == "table" }
	return len(cells) == 1 && len(rows.above) == 0 || dom.ContainsNode(row, isTable)
}

func (p *page) writeRow(ctx converter.Context, rows *table, nodes []*html.Node) {
	cells := make([]cell, len(nodes))
	for i, node := range nodes {
		cells[i] = cell{text: inside(ctx, node), columns: span(node, "colspan"), rows: span(node, "rowspan")}
	}
	p.err = rows.writeRow(cells)
}

func span(node *html.Node, name string) int {
	count, err := strconv.Atoi(strings.TrimSpace(dom.GetAttributeOr(node, name, "1")))
	if err == nil && count == 0 && name == "rowspan" {
		return math.MaxInt // to the end of its group of rows
	}
	return count
}
