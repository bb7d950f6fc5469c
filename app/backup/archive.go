// Package backup packs a home into one archive, and unpacks it again.
//
// An archive is an ordinary .tar.gz: a manifest, then the home's files under their own names.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picoclaw-lite/app/config"
)

const (
	format       = 1
	manifestName = "picoclaw-lite-backup.json"
	maxManifest  = 64 << 10
	// stagingName is the folder in a home where a restore is checked, and replacedPrefix begins
	// the name of one that keeps what a restore has replaced.
	stagingName    = ".restoring"
	replacedPrefix = "replaced-"
	// lostAndFound is at the top of any mounted disk, and only root can read it.
	lostAndFound = "lost+found"
)

// Manifest says what an archive is.
type Manifest struct {
	Format  int       `json:"format"`
	Version string    `json:"version"`
	TakenAt time.Time `json:"taken_at"`
}

// isTransient reports whether a name at the top of a home belongs in no archive.
func isTransient(name string) bool {
	transient := append(config.TransientNames(), stagingName, manifestName, lostAndFound)
	return strings.HasPrefix(name, replacedPrefix) || slices.Contains(transient, name)
}

func topName(name string) string {
	top, _, _ := strings.Cut(filepath.ToSlash(filepath.Clean(name)), "/")
	return top
}

const useOwnBackup = "give a file that `picoclaw-lite backup` wrote"

var errNoBackup = errors.New("it is not a backup of picoclaw-lite: " + useOwnBackup)

func damaged(cause error) error {
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	return fmt.Errorf("it is damaged or cut short (%w): use another copy, or an earlier backup", cause)
}

// read calls visit for each entry after the manifest, and then verifies the checksum of the whole.
func read(ctx context.Context, archive io.Reader, visit func(*tar.Header, io.Reader) error) (Manifest, error) {
	unzipped, err := gzip.NewReader(interruptible{ctx, archive})
	if err != nil {
		return Manifest{}, errNoBackup
	}
	entries := tar.NewReader(unzipped)
	manifest, err := readManifest(entries)
	if err != nil {
		return manifest, err
	}
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return manifest, damaged(err)
		}
		if !isAllowed(header) {
			return manifest, fmt.Errorf("it holds %q, which no backup does: %s", header.Name, useOwnBackup)
		}
		if err := visit(header, entries); err != nil {
			return manifest, err
		}
	}
	if _, err := io.Copy(io.Discard, unzipped); err != nil {
		return manifest, damaged(err)
	}
	return manifest, nil
}

func readManifest(entries *tar.Reader) (manifest Manifest, err error) {
	header, err := entries.Next()
	if err == nil {
		err = json.NewDecoder(io.LimitReader(entries, maxManifest)).Decode(&manifest)
	}
	if err != nil || header.Name != manifestName {
		return manifest, errNoBackup
	}
	if manifest.Format > format {
		return manifest, fmt.Errorf("it has format %d, and this release knows formats up to %d: "+
			"upgrade picoclaw-lite to %s", manifest.Format, format, manifest.Version)
	}
	return manifest, nil
}

// isAllowed reports whether Pack could have written an entry.
func isAllowed(header *tar.Header) bool {
	top := topName(header.Name)
	if !filepath.IsLocal(header.Name) || top == "." || isTransient(top) {
		return false
	}
	isDirOrLink := header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeSymlink
	return header.Typeflag == tar.TypeReg || isDirOrLink && top != config.DatabaseName
}

// interruptible is a reader that ends with its context.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(into []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(into)
}
