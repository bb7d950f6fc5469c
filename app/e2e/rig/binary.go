// Package rig drives the built binary, and plays the callers and receivers around it. Only tests and benchmarks use it.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binaryVariable names the binary to test. Set it to test one that was built elsewhere.
const binaryVariable = "PICOCLAW_TEST_BINARY"

// Main is the TestMain of a package that uses the binary.
func Main(m *testing.M) {
	remove, err := Build()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	remove()
	os.Exit(code)
}

// Build builds a binary unless one is named, and returns the function that removes it.
func Build() (remove func(), err error) {
	if Binary() != "" {
		return func() {}, nil
	}
	dir, err := os.MkdirTemp("", "picoclaw-lite-")
	if err != nil {
		return nil, err
	}
	remove = func() { os.RemoveAll(dir) }
	path := filepath.Join(dir, "picoclaw-lite")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "picoclaw-lite")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		remove()
		return nil, fmt.Errorf("building the binary: %w\n%s", err, output)
	}
	return remove, os.Setenv(binaryVariable, path)
}

// Binary is the path of the built binary.
func Binary() string { return os.Getenv(binaryVariable) }
