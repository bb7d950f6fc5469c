package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"picoclaw-lite/store"
)

// The sections of a file.
const (
	agents   = "agents"
	webhooks = "webhooks"
	cron     = "cron"
)

// keysOf lists what the tables of a section take, in the order of an export. An unknown section takes nothing.
func keysOf(section string) (keys []Setting) {
	switch section {
	case agents:
		keys = append([]Setting{{Name: "name"}}, ProfileSettings()...)
	case webhooks:
		keys = append([]Setting{{Name: "name"}, {Name: "agent"}, {Name: "secret"}}, WebhookSettings()...)
	case cron:
		keys = []Setting{
			{Name: "name"}, {Name: "webhook"}, {Name: "every"}, {Name: "cron"}, {Name: "timezone"},
			{Name: "message"}, {Name: "files", Kind: Path}, {Name: "disabled"},
		}
	}
	return slices.DeleteFunc(keys, func(key Setting) bool { return key.Kind == TextFile })
}

// table is one [section.name], from a file or from the store.
type table struct {
	section, name string
	values        store.Change

	id      string // of the stored record
	revoked bool   // it is a stored job, whose webhook is revoked
}

func (t table) title() string { return toml.Key{t.section, t.name}.String() }

// is reports whether two tables stand for one record. After a renaming, only their keys "name" agree.
func (t table) is(other table) bool {
	return t.section == other.section &&
		(strings.EqualFold(t.name, other.name) || strings.EqualFold(t.values.Text("name"), other.values.Text("name")))
}

// find returns the one stored table that this one stands for, or else the zero table.
func (t table) find(stored []table) (found table, err error) {
	for _, other := range stored {
		if !t.is(other) {
			continue
		}
		if found.id != "" {
			return table{}, fmt.Errorf("%q is ambiguous: rename or remove %s or %s", t.name, found.id, other.id)
		}
		found = other
	}
	return found, nil
}
