package store

import (
	"cmp"
	"math"
	"slices"
	"time"

	"legate/internal/api"
)

const (
	// keyBits is how many low bits of Activity are not the time.
	keyBits = 20
	// commonWord is the number of children from which a word counts as common,
	// and so many of the newest are read before the index is asked for such words.
	commonWord = 1000
)

// Filter selects children by what they did. Its zero value selects all.
type Filter struct {
	// Words must each start a word of the child's conversation, its id or its name.
	Words string
	Since time.Time
	// States are those of a settled latest turn.
	States    []api.State
	Unapplied bool
	TopLevel  bool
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

// page is one query of List.
type page struct {
	Scope
	Filter
	// Activity lies from since up to, but not at, before.
	since, before int64
	limit         int
	// lookedUp words are found in the index, and checked ones in each candidate's text.
	lookedUp, checked []string
}

// List returns children from the most recently active, below the Activity before if that is not zero.
func (s *Store) List(scope Scope, filter Filter, before int64, limit int) ([]Listed, error) {
	p := page{Scope: scope, Filter: filter, before: cmp.Or(before, math.MaxInt64), limit: limit}
	if !filter.Since.IsZero() {
		p.since = min(max(filter.Since.UnixMilli(), 0), math.MaxInt64>>keyBits) << keyBits
	}
	if filter.Words == "" {
		return s.read(p)
	}
	words := wordSet{}
	words.add(filter.Words)
	if err := s.indexAll(); err != nil || len(words) == 0 {
		return nil, err
	}
	if p.checked = words.sorted(); filter.Keys != nil {
		return s.read(p)
	}
	return s.search(p)
}

// search keeps common words from the index where it can: to look up the start
// of a word, FTS5 reads every child that has it, however few are wanted.
func (s *Store) search(p page) ([]Listed, error) {
	for _, word := range p.checked {
		var holders int
		if err := s.readers.row(`SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)`, []any{`"` + word + `"`, commonWord}, &holders); err != nil {
			return nil, err
		}
		if holders < commonWord {
			p.lookedUp = append(p.lookedUp, word)
		}
	}
	if p.lookedUp != nil {
		p.checked = slices.DeleteFunc(p.checked, func(word string) bool { return slices.Contains(p.lookedUp, word) })
		return s.read(p)
	}
	newest := p
	err := s.readers.row(`SELECT max(?, coalesce((SELECT activity FROM children WHERE activity < ? ORDER BY activity DESC LIMIT 1 OFFSET ?), 0))`,
		[]any{p.since, p.before, commonWord}, &newest.since)
	if err != nil {
		return nil, err
	}
	if listed, err := s.read(newest); err != nil || len(listed) == p.limit || newest.since == p.since {
		return listed, err
	}
	p.lookedUp, p.checked = p.checked, nil
	return s.read(p)
}

func (s *Store) read(p page) ([]Listed, error) {
	from, order := "children", "activity"
	switch {
	case p.lookedUp != nil:
		from, order = "words CROSS JOIN children ON key = words.child", "words.rowid"
	case p.Keys != nil:
		from = "children NOT INDEXED"
	case p.Unapplied:
		from = "children INDEXED BY children_unapplied"
	case p.States != nil:
		from = "children INDEXED BY children_by_state"
	}
	condition, args := order+" >= ? AND "+order+" < ?", []any{p.since, p.before}
	and := func(more string, values ...any) { condition, args = condition+" AND "+more, append(args, values...) }
	if p.lookedUp != nil {
		and("words MATCH ?", startingWith(p.lookedUp))
	}
	if p.Keys != nil {
		and("key IN (SELECT value FROM json_each(?))", asJSON{p.Keys})
	}
	if p.States != nil {
		and("state IN (SELECT value FROM json_each(?))", asJSON{p.States})
	}
	if p.Unapplied {
		and("work = '" + string(api.WorkUnapplied) + "'")
	}
	if p.TopLevel {
		and("parent = ''")
	}
	for _, word := range p.checked {
		and("(SELECT instr(' ' || own.text, ?) FROM words AS own WHERE own.rowid = words_row)", " "+word)
	}
	where, args := p.where(condition, args...)
	// The page is chosen first, so that no other child's turn is read.
	return collect(s.readers, `
		SELECT key, place, `+resultColumns+`
		FROM (SELECT key AS chosen, `+order+` AS place FROM `+from+where+` ORDER BY `+order+` DESC LIMIT ?)
		CROSS JOIN children ON key = chosen CROSS JOIN turns ON turns.child = key AND number = turns ORDER BY place DESC`,
		append(args, p.limit), func(l *Listed) []any { return append([]any{&l.Key, &l.Activity}, resultTargets(&l.Result)...) })
}
