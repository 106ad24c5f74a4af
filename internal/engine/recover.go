package engine

import (
	"os"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/policy"
	"legate/internal/store"
)

// recoverTurns fails each turn that a dead daemon left, with the progress that
// its log shows. None is run again: it may already have had its effects.
// A turn on a worker has outlived the daemon, and is followed again.
func (e *Engine) recoverTurns() error {
	turns, err := e.store.Unsettled()
	if err != nil {
		return err
	}
	var reattached []*turn
	for _, stored := range turns {
		c, err := e.hold(stored.ID)
		if err != nil {
			return err
		}
		t := e.newTurn(c, Message{}, stored.Result)
		if t.relayed, err = t.log.Replay(); err != nil {
			return err
		}
		if c.runner.Detached() {
			err := e.reattach(t)
			if e.report("reattach", c.ID, err); err == nil {
				reattached = append(reattached, t)
				continue
			}
		}
		e.failRecovered(t)
	}
	for _, t := range reattached {
		e.work.Go(t.run)
	}
	return nil
}

// reattach queues a turn that the last daemon left with the workers. The caller starts it.
func (e *Engine) reattach(t *turn) (err error) {
	c := t.child
	if t.Message, err = e.kept(c.ID, t.number); err != nil {
		return err
	}
	cfg, err := e.settings(c)
	if err != nil {
		return err
	}
	t.runIn(cfg, os.Environ()) // enough to find git, and no agent runs here
	e.mu.Lock()
	defer e.mu.Unlock()
	t.reattached, c.turns = true, append(c.turns, t)
	e.promoteLocked(c)
	used := t.snapshotLocked().Usage
	e.chargeLocked(c, &used)
	return nil
}

// failRecovered stores a turn as interrupted, or keeps that in memory while the disk is full.
func (e *Engine) failRecovered(t *turn) {
	c, result := t.child, t.snapshot()
	result.Step, result.Ended = "", time.Now().UTC()
	result.Text = api.Cut(strings.ToValidUTF8(t.log.Partial(), ""), api.MaxText)
	t.reportChanges(&result)
	interrupt(&result, "legate's daemon died during this turn: send a message to continue the conversation")
	record, ending := e.snapshot(c), store.Ending{Result: result}
	err := e.store.EndTurn(record, ending)
	if err == nil {
		e.logEnd(c.Key, result)
	} else {
		e.report("store outcome", c.ID, err)
		defer e.work.Go(func() { e.storeLater(c, record, ending) })
	}
	t.publish(result, err != nil)
	e.logTurn(result)
}

// logEnd closes the log of a turn whose outcome was stored late.
func (e *Engine) logEnd(key int64, result api.Result) {
	e.store.Append(key, api.Event{Kind: api.EventEnd, Turn: result.Turn, Time: result.Ended, Text: string(result.State), Error: result.Error})
	e.store.Flush()
}

func interrupt(result *api.Result, why string) {
	result.State, result.StopReason, result.Output = api.Failed, api.StopOnError, nil
	result.Error = api.Errorf(api.Interrupted, "%s", why)
	result.Next = policy.Next(*result)
}
