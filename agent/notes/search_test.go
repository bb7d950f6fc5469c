package notes_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"strings"
	"testing"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/notes"
	"picoclaw-lite/agent/ollama"
)

func TestAPassageComesWithItsPathAndLine(t *testing.T) {
	const dull = "Nothing happened on this day, and it rained from morning until night.\n\n"
	diary := strings.Repeat(dull, 50) + "The plumber left his key under the mat.\n\n" + strings.Repeat(dull, 50)
	for _, saved := range []string{diary, "\ufeff" + strings.ReplaceAll(diary, "\n", "\r\n")} {
		f := newFixture(t, "2024/diary.md", saved, "other.md", "Buy milk.")
		result := f.search("Where is the plumber's key?")
		f.Equal(len(result.Sources), 1)
		line := result.Sources[0].Line
		passage, ok := strings.CutPrefix(result.Text, fmt.Sprintf("[2024/diary.md:%d]\n", line))
		f.True(ok && strings.Contains(passage, "under the mat"))
		f.True(strings.HasPrefix(strings.Join(strings.Split(diary, "\n")[line-1:], "\n"), passage))
	}
}

func TestWordsAreFoundInTheirOtherFormsAndWithoutSpaces(t *testing.T) {
	cases := []struct{ note, question string }{
		{"Both dogs were vaccinated in May.", "Which DOG?"},
		{"Die Rechnungen liegen im Keller.", "Wo ist die Rechnung?"},
		{"Le café ferme tôt.", "cafe"},
		{"Cre\u0300me fraîche", "crème"},
		{"Ключи от гаража лежат под ковриком.", "Где ключ?"},
		{"Кота кормят утром.", "кот"},
		{"Dach domu przecieka.", "dom"},
		{"Saunan lämmitys kestää tunnin.", "saunassa"},
		{"IŞIKLARI kapatmayı unutma.", "ışık"},
		{"Ο λογαριασμός πληρώθηκε.", "ΛΟΓΑΡΙΑΣΜΟΥ"},
		{"المِفْتاح تحت السجادة", "أين مفتاح؟"},
		{"המפתח מתחת לשטיח", "מפתח"},
		{"बिजली का बिल कल भरना है।", "बिजली"},
		{"备用钥匙放在花盆下面。", "钥匙在哪里？"},
		{"我家的猫三岁了。", "猫"},
		{"路由器型号是ＡＸ５５。", "ax55"},
		{"ボイラーの点検は来月です。", "ボイラーはいつ？"},
		{"자전거는 창고에 있습니다.", "자전거가 어디야?"},
		{"กุญแจสำรองอยู่ใต้กระถาง", "กุญแจอยู่ที่ไหน"},
		{"Order 20240117 came late.", "20240117"},
	}
	f := newFixture(t, "near.md", "Order 20240118 was on time.")
	for i, c := range cases {
		f.write(fmt.Sprintf("n%d.md", i), c.note)
	}
	for i, c := range cases {
		if found := f.found(c.question); !strings.HasPrefix(found, fmt.Sprintf("n%d.md:1", i)) {
			t.Errorf("%q found %q, and not first %q", c.question, found, c.note)
		}
	}
	f.Equal(f.found("20240118"), "near.md:1")
}

func TestANoteIsFoundByItsNameAndARowComesWithItsHeader(t *testing.T) {
	f := newFixture(t, "house/boiler.md", "Keep it at 1.5 bar.",
		"stock.csv", "item,shelf,count\n"+strings.Repeat("screws,left,100\n", 200)+"hinges,right,4\n")
	f.Equal(f.found("boiler"), "house/boiler.md:1")
	f.Equal(f.found("md"), "")
	text := f.search("hinges").Text
	f.True(strings.Contains(text, "]\nitem,shelf,count\n") && strings.HasSuffix(text, "hinges,right,4"))
}

func TestTheModelIsToldWhenNothingMatches(t *testing.T) {
	f := newFixture(t)
	f.Equal(f.search("anything"), agent.Passages{Text: notes.NoMatch})
	f.write("a.md", "This is what the boiler needs.", "empty.md", "")
	for _, text := range []string{"What is the height of Everest?", "", " ?! ", "\xff\x00"} {
		f.Equal(f.search(text), agent.Passages{Text: notes.NoMatch})
	}
}

func TestTheCallersTextIsNeverQuerySyntax(t *testing.T) {
	f := newFixture(t, "a.md", "The boiler is old.", "b.md", "The roof is new.")
	for _, text := range []string{
		`"boiler`, `NOT boiler`, `-boiler`, `text:boiler`, `NEAR(boiler`, `boiler AND zebra`, `boiler ro*`, `^boiler'; --`,
		"boiler\x00", `＂boiler`, `boiler \"`,
	} {
		f.Equal(f.found(text), "a.md:1")
	}
}

func TestALongInputIsSearchedForByItsStartAndItsEnd(t *testing.T) {
	f := newFixture(t, "a.md", "The boiler is old.", "b.md", "The roof is new.")
	var middle strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&middle, "w%d 字 ", i)
	}
	f.Equal(f.found("boiler "+middle.String()), "a.md:1")
	f.Equal(f.found(middle.String()+"roof"), "b.md:1")
}

func TestPassagesFitTheBudgetAndWeakOnesAreLeftOut(t *testing.T) {
	f := newFixture(t, "stopcock.md", "The stopcock is behind the dishwasher in the kitchen.")
	for i := range 40 {
		f.write(fmt.Sprintf("%d.md", i), strings.Repeat("We painted the kitchen again, and liked it. ", 15))
	}
	f.Equal(f.found("Is the kitchen stopcock behind the dishwasher?"), "stopcock.md:1")
	broad := f.search("painted kitchen")
	f.True(len(broad.Sources) > 2 && ollama.EstimateTokens(broad.Text) <= 750)
}

