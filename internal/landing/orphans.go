package landing

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"legate/internal/files"
)

// Remove deletes a child's worktree, snapshots and folders, and then its mark in Transient.
func (m *Manager) Remove(id string) error {
	if err := m.depot.Forget(id); err != nil {
		return err
	}
	if err := errors.Join(files.RemoveAll(m.paths.Work(id)), files.RemoveAll(m.paths.Records(id))); err != nil {
		return err
	}
	return errors.Join(m.paths.Unnest(id), m.Transient.Clear(id))
}

// MayHoldWork reports whether an id, or one below it, has a worktree that an agent may
// have written. One that ran had a temporary folder here, and one on a worker had records.
func (m *Manager) MayHoldWork(id string) bool {
	work := m.paths.Work(id)
	below, _ := fs.Glob(os.DirFS(m.paths.Records(id)), "*/work/*/tree") // the pattern is valid
	return len(below) > 0 || exists(filepath.Join(work, "tree")) && (exists(filepath.Join(work, "tmp")) || exists(m.paths.Records(id)))
}

// Sweep frees the space that no child needs. stored says whether the store has an id.
func (m *Manager) Sweep(stored func(id string) bool) error {
	return m.depot.Sweep(func(id string) bool { return exists(m.paths.Work(id)) || exists(m.paths.Records(id)) || stored(id) })
}

// SweepLater is Sweep in the background. done is given its error.
func (m *Manager) SweepLater(stored func(id string) bool, done func(error)) {
	m.background.Go(func() { done(m.Sweep(stored)) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
