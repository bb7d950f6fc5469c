package userfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
	"golang.org/x/text/encoding/unicode"

	"picoclaw-lite/agent/userfile"
)

// savings are the ways in which editors save a text.
func savings() map[string]func(string) []byte {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) []byte {
		return func(text string) []byte {
			saved, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(crlf(text)))
			return saved
		}
	}
	return map[string]func(string) []byte{
		"plain":     func(text string) []byte { return []byte(text) },
		"CRLF":      func(text string) []byte { return []byte(crlf(text)) },
		"UTF-8 BOM": func(text string) []byte { return []byte("\ufeff" + text) },
		"UTF-16 LE": utf16(unicode.LittleEndian),
		"UTF-16 BE": utf16(unicode.BigEndian),
	}
}

func TestAFileReadsEditsAndGrowsTheSameHoweverItWasSaved(t *testing.T) {
	for name, save := range savings() {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			saved := save("Zoë 🌿\nmilk\neggs\n")

			text, err := userfile.Text(saved)
			is.NoErr(err)
			is.Equal(text, "Zoë 🌿\nmilk\neggs\n")

			edited, err := userfile.Edit(saved, "milk\neggs", "tea\ncafé")
			is.NoErr(err)
			is.Equal(edited, save("Zoë 🌿\ntea\ncafé\n"))

			addition, err := userfile.Like(saved, "é\n")
			is.NoErr(err)
			is.Equal(append(saved, addition...), save("Zoë 🌿\nmilk\neggs\né\n"))
		})
	}
}

func TestAnEncodingThatCouldOnlyBeGuessedIsRefused(t *testing.T) {
	is := is.New(t)
	for _, saved := range []string{"caf\xe9", "a\x00b\x00", "\ufeffcaf\xe9"} {
		_, err := userfile.Text([]byte(saved))
		is.True(errors.Is(err, userfile.ErrNotText))
		_, err = userfile.Edit([]byte(saved), "a", "b")
		is.True(errors.Is(err, userfile.ErrNotText))
	}
}

func TestAnEditKeepsMixedLineEnds(t *testing.T) {
	is := is.New(t)
	edited, err := userfile.Edit([]byte("a\r\nb\nc\nd\r\n"), "b\nc", "x\ny")
	is.NoErr(err)
	is.Equal(string(edited), "a\r\nx\ny\nd\r\n")
}

func TestWhatAReaderWasShownCanBeEditedWhateverTheLineEnds(t *testing.T) {
	is := is.New(t)
	for _, c := range []struct{ saved, before, after, want string }{
		{"a\r\nb\nc\r\nd\n", "a\nb\nc", "x\ny", "x\r\ny\r\nd\n"},
		{"a\rb\rc\r", "b\nc", "x\ny", "a\rx\ry\r"},
		{"a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"},
		{"a\r\n\r\nb\r\nc", "\nb\n", "", "a\r\nc"},
		{"a\r\nb", "b", "x\ny", "a\r\nx\r\ny"},
		{"a\r\nb", "a\r\nb", "x\r\ny", "x\r\ny"},
		{"a", "a", "x\ny", "x\ny"},
	} {
		edited, err := userfile.Edit([]byte(c.saved), c.before, c.after)
		is.NoErr(err)
		is.Equal(string(edited), c.want)
	}
	_, err := userfile.Edit([]byte("a\nb a\r\nb"), "a\nb", "x")
	is.True(err != nil && strings.Contains(err.Error(), "occurs 2 times"))
}

func TestAnEditNeedsExactlyOneOccurrence(t *testing.T) {
	is := is.New(t)
	for before, want := range map[string]string{"z": "not in it", "b": "occurs 3 times", "aa": "occurs 2 times"} {
		_, err := userfile.Edit([]byte("aaa b b b"), before, "x")
		is.True(err != nil && strings.Contains(err.Error(), want))
	}
}

func TestReadNamesTheFileAndTheLimit(t *testing.T) {
	is := is.New(t)
	path := filepath.Join(t.TempDir(), "big.md")
	is.NoErr(os.WriteFile(path, []byte("12345"), 0o600))
	_, err := userfile.Read(path, 4)
	is.Equal(err.Error(), "read "+path+": it has 5 bytes, and the limit is 4")
	_, err = userfile.Read(filepath.Dir(path), 4)
	is.True(errors.Is(err, userfile.ErrNotRegular))
}

func TestReplaceSwapsTheWholeFileAndLeavesNoDraft(t *testing.T) {
	is := is.New(t)
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	is.NoErr(userfile.Replace(path, []byte("old"), 0o600))
	is.NoErr(os.Link(path, filepath.Join(dir, "reader")))
	is.NoErr(userfile.Replace(path, []byte("new"), 0o600))
	is.NoErr(os.MkdirAll(filepath.Join(dir, "folder", "full"), 0o700))
	is.True(userfile.Replace(filepath.Join(dir, "folder"), nil, 0o600) != nil)

	replaced, _ := os.ReadFile(path)
	earlier, _ := os.ReadFile(filepath.Join(dir, "reader"))
	entries, _ := os.ReadDir(dir)
	is.Equal(string(replaced), "new")
	is.Equal(string(earlier), "old") // never written in place
	is.Equal(len(entries), 3)
}
