package store

import "legate/internal/api"

// Flow is the part of a grant that makes a child a flow.
type Flow struct {
	Name string `json:"name"`
	// Source is its script's path, without links. It is empty for a built-in flow.
	Source string `json:"source,omitempty"`
	// ByUser is set if no model chose it, so that it may have many children.
	ByUser bool `json:"by_user,omitempty"`
}

// TreeSize counts a root and its descendants.
func (s *Store) TreeSize(root string) (int, error) {
	counts, err := collect(s.readers, `SELECT count(*) FROM children WHERE root = ?`, []any{root}, func(n *int) []any { return []any{n} })
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// isBelow selects the descendants of the child ?2 in the tree of the root ?1.
const isBelow = `root = ?1 AND instr('/' || lineage, '/' || ?2 || '/')`

// Below returns the ids of a child's descendants in the tree of that root, oldest first.
func (s *Store) Below(root, id string) ([]string, error) {
	return s.ids(`SELECT id FROM children WHERE `+isBelow+` ORDER BY key`, root, id)
}

// CheckoutsBelow is Below for the descendants that have a worktree.
func (s *Store) CheckoutsBelow(c *Child) ([]string, error) {
	return s.ids(`SELECT id FROM children WHERE `+isBelow+` AND standing ->> 'worktree_path' != '' ORDER BY key`, c.Root(), c.ID)
}

// UsageBelow sums the settled turns of a child's descendants.
func (s *Store) UsageBelow(c *Child) (usage api.Usage, err error) {
	err = s.readers.row(`SELECT coalesce(sum(input), 0), coalesce(sum(cached), 0), coalesce(sum(output), 0), total(cost) FROM children WHERE `+isBelow,
		[]any{c.Root(), c.ID}, usageColumns(&usage)...)
	return usage, err
}

// WritersBelow reports whether any descendant may write in place, or applies its work.
func (s *Store) WritersBelow(c *Child) (found bool, err error) {
	err = s.readers.row(`
		SELECT EXISTS (SELECT 1 FROM children JOIN grants ON child = key WHERE `+isBelow+`
			AND (data ->> 'apply' IS NOT NULL OR data ->> 'permission' != 'readonly' AND data ->> 'dir' = data ->> 'origin'))`,
		[]any{c.Root(), c.ID}, &found)
	return found, err
}
