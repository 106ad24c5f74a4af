package engine

import (
	"os"

	"legate/internal/api"
)

// recoverTurns fails each turn that a dead daemon left, with the progress that
// its log shows. None is run again unasked: it may already have had its effects.
// A turn on a worker has outlived the daemon, and is followed again.
func (e *Engine) recoverTurns() error {
	unsettled, err := e.store.Unsettled()
	if err != nil {
		return err
	}
	var turns []*turn
	for _, stored := range unsettled {
		t, err := e.recoverTurn(stored)
		if err != nil {
			return err
		}
		turns = append(turns, t)
	}
	for _, t := range turns {
		if e.work.Go(t.run); !t.reattached {
			<-t.ended
		}
	}
	return nil
}

// recoverTurn queues a stored turn, to be followed or failed. The caller starts it.
func (e *Engine) recoverTurn(stored api.Turn) (*turn, error) {
	c, err := e.hold(stored.ID)
	if err != nil {
		return nil, err
	}
	m, state, err := e.loadMessage(c, stored)
	e.report("read message", c.ID, err)
	cfg, cfgErr := e.settings(c)
	if e.report("read config", c.ID, cfgErr); cfgErr == nil {
		m.runIn(cfg, os.Environ()) // enough to find git, and no agent runs here
	}
	t := e.newTurn(c, m, stored.Result)
	began, relayed, logErr := t.log.Replay()
	if logErr != nil {
		return nil, logErr
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	t.reattached, t.relayed = c.runner.Detached() && err == nil && cfgErr == nil, relayed
	// A detached turn's file does not tell, but only the first in line can have been sent.
	if t.taken = state != unsent || c.runner.Detached() && len(c.turns) == 0; t.taken && !t.reattached {
		t.result.Started = began
	}
	switch c.turns = append(c.turns, t); {
	case t.reattached:
		e.promoteLocked(c)
		used := t.snapshotLocked().Usage
		e.chargeLocked(c, &used)
	case t.taken:
		t.cancel(api.Errorf(api.Interrupted, "legate's daemon died before this turn ended"))
	default:
		t.cancel(api.Errorf(api.Interrupted, "the message is held, since legate's daemon died before the agent got it"))
	}
	return t, nil
}
