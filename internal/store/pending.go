package store

import (
	"encoding/json"
	"time"

	"legate/internal/api"
)

// Terms are what a turn was asked beyond its message.
type Terms struct {
	Schema  json.RawMessage `json:"schema,omitempty"`
	Timeout api.Duration    `json:"timeout,omitempty"`
	// Check and Move, when set, replace the child's check and choice from this turn on.
	Check *CheckRule `json:"check,omitempty"`
	Move  *Choice    `json:"move,omitempty"`
}

// CheckRule is the command that must pass before a turn is done. An empty Command is none.
type CheckRule struct {
	Command string `json:"command,omitempty"`
	// IfChanged runs it only after files were changed.
	IfChanged bool `json:"if_changed,omitempty"`
	Repairs   int  `json:"repairs,omitempty"`
}

// CheckState is a child's check, with what is known of its files.
type CheckState struct {
	CheckRule
	// Passed is the id of the last tree that passed.
	Passed string `json:"passed,omitempty"`
	// Owed is set while there are changes that the check has not judged.
	Owed bool `json:"owed,omitempty"`
	// Failed is set if its last verdict was a failure.
	Failed bool `json:"failed,omitempty"`
}

// Pending is a failed turn that its child's next turn takes up.
type Pending struct {
	Number int
	// Cut is set when its work can be continued, and Held when a message of it has not reached the agent.
	Cut, Held bool
}

// Pending returns a child's pending turns, oldest first.
func (s *Store) Pending(key int64) ([]Pending, error) {
	return collect(s.readers, `SELECT number, cut, held FROM turns WHERE child = ? AND (cut OR held) ORDER BY number`, []any{key},
		func(p *Pending) []any { return []any{&p.Number, &p.Cut, &p.Held} })
}

// DropPending gives up a child's numbered pending turn, or with 0 all.
func (s *Store) DropPending(key int64, number int) error {
	return s.write(func() error { return s.clearPending(key, number) })
}

func (s *Store) clearPending(key int64, number int) error {
	return s.writer.exec(`UPDATE turns SET cut = 0, held = 0 WHERE child = ? AND (cut OR held) AND ? IN (0, number)`, key, number)
}

// Resumable returns the ids of a parent's children, or of the top-level ones,
// that have a pending turn and were active since a time. The oldest is first.
func (s *Store) Resumable(parent string, scope Scope, since time.Time) ([]string, error) {
	where, args := scope.where(`key IN (SELECT child FROM turns WHERE cut OR held) AND parent = ? AND last_active >= ? AND work NOT IN ('discarded', 'undone')`,
		parent, since.UnixMilli())
	return s.ids("SELECT id FROM children"+where+" ORDER BY key", args...)
}

// Terms reads those of one turn.
func (s *Store) Terms(key int64, number int) (terms Terms, err error) {
	err = s.readers.row(`SELECT terms FROM turns WHERE child = ? AND number = ?`, []any{key, number}, asJSON{&terms})
	return terms, err
}
