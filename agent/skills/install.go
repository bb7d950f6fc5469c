package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	maxNameBytes  = 64
	stagingPrefix = ".install-"
)

// ErrInstalled is the error for a skill that is there already, when replacing it was not asked for.
var ErrInstalled = errors.New("is already installed")

// Install copies the skill in a folder, a .zip or a .tar.gz into dir. With force it replaces one of the same name.
// A failed install leaves nothing behind and changes nothing.
func Install(dir, source string, force bool) (Skill, error) {
	source, err := filepath.Abs(source)
	if err != nil {
		return Skill{}, err
	}
	unpack := func(to *unpacker) error { return to.addPath(source) }
	return install(dir, force, unpack, func(skill Skill) string {
		if checkName(skill.declaredName) == nil {
			return skill.declaredName
		}
		return strings.NewReplacer(".zip", "", ".tgz", "", ".tar.gz", "", " ", "-").Replace(filepath.Base(source))
	})
}

// install has unpack fill a hidden folder, and moves the skill in it into place.
func install(dir string, force bool, unpack func(*unpacker) error, nameOf func(Skill) string) (Skill, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Skill{}, err
	}
	staging, err := os.MkdirTemp(dir, stagingPrefix)
	if err != nil {
		return Skill{}, err
	}
	defer os.RemoveAll(staging)
	to := &unpacker{dir: filepath.Join(staging, "new")}
	if err := unpack(to); err != nil {
		return Skill{}, err
	}
	skill, err := unpacked(to.dir)
	if err != nil {
		return Skill{}, err
	}
	name := nameOf(skill)
	if err := checkName(name); err != nil {
		return Skill{}, err
	}
	name = installedSpelling(dir, name)
	target := filepath.Join(dir, name)
	if err := moveIn(filepath.Dir(skill.Path), target, filepath.Join(staging, "old"), force); err != nil {
		return Skill{}, err
	}
	skill.Name, skill.Path = name, filepath.Join(target, filepath.Base(skill.Path))
	return skill, nil
}

// unpacked finds the skill in dir or, since most archives wrap their content, in its only folder.
func unpacked(dir string) (Skill, error) {
	skill, ok, err := load(dir, nil)
	if entries, _ := os.ReadDir(dir); !ok && len(entries) == 1 {
		skill, ok, err = load(filepath.Join(dir, entries[0].Name()), nil)
	}
	if err != nil {
		return Skill{}, err
	}
	if !ok {
		return Skill{}, fmt.Errorf("there is no %s at its top; name the folder of one skill", FileName)
	}
	if _, err := skill.Body(); err != nil {
		return Skill{}, fmt.Errorf("%s cannot be used: %w", FileName, errors.Unwrap(err))
	}
	return skill, nil
}

// installedSpelling keeps Tea and tea from lying side by side, where one would hide the other.
func installedSpelling(dir, name string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			return entry.Name()
		}
	}
	return name
}

func moveIn(from, target, aside string, force bool) error {
	if _, err := os.Lstat(target); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(from, target)
	}
	if !force {
		return fmt.Errorf("skill %q %w; force replaces it", filepath.Base(target), ErrInstalled)
	}
	if err := os.Rename(target, aside); err != nil {
		return err
	}
	if err := os.Rename(from, target); err != nil {
		return errors.Join(err, os.Rename(aside, target))
	}
	return nil
}

func checkName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	if !filepath.IsLocal(name) || name[0] == '.' || len(name) > maxNameBytes || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%q cannot name a skill: use up to %d letters, digits, dots, dashes and underscores",
			name, maxNameBytes)
	}
	return nil
}
