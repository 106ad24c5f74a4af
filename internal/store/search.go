package store

import (
	"slices"
)

// Scope selects children. Its zero value selects all.
type Scope struct {
	Owner   string
	Project string
	// Below keeps the descendants of this child.
	Below *Child
}

// Holds reports whether the scope selects a child with this grant.
func (s Scope) Holds(grant *Grant) bool {
	return (s.Owner == "" || s.Owner == grant.Owner) &&
		(s.Project == "" || s.Project == grant.Project) &&
		(s.Below == nil || slices.Contains(grant.Lineage, s.Below.ID))
}

// where is Holds in SQL. Each condition is added only when set, so that its index is used.
func (s Scope) where(condition string, args ...any) (string, []any) {
	if s.Owner != "" {
		condition, args = condition+" AND owner = ?", append(args, s.Owner)
	}
	if s.Project != "" {
		condition, args = condition+" AND project = ?", append(args, s.Project)
	}
	if s.Below != nil {
		condition, args = condition+" AND root = ? AND instr(lineage, ?)", append(args, s.Below.Root(), s.Below.ID+"/")
	}
	return " WHERE " + condition, args
}

// Named returns the ids of a few children that bear a name.
func (s *Store) Named(name string, scope Scope) ([]string, error) {
	where, args := scope.where("name != '' AND name = ?", name)
	return s.ids("SELECT id FROM children INDEXED BY children_by_name"+where+" LIMIT 5", args...)
}

// Prefixed returns a few ids that begin with a prefix. It names the index of
// the ids, or SQLite would go through all of an owner's children.
func (s *Store) Prefixed(prefix string, scope Scope) ([]string, error) {
	where, args := scope.where("id >= ? AND id < ?", prefix, prefix+"~")
	return s.ids("SELECT id FROM children INDEXED BY sqlite_autoindex_children_1"+where+" LIMIT 5", args...)
}

// Latest returns the id of the newest child of a parent, or of none, if there is one.
func (s *Store) Latest(parent string, scope Scope) ([]string, error) {
	where, args := scope.where("parent = ?", parent)
	return s.ids("SELECT id FROM children"+where+" ORDER BY key DESC LIMIT 1", args...)
}
