package store

import "legate/internal/api"

// SaveWork records where a child's changes are. A child whose work is discarded loses its worktree in the same step.
func (s *Store) SaveWork(key int64, work api.Work) error {
	return s.write(func() error {
		return s.writer.exec(`
			UPDATE children SET work = ?1,
				standing = iif(?1 = 'discarded', json_remove(standing, '$.worktree', '$.worktree_path'), standing)
			WHERE key = ?2`, string(work), key)
	})
}

// Overlapping returns the ids of a few other children of the same parent that may
// write or have a worktree, and that have worked since this one was accepted.
func (s *Store) Overlapping(child *Child, scope Scope) ([]string, error) {
	first, err := s.Turn(child.Key, 1)
	if err != nil {
		return nil, err
	}
	where, args := scope.where(`parent = ? AND key != ?
		AND (last_active > ? OR key IN (SELECT child FROM turns WHERE NOT settled))
		AND (standing ->> 'worktree_path' != '' OR EXISTS (SELECT 1 FROM grants WHERE child = key AND data ->> 'permission' != 'readonly'))`,
		child.Parent(), child.Key, first.Accepted.UnixMilli())
	return s.ids("SELECT id FROM children"+where+" ORDER BY key DESC LIMIT 5", args...)
}

// LatestUnowned returns the id of the newest child that the user started in a project, if there is one.
func (s *Store) LatestUnowned(project string) ([]string, error) {
	return s.ids(`SELECT id FROM children WHERE project = ? AND owner = '' AND parent = '' ORDER BY key DESC LIMIT 1`, project)
}
