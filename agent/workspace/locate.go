package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"picoclaw-lite/agent/skills"
	"picoclaw-lite/agent/userfile"
)

// Workspaces are for their owner alone.
const (
	dirPerm  = 0o700
	filePerm = 0o600
)

// location is a path that passed the guard, with no links left in it.
type location struct {
	root string // the workspace, or the folder elsewhere that stands for memory/ or a skill
	name string // relative to root
}

func (l location) path() string { return filepath.Join(l.root, l.name) }

// locate turns a path that the model gave into a place on disk, if the model may use it as wanted.
func (w *Workspace) locate(path string, wanted access) (location, error) {
	name, err := w.relative(path)
	if err != nil {
		return location{}, err
	}
	if wanted == writing && (name == "." || strings.HasSuffix(path, "/")) {
		return location{}, errors.New("give a file's name; the folders above it are made as needed")
	}
	switch first, rest, _ := strings.Cut(name, string(filepath.Separator)); {
	case isOneOf(first, memoryName):
		return w.locateMemory(rest, wanted)
	case isOneOf(first, skillsName) && wanted == reading:
		return w.locateSkill(rest)
	}
	return w.locateGuarded(name, wanted)
}

func (w *Workspace) locateMemory(name string, wanted access) (location, error) {
	if name == "" && wanted == writing {
		return location{}, errors.New("that is a folder; keep memories in memory/MEMORY.md")
	}
	if strings.EqualFold(name, longTermName) {
		name = longTermName // or it would never be recalled
	}
	if w.memoryIsElsewhere() {
		return within(w.MemoryDir, name)
	}
	return w.locateGuarded(filepath.Join(memoryName, name), wanted)
}

// locateSkill takes NAME/FILE.
func (w *Workspace) locateSkill(path string) (location, error) {
	name, file, _ := strings.Cut(path, string(filepath.Separator))
	skill, err := w.Skills().Find(name)
	if errors.Is(err, skills.ErrUnknown) {
		return w.locateGuarded(filepath.Join(skillsName, path), reading)
	}
	if err != nil {
		return location{}, err
	}
	if strings.EqualFold(file, skills.FileName) {
		file = filepath.Base(skill.Path)
	}
	if w.isLocal(filepath.Dir(skill.Path)) {
		return w.locateGuarded(filepath.Join(skillsName, skill.Name, file), reading)
	}
	return within(filepath.Dir(skill.Path), file)
}

func (w *Workspace) locateGuarded(name string, wanted access) (location, error) {
	guard, err := w.guard(wanted)
	if err != nil {
		return location{}, err
	}
	found, err := within(guard.dir, name)
	if err != nil {
		return location{}, err
	}
	if found.root != guard.dir {
		return location{}, errChanged
	}
	return found, guard.check(found.path(), wanted)
}

func (w *Workspace) relative(path string) (string, error) {
	if len(path) > maxPathBytes {
		return "", fmt.Errorf("longer than the limit of %d bytes", maxPathBytes)
	}
	if filepath.IsAbs(path) {
		if inside, err := filepath.Rel(w.Dir, path); err == nil {
			path = inside
		}
	}
	path = filepath.Clean(path)
	if !filepath.IsLocal(path) {
		return "", errOutside
	}
	return path, nil
}

func (w *Workspace) memoryIsElsewhere() bool {
	return w.MemoryDir != filepath.Join(w.Dir, memoryName)
}

func (w *Workspace) historyIsElsewhere() bool {
	return w.SessionDir != filepath.Join(w.Dir, sessionsName)
}

// within follows the links in name, which must end up under root.
func within(root, name string) (location, error) {
	root, err := realPath(root)
	if err != nil {
		return location{}, err
	}
	path, err := realPath(filepath.Join(root, name))
	if err != nil {
		return location{}, err
	}
	name, err = filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(name) {
		return location{}, errOutside
	}
	return location{root: root, name: name}, nil
}

// open opens the file or folder, and nothing else: merely opening a device can have an effect.
func (l location) open(flags int) (*os.File, error) {
	dir, err := l.openParent(false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := filepath.Base(l.name)
	checked, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !checked.Mode().IsRegular() && !checked.IsDir() {
		return nil, userfile.ErrNotRegular
	}
	file, err := dir.OpenFile(name, flags, 0)
	if err != nil {
		return nil, err
	}
	if err := unchanged(dir, name, file.Stat); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// openParent goes down one name at a time, so that a link put in the way after the guard's check leads nowhere.
func (l location) openParent(create bool) (*os.Root, error) {
	if create {
		if err := os.MkdirAll(l.root, dirPerm); err != nil {
			return nil, err
		}
	}
	dir, err := os.OpenRoot(l.root)
	parents := strings.Split(l.name, string(filepath.Separator))
	for _, name := range parents[:len(parents)-1] {
		if err != nil {
			break
		}
		parent := dir
		dir, err = descend(parent, name, create)
		parent.Close()
	}
	return dir, err
}

func descend(parent *os.Root, name string, create bool) (*os.Root, error) {
	if create {
		err := parent.Mkdir(name, dirPerm)
		if err == nil {
			err = userfile.SyncDir(parent)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if err := unchanged(parent, name, func() (fs.FileInfo, error) { return dir.Stat(".") }); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// unchanged makes sure that what was opened is name itself, and not what a link of that name points at.
func unchanged(dir *os.Root, name string, statOpened func() (fs.FileInfo, error)) error {
	opened, err := statOpened()
	if err != nil {
		return err
	}
	named, err := dir.Lstat(name)
	if userfile.IsMachineFault(err) {
		return err
	}
	if err != nil || !os.SameFile(named, opened) {
		return errChanged
	}
	return nil
}
