package engine

import (
	"slices"

	"legate/internal/api"
	"legate/internal/grant"
	"legate/internal/turnlog"
)

// History implements Turn.
func (t *turn) History() ([]api.Exchange, error) {
	e, c := t.engine, t.child
	if t.number == 1 && c.Fork == nil && !t.rebound && !t.log.Heard() {
		return nil, nil
	}
	turns, err := e.store.Turns(c.Key)
	if err != nil {
		return nil, err
	}
	earlier, err := turnlog.History(e.store, c.Key, slices.DeleteFunc(turns, isUnsettled))
	if err != nil {
		return nil, err
	}
	history := append(c.Inherited(), earlier...)
	if t.log.Heard() || len(t.attempts) > 0 {
		own := api.Turn{Result: t.snapshot()}
		own.ChangedFiles = t.changesSoFar().Files
		soFar, err := turnlog.History(e.store, c.Key, []api.Turn{own})
		if err != nil {
			return nil, err
		}
		soFar[0].Message = "[The message at the end, on which work had begun.]"
		history = append(history, soFar...)
	}
	if len(history) > 0 && !t.rebound && (len(earlier) > 0 || c.Fork == nil) {
		t.Notify(api.Noticef(api.NoticeNewConversation, "no turn had completed and the conversation could not be resumed, so a new one was told the task and the work so far"))
	}
	return history, nil
}

// forkSource returns a child with the conversation of its ended turns.
func (e *Engine) forkSource(c *child) (*grant.Source, error) {
	turns, err := e.store.Turns(c.Key)
	if err != nil {
		return nil, err
	}
	source := &grant.Source{Child: e.snapshot(c), Answered: turns[len(turns)-1].State == api.Done}
	source.Turns = len(turns)
	history, err := turnlog.History(e.store, c.Key, slices.DeleteFunc(turns, isUnsettled))
	source.History = append(c.Inherited(), history...)
	return source, err
}

func isUnsettled(turn api.Turn) bool { return !turn.State.Settled() }
