package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"picoclaw-lite/agent/skills"
	"picoclaw-lite/agent/userfile"
)

const (
	maxWholeBytes = 2 << 20 // a file that is edited or decoded is held in memory
	maxEntries    = 100_000
	headBytes     = 4096 // enough to tell how a file was saved
)

// Content is an open file, with its bytes as they are.
type Content struct {
	*io.SectionReader
	io.Closer
}

// OpenFile opens an ordinary file for reading. The allowed skills are in skills/, wherever they are installed.
func (w *Workspace) OpenFile(path string) (_ Content, err error) {
	defer explain("read", path, &err)
	found, err := w.locate(path, reading)
	if err != nil {
		return Content{}, err
	}
	return found.content()
}

func (l location) content() (Content, error) {
	file, size, err := l.openRegular(userfile.ReadFlags)
	if err != nil {
		return Content{}, err
	}
	return Content{io.NewSectionReader(file, 0, size), file}, nil
}

// Write creates or replaces a file atomically, and makes the folders above it.
func (w *Workspace) Write(path, text string) (err error) {
	defer explain("write", path, &err)
	found, err := w.locate(path, writing)
	if err != nil {
		return err
	}
	return found.replace([]byte(text))
}

// Edit replaces the one occurrence of before, atomically, and keeps the file's encoding and line ends.
func (w *Workspace) Edit(path, before, after string) (err error) {
	defer explain("edit", path, &err)
	found, err := w.locate(path, writing)
	if err != nil {
		return err
	}
	file, _, err := found.openRegular(userfile.ReadFlags)
	if err != nil {
		return err
	}
	saved, err := userfile.Bytes(file, maxWholeBytes)
	file.Close() // Windows does not replace an open file
	if err != nil {
		return err
	}
	if saved, err = userfile.Edit(saved, before, after); err != nil {
		return err
	}
	return found.replace(saved)
}

// Append adds text in place, so that a long log is not rewritten, in the file's encoding and line ends.
// In memory/, where each addition is a note of its own, it starts a new line.
func (w *Workspace) Append(path, text string) (err error) {
	defer explain("append to", path, &err)
	found, err := w.locate(path, writing)
	if err != nil {
		return err
	}
	file, size, err := found.openRegular(os.O_RDWR | os.O_APPEND)
	if errors.Is(err, fs.ErrNotExist) {
		return found.replace([]byte(text))
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var d disk
	return appendText(file, size, text, d.isUnder(d.identify(w.MemoryDir), found.path()))
}

func appendText(file *os.File, size int64, text string, onNewLine bool) error {
	head, end := make([]byte, min(size, headBytes)), make([]byte, min(size, 4)) // CRLF in UTF-16
	_, headErr := file.ReadAt(head, 0)
	_, endErr := file.ReadAt(end, size-int64(len(end)))
	lineEnd, likeErr := userfile.Like(head, "\n")
	if err := errors.Join(headErr, endErr, likeErr); err != nil {
		return err
	}
	if onNewLine && size > 0 && !bytes.HasSuffix(end, lineEnd) && !strings.HasPrefix(text, "\n") {
		text = "\n" + text
	}
	addition, err := userfile.Like(head, text)
	if err != nil {
		return err
	}
	if _, err := file.Write(addition); err != nil {
		_ = file.Truncate(size) // a full disk leaves no half of it
		return err
	}
	return file.Sync()
}

// List returns the sorted names in a folder that tools can reach, a folder's with a slash at its end.
func (w *Workspace) List(path string) (_ []string, err error) {
	defer explain("list", path, &err)
	found, err := w.locate(path, reading)
	if err != nil {
		return nil, err
	}
	name, _ := w.relative(path)
	entries, err := found.entries()
	existsUnmade := name == "." || isOneOf(name, skillsName, memoryName)
	if err != nil && !(existsUnmade && errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	guard, err := w.guard(reading)
	if err != nil {
		return nil, err
	}
	names, err := w.foldersElsewhere(name)
	for _, entry := range entries {
		switch kind, readable := found.kindOf(entry, guard); {
		case readable && kind.IsDir():
			names = append(names, entry.Name()+"/")
		case readable && kind.IsRegular():
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names), cmp.Or(err, guard.fault)
}

// kindOf returns the type of an entry of the folder l, or of what it links to, if tools may read that.
func (l location) kindOf(entry fs.DirEntry, guard guard) (kind fs.FileMode, readable bool) {
	guarded := l.root == guard.dir
	if guarded && guard.accessTo(filepath.Join(l.path(), entry.Name())) == nothing {
		return 0, false
	}
	if entry.Type() != fs.ModeSymlink {
		return entry.Type(), true
	}
	target, err := within(l.root, filepath.Join(l.name, entry.Name()))
	if !guard.ok(err) || guarded && guard.check(target.path(), reading) != nil {
		return 0, false
	}
	info, err := os.Stat(target.path())
	if !guard.ok(err) {
		return 0, false
	}
	return info.Mode().Type(), true
}

// foldersElsewhere returns the names that a folder shows though they lie elsewhere.
func (w *Workspace) foldersElsewhere(dir string) (names []string, err error) {
	var shown []skills.Skill
	switch {
	case dir == ".":
		if _, err := os.Stat(w.MemoryDir); err == nil {
			names = append(names, memoryName+"/")
		}
		shown, err = w.Skills().First(1)
		if len(shown) > 0 {
			names = append(names, skillsName+"/")
		}
	case isOneOf(dir, skillsName):
		shown, err = w.Skills().All()
		for _, skill := range shown {
			names = append(names, skill.Name+"/")
		}
	}
	return names, err
}

func (l location) entries() ([]fs.DirEntry, error) {
	dir, err := l.open(userfile.ReadFlags)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(maxEntries + 1)
	switch {
	case len(entries) > maxEntries:
		return nil, fmt.Errorf("it has more than the limit of %d entries", maxEntries)
	case errors.Is(err, io.EOF):
		return nil, nil
	}
	return entries, err
}

func (l location) openRegular(flags int) (file *os.File, size int64, err error) {
	if file, err = l.open(flags); err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = syscall.EISDIR
	} else if err == nil && flags != userfile.ReadFlags && info.Mode()&0o222 == 0 {
		err = fs.ErrPermission // even for root
	}
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

func (l location) replace(data []byte) error {
	// A rename asks no permission of the file, so ask here: its owner may have made it read-only.
	if file, _, err := l.openRegular(os.O_WRONLY); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir, err := l.openParent(true)
	if err != nil {
		return err
	}
	defer dir.Close()
	return userfile.ReplaceIn(dir, filepath.Base(l.name), bytes.NewReader(data), filePerm)
}

// explain puts the model's own path into an error, in place of the machine's.
func explain(action, path string, err *error) {
	if *err != nil {
		*err = &fs.PathError{Op: "cannot " + action, Path: fmt.Sprintf("%.200q", path), Err: withoutPath(*err)}
	}
}
