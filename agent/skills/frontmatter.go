package skills

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const maxFrontMatterBytes = 16 << 10

// describe returns the name and the description that a SKILL.md declares. Its first line stands in for a missing description.
func describe(text string) (name, description string, err error) {
	front, body := splitFrontMatter(text)
	if len(front) > maxFrontMatterBytes {
		return "", "", fmt.Errorf("the front matter has %d bytes, and the limit is %d", len(front), maxFrontMatterBytes)
	}
	front = strings.ReplaceAll(front, "\u00a0", " ") // as pasted from a web page
	var declared struct{ Name, Description string }
	unmarshal := yaml.Unmarshal
	if json.Valid([]byte(front)) { // YAML lacks some of JSON's escapes
		unmarshal = json.Unmarshal
	}
	if err := unmarshal([]byte(front), &declared); err != nil {
		return "", "", fmt.Errorf("the front matter cannot be read (put a value that holds a colon in quotes): %s", oneLine(err.Error()))
	}
	firstLine, _, _ := strings.Cut(strings.TrimLeft(body, "# "), "\n")
	return oneLine(declared.Name), cmp.Or(oneLine(declared.Description), oneLine(firstLine)), nil
}

// splitFrontMatter cuts text at the two "---" lines at its top. Without both, all of it is the body.
func splitFrontMatter(text string) (front, body string) {
	text = strings.TrimSpace(text)
	opening, rest, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(opening) != "---" {
		return "", text
	}
	length := 0
	for line := range strings.Lines(rest) {
		if strings.TrimRight(line, " \t\n") == "---" {
			return rest[:length], strings.TrimSpace(rest[length+len(line):])
		}
		length += len(line)
	}
	return "", text
}

// oneLine keeps somebody else's text from adding lines to a prompt or escape codes to a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
