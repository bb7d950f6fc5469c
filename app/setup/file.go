package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"picoclaw-lite/app/config"
	"picoclaw-lite/store"
)

// File is a set-up, with the text of the files and variables that it names.
type File struct {
	path, text string
	getenv     func(string) string
	edits      []edit
}

// Read reads a set-up. It checks the keys, and leaves the values for Apply to check.
func Read(path string, getenv func(string) string) (*File, error) {
	text, err := config.ReadText(path)
	if err != nil {
		return nil, err
	}
	var sections map[string]map[string]map[string]any
	meta, err := toml.Decode(text, &sections)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid TOML: %w", path, err)
	}
	f := &File{path: path, text: text, getenv: getenv}
	for _, key := range meta.Keys() {
		if err := checkKey(key, meta.Type(key...) == "Hash"); err != nil {
			return nil, f.errorAt(err, key...)
		}
	}
	for _, section := range []string{agents, webhooks, cron} { // each after those that it may name
		for _, name := range slices.Sorted(maps.Keys(sections[section])) {
			if err := f.readTable(section, name, sections[section][name]); err != nil {
				return nil, err
			}
		}
	}
	if len(f.edits) == 0 { // as a failed export leaves it, and --prune would then remove everything
		return nil, fmt.Errorf("%s has no agent, webhook or job: `picoclaw-lite export` prints a start", path)
	}
	return f, nil
}

// checkKey takes the path of a key: its section, its table and its setting, as far as it goes.
func checkKey(key toml.Key, isTable bool) error {
	var known []string
	for _, s := range keysOf(key[0]) {
		known = append(known, s.Name)
	}
	switch {
	case known == nil, len(key) < 3 && !isTable:
		return errors.New("settings go below [agents.NAME], [webhooks.NAME] or [cron.NAME]")
	case len(key) >= 3 && !slices.Contains(known, key[2]):
		return fmt.Errorf("%s is no setting: use %s", key[2], strings.Join(known, ", "))
	}
	return nil
}

func (f *File) readTable(section, name string, given map[string]any) error {
	e := edit{table: table{section: section, name: name, values: store.Change{}}, sources: map[string]string{}}
	for _, s := range keysOf(section) {
		e.values.Set(s.Name, "") // which restores the default
		if given[s.Name] == nil {
			continue
		}
		value, err := f.resolve(s, given[s.Name], e.sources)
		if lines, _ := value.(string); lines != "" && s.Kind == Headers {
			value = strings.Split(lines, "\n")
		}
		if err == nil {
			e.values[s.Name], err = store.Marshal(value)
		}
		if err != nil {
			return f.errorAt(fmt.Errorf("%s: %w", s.Name, err), section, name, s.Name)
		}
	}
	if given["name"] == nil {
		e.values.Set("name", name)
	}
	f.edits = append(f.edits, e)
	return nil
}

// resolve makes a setting's value of what the file has for it. It notes in sources a variable or a file that it reads.
func (f *File) resolve(s Setting, given any, sources map[string]string) (_ any, err error) {
	switch given := given.(type) {
	case string:
		return f.convert(s, given)
	case []any:
		for i, item := range given {
			if given[i], err = f.resolve(s, item, sources); err != nil {
				return nil, err
			}
			if _, isReference := item.(map[string]any); isReference && given[i] == "" {
				return nil, fmt.Errorf("item %d needs a value: put it in %s", i+1, sources[s.Name])
			}
		}
	case map[string]any:
		var text string
		if variable, ok := given["env"].(string); ok && len(given) == 1 {
			text, sources[s.Name] = f.getenv(variable), "the variable "+variable
		} else if file, ok := given["file"].(string); ok && len(given) == 1 {
			if sources[s.Name], err = f.absolute(file); err != nil {
				return nil, err
			}
			if text, err = config.ReadText(sources[s.Name]); err != nil {
				return nil, err
			}
		} else {
			return given, nil
		}
		return f.convert(s, strings.TrimSpace(text))
	}
	return given, nil
}

// convert gives a text the form in which the store takes the setting.
func (f *File) convert(s Setting, text string) (any, error) {
	switch {
	case text == "", s.Name == "workspace" && store.IsAgentWorkspace(text):
		return text, nil
	case s.Kind == Path:
		return f.absolute(text)
	case s.Kind == JSONFile:
		var value json.RawMessage
		err := json.Unmarshal([]byte(text), &value)
		return value, err
	}
	return text, nil
}

func (f *File) absolute(path string) (string, error) {
	return config.Absolute(path, filepath.Dir(f.path))
}

// blame is errorAt for the setting whose name begins the error, as it does the store's errors.
func (f *File) blame(t table, err error) error {
	word, _, _ := strings.Cut(err.Error(), " ")
	key := strings.TrimSuffix(strings.TrimSuffix(word, ":"), "_id")
	return f.errorAt(err, t.section, t.name, key)
}

// errorAt adds the line of a key to an error or, if the file lacks that key, the line of its table.
// The TOML library tells a line only when a value fails to decode, so each part of the key is made to fail.
func (f *File) errorAt(err error, key ...string) error {
	var line int
	var values map[string]toml.Primitive
	meta, _ := toml.Decode(f.text, &values) // Read has parsed it
	for _, part := range key {
		value := values[part]
		failure, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(value, &undecodable{}))
		if failure.Position.Line > 0 {
			line = failure.Position.Line
		}
		values = nil
		_ = meta.PrimitiveDecode(value, &values) // the last part is no table
	}
	return fmt.Errorf("%s, line %d: %w", f.path, line, err)
}

type undecodable struct{}

func (*undecodable) UnmarshalTOML(any) error { return errors.ErrUnsupported }
