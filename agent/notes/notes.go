// Package notes finds the passages of a folder's files that best match a text. It keeps an index of each folder,
// which is a mere cache: every search first brings it into step with the files that its caller may read.
package notes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/workspace"
)

const (
	// version is part of an index's name. Raise it when the schema, the terms, the passages or the problems change.
	version    = 3
	keepUnused = 30 * 24 * time.Hour
	lockRetry  = 10 * time.Millisecond
	pragmas    = "?_pragma=cache_size(-256)&_pragma=temp_store(memory)&_pragma=secure_delete(on)"
)

// A Searcher holds nothing open. Any number of goroutines and processes may use one CacheDir at once.
type Searcher struct {
	CacheDir string // has a private folder for each index
	Reader   *input.Reader
}

// Search returns the passages of a folder that best match a text, or else says that none does.
func (s Searcher) Search(ctx context.Context, folder *workspace.Workspace, text string) (agent.Passages, error) {
	dir := filepath.Join(s.CacheDir, fmt.Sprintf("%d-%.12x", version, sha256.Sum256([]byte(folder.Dir))))
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Chtimes(dir, time.Now(), time.Now())); err != nil {
		return agent.Passages{}, err
	}
	Prune(s.CacheDir, time.Now())
	defer debug.FreeOSMemory() // or an idle gateway would keep the room that the list of files took

	// Callers may see different files of one folder, so none may come between another's update and its search.
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return agent.Passages{}, cmp.Or(context.Cause(ctx), err)
	}
	path := filepath.Join(dir, "index.db")
	result, err := s.searchIndex(ctx, path, folder, text)
	if code := resultCode(err); code != sqlite3.SQLITE_OK && code != sqlite3.SQLITE_FULL {
		_ = os.Remove(path) // it is damaged; SQLite discards the journal of an empty database
		result, err = s.searchIndex(ctx, path, folder, text)
	}
	if resultCode(err) == sqlite3.SQLITE_FULL {
		err = fmt.Errorf("cannot write the index in the home: %w", syscall.ENOSPC)
	}
	return result, err
}

func (s Searcher) searchIndex(
	ctx context.Context, path string, folder *workspace.Workspace, text string,
) (agent.Passages, error) {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+pragmas)
	if err != nil {
		return agent.Passages{}, err
	}
	defer db.Close()
	tx, err := db.Begin() // without ctx, so that a search which runs out of time leaves its work to the next
	if err != nil {
		return agent.Passages{}, err
	}
	index, result := index{tx, s.Reader}, agent.Passages{}
	if err = index.update(ctx, folder); err == nil {
		result, err = index.search(text)
	}
	if resultCode(err) != sqlite3.SQLITE_OK {
		return agent.Passages{}, cmp.Or(err, tx.Rollback())
	}
	return result, cmp.Or(tx.Commit(), err)
}

// resultCode is SQLITE_OK for every error that is not SQLite's.
func resultCode(err error) int {
	if fault, ok := errors.AsType[*sqlite.Error](err); ok {
		return fault.Code()
	}
	return sqlite3.SQLITE_OK
}

// Prune removes the indexes that no search has used for 30 days. What it cannot remove, it leaves for next time.
func Prune(cacheDir string, now time.Time) {
	indexes, _ := os.ReadDir(cacheDir)
	for _, index := range indexes {
		if info, err := index.Info(); err == nil && now.Sub(info.ModTime()) > keepUnused {
			_ = os.RemoveAll(filepath.Join(cacheDir, index.Name()))
		}
	}
}
