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

// updateWork stores where a child's changes are, as find works that out. One
// call runs at a time, so the latest look at the files is the one that stays.
func (e *Engine) updateWork(c *child, find func(context.Context, *store.Child) api.Work) error {
	c.reviewing.Lock()
	defer c.reviewing.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	record := e.snapshot(c)
	work := find(ctx, record)
	if work == record.Work {
		return nil
	}
	e.mu.Lock()
	if c.Work = work; work == api.WorkDiscarded {
		c.Worktree, c.WorktreePath = nil, ""
	}
	e.changedLocked(c)
	e.mu.Unlock()
	return e.store.SaveWork(c.Key, work)
}

// finishDiscard records that a child's worktree is gone, if it is.
func (e *Engine) finishDiscard(c *child) error {
	return e.updateWork(c, func(_ context.Context, record *store.Child) api.Work {
		if e.landing.Discarded(record) {
			return api.WorkDiscarded
		}
		return record.Work
	})
}

// review records where a child's changes are after a command, and those of the worktree that they went to.
func (e *Engine) review(c *child, env []string) {
	e.report("store work", c.ID, e.finishDiscard(c))
	e.reviewWorktree(c, env)
	e.reviewInPlace(c, env)
	e.reviewSurrounding(c, env)
}

// reviewWorktree records whether a child's worktree, if it has one, holds unapplied work.
func (e *Engine) reviewWorktree(c *child, env []string) {
	e.report("store work", c.ID, e.updateWork(c, func(ctx context.Context, record *store.Child) api.Work {
		if record.WorktreePath == "" {
			return record.Work
		}
		work := e.workOf(c, env)
		unapplied, err := work.Unapplied(ctx)
		switch e.report("read worktree", c.ID, err); {
		case unapplied || err != nil:
			return api.WorkUnapplied
		case work.AppliedTurn() > 0:
			return api.WorkApplied
		}
		return ""
	}))
}

// reviewInPlace records whether undo has left any of what a child changed in place.
func (e *Engine) reviewInPlace(c *child, env []string) {
	e.report("store work", c.ID, e.updateWork(c, func(ctx context.Context, record *store.Child) api.Work {
		if record.Work != api.WorkInPlace && record.Work != api.WorkUndone {
			return record.Work
		}
		undone, err := e.workOf(c, env).Undone(ctx)
		if e.report("read changes", c.ID, err); undone {
			return api.WorkUndone
		}
		return api.WorkInPlace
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
		e.reviewWorktree(owner, env)
	}
}
