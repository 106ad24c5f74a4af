// Package store keeps children, turns and events in SQLite. One process owns
// the file. Every change but an event is on disk when its method returns.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	_ "modernc.org/sqlite" // the driver

	"legate/internal/api"
)

// Store is safe for concurrent use. Readers never hold up the writer.
type Store struct {
	readers *pool
	writer  *pool
	writing sync.Mutex
	log     eventLog
	indexer indexer
	// file is what path led to when the store was opened.
	path string
	file os.FileInfo
}

// Open creates or migrates the store at path. It refuses one from a newer
// release without changing it. lost is told of events that could not be written.
func Open(path string, lost func(error)) (*Store, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600) // SQLite's own files copy its mode
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	s := &Store{
		path: path, file: info,
		readers: openPool(path, 4, "query_only(1)", "cache_size(-1024)"),
		writer:  openPool(path, 1, "synchronous(FULL)", "foreign_keys(1)", "journal_size_limit(4194304)"),
		log:     eventLog{lost: lost},
	}
	if err := migrate(s.writer.db); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), s.Close())
	}
	err = s.readers.row(`SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'`, nil, &s.log.cursor)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.startIndexer()
	return s, nil
}

// InPlace fails if the store's file was deleted or replaced, since all that is written would then be lost.
func (s *Store) InPlace() error {
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(s.file, now) {
		return api.Errorf(api.Internal, "legate's store %s was deleted or replaced while the daemon ran: run `legate daemon stop`, and restore the file if you have a copy", s.path)
	}
	return nil
}

// Close writes the pending events and closes the file.
func (s *Store) Close() error {
	if s.indexer.stop != nil {
		s.indexer.stop()
	}
	s.Flush()
	return errors.Join(s.readers.db.Close(), s.writer.db.Close())
}

// write runs change in one synced transaction, after the events appended so far.
func (s *Store) write(change func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	batches := s.log.take()
	err := s.transact(func() error {
		if err := s.insertEvents(batches); err != nil {
			return err
		}
		return change()
	})
	if err == nil {
		s.indexer.wake()
		return nil
	}
	if len(batches) > 0 {
		if err := s.transact(func() error { return s.insertEvents(batches) }); err != nil {
			s.log.lost(err)
		}
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	return api.Errorf(api.Internal, "cannot write legate's store: %v; check the free space on its disk", err)
}

// transact relies on the writer having one connection.
func (s *Store) transact(change func() error) error {
	if err := s.writer.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	err := change()
	if err == nil {
		err = s.writer.exec(`COMMIT`)
	}
	if err != nil {
		_ = s.writer.exec(`ROLLBACK`) // a failed statement may have rolled back already
	}
	return err
}

// pool is a set of connections that prepares each statement once.
type pool struct {
	db         *sql.DB
	statements sync.Map
}

func openPool(path string, size int, pragmas ...string) *pool {
	source := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"_pragma": append([]string{"busy_timeout(10000)"}, pragmas...)}.Encode(),
	}
	db, _ := sql.Open("sqlite", source.String()) // it only looks the driver up
	db.SetMaxOpenConns(size)
	return &pool{db: db}
}

func (p *pool) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := p.statements.Load(query); ok {
		return statement.(*sql.Stmt), nil
	}
	statement, err := p.db.Prepare(query)
	if err == nil {
		p.statements.Store(query, statement)
	}
	return statement, err
}

func (p *pool) exec(query string, args ...any) error {
	statement, err := p.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

func (p *pool) row(query string, args []any, into ...any) error {
	statement, err := p.prepared(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(into...)
}

// collect reads every row of a query. columns says where a row's values go.
func collect[T any](p *pool, query string, args []any, columns func(*T) []any) ([]T, error) {
	statement, err := p.prepared(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	all := []T{}
	for rows.Next() {
		var value T
		if err := rows.Scan(columns(&value)...); err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}
