package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"text/template"
	"time"

	"picoclaw-lite/store"
)

// The limits of one rendering, beside store.MaxInput for its result.
const (
	maxRounds    = 100_000 // of all ranges together
	maxTime      = 2 * time.Second
	maxArguments = 2 * store.MaxInput // the text that one function is given
	maxMade      = 16 << 20           // the text that all functions make
	maxWidth     = 1000               // of a verb in printf
)

// run is one rendering. It replaces each of text/template's functions that can make text.
type run struct {
	output       strings.Builder
	deadline     time.Time
	rounds, made int
	// If it makesJSON, the output so far may end inString, and there afterBackslash.
	makesJSON, inString, afterBackslash bool
}

func (r *run) Write(text []byte) (int, error) {
	if r.output.Len()+len(text) > store.MaxInput {
		return 0, errors.New("the result is over 1 MiB")
	}
	for i := 0; r.makesJSON && i < len(text); i++ {
		if text[i] == '"' && !r.afterBackslash {
			r.inString = !r.inString
		}
		r.afterBackslash = text[i] == '\\' && !r.afterBackslash
	}
	return r.output.Write(text)
}

// show is the last step of every action that prints. In JSON it escapes all but a whole value outside a string.
func (r *run) show(value any) (string, error) {
	text, err := r.print(fmt.Sprint, []any{value})
	if err != nil || !r.makesJSON || !r.inString && json.Valid([]byte(text)) {
		return text, err
	}
	quoted, _ := store.MarshalText(text) // a string always encodes
	return quoted[1 : len(quoted)-1], nil
}

func (r *run) funcs() template.FuncMap {
	funcs := comparisons()
	for name, join := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		funcs[name] = func(values ...any) (string, error) { return r.print(join, values) }
	}
	funcs["printf"], funcs[printFunc], funcs[roundFunc] = r.printf, r.show, r.countRound
	funcs["json"] = func(value any) (string, error) {
		if text, ok := value.(string); ok && len(text) > maxArguments {
			return "", tooMuchText()
		}
		text, err := store.MarshalText(value)
		return text, cmp.Or(err, r.spend(len(text)))
	}
	return funcs
}

func tooMuchText() error { return problemf("makes too much text") }

func (r *run) spend(bytes int) error {
	r.made += bytes
	switch {
	case r.made > maxMade:
		return tooMuchText()
	case time.Now().After(r.deadline):
		return problemf("takes longer than %s", maxTime)
	}
	return nil
}

func (r *run) countRound() (string, error) {
	r.rounds++
	if r.rounds > maxRounds {
		return "", problemf("repeats more than %d times", maxRounds)
	}
	return "", r.spend(0)
}

func (r *run) print(join func(...any) string, values []any) (string, error) {
	size := 0
	for i, value := range values {
		text, err := asText(value)
		if err != nil {
			return "", err
		}
		size += len(text)
		if size > maxArguments {
			return "", tooMuchText()
		}
		if _, isNumber := asNumber(value); !isNumber { // print sets numbers apart with spaces
			values[i] = text
		}
	}
	text := join(values...)
	return text, r.spend(len(text))
}

// printf fails where fmt would write a complaint such as %!f(string=warm) into the text.
func (r *run) printf(format string, values ...any) (string, error) {
	state := &printing{trial: true}
	operands := make([]any, len(values))
	for i, value := range values {
		operands[i] = operand{value, state}
	}
	verbs := strings.ReplaceAll(format, "%%", "")
	if len(format) > maxTemplate || strings.Contains(fmt.Sprintf(verbs, operands...), "%!") {
		return "", problemf("needs one value for each %% in its format; write %%%% for a percent sign")
	}
	state.trial = false
	text := fmt.Sprintf(format, operands...)
	return text, cmp.Or(state.err, r.spend(len(text)))
}

// printing is what the operands of one printf share.
type printing struct {
	trial bool // they write nothing, so that only fmt's own complaints show
	size  int
	err   error
}

type operand struct {
	value any
	*printing
}

// Format implements fmt.Formatter.
func (o operand) Format(f fmt.State, verb rune) {
	if o.trial || o.err != nil {
		return
	}
	value, err := forVerb(o.value, verb)
	width, _ := f.Width()
	precision, _ := f.Precision()
	if o.size > maxArguments || width > maxWidth || precision > maxWidth && verb != 's' {
		err = tooMuchText()
	}
	o.err = err
	if err == nil {
		written, _ := fmt.Fprintf(f, fmt.FormatString(f, verb), value)
		o.size += written
	}
}

// forVerb returns value in the type that a verb of printf takes. Many senders write numbers as text.
func forVerb(value any, verb rune) (any, error) {
	text, err := asText(value)
	if err != nil || strings.ContainsRune("svq", verb) {
		return text, err
	}
	whole, wholeErr := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	float, floatErr := strconv.ParseFloat(strings.TrimSpace(text), 64)
	isNumber := floatErr == nil && !math.IsNaN(float) && !math.IsInf(float, 0)
	_, isString := value.(string)
	switch takesWhole := strings.ContainsRune("dxXob", verb); {
	case isString && (verb == 'x' || verb == 'X'):
		return text, nil
	case verb == 't' && (text == "true" || text == "false"):
		return text == "true", nil
	case takesWhole && wholeErr == nil:
		return whole, nil
	case takesWhole && isNumber:
		rounded, _ := big.NewFloat(math.Round(float)).Int(nil)
		return rounded, nil
	case strings.ContainsRune("fFeEgG", verb) && isNumber:
		return float, nil
	}
	return nil, problemf("cannot show %.40q with %%%c", text, verb)
}
