package store

import (
	"database/sql"
	"errors"

	"legate/internal/api"
)

// A stored result is completed by what has changed about its child since.
// A flow that returned a child has its work where that child has.
const resultColumns = `result, cut OR held, held, coalesce(standing ->> 'worktree_path', ''),
	coalesce((SELECT work FROM children AS returned WHERE returned.id = children.standing ->> 'work_of'), work), input, cached, output, cost`

func resultTargets(r *api.Result) []any {
	return append([]any{asJSON{r}, &r.Resumable, &r.Held, &r.Worktree, &r.Work}, usageColumns(&r.TotalUsage)...)
}

const selectTurns = `SELECT ` + resultColumns + `, message, answer FROM turns CROSS JOIN children ON key = child`

func turnTargets(t *api.Turn) []any { return append(resultTargets(&t.Result), &t.Message, &t.Text) }

// NewTurn is a turn that has been accepted.
type NewTurn struct {
	api.Turn
	Terms Terms
	// Request names the request that made it, if that had a key.
	Request string
}

// AddTurns stores a child's next turns, unsettled, in place of its pending ones.
func (s *Store) AddTurns(key int64, turns ...NewTurn) error {
	return s.write(func() error {
		err := s.clearPending(key, 0)
		for i := 0; i < len(turns) && err == nil; i++ {
			err = s.insertTurn(key, turns[i])
		}
		return err
	})
}

func (s *Store) insertTurn(key int64, turn NewTurn) error {
	number := turn.Result.Turn
	err := s.writer.exec(`INSERT INTO turns (child, number, result, message, terms) VALUES (?, ?, ?, ?, ?)`,
		key, number, asJSON{turn.Result}, turn.Message, asJSON{turn.Terms})
	if err == nil {
		err = s.insertRequest(turn.Request, key, number)
	}
	if err != nil {
		return err
	}
	return s.writer.exec(`UPDATE children SET turns = ?, last_active = ? WHERE key = ?`, number, turn.Accepted.UnixMilli(), key)
}

// Ending is a turn's outcome, with all that is stored along with it.
type Ending struct {
	Result   api.Result
	Attempts []Attempt
	// Cut and Held are as in Pending.
	Cut, Held bool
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
			UPDATE turns SET settled = 1, result = ?, attempts = ?, answer = ?, cut = ?, held = ?
			WHERE child = ? AND number = ? AND NOT settled RETURNING 1`,
			[]any{asJSON{result}, asJSON{ending.Attempts}, answer, ending.Cut, ending.Held, child.Key, result.Turn}, new(int))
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
