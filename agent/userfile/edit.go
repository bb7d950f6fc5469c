package userfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Like returns text as it would be saved further down in a file that starts with head: same encoding, same line ends.
func Like(head []byte, text string) ([]byte, error) {
	saved := encodingOf(head)
	start, err := saved.NewDecoder().Bytes(head)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(start, []byte("\r\n")) {
		text = withLineEnds(text, "\r\n")
	}
	return saved.NewEncoder().Bytes([]byte(text))
}

// Edit replaces the one occurrence of before in a saved file, and keeps every other byte as it is.
// Any line end matches any other, since a reader is shown them all as LF.
func Edit(saved []byte, before, after string) ([]byte, error) {
	if _, err := Text(saved); err != nil {
		return nil, err
	}
	text, err := encodingOf(saved).NewDecoder().String(string(saved))
	if err != nil {
		return nil, err
	}
	shown, before := withLF(text), withLF(before)
	first := strings.Index(shown, before)
	switch {
	case first < 0:
		return nil, errors.New("the text to replace is not in it; read the file and copy the text exactly")
	case first != strings.LastIndex(shown, before):
		times := max(2, strings.Count(shown, before)) // Count passes over those that overlap
		return nil, fmt.Errorf("the text to replace occurs %d times; include more of what is around it", times)
	}
	start, end := offsetIn(text, first), offsetIn(text, first+len(before))
	// A file may mix line ends, so the passage's own line decides, unless it is the last and has none.
	lineEnds := regexp.MustCompile(`\r\n?|\n`)
	after = withLineEnds(after, cmp.Or(lineEnds.FindString(text[start:]), lineEnds.FindString(text), "\n"))
	return encodingOf(saved).NewEncoder().Bytes([]byte(text[:start] + after + text[end:]))
}

// offsetIn turns an offset in withLF(text) into one in text.
func offsetIn(text string, offset int) int {
	for i := 0; i < offset; i++ {
		if strings.HasPrefix(text[i:], "\r\n") {
			offset++
		}
	}
	return offset
}

// encodingOf treats the byte-order mark as text, so that it survives a round trip.
func encodingOf(saved []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(saved, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(saved, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

func withLineEnds(text, lineEnd string) string {
	return strings.NewReplacer("\r\n", lineEnd, "\n", lineEnd).Replace(text)
}
