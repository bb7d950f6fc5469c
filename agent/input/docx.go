package input

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxTokenBytes bounds one tag or one run of text, which is all of a document that is in memory beside a table's row.
const maxTokenBytes = 4 << 20

// isBody also takes word/document2.xml, which Word for the web writes.
func isBody(entry *zip.File) bool {
	matches, _ := path.Match("word/document*.xml", entry.Name)
	return matches
}

// isDOCX gives up on an archive whose list of files, which is held in memory, is longer than any document's.
func isDOCX(file File) bool {
	archive, err := zip.NewReader(&rationed{file.Data, 2 << 20}, file.Size)
	return err == nil && slices.ContainsFunc(archive.File, isBody)
}

type rationed struct {
	data io.ReaderAt
	left int
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= len(p)
	if r.left < 0 {
		return 0, io.ErrShortBuffer
	}
	return r.data.ReadAt(p, offset)
}

func (c *conversion) docx(file File) error {
	archive, err := zip.NewReader(file.Data, file.Size)
	if err != nil {
		return err
	}
	d := &document{out: c.out, table: table{out: c.out}}
	d.lists = lists{levels: map[string]*[listLevels]listLevel{}, styles: map[string]listItem{}}
	for _, section := range []struct {
		pattern, label string
		visit          func(xml.Token) error
	}{
		{"numbering", "", d.lists.defineList},
		{"styles", "", d.lists.defineStyle},
		{"document*", "", d.visit},
		{"header*", "Header: ", d.visit},
		{"footer*", "Footer: ", d.visit},
		{"footnotes", "", d.visit},
		{"endnotes", "", d.visit},
		{"comments", "", d.visit},
	} {
		for _, entry := range archive.File {
			if matches, _ := path.Match("word/"+section.pattern+".xml", entry.Name); matches {
				d.prefix = section.label
				if err := c.walkXML(entry, section.visit); err != nil {
					return fmt.Errorf("the document cannot be read (%w); save it anew, or as PDF", err)
				}
			}
		}
	}
	if d.hasPictures {
		c.skip(within(file, "pictures"), textless{errors.New("those in a DOCX are not read; send them by themselves")})
	}
	if d.hasObjects {
		c.skip(within(file, "charts, diagrams or embedded files"), errors.New("those in a DOCX are not read; save it as PDF"))
	}
	return nil
}

func (c *conversion) walkXML(entry *zip.File, visit func(xml.Token) error) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	limited := &io.LimitedReader{R: io.TeeReader(content, c.unpacking(io.Discard))}
	tokens := xml.NewDecoder(limited)
	for {
		limited.N = maxTokenBytes
		token, err := tokens.RawToken() // which keeps no stack, however deep the nesting
		switch {
		case limited.N == 0:
			return errors.New("an element is longer than the limit of 4 MiB")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if err := visit(token); err != nil {
			return err
		}
	}
}

// A document turns the XML of a DOCX into Markdown, as it comes.
type document struct {
	out         *bufio.Writer
	lists       lists
	hasPictures bool
	hasObjects  bool

	text         strings.Builder // of the paragraph, or in a table of the cell
	prefix       string          // goes before the paragraph's first text
	item         listItem
	inText       bool
	deleted      bool // within a tracked deletion
	struck       bool // the text so far has an open ~~
	raised       bool // the text so far ends in a superscript
	run          runFormat
	ignoredDepth int

	table      table
	tableDepth int
	row        []cell
	cell       cell
}

// A runFormat is the formatting that changes what a run of text means.
type runFormat struct{ struck, raised bool }

// formulaMarks returns what goes around a part of a formula. Without them, a half would read as 12.
func formulaMarks(name string) (before, after string) {
	switch name {
	case "num", "d":
		return "(", ")"
	case "den":
		return "/(", ")"
	case "sup":
		return "^(", ")"
	case "sub":
		return "_(", ")"
	case "deg": // every root starts with its degree, which may be empty
		return "", "√("
	case "rad":
		return "", ")"
	}
	return "", ""
}

// isIgnored names a text box's copy for older programs, tab stops, and formatting as it was before a tracked change.
func isIgnored(name string) bool {
	return name == "Fallback" || name == "tabs" || strings.HasSuffix(name, "PrChange")
}

