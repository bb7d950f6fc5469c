//go:build linux

package faults_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"
)

func (s *site) backUp() string {
	s.t.Helper()
	archive := filepath.Join(s.t.TempDir(), "backup.tar.gz")
	s.Must("backup", archive)
	return archive
}

// fails runs a command that must exit with 1, and name the cause.
func (s *site) fails(args []string, cause ...string) {
	s.t.Helper()
	result := s.Run(args...)
	if result.Code != 1 {
		s.t.Fatalf("%v exited with %d: %s", args, result.Code, result.Stderr)
	}
	says(s.t, result.Stderr, cause...)
}

func mode(t *testing.T, path string) os.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	is.New(t).NoErr(err)
	return info.Mode().Perm()
}

func TestABackupTakenUnderLoadCarriesOnInAnotherFolder(t *testing.T) {
	t.Parallel()
	is, s := is.New(t), newSite(t, "runs.queue_limit", "20")
	gateway, load := s.Gateway(), s.newLoad()
	s.accepted(s.llm(`{"session_key":"s","input":"my code is 41"}`))
	before := load.run(t.Context(), 30)
	ctx, stopLoad := context.WithCancel(t.Context())
	defer stopLoad()
	stopped := make(chan []job, 1)
	go func() { stopped <- load.run(ctx, math.MaxInt64) }()
	archive := s.backUp()
	stopLoad()
	<-stopped
	gateway.Kill()
	is.Equal(mode(t, archive), os.FileMode(0o600))

	is.NoErr(os.RemoveAll(s.Dir))
	s.moveTo(filepath.Join(t.TempDir(), "new", "home"))
	s.Must("restore", archive)
	is.Equal(mode(t, s.Dir), os.FileMode(0o700))
	for path := range s.files("*") {
		is.Equal(mode(t, path), os.FileMode(0o600))
	}
	s.Gateway()
	s.drain()
	s.checkDatabase()
	calls := s.storedCalls()
	for _, j := range before {
		says(t, calls[j.reply.id()].output, j.name) // done, or unsure of a tool that was running at the backup
	}
	s.accepted(s.llm(`{"session_key":"s","input":"job-0."}`))
	requests := s.model.Requests()
	says(t, requests[len(requests)-1].Prompt(), "my code is 41")
}

func TestABackupListsWhatItLeavesOutAndKeepsTheRestAsItIs(t *testing.T) {
	t.Parallel()
	is := is.New(t)
	ofAgent, ofWebhook, root, linked := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	s := newSite(t, "agents.defaults.workspace_root", root)
	s.Must("tenants", "create", "lab")
	s.Must("agents", "create", "--tenant", "lab", "--name", "notes", "--workspace", ofAgent)
	s.Webhook("notes", "--workspace", ofWebhook)
	script := s.Write("skills/a/run \xff.sh", "echo hello")
	s.Write("skills/a/Cargo.lock", "kept")
	is.NoErr(os.Chmod(script, 0o755))
	is.NoErr(os.Symlink(linked, s.path("skills/b")))
	is.NoErr(os.Symlink(script, s.path("skills/run")))
	is.NoErr(syscall.Mkfifo(s.path("skills/pipe"), 0o600))
	settings := read(t, s.path("config.toml"))
	is.NoErr(os.Rename(s.path("config.toml"), filepath.Join(linked, "config.toml")))
	is.NoErr(os.Symlink(filepath.Join(linked, "config.toml"), s.path("config.toml")))

	archive := s.path("backup.tar.gz")
	is.Equal(strings.Split(s.Must("backup", archive), "\n"), []string{ofAgent, ofWebhook, root, linked})
	is.NoErr(os.RemoveAll(s.path("skills")))
	is.NoErr(os.RemoveAll(linked))
	s.moveTo(t.TempDir())
	says(t, s.Must("restore", archive), ofAgent)
	is.Equal(read(t, s.path("config.toml")), settings)
	is.Equal(read(t, s.path("skills/run")), "echo hello")
	is.Equal(mode(t, s.path("skills/run")), os.FileMode(0o700))
	is.Equal(read(t, s.path("skills/a/Cargo.lock")), "kept")
	is.True(!exists(s.path("backup.tar.gz")))
}

func TestABackupReplacesNothingAndNeedsASoundHome(t *testing.T) {
	t.Parallel()
	is, s := is.New(t), newSite(t)
	archive := s.backUp()
	first := read(t, archive)
	s.fails([]string{"backup", archive}, "exists")
	is.Equal(read(t, archive), first)

	second, nowhere := archive+".2", s.path("nowhere")
	s.fails([]string{"backup", second, "--home", nowhere}, "there is no home")
	s.Write("lite.db", damage(read(t, s.path("lite.db"))))
	s.fails([]string{"backup", second}, "damaged")
	is.True(!exists(second) && !exists(nowhere))
}

