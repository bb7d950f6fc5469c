package app

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/config"
	"picoclaw-lite/app/setup"
	"picoclaw-lite/store"
)

func flagName(s setup.Setting) string {
	name := strings.ReplaceAll(s.Name, "_", "-")
	if s.Kind == setup.Headers {
		return strings.TrimSuffix(name, "s")
	}
	return name + when(s.Kind == setup.TextFile, "-file")
}

// settingFlags are the flags of a command that creates or updates a record.
func settingFlags(settings []setup.Setting, own ...cli.Flag) []cli.Flag {
	flags := append([]cli.Flag{textFlag("name", "call it `NAME`")}, own...)
	for _, s := range settings {
		switch s.Kind {
		case setup.Switch:
			flags = append(flags, &cli.BoolFlag{Name: flagName(s), Usage: s.Usage, Category: s.Stage, DisableDefaultText: true})
		case setup.List, setup.Allowlist, setup.Headers:
			flags = append(flags, &cli.StringSliceFlag{Name: flagName(s), Usage: s.Usage, Category: s.Stage})
		default:
			flags = append(flags, &cli.StringFlag{Name: flagName(s), Usage: s.Usage, Category: s.Stage})
		}
	}
	return recordFlags(flags...)
}

// withChange reads the flags before the home is opened, so that a mistake in them makes nothing.
func (p *program) withChange(
	settings []setup.Setting, need access, action func(*cli.Context, records, store.Change) error,
) cli.ActionFunc {
	return func(c *cli.Context) error {
		change := store.Change{}
		for _, s := range append([]setup.Setting{{Name: "name"}}, settings...) {
			if !c.IsSet(flagName(s)) {
				continue
			}
			if change.Has(s.Name) {
				return misuse(c, "give either --%s or --%s", s.Name, flagName(s))
			}
			value, err := readSetting(c, s)
			if err != nil {
				return err
			}
			change.Set(s.Name, value)
		}
		if c.IsSet("agent") {
			change.Set("agent_id", c.String("agent"))
		}
		switch {
		case c.Command.Name == "create" && !c.IsSet("name"):
			return require(c, "name")
		case len(change) == 0:
			return misuse(c, "name a setting to change")
		case change.Has("callback_headers"):
			need = sealing
		}
		return p.withRecords(need, func(c *cli.Context, r records) error { return action(c, r, change) })(c)
	}
}

// readSetting returns the value that the command line gives a setting.
func readSetting(c *cli.Context, s setup.Setting) (value any, err error) {
	flag := flagName(s)
	text := c.String(flag)
	switch {
	case s.Kind == setup.Switch:
		return c.Bool(flag), nil
	case s.Kind == setup.List:
		return list(c, flag), nil
	case s.Kind == setup.Allowlist:
		return wordList(c, flag), nil
	case s.Kind == setup.Headers:
		return c.StringSlice(flag), nil
	case !utf8.ValidString(text):
		return nil, misuse(c, "--%s is not UTF-8 text", flag)
	case text == "" || s.Kind == setup.Text:
		return text, nil
	case s.Kind == setup.Path:
		return config.Absolute(text, ".")
	case s.Kind == setup.TextFile:
		content, err := config.ReadText(text)
		return strings.TrimSpace(content), err
	case s.Kind == setup.JSONFile:
		var content json.RawMessage
		err := config.ReadJSON(text, &content)
		return content, err
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, misuse(c, "--%s takes a number, not %q", flag, text)
	}
	return number, nil
}

// settingFields returns the label and the value of each setting that is not at its default, for printing.
func settingFields(settings []setup.Setting, record any) (pairs []string) {
	values, defaults := store.Values(record), store.Values(store.WebhookSettings{})
	for _, s := range settings {
		value := values[s.Name]
		text := cmp.Or(values.Text(s.Name), string(value))
		var names []string
		if json.Unmarshal(value, &names) == nil {
			text = cmp.Or(strings.Join(names, ","), when(s.Kind == setup.Allowlist, "none"))
		}
		if !bytes.Equal(value, defaults[s.Name]) && s.Kind != setup.TextFile {
			pairs = append(pairs, strings.ReplaceAll(s.Name, "_", " "), text)
		}
	}
	return pairs
}
