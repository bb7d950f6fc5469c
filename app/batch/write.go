package batch

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"

	"picoclaw-lite/agent/userfile"
	"picoclaw-lite/store"
)

// Write prints the rows in the file's format. It reads one result at a time, of which describe makes two cells.
func (b *Batch) Write(out io.Writer, describe func(expected string, r store.Result) (output, problem string)) (err error) {
	// Spreadsheets take these for formulas, but not a number with a sign. An apostrophe in front makes them text.
	formula := regexp.MustCompile(`(?s)^[\pZ\pC]*([=@＝＠＋－]|[-+].*[^\d.,])`)
	if b.header != nil {
		err = b.writeCSV(out, b.preamble, append(b.header, b.prefix+"output", b.prefix+"error"))
	}
	for _, row := range b.Rows {
		call := store.Call{Result: store.Result{Failure: &store.Error{Message: row.refusal}}}
		if err == nil && row.callID != "" {
			call, err = b.Store.Call(b.Request.Webhook.TenantID, row.callID)
		}
		if err != nil {
			return err
		}
		output, problem := describe(row.expected, call.Result)
		if b.header == nil {
			added := asText(map[string]string{b.prefix + "output": output, b.prefix + "error": problem})
			_, err = fmt.Fprintf(out, "%s,%s\n", strings.TrimSuffix(row.cells[0], "}"), added[1:])
		} else {
			output, problem = formula.ReplaceAllString(output, "'$0"), formula.ReplaceAllString(problem, "'$0")
			err = b.writeCSV(out, "", append(row.cells, output, problem))
		}
	}
	return err
}

func (t *Table) writeCSV(out io.Writer, before string, cells []string) error {
	text := bytes.NewBufferString(before)
	writer := csv.NewWriter(text)
	writer.Comma = t.delimiter
	_ = writer.WriteAll([][]string{cells}) // a buffer takes all
	saved, encodeErr := userfile.Like(t.firstBytes, text.String())
	_, err := out.Write(saved)
	return cmp.Or(encodeErr, err)
}
