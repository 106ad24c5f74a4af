package landing

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"legate/internal/worktree"
)

// A worktree whose child is not in the store may be all that is left of that
// child's work, as after the store was lost. So it is deleted only if a mark says
// that the child was being created or pruned when the daemon died.

func (m *Manager) marks() string { return filepath.Join(m.paths.State, "transient") }

// Mark says that the child's files may go if the store does not have it.
func (m *Manager) Mark(id string) error {
	if err := os.MkdirAll(m.marks(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.marks(), id), nil, 0o600)
}

// Unmark undoes Mark, and does nothing for an id without one.
func (m *Manager) Unmark(id string) error {
	if err := os.Remove(filepath.Join(m.marks(), id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Marked lists the ids that have a mark.
func (m *Manager) Marked() (ids []string) {
	entries, _ := os.ReadDir(m.marks()) // there is none before the first worktree
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// Remove deletes a child's worktree, snapshots and folders, and then its mark.
func (m *Manager) Remove(id string) error {
	if err := m.depot.Forget(id); err != nil {
		return err
	}
	if err := errors.Join(worktree.RemoveAll(m.paths.Work(id)), worktree.RemoveAll(m.paths.Records(id))); err != nil {
		return err
	}
	return errors.Join(m.paths.Unnest(id), m.Unmark(id))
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
