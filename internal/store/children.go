package store

import (
	"database/sql"
	"errors"
	"slices"
	"time"

	"legate/internal/api"
)

// AddChild stores a child together with its first turn, and sets its Key.
// It refuses a name that the same owner already uses in the project, unless
// that child was discarded: it then gives the name up.
func (s *Store) AddChild(child *Child, first NewTurn) error {
	return s.write(func() error {
		if err := s.checkName(child); err != nil {
			return err
		}
		var lineage string
		for _, ancestor := range child.Lineage {
			lineage += ancestor + "/"
		}
		err := s.writer.row(`
			INSERT INTO children (id, name, owner, parent, root, lineage, project, standing)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING key`,
			[]any{child.ID, child.Name, child.Owner, child.Parent(), child.Root(), lineage, child.Project, asJSON{child.ChildState}},
			&child.Key)
		if err != nil {
			return err
		}
		if err := s.writer.exec(`INSERT INTO grants VALUES (?, ?)`, child.Key, asJSON{child.Grant}); err != nil {
			return err
		}
		return s.insertTurn(child.Key, first)
	})
}

func (s *Store) checkName(child *Child) error {
	if child.Name == "" {
		return nil
	}
	var holder string
	var work api.Work
	err := s.writer.row(`SELECT id, work FROM children WHERE name != '' AND name = ? AND owner = ? AND parent = ? AND project = ?`,
		[]any{child.Name, child.Owner, child.Parent(), child.Project}, &holder, &work)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	if work == api.WorkDiscarded {
		return s.writer.exec(`UPDATE children SET name = '' WHERE id = ?`, holder)
	}
	return api.Errorf(api.InvalidInput, "the name %q belongs to child %s in this project: send to that one, or choose another name", child.Name, holder)
}

// Child reads the child with exactly this id, or returns api.ChildNotFound.
func (s *Store) Child(id string) (Child, error) {
	child := Child{ID: id}
	err := s.readers.row(`
		SELECT key, data, standing, turns, spent, work, input, cached, output, cost
		FROM children JOIN grants ON child = key WHERE id = ?`, []any{id},
		slices.Concat([]any{&child.Key, asJSON{&child.Grant}, asJSON{&child.ChildState}, &child.Turns, &child.Spent, &child.Work}, usageColumns(&child.Usage))...)
	if errors.Is(err, sql.ErrNoRows) {
		err = api.Errorf(api.ChildNotFound, "there is no child %q: `legate status` lists them", api.Line(id, 80))
	}
	return child, err
}

// SaveState replaces the part of a child that changes.
func (s *Store) SaveState(key int64, state ChildState) error {
	return s.write(func() error {
		return s.writer.exec(`UPDATE children SET standing = ? WHERE key = ?`, asJSON{state}, key)
	})
}

// RenewBudget forgets what has been spent against a child's budget.
func (s *Store) RenewBudget(key int64) error {
	return s.write(func() error { return s.writer.exec(`UPDATE children SET spent = 0 WHERE key = ?`, key) })
}

// Tree returns the ids of a root and all its descendants, oldest first.
func (s *Store) Tree(root string) ([]string, error) {
	return s.ids(`SELECT id FROM children WHERE root = ? ORDER BY key`, root)
}

// StaleRoots returns the roots of the trees in which nothing has happened since a time.
func (s *Store) StaleRoots(since time.Time) ([]string, error) {
	return s.ids(`SELECT root FROM children GROUP BY root HAVING max(last_active) <= ? ORDER BY min(key)`, since.UnixMilli())
}

// Delete removes children with their turns and events. The totals keep their usage.
func (s *Store) Delete(ids []string) error {
	return s.write(func() error {
		return s.writer.exec(`DELETE FROM children WHERE id IN (SELECT value FROM json_each(?))`, asJSON{ids})
	})
}

func (s *Store) ids(query string, args ...any) ([]string, error) {
	return collect(s.readers, query, args, func(id *string) []any { return []any{id} })
}
