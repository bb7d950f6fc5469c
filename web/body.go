package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"picoclaw-lite/store"
)

const maxNesting = 64

// ReadBody returns a request's bytes, whatever its Content-Type says: curl labels JSON as a form.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	limited := http.MaxBytesReader(w, r.Body, store.MaxInput)
	if r.ContentLength > store.MaxInput {
		// Tripping the limit without waiting for the body makes the server linger, so that a sender gets the answer and no reset.
		limited = http.MaxBytesReader(w, io.NopCloser(strings.NewReader("over")), 0)
	}
	body, err := io.ReadAll(limited)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, store.Errorf(store.TooLarge, "the body is over %d bytes: "+
			"send less, or post it to the webhook's trigger, which takes more", store.MaxInput)
	}
	return body, bodyError(err)
}

func bodyError(err error) error {
	if store.CodeOf(err) == store.Internal {
		return store.Errorf(store.Invalid, "the body did not arrive whole within %s: send it again", readTimeout)
	}
	return err
}

// ReadJSON reads and decodes a request's body.
func ReadJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := ReadBody(w, r)
	if err != nil {
		return err
	}
	return DecodeJSON(body, into)
}

// DecodeJSON decodes a body, which may have a byte-order mark. Its errors name the field or the place.
func DecodeJSON(body []byte, into any) error {
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		return store.Errorf(store.Invalid, "the body is gzipped, which only a trigger takes: send it unpacked")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil || !utf8.Valid(text) {
		return store.Errorf(store.Invalid, "the body is not UTF-8: convert it, "+
			"or in PowerShell add -ContentType 'application/json; charset=utf-8'")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return store.Errorf(store.Invalid, "the body is empty: send a JSON object")
	}
	if err := CheckNesting(text); err != nil {
		return err
	}
	return store.DecodeField("", text, into)
}

// CheckNesting refuses JSON that is nested deeper than any sender needs. encoding/json would follow 10,000 levels.
func CheckNesting(text []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			depth++
			if depth > maxNesting {
				return store.Errorf(store.Invalid, "the body is nested more than %d levels deep: flatten it", maxNesting)
			}
		}
	}
	return nil
}
