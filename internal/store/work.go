package store

import "legate/internal/api"

// Landing says where a child's changes are. It is stored apart from ChildState,
// since other children and commands change it while the child runs.
type Landing struct {
	Work api.Work
	// AppliedTurn is the child's latest turn at the time of its last apply, or 0.
	AppliedTurn int
}

// SaveLanding replaces a child's Landing. One that is discarded loses its worktree in the same step.
func (s *Store) SaveLanding(key int64, landing Landing) error {
	return s.write(func() error {
		return s.writer.exec(`
			UPDATE children SET work = ?1, applied_turn = ?2,
				standing = iif(?1 = 'discarded', json_remove(standing, '$.worktree', '$.worktree_path'), standing)
			WHERE key = ?3`, string(landing.Work), landing.AppliedTurn, key)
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
