package rig

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Section is the text under one second-level heading of a page of docs/.
type Section struct {
	Text string
	t    testing.TB
}

// Manual returns a section, with the pairs of old and new text replaced, such as the ports that a test may not use.
func Manual(t testing.TB, page, heading string, replacements ...string) Section {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(here), "..", "..", "..", "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	_, section, found := strings.Cut(string(text), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("%s has no section %q", page, heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	return Section{section, t}.With(replacements...)
}

// With replaces more pairs of old and new text.
func (s Section) With(replacements ...string) Section {
	s.Text = strings.NewReplacer(replacements...).Replace(s.Text)
	return s
}

// Block returns the code block of a language that has this index among them.
func (s Section) Block(language string, index int) string {
	s.t.Helper()
	blocks := strings.Split(s.Text, "```"+language+"\n")[1:]
	if index >= len(blocks) {
		s.t.Fatalf("the section has only %d blocks of %s", len(blocks), language)
	}
	block, _, _ := strings.Cut(blocks[index], "```")
	return block
}