func (d *document) visit(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		if d.ignoredDepth > 0 || isIgnored(token.Name.Local) {
			d.ignoredDepth++
		} else {
			d.start(token)
		}
	case xml.EndElement:
		if d.ignoredDepth > 0 {
			d.ignoredDepth--
		} else {
			d.end(token.Name.Local)
		}
	case xml.CharData:
		if d.inText {
			d.write(string(token))
		}
	}
	if len(d.row) > maxColumns {
		return fmt.Errorf("a table has more than the limit of %d columns", maxColumns)
	}
	return nil
}

func (d *document) start(element xml.StartElement) {
	value := attribute(element, "val")
	switch name := element.Name.Local; name {
	case "t", "delText":
		d.inText = true
	case "del", "moveFrom":
		d.deleted = true
	case "strike", "dstrike":
		d.run.struck = d.run.struck || !slices.Contains([]string{"0", "false", "off"}, value)
	case "vertAlign":
		d.run.raised = value == "superscript"
	case "tab", "ptab":
		d.write("\t")
	case "br", "cr":
		d.write("\n")
	case "noBreakHyphen":
		d.write("-")
	case "footnoteReference", "endnoteReference", "commentReference":
		d.run.raised = false
		d.write(fmt.Sprintf("[%s %s]", strings.TrimSuffix(name, "Reference"), attribute(element, "id")))
	case "footnote", "endnote", "comment":
		d.prefix = fmt.Sprintf("[%s %s]: ", name, attribute(element, "id"))
	case "blip", "imagedata":
		d.hasPictures = true
	case "chart", "relIds", "altChunk", "OLEObject":
		d.hasObjects = true
	case "pStyle":
		d.item = d.lists.styles[value]
	case "numId", "ilvl", "outlineLvl":
		d.item.set(name, value)
	case "tbl":
		d.tableDepth++
	default:
		if before, _ := formulaMarks(name); before != "" {
			d.write(before)
		}
	}
	if d.tableDepth == 1 {
		d.shapeCell(element.Name.Local, value)
	}
}

func (d *document) shapeCell(property, value string) {
	switch property {
	case "gridSpan":
		d.cell.columns, _ = strconv.Atoi(value)
	case "gridBefore":
		columns, _ := strconv.Atoi(value)
		d.row = append(d.row, cell{columns: columns})
	case "vMerge":
		d.cell.continuesAbove = value != "restart"
	}
}

func (d *document) end(name string) {
	switch {
	case name == "t" || name == "delText":
		d.inText = false
	case name == "del" || name == "moveFrom":
		d.deleted = false
	case name == "r" || name == "pPr": // the latter holds the format of the paragraph's mark
		d.run = runFormat{}
	case name == "p":
		d.endParagraph()
	case name == "tbl" && d.tableDepth > 1: // a table within a cell becomes that cell's text
		d.tableDepth--
	case name == "tc" && d.tableDepth == 1:
		d.cell.text = d.text.String()
		d.row, d.cell = append(d.row, d.cell), cell{}
		d.text.Reset()
	case name == "tr" && d.tableDepth == 1:
		_ = d.table.writeRow(d.row)
		d.row = nil
	case name == "tbl":
		fmt.Fprint(d.out, "\n")
		d.table, d.tableDepth = table{out: d.out}, 0
	default:
		if _, after := formulaMarks(name); after != "" {
			d.write(after)
		}
	}
}

func (d *document) write(text string) {
	d.text.WriteString(d.prefix + d.lists.marker(d.item))
	d.prefix, d.item = "", listItem{}
	d.strike(d.deleted || d.run.struck)
	if d.run.raised && !d.raised { // or 10² would read as 102
		d.text.WriteString("^")
	}
	d.raised = d.run.raised
	d.text.WriteString(text)
}

func (d *document) strike(on bool) {
	if d.struck != on {
		d.text.WriteString("~~")
	}
	d.struck = on
}

func (d *document) endParagraph() {
	d.strike(false)
	d.item, d.raised = listItem{}, false
	if d.tableDepth > 0 {
		d.text.WriteString(" ")
		return
	}
	if text := strings.TrimRight(d.text.String(), " \t\n"); text != "" {
		fmt.Fprint(d.out, text+"\n\n")
	}
	d.text.Reset()
}

func attribute(element xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}
