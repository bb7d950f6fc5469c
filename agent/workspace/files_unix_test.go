//go:build unix

package workspace_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"

	"picoclaw-lite/agent/workspace"
)

func TestANamedPipeIsRefusedWithoutWaiting(t *testing.T) {
	d := plant(t, "w/file", "", "stack/file", "")
	d.must(syscall.Mkfifo(d.at("w/pipe"), 0o600))
	d.must(syscall.Mkfifo(d.at("stack/AGENTS.md"), 0o600))
	files := d.open(workspace.Options{Dir: "w"})
	_, readErr := read(files, "pipe")
	_, listErr := files.List("pipe")
	_, openErr := workspace.Open(d.options(workspace.Options{Dir: "stack", Bootstrap: true}))
	for _, err := range []error{readErr, listErr, openErr, files.Write("pipe", "x"), files.Append("pipe", "x"), files.Edit("pipe", "a", "b")} {
		wantError(t, err, "not an ordinary file")
	}
	wantError(t, files.Write("pipe/x", "x"), "not a directory")
}

func TestAListingLeavesOutLinksAndPipesThatCannotBeRead(t *testing.T) {
	is, d := is.New(t), machine(t)
	d.must(syscall.Mkfifo(d.at("s1/c1/pipe"), 0o600))
	files := d.open(conversation("c1"))
	for path, want := range map[string]string{
		".":          "AGENTS.md SOUL.md abilities/ docs/ lib/ notes.txt rules same skills/",
		"skills":     "hats/ linked/ own/ tea/",
		"skills/tea": "SKILL.md more.md",
	} {
		names, err := files.List(path)
		is.NoErr(err)
		is.Equal(strings.Join(names, " "), want)
	}
}

func TestAChangeKeepsTheFilesMode(t *testing.T) {
	is, d := is.New(t), plant(t, "w/run.sh", "one")
	is.NoErr(os.Chmod(d.at("w/run.sh"), 0o775))
	files := d.open(workspace.Options{Dir: "w"})
	is.NoErr(files.Write("run.sh", "two"))
	is.NoErr(files.Edit("run.sh", "two", "three"))
	is.NoErr(files.Write("new.txt", ""))
	for name, want := range map[string]os.FileMode{"w/run.sh": 0o775, "w/new.txt": 0o600} {
		info, err := os.Stat(d.at(name))
		is.NoErr(err)
		is.Equal(info.Mode(), want)
	}
}

func TestAFileThatItsOwnerMadeReadOnlyIsNotReplaced(t *testing.T) {
	is, d := is.New(t), plant(t, "w/keep.txt", "one")
	is.NoErr(os.Chmod(d.at("w/keep.txt"), 0o444))
	files := d.open(workspace.Options{Dir: "w"})
	for _, err := range []error{files.Write("keep.txt", "x"), files.Append("keep.txt", "x"), files.Edit("keep.txt", "one", "x")} {
		wantError(t, err, "permission denied")
	}
	is.Equal(d.read("w/keep.txt"), "one")
}
