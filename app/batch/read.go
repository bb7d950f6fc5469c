package batch

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"picoclaw-lite/agent/userfile"
	"picoclaw-lite/store"
	"picoclaw-lite/web/template"
)

// Table is a file of rows.
type Table struct {
	// Column names the input, unless that is the whole row. Expect names the right answer.
	Column, Expect string
	// Charset is that of a file which is not Unicode.
	Charset string
	Rows    []Row

	prefix     string   // of the added columns, if the file has one of their names
	header     []string // nil unless the file is CSV
	delimiter  rune
	preamble   string // a byte-order mark and a sep= line
	firstBytes []byte // show the encoding and the line ends
}

// Row is a CSV record, or a line as one cell of JSON. It gets a call, or a refusal.
type Row struct {
	cells           []string
	input, expected string
	callID, refusal string
}

// Read reads CSV, JSON lines or plain lines, as the extension says. Plain lines have no columns to name.
func (t *Table) Read(saved []byte, extension string) error {
	text, err := t.decode(saved)
	if err != nil {
		return err
	}
	hasColumns := t.Column+t.Expect != ""
	isJSON := strings.Contains(extension, "json") || hasColumns && strings.HasPrefix(text, `{"`)
	if !isJSON && (extension == ".csv" || extension == ".tsv" || hasColumns) {
		return t.readCSV(text)
	}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if !isJSON {
			t.Column, line = "input", asText(map[string]string{"input": line})
		}
		value, _ := template.Decode(line)
		if fields, _ := value.(map[string]any); len(fields) == 0 {
			return fmt.Errorf("line %d is not a JSON object with fields: put one on each line, as `jq -c` does", i+1)
		} else if err := t.add(fields, []string{line}); err != nil {
			return err
		}
	}
	return nil
}

// decode guesses no charset, since the wrong one would garble both the question and the rows that are written back.
func (t *Table) decode(saved []byte) (string, error) {
	if text, err := userfile.Text(saved); err == nil {
		t.firstBytes = slices.Clone(saved[:min(len(saved), 1024)])
		return text, nil
	}
	if t.Charset == "" {
		return "", errors.New("it is not UTF-8 text: save it as CSV UTF-8, or name its charset, as in --charset windows-1252")
	}
	charset, err := htmlindex.Get(t.Charset)
	if err != nil {
		return "", fmt.Errorf("the charset %.40q is unknown: write it like windows-1252 or shift_jis", t.Charset)
	}
	decoded, err := charset.NewDecoder().Bytes(saved)
	if err != nil || bytes.ContainsAny(decoded, "\x00\uFFFD") {
		return "", fmt.Errorf("it is not text in %s: save it as CSV UTF-8, or name another --charset", t.Charset)
	}
	t.firstBytes = []byte("\ufeff\r\n") // an answer may have any letter, so UTF-8 is written, as a spreadsheet would
	return userfile.Text(decoded)
}

// readCSV takes the rarest delimiter that splits the header. If none does, a comma in a row is only a comma.
func (t *Table) readCSV(text string) error {
	delimiters := []rune(",;\t")
	if sep := regexp.MustCompile(`^"?(?i:sep)=(.)"?\n`).FindStringSubmatch(text); sep != nil {
		t.preamble, delimiters, text = sep[0], []rune(sep[1]), text[len(sep[0])-1:]
	}
	if mark, _ := userfile.Like(t.firstBytes, "\ufeff"); bytes.HasPrefix(t.firstBytes, mark) {
		t.preamble = "\ufeff" + t.preamble
	}
	open := func(delimiter rune) *csv.Reader {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord = delimiter, -1
		return reader
	}
	reader := open('\x1f')
	t.delimiter = delimiters[0]
	for _, delimiter := range delimiters {
		if header, _ := open(delimiter).Read(); len(header) > 1 {
			reader, t.delimiter = open(delimiter), delimiter
		}
	}
	records, err := reader.ReadAll()
	records = slices.DeleteFunc(records, func(cells []string) bool { return isBlank(strings.Join(cells, "")) })
	if err != nil || len(records) == 0 {
		return fmt.Errorf("%w: CSV starts with its header, and doubles the quotes in a quoted cell", cmp.Or(err, io.EOF))
	}
	width := len(slices.MaxFunc(records, func(x, y []string) int { return len(x) - len(y) }))
	named := len(records[0])
	t.header = append(records[0], make([]string, width-named)...)
	for _, cells := range records[1:] {
		cells = append(cells, make([]string, width-len(cells))...)
		fields := map[string]any{}
		for i, cell := range cells {
			if name := strings.TrimSpace(t.header[i]); name != "" && fields[name] == nil {
				fields[name] = strings.TrimSpace(cell)
			} else if !isBlank(cell) { // the header has a gap or a repeat
				fields[fmt.Sprint(cmp.Or(name, "column"), "_", i+1)] = strings.TrimSpace(cell)
			}
		}
		if err := t.add(fields, cells); err != nil {
			return err
		}
		if !isBlank(strings.Join(cells[named:], "")) { // its cells may have shifted, and a part of its text with them
			t.Rows[len(t.Rows)-1].refusal = "the row has more cells than the header: " +
				"put quotes around a cell that holds the delimiter, or add a column to the header"
		}
	}
	return nil
}

// add keeps the right answer out of the row's input. The first row must have the columns, in any letter case.
func (t *Table) add(fields map[string]any, cells []string) error {
	names := slices.Sorted(maps.Keys(fields))
	for _, column := range []*string{&t.Column, &t.Expect} {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, *column) }); i >= 0 {
			*column = names[i]
		} else if *column != "" && len(t.Rows) == 0 {
			return fmt.Errorf("its first row has no column %q: name one of %.40q, or put the header first", *column, names)
		}
	}
	if slices.Contains(names, "output") || slices.Contains(names, "error") {
		t.prefix = "batch_"
	}
	row := Row{cells: cells, input: asText(fields[t.Column]), expected: asText(fields[t.Expect])}
	if t.Column == "" {
		delete(fields, t.Expect)
		row.input = asText(fields)
	}
	t.Rows = append(t.Rows, row)
	return nil
}

// asText returns a text as it is, and any other value as JSON.
func asText(value any) string {
	text, isText := value.(string)
	if !isText && value != nil {
		text, _ = store.MarshalText(value) // it came from JSON
	}
	return text
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
