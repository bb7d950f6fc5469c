package notes

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/userfile"
	"picoclaw-lite/agent/workspace"
)

const (
	maxTextBytes = 4 << 20
	passageBytes = 900     // bytes are quicker to count than tokens, and prose has about four to a token in most scripts
	maxPassages  = 1 << 20 // a passage's rowid is its file's id times this, plus its place in the file
	// timeGrain is the coarsest step of a file's time, FAT's. A second edit within it may leave that time as it is.
	timeGrain = 2 * time.Second
	// The terms come ready cut. FTS5 only parts them at the spaces, and takes off English endings.
	// hashsize is how much it gathers before it writes; with the default, indexing takes 4 MB more memory.
	schema = `CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path TEXT, stamp TEXT, problem TEXT);
		CREATE INDEX IF NOT EXISTS unread ON files (path) WHERE problem <> '';
		CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
			terms, line UNINDEXED, text UNINDEXED, tokenize='porter ascii');
		INSERT INTO passages (passages, rank) SELECT 'hashsize', 131072 WHERE NOT EXISTS (SELECT 1 FROM files)`
)

// index is one folder's index, within a transaction.
type index struct {
	tx     *sql.Tx
	reader *input.Reader
}

type note struct {
	workspace.Entry
	stamp string // changes when the file does; if it is empty, the next search reads the file again
}

// update makes the index hold the files that a folder shows, and no others. If ctx ends, it stops between two files.
func (x index) update(ctx context.Context, folder *workspace.Workspace) error {
	notes := map[string]note{}
	err := folder.Walk(func(path string, info fs.FileInfo, entry workspace.Entry) {
		stamp := ""
		if time.Since(info.ModTime()).Abs() > timeGrain {
			stamp = fmt.Sprintf("%x %x", info.Size(), info.ModTime().UnixNano())
		}
		notes[path] = note{entry, stamp}
	})
	if err == nil {
		err = x.dropOutdated(notes)
	}
	if err != nil {
		return err
	}
	for path, note := range notes {
		if err := x.add(ctx, path, note); err != nil {
			return err
		}
	}
	return nil
}

// dropOutdated deletes the files that are gone or have changed from the index, and those that have not from notes.
func (x index) dropOutdated(notes map[string]note) error {
	rows, err := x.tx.Query(schema + `; SELECT id, path, stamp FROM files`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var id int64
		var path, stamp string
		if err := rows.Scan(&id, &path, &stamp); err != nil {
			return err
		}
		if stamp != "" && stamp == notes[path].stamp {
			delete(notes, path)
			continue
		}
		_, err = x.tx.Exec(`DELETE FROM files WHERE id = ?1;
			DELETE FROM passages WHERE rowid >= ?1 * ?2 AND rowid < (?1 + 1) * ?2`, id, maxPassages)
	}
	return errors.Join(err, rows.Err())
}

// add also records a file that cannot be read, so that it is not tried on every search.
func (x index) add(ctx context.Context, path string, note note) error {
	text, err := x.read(ctx, path, note)
	problem := ""
	switch _, isDamaged := errors.AsType[*input.FileError](err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case userfile.IsMachineFault(err):
		return err
	case err == nil:
	case errors.Is(err, input.ErrNoVision) && len(text) == 0:
		problem = "it is a scan, without text to search"
	case errors.Is(err, input.ErrNoVision):
		problem = "it has pages without text, such as scans, and only the rest is searched"
	case isDamaged && !errors.Is(err, input.ErrNoPoppler):
		problem = err.Error()
	default: // the cure, such as a chmod, leaves the file's stamp as it is
		problem, note.stamp = err.Error(), ""
	}
	added, err := x.tx.Exec(`INSERT INTO files VALUES (NULL, ?, ?, ?)`, path, note.stamp, problem)
	if err != nil {
		return err
	}
	id, _ := added.LastInsertId() // SQLite always has one
	return x.addPassages(id, strings.TrimSuffix(path, filepath.Ext(path)), text)
}

// read returns a file's text. If there is an error too, that tells of a part which is missing.
func (x index) read(ctx context.Context, path string, note note) ([]byte, error) {
	content, err := note.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var text bytes.Buffer
	file := input.File{Data: content, Size: content.Size(), Name: path}
	if found, err := input.Detect(file); err != nil || found.Kind == input.KindPicture { // nobody expects one to be searched
		return nil, err
	}
	result, err := x.reader.Read(ctx, &text, file, input.Options{MaxBytes: maxTextBytes})
	if err != nil {
		return nil, err
	}
	if result.LostText != nil {
		return text.Bytes(), fmt.Errorf("only a part of it is searched (%w)", result.LostText)
	}
	return text.Bytes(), nil
}

// addPassages lets each passage be found by the words of the title too.
func (x index) addPassages(id int64, title string, text []byte) error {
	length := func(text []byte) int { return len(text) }
	splitter := input.Splitter{Budget: passageBytes, MaxParts: maxPassages, Estimate: length}
	parts, err := splitter.Split(bytes.NewReader(text), int64(len(text)))
	line := 1
	for i := 0; i < len(parts) && err == nil; i++ {
		header, body := parts[i].Header, parts[i].Body
		passage := string(text[header.Start:header.End]) + string(text[body.Start:body.End])
		_, err = x.tx.Exec(`INSERT INTO passages (rowid, terms, line, text) VALUES (?, ?, ?, ?)`,
			id*maxPassages+int64(i), strings.Join(terms(title+" "+passage), " "), line, passage)
		line += bytes.Count(text[body.Start:body.End], []byte("\n"))
	}
	return err
}
