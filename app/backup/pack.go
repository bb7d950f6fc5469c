package backup

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"picoclaw-lite/agent/userfile"
	"picoclaw-lite/app/config"
	"picoclaw-lite/store"
)

// packer writes one archive.
type packer struct {
	ctx     context.Context
	home    string // with links followed
	out     *tar.Writer
	archive fs.FileInfo // the archive itself, to leave it out when it lies in the home
	linked  []string
}

// Pack writes a home to archive and syncs it. It returns the places outside the home that links in it lead to.
// A gateway may be running: the database is copied as it is at one moment, and each file as it is a little later.
func Pack(ctx context.Context, home config.Home, db *store.Store, version string, archive *os.File) (linked []string, err error) {
	if err := db.CheckIntact(); err != nil {
		return nil, err
	}
	buffered := bufio.NewWriterSize(archive, 64<<10)
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	p := &packer{ctx: ctx, out: tar.NewWriter(zipped)}
	if p.home, err = filepath.EvalSymlinks(string(home)); err != nil {
		return nil, err
	}
	if p.archive, err = archive.Stat(); err != nil {
		return nil, err
	}
	if err := p.addRecords(db, version); err != nil {
		return nil, err
	}
	if err := filepath.WalkDir(p.home, p.visit); err != nil {
		return nil, err
	}
	return p.linked, cmp.Or(p.out.Close(), zipped.Close(), buffered.Flush(), archive.Sync())
}

// addRecords writes the manifest and the database.
func (p *packer) addRecords(db *store.Store, version string) error {
	now := time.Now().UTC().Truncate(time.Second)
	begin := func(name string, size int64) error {
		return p.out.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: now})
	}
	manifest, err := json.Marshal(Manifest{Format: format, Version: version, TakenAt: now})
	if err := cmp.Or(err, begin(manifestName, int64(len(manifest)))); err != nil {
		return err
	}
	if _, err := p.out.Write(manifest); err != nil {
		return err
	}
	return db.Snapshot(func(size int64) (io.Writer, error) { return p, begin(config.DatabaseName, size) })
}

// Write adds to the current entry, unless the backup was interrupted.
func (p *packer) Write(content []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	return p.out.Write(content)
}

func (p *packer) visit(path string, entry fs.DirEntry, err error) error {
	name, _ := filepath.Rel(p.home, path) // both are absolute
	switch {
	case err != nil, name == ".":
	case entry.IsDir() && (isTransient(name) || entry.Name() == lostAndFound):
		return fs.SkipDir
	case isTransient(name), name == config.DatabaseName:
	default:
		err = p.add(path, filepath.ToSlash(name), entry)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a running gateway has removed it meanwhile
	}
	return err
}

// add leaves out pipes, sockets and devices, which hold no data.
func (p *packer) add(path, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: 0o700, ModTime: info.ModTime()}
	switch isAtTop := name == entry.Name(); {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return p.out.WriteHeader(header)
	case info.Mode().IsRegular(), isAtTop && leadsToFile(path): // config.toml may be a link to a dotfile
		return p.addFile(path, header)
	case info.Mode()&fs.ModeSymlink != 0:
		return p.addLink(path, header)
	}
	return nil
}

func leadsToFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// addFile copies the length that the file had when it was opened, since a history may be growing.
func (p *packer) addFile(path string, header *tar.Header) error {
	file, err := os.OpenFile(path, userfile.ReadFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || os.SameFile(info, p.archive) {
		return err
	}
	header.Size, header.Mode, header.ModTime = info.Size(), int64(info.Mode()&0o700), info.ModTime()
	if err := p.out.WriteHeader(header); err != nil {
		return err
	}
	if _, err = io.CopyN(p, file, info.Size()); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was being read: try again", path)
	}
	return err
}

// addLink makes a link within the home relative, so that it holds in another folder.
func (p *packer) addLink(path string, header *tar.Header) error {
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if end, err := filepath.EvalSymlinks(path); err == nil && !userfile.Within(p.home, end) {
		p.linked = append(p.linked, end)
	} else if err == nil && filepath.IsAbs(target) {
		target, _ = filepath.Rel(filepath.Dir(path), end) // both are in the home
	}
	header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(target)
	return p.out.WriteHeader(header)
}
