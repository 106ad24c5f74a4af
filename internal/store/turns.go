package store

import (
	"database/sql"
	"errors"

	"legate/internal/api"
)

// A stored result is completed by what has changed about its child since.
const resultColumns = `result, coalesce(standing ->> 'worktree_path', ''), work, input, cached, output, cost`

func resultTargets(r *api.Result) []any {
	return append([]any{asJSON{r}, &r.Worktree, &r.Work}, usageColumns(&r.TotalUsage)...)
}

const selectTurns = `SELECT ` + resultColumns + `, message, answer FROM turns CROSS JOIN children ON key = child`

func turnTargets(t *api.Turn) []any { return append(resultTargets(&t.Result), &t.Message, &t.Text) }

// AddTurn stores a child's next turn, unsettled.
func (s *Store) AddTurn(key int64, turn api.Turn) error {
	return s.write(func() error { return s.insertTurn(key, turn) })
}

func (s *Store) insertTurn(key int64, turn api.Turn) error {
	err := s.writer.exec(`INSERT INTO turns (child, number, result, message) VALUES (?, ?, ?, ?)`,
		key, turn.Turn, asJSON{turn.Result}, turn.Message)
	if err != nil {
		return err
	}
	return s.writer.exec(`UPDATE children SET turns = ?, last_active = ? WHERE key = ?`, turn.Turn, turn.Accepted.UnixMilli(), key)
}

// Ending is a turn's outcome, with all that is stored along with it.
type Ending struct {
	Result   api.Result
	Attempts []Attempt
	// ChildState, when set, replaces the child's.
	ChildState *ChildState
}

// EndTurn sets a turn's outcome and adds its usage to every total. A turn that
// has an outcome keeps it, and nothing is counted twice.
func (s *Store) EndTurn(child *Child, ending Ending) error {
	result, answer, usage := ending.Result, ending.Result.Text, ending.Result.Usage
	result.Text = ""
	return s.write(func() error {
		err := s.writer.row(`
			UPDATE turns SET settled = 1, result = ?, attempts = ?, answer = ?
			WHERE child = ? AND number = ? AND NOT settled RETURNING 1`,
			[]any{asJSON{result}, asJSON{ending.Attempts}, answer, child.Key, result.Turn}, new(int))
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		var standing any
		if ending.ChildState != nil {
			standing = asJSON{ending.ChildState}
		}
		err = s.writer.exec(`
			UPDATE children SET standing = coalesce(?, standing), last_active = ?, spent = spent + ?,
				input = input + ?, cached = cached + ?, output = output + ?, cost = cost + ?
			WHERE key = ?`,
			standing, result.Ended.UnixMilli(), usage.Tokens(), usage.Input, usage.Cached, usage.Output, usage.CostUSD, child.Key)
		if err != nil {
			return err
		}
		for _, ancestor := range child.Lineage {
			if err := s.writer.exec(`UPDATE children SET spent = spent + ? WHERE id = ?`, usage.Tokens(), ancestor); err != nil {
				return err
			}
		}
		return s.addToTotals(result, ending.Attempts)
	})
}

// Turn reads one turn of a child.
func (s *Store) Turn(key int64, number int) (api.Turn, error) {
	var turn api.Turn
	err := s.readers.row(selectTurns+` WHERE child = ? AND number = ?`, []any{key, number}, turnTargets(&turn)...)
	return turn, err
}

// Turns reads all of a child's turns, oldest first.
func (s *Store) Turns(key int64) ([]api.Turn, error) {
	return collect(s.readers, selectTurns+` WHERE child = ? ORDER BY number`, []any{key}, turnTargets)
}

// Unsettled reads every turn that has no outcome.
func (s *Store) Unsettled() ([]api.Turn, error) {
	return collect(s.readers, selectTurns+` WHERE NOT settled ORDER BY child, number`, nil, turnTargets)
}
