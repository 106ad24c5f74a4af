package engine

import (
	"cmp"
	"context"
	"os"
	"time"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/grant"
	"legate/internal/landing"
	"legate/internal/proc"
	"legate/internal/store"
)

// readTimeout bounds a look at a child's files that no caller can cancel.
const readTimeout = 5 * time.Minute

// workOf returns a child's work. env is the root caller's, or nil if that is not known.
func (e *Engine) workOf(c *child, env []string) *landing.Work {
	return e.openWork(e.snapshot(c), c.parent, env)
}

func (e *Engine) openWork(record *store.Child, parent *child, env []string) *landing.Work {
	if env == nil {
		env = os.Environ() // enough to find git
	}
	return e.landing.Work(record, env, func(confined store.Child) (proc.Launcher, error) {
		cfg, err := grant.Settings(e.Paths, parent.chain(), record.Origin)
		if err != nil {
			return nil, err
		}
		return e.Local.Launcher(Job{Child: confined, Message: Message{Config: cfg, Env: env}, GitStore: e.landing.StoreOf(confined.Dir)})
	})
}

// lockIdle keeps turns from beginning in a child's folder, and refuses if one has. See checkIdle for own.
func (e *Engine) lockIdle(ctx context.Context, c *child, own *turn) (unlock func(), err error) {
	if unlock, err = e.landing.Folders.Lock(ctx, cmp.Or(e.snapshot(c).WorktreePath, c.Dir)); err != nil {
		return nil, err
	}
	if err := e.checkIdle(c, own); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// updateLanding stores where a child's changes are, as find works that out. One
// call runs at a time, so the latest look at the files is the one that stays.
func (e *Engine) updateLanding(c *child, find func(context.Context, *store.Child) error) error {
	c.reviewing.Lock()
	defer c.reviewing.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	record := e.snapshot(c)
	before := record.Landing
	if err := find(ctx, record); err != nil || record.Landing == before {
		return err
	}
	e.mu.Lock()
	if c.Landing = record.Landing; c.Work == api.WorkDiscarded {
		c.Worktree, c.WorktreePath = nil, ""
	}
	e.changedLocked(c)
	e.mu.Unlock()
	return e.store.SaveLanding(c.Key, record.Landing)
}

// finishDiscard records that a child's worktree is gone, if it is.
func (e *Engine) finishDiscard(c *child) error {
	return e.updateLanding(c, func(_ context.Context, record *store.Child) error {
		if e.landing.Discarded(record) {
			record.Work = api.WorkDiscarded
		}
		return nil
	})
}

// reviewWorktree records whether a child's worktree, if it has one, holds unapplied
// work. applied says that some has just been applied.
func (e *Engine) reviewWorktree(c *child, env []string, applied bool) {
	e.report("review work", c.ID, e.updateLanding(c, func(ctx context.Context, record *store.Child) error {
		if record.WorktreePath == "" {
			return nil
		}
		if applied {
			record.AppliedTurn = record.Turns
		}
		unapplied, err := e.workOf(c, env).Unapplied(ctx)
		switch e.report("read worktree", c.ID, err); {
		case unapplied || err != nil:
			record.Work = api.WorkUnapplied
		case record.AppliedTurn > 0:
			record.Work = api.WorkApplied
		default:
			record.Work = ""
		}
		return nil
	}))
}

// reviewInPlace records whether undo has left any of what a child changed in place.
func (e *Engine) reviewInPlace(c *child, env []string) {
	e.report("review work", c.ID, e.updateLanding(c, func(ctx context.Context, record *store.Child) error {
		if record.Work != api.WorkInPlace && record.Work != api.WorkUndone {
			return nil
		}
		left, err := e.workOf(c, env).Diff(ctx, api.DiffRequest{Stat: true})
		if record.Work = api.WorkUndone; len(left.Files) > 0 {
			record.Work = api.WorkInPlace
		}
		return err
	}))
}

// reviewSurrounding reviews the other child's worktree that c's changes went to, if
// there is one. One that is at work does so itself when its turn ends.
func (e *Engine) reviewSurrounding(c *child, env []string) {
	id := c.In
	e.mu.Lock()
	for above := c.parent; id == "" && above != nil; above = above.parent {
		if files.Inside(c.Origin, above.Dir) && len(above.turns) == 0 && above.WorktreePath != "" {
			id = above.ID
		}
	}
	e.mu.Unlock()
	if id == "" {
		return
	}
	if owner, err := e.hold(id); err == nil { // or it was pruned
		defer e.release(owner)
		e.reviewWorktree(owner, env, false)
	}
}
