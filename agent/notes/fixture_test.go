package notes_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/notes"
	"picoclaw-lite/agent/workspace"
)

// fixture is a folder of notes with a home in it, as when somebody searches their own home folder.
type fixture struct {
	*is.I
	t        testing.TB
	dir      string
	searcher notes.Searcher
	folder   *workspace.Workspace
	// pdftotext stands in for that program. Without it, poppler is not installed.
	pdftotext func(stdout io.Writer)
	clock     time.Time
}

// newFixture takes pairs of name and content.
func newFixture(t testing.TB, pairs ...string) *fixture {
	f := &fixture{I: is.New(t), t: t, dir: t.TempDir(), clock: time.Now().Add(-24 * time.Hour)}
	f.searcher = notes.Searcher{CacheDir: f.at("home/cache #1?"), Reader: input.NewReader(f.run)}
	f.folder = workspace.Folder(f.dir, f.at("home"))
	f.write(pairs...)
	return f
}

func (f *fixture) run(_ context.Context, argv []string, _ io.Reader, stdout, _ io.Writer) error {
	if f.pdftotext == nil {
		return exec.ErrNotFound
	}
	if argv[0] == "pdftotext" {
		f.pdftotext(stdout)
	}
	return nil
}

func (f *fixture) at(name string) string { return filepath.Join(f.dir, name) }

// write dates its files back, since fresh ones are read on every search.
func (f *fixture) write(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		path := f.at(pairs[i])
		f.clock = f.clock.Add(time.Second)
		f.NoErr(os.MkdirAll(filepath.Dir(path), 0o700))
		f.NoErr(os.WriteFile(path, []byte(pairs[i+1]), 0o600))
		f.NoErr(os.Chtimes(path, f.clock, f.clock))
	}
}

func (f *fixture) search(text string) agent.Passages {
	f.Helper()
	result, err := f.searcher.Search(f.t.Context(), f.folder, text)
	f.NoErr(err)
	return result
}

// found lists the sources, as in "a.md:1 b.md:12".
func (f *fixture) found(text string) string {
	f.Helper()
	var places []string
	for _, source := range f.search(text).Sources {
		places = append(places, fmt.Sprintf("%s:%d", source.Path, source.Line))
	}
	return strings.Join(places, " ")
}

func (f *fixture) indexes() []string {
	entries, _ := os.ReadDir(f.searcher.CacheDir)
	var paths []string
	for _, entry := range entries {
		paths = append(paths, filepath.Join(f.searcher.CacheDir, entry.Name(), "index.db"))
	}
	return paths
}