// damage overwrites a database's second page.
func damage(database string) string {
	return database[:1024] + strings.Repeat("x", 1024) + database[2048:]
}

func TestARestoreReplacesDataOnlyWhenForcedAndThenKeepsIt(t *testing.T) {
	t.Parallel()
	is, s := is.New(t), newSite(t)
	archive := s.backUp()
	gateway := s.Gateway()
	s.Webhook("later")
	s.fails([]string{"restore", archive, "--force"}, "a gateway is running")
	gateway.Kill() // which leaves the new webhook in the database's log
	s.fails([]string{"restore", archive}, "lite.db", "--force")
	s.Write("config.toml", "broken beyond = repair")
	s.Write("notes.txt", "not ours")

	s.Must("restore", archive, "--force")
	is.True(!strings.Contains(s.Must("webhooks", "list"), "later"))
	is.Equal(read(t, s.path("notes.txt")), "not ours")
	s.Gateway()
	s.accepted(s.sync("job-1."))

	kept, _ := filepath.Glob(s.path("replaced-*"))
	is.Equal(len(kept), 1)
	is.NoErr(os.Remove(filepath.Join(kept[0], "config.toml")))
	says(t, s.Must("webhooks", "list", "--home", kept[0]), "later")
}

type entry struct{ name, content, link string }

func archiveOf(entries ...entry) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	out := tar.NewWriter(zipped)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Size: int64(len(e.content)), Mode: 0o600, Linkname: e.link}
		if e.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		out.WriteHeader(header)
		out.Write([]byte(e.content))
	}
	out.Close()
	zipped.Close()
	return packed.String()
}

func TestARestoreChecksTheArchiveBeforeItChangesAnything(t *testing.T) {
	t.Parallel()
	s, outside := newSite(t), t.TempDir()
	good, database := read(t, s.backUp()), read(t, s.path("lite.db"))
	manifest, records := entry{name: "picoclaw-lite-backup.json", content: `{"format":1}`}, entry{name: "lite.db", content: database}
	flipped := []byte(good)
	flipped[len(flipped)-6] ^= 1
	const userVersion = 63 // the last byte of that field in SQLite's header

	s.Write("gateway.lock", "")
	before := s.files("*")
	for _, c := range []struct{ archive, cause string }{
		{"", "not a backup"},
		{database, "not a backup"},
		{archiveOf(records), "not a backup"},
		{archiveOf(manifest), "not a backup"},
		{good[:len(good)/2], "cut short"},
		{good[:len(good)-1], "cut short"},
		{string(flipped), "damaged"},
		{archiveOf(entry{name: manifest.name, content: `{"format":2}`}, records), "upgrade picoclaw-lite"},
		{archiveOf(manifest, entry{name: "lite.db", content: database[:userVersion] + "\x7f" + database[userVersion+1:]}), "upgrade picoclaw-lite"},
		{archiveOf(manifest, entry{name: "lite.db", content: damage(database)}), "damaged"},
		{archiveOf(manifest, records, entry{name: "../escaped"}), "which no backup does"},
		{archiveOf(manifest, entry{name: "lite.db", link: filepath.Join(outside, "escaped")}), "which no backup does"},
		{archiveOf(manifest, records, entry{name: "skills", link: outside}, entry{name: "skills/escaped"}), "escapes"},
	} {
		path := filepath.Join(t.TempDir(), "archive")
		is.New(t).NoErr(os.WriteFile(path, []byte(c.archive), 0o600))
		s.fails([]string{"restore", path, "--force"}, c.cause)
		is.New(t).Equal(s.files("*"), before)
	}
	is.New(t).True(!exists(filepath.Join(outside, "escaped")))
}

func TestUnderSudoTheArchiveIsRootsAndTheHomeStaysItsOwners(t *testing.T) {
	if t.Parallel(); os.Geteuid() != 0 {
		t.Skip("it needs root")
	}
	const owner = 12345
	is := is.New(t)
	home, err := os.MkdirTemp("", "home-") // the folders of t.TempDir let nobody else in
	is.NoErr(err)
	t.Cleanup(func() { os.RemoveAll(home) })
	is.NoErr(os.Chown(home, owner, owner))
	s := newSiteIn(t, home)
	s.Must("restore", s.backUp(), "--force")
	for path := range s.files("*") {
		var stat syscall.Stat_t
		is.NoErr(syscall.Stat(path, &stat))
		is.Equal(int(stat.Uid), owner)
	}
}
