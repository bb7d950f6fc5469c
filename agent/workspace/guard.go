package workspace

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"picoclaw-lite/agent/userfile"
)

// access is what may be done with a path.
type access int

const (
	nothing access = iota
	reading
	writing
)

var (
	errOutside  = errors.New(`it leads outside the workspace; use a relative path such as "notes.txt"`)
	errChanged  = errors.New("it changed while it was being opened; try again")
	errHidden   = errors.New("out of reach: history, other memories and settings are not for tools")
	errReadOnly = errors.New("read-only: this name is kept for instructions, skills or memory; use another")
)

// guard decides what tools may do under one workspace. It knows this workspace's protected files by
// identity, which no link or letter case disguises, and those of workspaces nested in it by name.
type guard struct {
	*disk
	dir              string // with links followed
	hidden, readOnly []identity
	skillFiles       []identity // read-only too
	// isUserFolder marks a folder that holds none of our state, where "sessions" may be just somebody's notes.
	isUserFolder bool
	holdsMemory  bool // {dir}/memory is this call's memory
}

// guard returns a guard that can tell whether the wanted access is allowed.
func (w *Workspace) guard(wanted access) (guard, error) {
	dir, err := realPath(w.Dir)
	if err != nil {
		return guard{}, err
	}
	g := guard{disk: &disk{}, dir: dir, holdsMemory: !w.memoryIsElsewhere()}
	g.isUserFolder = w.historyIsElsewhere() && !g.isUnder(g.identify(w.Home), dir)
	hidden := []string{w.Home, w.SessionDir}
	if w.memoryIsElsewhere() {
		hidden = append(hidden, w.MemoryDir)
	}
	// Each of these may be a link to a file of the workspace.
	for entry := range g.entries(w.Home) {
		if !entry.IsDir() {
			hidden = append(hidden, filepath.Join(w.Home, entry.Name()))
		}
	}
	g.hidden = g.identify(append(hidden, g.find(w.ConfigDir, stackConfigName)...)...)
	if wanted < writing {
		return g, g.fault
	}

	parts, err := w.skillParts()
	if err != nil {
		return guard{}, err
	}
	own, stack := g.find(w.Dir, bootstrapNames()...), g.find(w.ConfigDir, bootstrapNames()...)
	g.readOnly, g.skillFiles = g.identify(slices.Concat(w.skillDirs(), parts.links, own, stack)...), parts.files
	return g, g.fault
}

// check judges a path under g.dir that has no links in it.
func (g guard) check(path string, wanted access) error {
	allowed := g.accessToDir()
	for ; path != g.dir; path = filepath.Dir(path) {
		allowed = min(allowed, g.accessTo(path))
	}
	switch {
	case g.fault != nil:
		return g.fault
	case allowed >= wanted:
		return nil
	case allowed == reading:
		return errReadOnly
	}
	return errHidden
}

// accessToDir covers a workspace that is itself a protected folder, or lies in one.
func (g guard) accessToDir() access {
	if g.isIn(g.hidden, g.dir) {
		return nothing
	}
	for path := g.dir; path != filepath.Dir(path); path = filepath.Dir(path) {
		if isStateName(filepath.Base(path)) && g.holdsHistory(filepath.Dir(path)) {
			return nothing
		}
	}
	if g.isUnder(g.readOnly, g.dir) {
		return reading
	}
	return writing
}

// accessTo judges the last name in path, and leaves its parents to the caller.
func (g guard) accessTo(path string) access {
	name := filepath.Base(path)
	inMemory := g.holdsMemory && userfile.Within(filepath.Join(g.dir, memoryName), path)
	foreignState := isStateName(name) && !inMemory
	switch {
	case g.isIn(g.hidden, path), isOneOf(name, stackConfigName):
		return nothing
	case foreignState && (!g.isUserFolder || g.holdsHistory(filepath.Dir(path))):
		return nothing
	case foreignState, !inMemory && isReservedName(name), g.isIn(g.readOnly, path), g.isIn(g.skillFiles, path):
		return reading
	}
	return writing
}

func isStateName(name string) bool { return isOneOf(name, sessionsName, memoryName) }

func isReservedName(name string) bool {
	return isStateName(name) || isOneOf(name, bootstrapNames()...) || isOneOf(name, skillsName, stackConfigName)
}

// holdsHistory reports whether dir is the workspace of a conversation, ours or PicoClaw's.
func (g guard) holdsHistory(dir string) bool {
	for entry := range g.entries(filepath.Join(dir, sessionsName)) {
		if strings.HasPrefix(filepath.Ext(entry.Name()), ".json") {
			return true
		}
	}
	return false
}

// isOneOf compares as the most forgiving file system would: FAT and NTFS ignore letter case,
// dots and spaces at the end, and a stream name after a colon.
func isOneOf(name string, reserved ...string) bool {
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	return slices.ContainsFunc(reserved, func(other string) bool { return strings.EqualFold(name, other) })
}
