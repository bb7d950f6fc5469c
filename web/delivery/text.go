package delivery

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sort"
	"strings"
	"unicode/utf16"

	"picoclaw-lite/store"
)

const cutOffNote = "…\n\n(The answer ran out of tokens: raise the webhook's max_tokens.)"

// notice is a result in words, for a person.
type notice struct {
	store.Outgoing
	text string
	// footnote says why a template was not used. It is never cut.
	footnote string
}

// forPerson makes a format of a way to write a notice. It skips a result that is no news to a person.
func forPerson(write func(notice) (Message, error)) renderer {
	return func(out store.Outgoing) (Message, error) {
		r, err := newResult(out)
		if err != nil {
			return Message{}, err
		}
		if r.ErrorCode == store.CallCancelled || r.ErrorCode == store.CallExpired {
			return Message{}, skip("only the goclaw format tells of a call that is " + r.ErrorCode)
		}
		return write(newNotice(out, r))
	}
}

func newNotice(out store.Outgoing, r result) notice {
	if r.FinishReason == "length" {
		r.Output = strings.TrimSpace(r.Output) + cutOffNote // a footnote would break a template's JSON
	}
	n := notice{Outgoing: out, text: cmp.Or(strings.TrimSpace(r.Output), "(The answer is empty.)")}
	custom, cause := out.Webhook.CallbackTemplate, r.CallbackError
	if r.Status == store.Failed {
		n.text = "The call failed: " + r.Error
		if !r.failureShowsIn(custom) {
			custom = "" // it would pass the failure off as an answer
		}
	}
	if custom != "" && cause == "" {
		text, err := r.render("callback_template", custom)
		if err != nil {
			cause = err.Error()
		}
		n.text = cmp.Or(text, n.text)
	}
	if cause != "" {
		n.footnote = "\n\n(" + cause + ")"
	}
	return n
}

// failureShowsIn reports whether a callback_template says anything else of this failure than it would of an answer.
func (r result) failureShowsIn(template string) bool {
	failed, _ := r.render("callback_template", template) // one that fails says nothing
	r.Status, r.Error = store.Done, ""
	done, _ := r.render("callback_template", template)
	return failed != done
}

// fit returns the notice as a service takes it, with as many of its characters as the limit allows.
// write adds the title and escapes the text, and size measures that in the service's unit.
func (n notice) fit(limit int, size func(string) int, write func(text string) string) string {
	runes := []rune(fmt.Sprintf("%.*s", limit+1, n.text))
	if whole := write(string(runes) + n.footnote); size(whole) <= limit {
		return whole
	}
	cut := func(length int) string {
		return write(string(runes[:length]) + "…\n\nThe rest: picoclaw-lite calls show " + n.Call.ID + n.footnote)
	}
	return cut(sort.Search(len(runes), func(length int) bool { return size(cut(length+1)) > limit }))
}

// utf16Length counts an emoji twice, so a text fits whether a service's characters are code points or UTF-16 units.
func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

const plainText = "text/plain; charset=utf-8"

// renderText posts the message alone, whatever its length.
func renderText(n notice) (Message, error) {
	body := n.text + n.footnote
	if looksLikeJSON(n.Webhook.CallbackTemplate) && json.Valid([]byte(body)) {
		return newMessage("application/json", body), nil
	}
	return newMessage(plainText, body), nil
}
