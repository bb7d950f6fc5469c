package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picoclaw-lite/agent/workspace"
)

// Absolute resolves a path as users write it: ~ is their own folder, and a relative path starts at base.
func Absolute(path, base string) (string, error) {
	if first, rest, _ := strings.Cut(filepath.ToSlash(path), "/"); first == "~" {
		dir, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand %s (%w); give the full path", path, err)
		}
		path = filepath.Join(dir, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}

// ResolveFolder resolves a workspace or config folder: under root by MagicForm's rules
// or, with no root, as an ordinary path that has no "..".
func ResolveFolder(root, dir string) (string, error) {
	if root != "" {
		resolved, err := workspace.Resolve(root, dir)
		if err != nil {
			err = fmt.Errorf("%w (workspace_root is %s)", err, root)
		}
		return resolved, err
	}
	if slices.Contains(strings.Split(filepath.ToSlash(dir), "/"), "..") {
		return "", errors.New(`path contains ".."; give the full path`)
	}
	return Absolute(dir, ".")
}
