package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// HomeVariable names the home in the environment.
const HomeVariable = "PICOCLAW_LITE_HOME"

// Home is the absolute path of the folder that holds everything picoclaw-lite keeps.
type Home string

// NewHome returns the home at a path as a user typed it.
func NewHome(dir string) (Home, error) {
	dir, err := Absolute(dir, ".")
	return Home(dir), err
}

// DefaultHome returns the home that the environment names, or else ~/.picoclaw-lite.
func DefaultHome(getenv func(string) string) (Home, error) {
	return NewHome(cmp.Or(getenv(HomeVariable), "~/.picoclaw-lite"))
}

// Config is the settings file.
func (h Home) Config() string { return h.join("config.toml") }

// Database is the SQLite file.
func (h Home) Database() string { return h.join("lite.db") }

// Key is the file with the key that seals secrets.
func (h Home) Key() string { return h.join("secret.key") }

// AdminToken is the file with the generated admin token.
func (h Home) AdminToken() string { return h.join("admin.token") }

// Lock is the file that a running gateway holds.
func (h Home) Lock() string { return h.join("gateway.lock") }

// Skills holds the skills that every workspace has.
func (h Home) Skills() string { return h.join("skills") }

// Agents holds the history and memory of webhook agents.
func (h Home) Agents() string { return h.join("agents") }

func (h Home) join(name string) string { return filepath.Join(string(h), name) }

// HasConfig reports whether the home has a config.toml, readable or not.
func (h Home) HasConfig() bool { return exists(h.Config()) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
