package store

import (
	"database/sql"
	"io"
	"path/filepath"
	"slices"
)

// Snapshot copies the database as it is at one moment, while others go on writing to it, and needs no spare disk.
// open is told the copy's size, and returns where it goes.
//
// The pages come through SQLite. Opening the file itself would miss the log, and closing it would drop this process's locks.
func (s *Store) Snapshot(open func(size int64) (io.Writer, error)) error {
	moment, err := s.pool.Begin()
	if err != nil {
		return explain(err)
	}
	defer moment.Rollback() //nolint:errcheck // it has changed nothing
	size, err := scanValue[int64](moment.QueryRow(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`))
	if err != nil {
		return explain(err)
	}
	out, err := open(size)
	if err != nil {
		return err
	}
	pages, err := moment.Query(`SELECT data FROM sqlite_dbpage ORDER BY pgno`)
	if err != nil {
		return explain(err)
	}
	defer pages.Close()
	for pages.Next() {
		var page sql.RawBytes
		if err := pages.Scan(&page); err != nil {
			return err
		}
		if _, err := out.Write(page); err != nil {
			return err
		}
	}
	return explain(pages.Err())
}

// CheckIntact reads every page, and fails if the database is damaged.
func (s *Store) CheckIntact() error {
	verdict, err := scanValue[string](s.row(`SELECT quick_check FROM pragma_quick_check LIMIT 1`))
	if err == nil && verdict != "ok" {
		return Errorf(Unavailable, "the database is damaged (%s): run `picoclaw-lite restore FILE` with an earlier backup",
			verdict)
	}
	return explain(err)
}

// Folders lists the workspaces and notes that any tenant's agents and live webhooks were given.
// Those with a relative path are in the home, and are not listed.
func (s *Store) Folders() ([]string, error) {
	dirs, err := all(s.reader, scanValue[string], `SELECT dir FROM (SELECT profile ->> 'workspace' AS dir FROM agents
		UNION SELECT settings ->> 'workspace' FROM webhooks WHERE NOT revoked
		UNION SELECT settings ->> 'notes' FROM webhooks WHERE NOT revoked) WHERE dir <> ''`)
	return slices.DeleteFunc(dirs, filepath.IsLocal), explain(err)
}
