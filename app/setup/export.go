package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"picoclaw-lite/store"
)

// Export returns the records as a set-up file. It leaves out defaults, and names a variable in place of each secret.
func (r Records) Export() (string, error) {
	tables, err := r.tables()
	if err != nil {
		return "", err
	}
	tables = slices.DeleteFunc(tables, func(t table) bool { return t.revoked })
	slices.SortFunc(tables, func(a, b table) int { return strings.Compare(a.title(), b.title()) })
	var texts []string
	for _, t := range tables {
		if _, err := t.find(tables); err != nil { // another has its name
			return "", err
		}
		texts = append(texts, t.export())
	}
	return strings.Join(texts, "\n"), nil
}

func (t table) export() string {
	defaults := store.Values(store.WebhookSettings{Name: t.name, IPAllowlist: []string{}}).Set("agent", store.MainAgent)
	text := fmt.Sprintf("[%s]\n", t.title())
	for _, s := range keysOf(t.section) {
		switch value := t.values[s.Name]; {
		case value == nil, bytes.Equal(value, defaults[s.Name]):
		case isSecret(s, t.values.Text(s.Name)):
			text += fmt.Sprintf("%s = { env = %q }\n", s.Name, t.variable(s.Name))
		default:
			text += fmt.Sprintf("%s = %s\n", s.Name, tomlValue(value))
		}
	}
	return text
}

func isSecret(s Setting, text string) bool {
	return s.Name == "secret" || s.Kind == Headers || s.Name == "callback_url" && store.HideURL(text) != text
}

// variable makes up the name of the variable for one of a webhook's secrets.
func (t table) variable(key string) string {
	word := regexp.MustCompile(`[^A-Za-z0-9-]`).ReplaceAllString(t.name, "-")
	if word != t.name {
		word += "-" + store.Fingerprint(t.name)[:6] // or "a b" and "a-b" would share their secrets
	}
	return strings.ToUpper(strings.ReplaceAll("webhook_"+word+"_"+key, "-", "_"))
}

// tomlValue writes a JSON value as TOML. An object, which is a schema, becomes text.
func tomlValue(value json.RawMessage) string {
	switch value[0] {
	case '"':
		var text string
		_ = json.Unmarshal(value, &text) // it is a string
		return tomlString(text)
	case '{':
		var indented bytes.Buffer
		_ = json.Indent(&indented, value, "", "  ") // the store has checked it
		return tomlString(indented.String())
	}
	return string(value) // numbers, switches and lists of words are the same in TOML
}

// tomlString avoids escapes where it can, with a literal string of several lines.
func tomlString(text string) string {
	needsEscapes := strings.ContainsAny(text, "\n\"\\")
	// A literal string cannot hold three quotes, end in one, or show a control character.
	fitsLiteral := !regexp.MustCompile(`'{3}|'$|[^\PC\n\t]`).MatchString(text)
	if needsEscapes && fitsLiteral {
		return "'''\n" + text + "'''"
	}
	quoted, _ := toml.Marshal(text) // a string always encodes
	return string(quoted)
}
