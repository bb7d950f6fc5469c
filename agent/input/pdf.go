package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxPages = 1000
	// minColumnLines of prose must stand side by side for a page to count as having columns.
	minColumnLines = 8
	// timeLimit is for one run of a program, or the decoding of one picture.
	timeLimit = 2 * time.Minute
)

// ErrNoPoppler is in the error for a PDF on a machine without poppler.
var ErrNoPoppler = errors.New(
	"reading it needs poppler: run `sudo apt install poppler-utils`, or `brew install poppler`")

// pdfText gives a PDF's pages in one of pdftotext's layouts. It runs the program only once a page is asked for.
type pdfText struct {
	extract func() (File, error)
	pages   *bufio.Scanner
	number  int // of the page that is scanned
}

func (c *conversion) pdfText(file File, flags ...string) *pdfText {
	argv := slices.Concat([]string{"pdftotext"}, flags, []string{"-enc", "UTF-8", "-l", strconv.Itoa(maxPages + 1), "-", "-"})
	return &pdfText{extract: func() (File, error) { return c.popplerOutput(file, argv...) }}
}

// page goes forward to a page. Past the last one it returns io.EOF.
func (t *pdfText) page(number int) ([]byte, error) {
	if t.pages == nil {
		text, err := t.extract()
		if err != nil {
			return nil, err
		}
		t.pages = bufio.NewScanner(text.open())
		t.pages.Buffer(nil, maxPageBytes)
		t.pages.Split(scanPage)
	}
	for t.number < number && t.pages.Scan() {
		t.number++
	}
	switch {
	case t.pages.Err() != nil:
		return nil, fmt.Errorf("a page has more than the limit of 4 MiB of text (%w)", t.pages.Err())
	case t.number < number:
		return nil, io.EOF
	case number > maxPages:
		return nil, fmt.Errorf("it has more than the limit of %d pages; send a part of it", maxPages)
	}
	return t.pages.Bytes(), nil
}

// pdf keeps a page's layout, and so the rows of its tables, unless it has columns of prose, which must be read downwards.
func (c *conversion) pdf(file File) error {
	laidOut, flowing := c.pdfText(file, "-layout"), c.pdfText(file)
	sideBySide := regexp.MustCompile(`(\pL\S* ){4}\S+  +(\pL\S* ){4}`)
	blankLines := regexp.MustCompile(`\n\n\n+`)
	var withoutText, withLittleText []int
	for number := 1; ; number++ {
		page, err := laidOut.page(number)
		lines := bytes.Count(bytes.TrimSpace(page), []byte("\n"))
		if len(sideBySide.FindAll(page, -1)) > max(minColumnLines, lines/4) {
			page, err = flowing.page(number)
		}
		switch {
		case errors.Is(err, io.EOF):
			scans := append(withoutText, c.scansAmong(file, withLittleText)...)
			slices.Sort(scans)
			c.drawPages(file, scans)
			return nil
		case err != nil:
			return err
		case len(bytes.TrimSpace(page)) == 0:
			withoutText = append(withoutText, number)
			continue
		case number > 1:
			fmt.Fprintf(c.out, "\n[Page %d]\n", number)
		}
		text := blankLines.ReplaceAllString(strings.TrimSpace(closeGaps(string(page))), "\n\n")
		if len(text) <= maxStampBytes {
			withLittleText = append(withLittleText, number)
		}
		fmt.Fprintln(c.out, text)
	}
}

// scanPage splits at a form feed that starts a line. Within a line it is how some old fonts spell "fi".
func scanPage(data []byte, atEnd bool) (advance int, page []byte, err error) {
	if bytes.HasPrefix(data, []byte("\f")) {
		return 1, data[:0], nil
	}
	if end := bytes.Index(data, []byte("\n\f")); end >= 0 {
		return end + 2, data[:end], nil
	}
	if atEnd && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// popplerOutput runs one of its programs when no other document is being converted, and keeps the output on the disk.
func (c *conversion) popplerOutput(pdf File, argv ...string) (File, error) {
	return c.spool(func(w io.Writer) error {
		if err := c.documents.Acquire(c.ctx, 1); err != nil {
			return err
		}
		defer c.documents.Release(1)
		return c.poppler(pdf.open(), w, argv...)
	})
}

// poppler runs one of its programs on a PDF.
func (c *conversion) poppler(pdf io.Reader, stdout io.Writer, argv ...string) error {
	ctx, cancel := context.WithTimeout(c.ctx, timeLimit)
	defer cancel()
	var complaints []byte
	err := c.run(ctx, argv, pdf, stdout, writerFunc(func(p []byte) (int, error) {
		complaints = append(complaints[max(len(complaints)-200, 0):], p...)
		return len(p), nil
	}))
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return ErrNoPoppler
	case ctx.Err() != nil:
		return fmt.Errorf("reading it took longer than the limit of %s; send a part of it", timeLimit)
	case !failed:
		c.abort(fmt.Errorf("running %s: %w", argv[0], err))
		return err
	case bytes.Contains(complaints, []byte("Incorrect password")):
		return errors.New("the PDF has a password; save a copy without one")
	}
	lastLine := bytes.TrimSpace(complaints)
	lastLine = lastLine[bytes.LastIndexByte(lastLine, '\n')+1:]
	return fmt.Errorf("the PDF is damaged, or needs too much memory (%s: %.200s); print it to a new PDF",
		argv[0], cmp.Or(string(lastLine), exit.Error()))
}

// within names a piece of a file.
func within(file File, piece string) string {
	if file.Name == "" {
		return piece
	}
	return piece + " of " + file.Name
}
