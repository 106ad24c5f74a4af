package store

import (
	"cmp"
	"math"
	"slices"
	"time"

	"legate/internal/api"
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

// Filter selects children by what they did. Its zero value selects all.
type Filter struct {
	// Words must each start a word of the child's conversation, its id or its name.
	Words string
	Since time.Time
	// States are those of a settled latest turn.
	States    []api.State
	Unapplied bool
	// Keys, unless nil, are the only children to consider.
	Keys []int64
}

// Listed is a child's latest turn, without its answer.
type Listed struct {
	Key int64
	// Activity orders children by when they were last active. No two have the same.
	Activity int64
	api.Result
}

// keyBits is how many low bits of Activity are not the time.
const keyBits = 20

// List returns children from the most recently active, below the Activity before if that is not zero.
func (s *Store) List(scope Scope, filter Filter, before int64, limit int) ([]Listed, error) {
	from, order, since := "children", "activity", int64(0)
	if !filter.Since.IsZero() {
		since = min(max(filter.Since.UnixMilli(), 0), math.MaxInt64>>keyBits) << keyBits
	}
	if filter.Words != "" {
		from, order = "words CROSS JOIN children ON key = words.child", "words.rowid"
	}
	condition, args := order+" < ?", []any{cmp.Or(before, math.MaxInt64)}
	and := func(more string, values ...any) { condition, args = condition+" AND "+more, append(args, values...) }
	if filter.Words != "" {
		query := matchAll(filter.Words)
		if err := s.indexAll(); err != nil || query == "" {
			return nil, err
		}
		and("words MATCH ?", query)
		if filter.Keys != nil {
			and("words.rowid >= (SELECT min(words_row) FROM children WHERE key IN (SELECT value FROM json_each(?)))", asJSON{filter.Keys})
		}
	} else if filter.Keys != nil {
		from = "children NOT INDEXED"
	} else if filter.Unapplied {
		from = "children INDEXED BY children_unapplied"
	} else if filter.States != nil {
		from = "children INDEXED BY children_by_state"
	}
	if since > 0 {
		and(order+" >= ?", since)
	}
	if filter.Keys != nil {
		and("key IN (SELECT value FROM json_each(?))", asJSON{filter.Keys})
	}
	if filter.States != nil {
		and("state IN (SELECT value FROM json_each(?))", asJSON{filter.States})
	}
	if filter.Unapplied {
		and("work = '" + string(api.WorkUnapplied) + "'")
	}
	where, args := scope.where(condition, args...)
	// The page is chosen first, so that no other child's turn is read.
	return collect(s.readers, `
		SELECT key, place, `+resultColumns+`
		FROM (SELECT key AS chosen, `+order+` AS place FROM `+from+where+` ORDER BY `+order+` DESC LIMIT ?)
		CROSS JOIN children ON key = chosen CROSS JOIN turns ON turns.child = key AND number = turns ORDER BY place DESC`,
		append(args, limit), func(l *Listed) []any { return append([]any{&l.Key, &l.Activity}, resultTargets(&l.Result)...) })
}
