package input_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/matryer/is"

	"picoclaw-lite/agent/input"
)

func TestAPDFKeepsItsRowsAndPages(t *testing.T) {
	needPoppler(t)
	table := words(50, 700, "Chai") + words(50, 686, "Mate") + words(400, 700, "3.50") + words(400, 686, "4.20")
	wantText(t, file(pdfOf(table, words(50, 700, "Thanks"))), "Chai  3.50\nMate  4.20\n\n[Page 2]\nThanks\n")
}

func TestEmptyCellsOfAPDFKeepOthersInTheirColumns(t *testing.T) {
	const statement = `     Date     Payee        Paid out     Paid in     Balance
     1 May    Müller Café      5.00                   95.00
              Ref 7
     2 May    Jones                       50.00      145.00
              Smith            1.00
     A line of prose that reaches under several headings  1
`
	reader := input.NewReader(func(_ context.Context, _ []string, _ io.Reader, stdout, _ io.Writer) error {
		_, err := io.WriteString(stdout, statement+"\f")
		return err
	})
	is := is.New(t)
	var text strings.Builder
	_, err := reader.Read(t.Context(), &text, file(pdfOf("")), input.Options{})
	is.NoErr(err)
	is.Equal(text.String(), `Date  Payee  Paid out  Paid in  Balance
1 May  Müller Café  5.00  (empty)  95.00
  Ref 7
2 May  Jones  (empty)  50.00  145.00
(empty)  Smith  1.00
  A line of prose that reaches under several headings  1
`)
}

func TestPagesWithoutTextAreShownOrNamed(t *testing.T) {
	needPoppler(t)
	is, pdf := is.New(t), file(pdfOf("", drawing, drawing, words(50, 700, "Text"), drawing))
	pdf.Name = "a.pdf"
	text, result := read(t, pdf, input.Options{})
	is.Equal(text, "\n[Page 4]\nText\n")
	is.Equal(result.Skipped, []input.Skipped{{Name: "pages 1-3, 5 of a.pdf", Reason: "only a model with vision can read it"}})

	_, result = read(t, pdf, input.Options{MaxPictures: 1})
	is.Equal(look(t, result.Pictures[0]), "768x1024 red white white white")
	is.Equal(result.Skipped, []input.Skipped{
		{Name: "page 1 of a.pdf", Reason: "it is blank"},
		{Name: "pages 3, 5 of a.pdf", Reason: "the limit of 1 pictures was reached"},
	})

	_, err := input.NewReader(run).Read(t.Context(), io.Discard, file(pdfOf(drawing)), input.Options{})
	is.True(errors.Is(err, input.ErrNoVision))
}

func TestAScanWithAStampIsShownOrNamed(t *testing.T) {
	needPoppler(t)
	picture := func(side int) string {
		return fmt.Sprintf("q 300 0 0 300 50 50 cm BI /W %d /H %[1]d /BPC 1 /CS /G /F /AHx ID %s> EI Q\n", side, strings.Repeat("00", side*side/8))
	}
	stamp, prose := words(50, 700, "Scanned with a phone"), strings.Repeat("many words ", 6)
	is, pdf := is.New(t), file(pdfOf(
		stamp+picture(800), stamp+picture(80), "", words(50, 700, prose)+words(50, 686, prose)+picture(800), stamp+picture(800)+picture(800)))
	text, result := read(t, pdf, input.Options{})
	is.Equal(strings.Count(text, "Scanned with a phone"), 3)
	is.Equal(result.Skipped, []input.Skipped{{Name: "pages 1, 3, 5", Reason: "only a model with vision can read it"}})
	_, result = read(t, pdf, vision)
	is.Equal(len(result.Pictures), 2)
}

func TestAPDFPastALimitOrDamagedIsRefused(t *testing.T) {
	needPoppler(t)
	refuses(t, file("%PDF-1.7\nnothing"), vision, "the PDF is damaged")
	refuses(t, file(pdfOf(slices.Repeat([]string{""}, 1001)...)), vision, "limit of 1000 pages")
	refuses(t, file(pdfOf(words(50, 700, "More than ten bytes"))), input.Options{MaxBytes: 10}, "the limit of 10 B")
}

func TestWithoutPopplerTheErrorSaysWhatToInstall(t *testing.T) {
	_, err := input.NewReader(failing(exec.ErrNotFound)).Read(t.Context(), io.Discard, file(pdfOf("")), vision)
	wantFileError(t, err, "apt install poppler-utils")
}

func TestAPDFThatNeverEndsIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := input.NewReader(func(ctx context.Context, _ []string, _ io.Reader, _, _ io.Writer) error {
			<-ctx.Done()
			return ctx.Err()
		})
		_, err := reader.Read(t.Context(), io.Discard, file(pdfOf("")), vision)
		wantFileError(t, err, "longer than the limit of 2m0s")
	})
}

func TestColumnsOfProseAreReadDownwards(t *testing.T) {
	needPoppler(t)
	var page, left, right string
	for i := range 12 {
		first, second := fmt.Sprintf("the left column goes on in line %c", 'a'+i), fmt.Sprintf("the right one has its own line %c", 'a'+i)
		page += words(50, 700-14*i, first) + words(330, 700-14*i, second)
		left, right = left+first+"\n", right+second+"\n"
	}
	table := words(50, 700, "Chai") + words(50, 686, "Mate") + words(400, 700, "3.50") + words(400, 686, "4.20")
	wantText(t, file(pdfOf(table, "", page)), "Chai  3.50\nMate  4.20\n\n[Page 3]\n"+left+"\n"+right)
}
