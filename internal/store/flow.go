package store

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

// Below returns the ids of a child's descendants in the tree of that root, oldest first.
func (s *Store) Below(root, id string) ([]string, error) {
	return s.ids(`SELECT id FROM children WHERE root = ? AND instr('/' || lineage, ?) ORDER BY key`, root, "/"+id+"/")
}
