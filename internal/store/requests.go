package store

import (
	"database/sql"
	"errors"

	"legate/internal/api"
)

// Request returns the turn that took the request of this name, if one did.
func (s *Store) Request(name string) (ref api.TurnRef, found bool, err error) {
	err = s.readers.row(`SELECT id, turn FROM requests JOIN children ON key = child WHERE requests.name = ?`, []any{name}, &ref.ID, &ref.Turn)
	if errors.Is(err, sql.ErrNoRows) {
		return ref, false, nil
	}
	return ref, err == nil, err
}

// SaveRequest records the running turn that a request joined. It also writes the pending events.
func (s *Store) SaveRequest(name string, key int64, turn int) error {
	return s.write(func() error { return s.insertRequest(name, key, turn) })
}

// insertRequest does nothing for a request without a name.
func (s *Store) insertRequest(name string, key int64, turn int) error {
	if name == "" {
		return nil
	}
	return s.writer.exec(`INSERT INTO requests VALUES (?, ?, ?)`, name, key, turn)
}