func TestAWordThatMostOfAFewNotesHaveStillCounts(t *testing.T) {
	f := newFixture(t, "a.md", "Boiler: 1.5 bar.", "b.md", "Boiler: serviced in May.", "c.md", "Please knock.")
	f.Equal(len(f.search("boiler, please").Sources), 3)
}

func TestEveryTypeOfFileWithTextIsSearched(t *testing.T) {
	var docx, zipped, picture bytes.Buffer
	archive := zip.NewWriter(&docx)
	document, _ := archive.Create("word/document.xml")
	io.WriteString(document, `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">`+
		`<w:body><w:p><w:r><w:t>damson</w:t></w:r></w:p></w:body></w:document>`)
	archive.Close()
	packer := gzip.NewWriter(&zipped)
	io.WriteString(packer, "greengage")
	packer.Close()
	png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 40)))
	f := newFixture(t, "1.docx", docx.String(), "2.log.gz", zipped.String(), "3.png", picture.String(),
		"4.html", "<html><script>medlar()</script><p>quince</p></html>", "5.txt", "\xff\xfef\x00i\x00g\x00",
		"6.eml", "From: a@example.com\nMIME-Version: 1.0\nContent-Transfer-Encoding: base64\n\nbXVsYmVycnk=\n",
		"7.pdf", "%PDF-1.4")
	f.pdftotext = func(stdout io.Writer) { io.WriteString(stdout, "apricot\n\f") }
	for word, source := range map[string]string{
		"damson": "1.docx:1", "greengage": "2.log.gz:1", "quince": "4.html:1", "fig": "5.txt:1", "mulberry": "6.eml:1", "apricot": "7.pdf:1",
	} {
		f.Equal(f.found(word), source)
	}
	f.Equal(f.search("medlar").Text, notes.NoMatch)
}

func TestAFileThatCannotBeReadIsNamedToTheCallerAndWithoutAMatchToTheModel(t *testing.T) {
	f := newFixture(t, "a.md", "The roof is new.", "z.pdf", "%PDF-1.4", "c.log", strings.Repeat("apricot\n", 600_000))
	roof := f.search("roof")
	f.Equal(roof.Text, "[a.md:1]\nThe roof is new.")
	f.Equal(roof.Skipped[0].Name, "z.pdf")
	f.True(strings.HasSuffix(roof.Skipped[0].Reason, "were not searched: 2)"))
	f.True(strings.Contains(f.search("apricot").Text, "Not searched: z.pdf, since reading it needs poppler"))

	f.pdftotext = func(stdout io.Writer) { io.WriteString(stdout, "apricot\n\f") }
	f.Equal(f.found("apricot"), "z.pdf:1")
	f.True(strings.Contains(f.search("plum").Text, "c.log, since its text is longer than the limit of 4.0 MiB"))
}

func TestAScanIsNamedAsNotSearched(t *testing.T) {
	for _, name := range []string{"Deed.PDF", "scan0001"} {
		f := newFixture(t, "a.md", "The roof is new.", name, "%PDF-1.4")
		f.pdftotext = func(stdout io.Writer) { io.WriteString(stdout, "\f") }
		f.Equal(f.search("roof").Skipped, []input.Skipped{{Name: name, Reason: "it is a scan, without text to search"}})
	}
}

func TestScannedPagesAreNamedAndTheRestIsSearched(t *testing.T) {
	f := newFixture(t, "deed.pdf", "%PDF-1.4")
	f.pdftotext = func(stdout io.Writer) { io.WriteString(stdout, "The roof is new.\n\f\f") }
	f.Equal(f.found("roof"), "deed.pdf:1")
	f.Equal(f.search("roof").Skipped, []input.Skipped{
		{Name: "deed.pdf", Reason: "it has pages without text, such as scans, and only the rest is searched"},
	})
}

func mailWith(contentType, attachment string) string {
	return "From: a@example.com\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nThe roof is new.\n--b\n" +
		"Content-Type: " + contentType + "\nContent-Transfer-Encoding: base64\n\n" +
		base64.StdEncoding.EncodeToString([]byte(attachment)) + "\n--b--\n"
}

func TestAnUnreadAttachmentIsNamedUntilItCanBeRead(t *testing.T) {
	f := newFixture(t, "a.eml", mailWith("application/pdf; name=bill.pdf", "%PDF-1.4"))
	f.Equal(f.found("roof"), "a.eml:1")
	f.True(strings.Contains(f.search("apricot").Text, "a.eml, since only a part of it is searched (bill.pdf: reading it needs poppler"))

	f.pdftotext = func(stdout io.Writer) { io.WriteString(stdout, "apricot\n\f") }
	f.Equal(f.found("apricot"), "a.eml:1")
	f.Equal(f.search("apricot").Skipped, nil)
}

func TestPicturesAndSignaturesAreNotNamed(t *testing.T) {
	var photo bytes.Buffer
	png.Encode(&photo, image.NewGray(image.Rect(0, 0, 400, 400)))
	f := newFixture(t, "photo.pdf", photo.String(), "a.eml", mailWith("image/png; name=roof.png", photo.String()),
		"b.eml", mailWith("application/pgp-signature", "signed"))
	f.Equal(len(f.search("roof").Sources), 2)
	f.Equal(f.search("roof").Skipped, nil)
}
