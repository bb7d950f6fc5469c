package input_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"picoclaw-lite/agent/input"
)

func docx(body string, more ...string) string {
	return zipped(append(more, "word/document.xml", "<w:document><w:body>"+body+"</w:body></w:document>")...)
}

func textRun(text string) string { return "<w:r><w:t>" + text + "</w:t></w:r>" }

func paragraph(properties, text string) string {
	return "<w:p><w:pPr>" + properties + "</w:pPr>" + textRun(text) + "</w:p>"
}

func TestADOCXKeepsItsOutlineAndNumbers(t *testing.T) {
	item := func(list, level int, text string) string {
		return paragraph(fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`, level, list), text)
	}
	level := func(level int, format, pattern string) string {
		return fmt.Sprintf(`<w:lvl w:ilvl="%d"><w:start w:val="1"/><w:numFmt w:val=%q/><w:lvlText w:val=%q/></w:lvl>`, level, format, pattern)
	}
	wantText(t, file(docx(
		paragraph(`<w:pStyle w:val="berschrift2"/><w:tabs><w:tab/></w:tabs>`, "Terms")+
			item(1, 0, "Rent")+item(1, 1, "Due")+item(1, 1, "Late")+item(1, 2, "Fee")+item(1, 0, "Pets")+item(1, 1, "Cats")+
			item(2, 0, "Dot")+item(3, 0, "Anew")+item(0, 0, "Plain"),
		"word/styles.xml", `<w:style w:styleId="berschrift2"><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>`,
		"word/numbering.xml", `<w:abstractNum w:abstractNumId="1">`+
			level(0, "decimal", "%1.")+level(1, "lowerLetter", "%1.%2)")+level(2, "upperRoman", "(%3)")+`</w:abstractNum>`+
			`<w:abstractNum w:abstractNumId="0">`+level(0, "bullet", "o")+`</w:abstractNum>`+
			`<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/></w:num>`+
			`<w:num w:numId="3"><w:abstractNumId w:val="1"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>`,
	)), "## Terms\n\n1. Rent\n\n  1.a) Due\n\n  1.b) Late\n\n    (I) Fee\n\n2. Pets\n\n  2.a) Cats\n\n- Dot\n\n7. Anew\n\nPlain\n\n")
}

func TestADOCXShowsTrackedChangesAndNotes(t *testing.T) {
	wantText(t, file(docx(
		`<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>`+textRun("R&amp;D: ")+
			`<w:del><w:r><w:delText>4</w:delText></w:r><w:r><w:delText>9</w:delText></w:r></w:del><w:ins>`+textRun("39")+`</w:ins>`+
			`<w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id="2"/></w:r>`+
			`<mc:Choice>`+textRun(" box")+`</mc:Choice><mc:Fallback>`+textRun(" box")+`</mc:Fallback></w:p>`,
		"word/footnotes.xml", `<w:footnote w:id="0"><w:p/></w:footnote><w:footnote w:id="2">`+paragraph("", "Net")+`</w:footnote>`,
		"word/footer1.xml", paragraph("", "Tea Ltd"),
	)), "R&D: ~~49~~39[footnote 2] box\n\nFooter: Tea Ltd\n\n[footnote 2]: Net\n\n")
}

func TestADOCXKeepsTheFormattingThatChangesANumber(t *testing.T) {
	const raised = `<w:vertAlign w:val="superscript"/>`
	formatted := func(format, text string) string {
		return "<w:r><w:rPr>" + format + "</w:rPr><w:t>" + text + "</w:t></w:r>"
	}
	part := func(name, text string) string {
		return fmt.Sprintf("<m:%s><m:r><m:t>%s</m:t></m:r></m:%[1]s>", name, text)
	}
	for body, want := range map[string]string{
		textRun("10") + formatted(raised, "-") + formatted(raised, "6") + textRun(" g"): "10^-6 g",
		formatted("<w:strike/>", "49") + formatted(`<w:strike w:val="false"/>`, "39"):   "~~49~~39",
		formatted(`<w:dstrike/><w:strike w:val="0"/>`, "49"):                            "~~49~~",
		"<w:pPr><w:rPr><w:strike/>" + raised + "</w:rPr></w:pPr>" + textRun("39"):       "39",
		`<w:r><w:rPr>` + raised + `</w:rPr><w:footnoteReference w:id="2"/></w:r>`:       "[footnote 2]",
		"<m:f>" + part("num", "1") + part("den", "2") + "</m:f>":                        "(1)/(2)",
		"<m:sSup><m:d>" + part("e", "a+b") + "</m:d>" + part("sup", "2") + "</m:sSup>":  "(a+b)^(2)",
		"<m:rad><m:deg/>" + part("e", "2") + "</m:rad>":                                 "√(2)",
	} {
		wantText(t, file(docx("<w:p>"+body+"</w:p>")), want+"\n\n")
	}
}

func TestADOCXNamesItsChartsAndEmbeddedFiles(t *testing.T) {
	for _, object := range []string{"<c:chart/>", "<dgm:relIds/>", "<w:altChunk/>", "<o:OLEObject/>"} {
		_, result := read(t, file(docx(paragraph("", "Text")+object)), vision)
		wantFileError(t, result.LostText, "charts, diagrams or embedded files")
		refuses(t, file(docx(object)), vision, "save it as PDF")
	}
}

func TestADOCXTableKeepsItsColumns(t *testing.T) {
	cell := func(properties, content string) string {
		return "<w:tc><w:tcPr>" + properties + "</w:tcPr>" + content + "</w:tc>"
	}
	table := func(rows ...string) string {
		return "<w:tbl><w:tr>" + strings.Join(rows, "</w:tr><w:tr>") + "</w:tr></w:tbl>"
	}
	p := func(text string) string { return paragraph("", text) }
	wantText(t, file(docx(table(
		cell("", p("Day"))+cell(`<w:gridSpan w:val="2"/>`, p("Tea")),
		cell(`<w:vMerge w:val="restart"/>`, p("Mon"))+cell("", p("a")+p("b"))+cell("", p("3")),
		cell(`<w:vMerge/>`, "<w:p/>")+cell("", table(cell(`<w:gridSpan w:val="5"/>`, p("x"))+cell("", p("y"))))+cell("", p("4")),
	)+p("After"))), "| Day | Tea | Tea |\n|---|---|---|\n| Mon | a b | 3 |\n| Mon | x y | 4 |\n\nAfter\n\n")
}

func TestADOCXNamesWhatIsLeftOut(t *testing.T) {
	_, result := read(t, file(docx(paragraph("", "Text")+"<a:blip/>")), vision)
	is.New(t).Equal(result.Skipped[0].Name, "pictures")
	refuses(t, file(docx("<a:blip/>")), vision, "it has no text; pictures: those in a DOCX are not read")
	refuses(t, file(docx(strings.Repeat("<w:p/>", 200_000))), input.Options{MaxBytes: 1 << 20}, "unpacks to more than")
	refuses(t, file(docx(textRun(strings.Repeat("a", 5<<20)))), input.Options{}, "4 MiB")
	refuses(t, file(docx("", slices.Repeat([]string{strings.Repeat("n", 60_000), ""}, 40)...)), input.Options{}, "ZIP archive")
	refuses(t, file(docx("<w:p <")), input.Options{}, "save it anew")
}
