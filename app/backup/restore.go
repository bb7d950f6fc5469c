package backup

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"picoclaw-lite/agent/userfile"
	"picoclaw-lite/app/config"
	"picoclaw-lite/store"
)

// Archive is a backup that was read to its end and found whole.
type Archive struct {
	Manifest
	file  io.ReadSeeker
	names []string // what it puts at the top of a home
}

// Check reads an archive, and writes nothing.
func Check(ctx context.Context, file io.ReadSeeker) (a Archive, err error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return a, errors.New("an archive is read twice, and a pipe cannot be: save it as a file first")
	}
	names := map[string]bool{}
	a.file = file
	a.Manifest, err = read(ctx, file, func(header *tar.Header, _ io.Reader) error {
		if top := topName(header.Name); !names[top] {
			names[top], a.names = true, append(a.names, top)
		}
		return nil
	})
	if err == nil && !names[config.DatabaseName] {
		err = errNoBackup
	}
	return a, err
}

// InTheWay lists what a restore would replace in a home: what the archive has too, and whatever else
// belongs with the old database. Other files in the folder are not ours, and stay.
func (a Archive) InTheWay(home string) []string {
	names := append(config.DataNames(), a.names...)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		_, err := os.Lstat(filepath.Join(home, name))
		return errors.Is(err, fs.ErrNotExist)
	})
}

// Restore unpacks the archive beside a home's files, checks its database, and only then swaps the two.
// It deletes nothing: what was in the way is in the returned folder, if there was anything.
// All happens inside the home, which may be a mount point, or lie in a folder that its owner cannot write.
func (a Archive) Restore(ctx context.Context, home string) (replaced string, err error) {
	staging := filepath.Join(home, stagingName)
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := a.unpack(ctx, staging); err != nil {
		return "", err
	}
	if err := checkDatabase(filepath.Join(staging, config.DatabaseName)); err != nil {
		return "", err
	}
	if old := a.InTheWay(home); len(old) > 0 {
		if replaced, err = os.MkdirTemp(home, replacedPrefix+time.Now().Format("20060102-")); err != nil {
			return "", err
		}
		if err := move(old, home, replaced); err != nil {
			return replaced, err
		}
	}
	return replaced, move(a.names, staging, home)
}

func (a Archive) unpack(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir) // so that no link in the archive leads a later entry out
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := a.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var folders []*tar.Header
	_, err = read(ctx, a.file, func(header *tar.Header, content io.Reader) error {
		switch name := filepath.Clean(header.Name); header.Typeflag {
		case tar.TypeDir:
			folders = append(folders, header)
			return root.Mkdir(name, 0o700)
		case tar.TypeSymlink:
			return root.Symlink(filepath.FromSlash(header.Linkname), name)
		}
		return unpackFile(root, header, content)
	})
	for i := 0; err == nil && i < len(folders); i++ {
		err = finishFolder(root, folders[i])
	}
	return err
}

func unpackFile(root *os.Root, header *tar.Header, content io.Reader) error {
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode)&0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}

func finishFolder(root *os.Root, header *tar.Header) error {
	name := filepath.Clean(header.Name)
	folder, err := root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return errors.Join(root.Chtimes(name, header.ModTime, header.ModTime), userfile.SyncDir(folder))
}

// checkDatabase also refuses a database from a newer release. An older one is upgraded when it is first opened.
func checkDatabase(path string) error {
	db, err := store.Inspect(path)
	if err != nil {
		return err
	}
	return errors.Join(db.CheckIntact(), db.Close())
}

func move(names []string, from, to string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return errors.Join(userfile.SyncPath(to), userfile.SyncPath(from))
}
