package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/agent/userfile"
	"picoclaw-lite/app/backup"
	"picoclaw-lite/app/config"
)

func (p *program) backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "write the whole home to one archive", ArgsUsage: "FILE",
		Description: `The gateway may be running. The archive holds the home's secrets, and only its owner can read it.
Workspaces and notes outside the home are left out, and listed.

   picoclaw-lite backup "picoclaw-lite-$(date +%F).tar.gz"`,
		Action: p.backup,
	}
}

func (p *program) backup(c *cli.Context) error {
	ctx, stop := interruptible(c)
	defer stop()
	// The file is made first, since sudo's rights end when the home is entered.
	path := c.Args().First()
	archive, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a backup replaces nothing: give a new file's name", path)
	} else if err != nil {
		return err
	}
	defer archive.Close()
	if err = userfile.SyncPath(filepath.Dir(path)); err == nil {
		err = p.withRecords(reading, func(_ *cli.Context, r records) error { return p.pack(ctx, r, archive) })(c)
	}
	if err != nil {
		_ = archive.Truncate(0) // in case it can no longer be removed
		_ = archive.Close()
		_ = os.Remove(path)
		return fmt.Errorf("no backup was made: %w", err)
	}
	return nil
}

func (p *program) pack(ctx context.Context, r records, archive *os.File) error {
	if _, err := os.Stat(r.home.Database()); err != nil && !r.home.HasConfig() {
		return fmt.Errorf("there is no home at %s: name it with --home", r.home)
	}
	// A rotation must not come between the database and its key. None can where the lock cannot be made, as on a read-only disk.
	if lock, err := r.home.LockKey(); err == nil {
		defer lock.Close()
	}
	linked, err := backup.Pack(ctx, r.home, r.db, version, archive)
	if err != nil {
		return err
	}
	p.note("Backed up %s to %s.", r.home, archive.Name())
	return p.noteLeftOut(r, linked)
}

// noteLeftOut lists what a home relies on and does not hold.
func (p *program) noteLeftOut(r records, linked []string) error {
	dirs, err := r.db.Folders()
	if err != nil {
		return err
	}
	dirs = append(dirs, r.cfg.Agents.Defaults.WorkspaceRoot, r.cfg.Channels.MagicForm.WorkspaceRoot)
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" || userfile.Within(string(r.home), dir) })
	dirs = slices.Compact(slices.Sorted(slices.Values(append(dirs, linked...))))
	if len(dirs) > 0 {
		p.note("Left out, since they lie outside the home:")
	}
	for _, dir := range dirs {
		fmt.Fprintln(p.stdout, printable(dir))
	}

	sealed, err := r.db.HasSecrets()
	if sealed && !r.home.HasKeyOf(r.db) {
		p.note("The encryption key is not in the backup. Its webhooks work only with the %s that they were sealed with.",
			config.KeyVariable)
	}
	return err
}
