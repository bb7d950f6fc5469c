// Package userfile reads files as users really save them, and replaces files
// so that a power cut leaves the old or the new.
package userfile

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is the error for bytes whose encoding could only be guessed.
var ErrNotText = errors.New("not UTF-8 text; save it as UTF-8")

// Text turns a saved file into text: UTF-8, or UTF-16 after a byte-order mark.
// It drops the mark, and makes every line end LF.
func Text(saved []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(saved))
	if err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "", ErrNotText
	}
	return withLF(text), nil
}

func withLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
