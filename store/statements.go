package store

import (
	"context"
	"database/sql"
	"sync"
)

// connection is the reader pool or the writer's one connection.
type connection interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// statements runs queries, compiling each text once: compiling costs more than most of them.
type statements struct {
	conn     connection
	prepared sync.Map // query text to *sql.Stmt
}

// scanner is one row of a result.
type scanner interface{ Scan(dest ...any) error }

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

func newStatements(conn connection) *statements { return &statements{conn: conn} }

func (s *statements) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.conn.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	kept, raced := s.prepared.LoadOrStore(query, stmt)
	if raced {
		err = stmt.Close()
	}
	return kept.(*sql.Stmt), err
}

// script runs SQL without keeping it: several statements, or a pragma that acts while it is compiled.
func (s *statements) script(text string) error {
	_, err := s.conn.ExecContext(context.Background(), text)
	return err
}

func (s *statements) result(query string, args ...any) (sql.Result, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.Exec(args...)
}

func (s *statements) exec(query string, args ...any) error {
	_, err := s.result(query, args...)
	return err
}

// change returns how many rows the statement changed.
func (s *statements) change(query string, args ...any) (int64, error) {
	result, err := s.result(query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// insert returns the new row's seq.
func (s *statements) insert(query string, args ...any) (int64, error) {
	result, err := s.result(query, args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (s *statements) row(query string, args ...any) scanner {
	stmt, err := s.prepare(query)
	if err != nil {
		return failedRow{err}
	}
	return stmt.QueryRow(args...)
}

// all returns every row of a query, and never a nil slice, so that JSON shows [].
func all[T any](s *statements, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	items := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// scanValue reads a row of one column.
func scanValue[T any](row scanner) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}
