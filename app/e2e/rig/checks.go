package rig

import (
	"strings"
	"testing"

	"github.com/matryer/is"
)

// Checks adds to is.I the checks of text, which show that text when they fail.
type Checks struct {
	*is.I
	t testing.TB
}

// NewChecks returns checks that end the test when one fails.
func NewChecks(t testing.TB) Checks { return Checks{is.New(t), t} }

// Answers checks a reply's status, and that its body holds the texts.
func (c Checks) Answers(reply Message, status int, texts ...string) {
	c.t.Helper()
	if reply.Status != status || !reply.Says(texts...) {
		c.t.Fatalf("got %d %q, not %d with %q", reply.Status, reply.Body, status, texts)
	}
}

// Holds checks that text has every one of the parts.
func (c Checks) Holds(text string, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.t.Fatalf("%q is not in %q", part, text)
		}
	}
}

// Lacks checks that text has none of the parts.
func (c Checks) Lacks(text string, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			c.t.Fatalf("%q is in %q", part, text)
		}
	}
}
