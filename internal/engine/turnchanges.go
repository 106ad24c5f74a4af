package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/landing"
	"legate/internal/store"
)

// maxRechecks bounds how often one turn follows files that move while they are checked.
const maxRechecks = 3

// Checkout implements Turn.
func (t *turn) Checkout() *landing.Work { return t.engine.workOf(t.child, t.Env) }

// workOnFiles takes the snapshot of the child's folder, does the work, and applies it if the grant says so.
func (t *turn) workOnFiles() (outcome Outcome) {
	e, c := t.engine, t.child
	if c.In != "" {
		if owner, err := e.hold(c.In); err == nil { // if the folder's owner is gone, beginChanges refuses
			defer e.release(owner) // prune leaves a held child alone
		}
	}
	if err := t.beginChanges(); err != nil {
		outcome.Failure = api.AsError(err, api.Internal)
		return outcome
	}
	outcome = t.work()
	if c.Apply != nil && t.ctx.Err() == nil && outcome.Finished() && t.hasWorkToApply() {
		outcome.Failure = api.AsError(t.applyChanges(&outcome), api.Internal)
	}
	return outcome
}

// beginChanges waits for any command on the child's folder, and takes the snapshot before the turn.
func (t *turn) beginChanges() error {
	e, c, ctx := t.engine, t.child, t.ctx
	if t.reattached {
		ctx = context.WithoutCancel(ctx) // a turn that is stopped still has a worker to tell
	}
	unlock, err := e.landing.Folders.Lock(ctx, c.Dir)
	if err != nil {
		return err
	}
	unlock() // a later command sees this turn, and refuses
	if err := e.checkNotDiscarded(c); err != nil || c.Permission == api.ReadOnly {
		return err
	}
	return t.Checkout().BeginTurn(ctx, t.number)
}

// written returns the files that tool calls named on this machine, and whether anything ran that could write.
func (t *turn) written() (paths []string, active bool) {
	paths, active = t.log.Written()
	if t.child.runner.Detached() {
		paths = nil
	}
	if t.child.Flow != nil {
		active = active && t.flowMayHaveWritten()
	}
	// The log of a turn that an earlier daemon began may lack its last events.
	return paths, active || !t.hasBegun() || t.child.Dir != t.child.Origin
}

// changesSoFar returns what the turn has changed up to now.
func (t *turn) changesSoFar() landing.TurnChanges {
	written, active := t.written()
	if !active || t.child.Permission == api.ReadOnly {
		return landing.TurnChanges{}
	}
	return t.Checkout().SoFar(t.ctx, t.number, written)
}

// Tree implements Turn.
func (t *turn) Tree() (id string, changed bool) {
	changes := t.changesSoFar()
	return t.Checkout().TreeID(t.ctx), len(changes.Files) > 0 || changes.Unknown
}

// endChanges takes the snapshot after the turn, once, and returns what changed.
func (t *turn) endChanges() landing.TurnChanges {
	e, c := t.engine, t.child
	if t.changes != nil {
		return *t.changes
	}
	if t.changes = new(landing.TurnChanges); c.Permission == api.ReadOnly {
		return *t.changes
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	written, active := t.written()
	if *t.changes = t.Checkout().EndTurn(ctx, t.number, written, !active); t.changes.Measured {
		e.reviewWorktree(c, t.Env)
	}
	if len(t.changes.Files) > 0 || t.changes.Refs {
		e.report("store work", c.ID, e.updateWork(c, func(_ context.Context, record *store.Child) api.Work {
			if record.WorktreePath == "" && record.Work != api.WorkDiscarded {
				return api.WorkInPlace
			}
			return record.Work
		}))
		e.reviewSurrounding(c, t.Env)
	}
	return *t.changes
}

// reportChanges adds to an ended turn's result what it changed.
func (t *turn) reportChanges(result *api.Result) {
	changes := t.endChanges()
	result.Notices, result.Work = append(slices.Clip(result.Notices), changes.Notices...), cmp.Or(t.returned, t.engine.snapshot(t.child).Work)
	answer.SetChanged(result, changes.Files, changes.Inexact)
}

// hasWorkToApply reports whether the turn changed something, or finishes one that
// was not done. So a question does not bring back work that was undone.
func (t *turn) hasWorkToApply() bool {
	if len(t.endChanges().Files) > 0 || t.number == 1 {
		return true
	}
	previous, err := t.engine.store.Turn(t.child.Key, t.number-1)
	return err != nil || previous.State != api.Done
}

// applyChanges brings the worktree into the caller's files. If those have moved,
// it merges them into the worktree first, and checks the two together.
func (t *turn) applyChanges(outcome *Outcome) error {
	work := t.Checkout()
	work.Bound(t.child.Apply.Bound)
	target, err := work.Target(t.ctx, "")
	if err != nil {
		return err
	}
	unlock, err := t.engine.landing.Targets.Lock(t.ctx, target)
	if err != nil {
		return err
	}
	defer unlock()
	for rechecks := 0; ; rechecks++ {
		if applied, err := t.syncOrApply(work, rechecks < maxRechecks); applied || err != nil {
			return err
		}
		if t.engine.snapshot(t.child).Check.Command == "" {
			continue
		}
		again := t.recheck()
		if outcome.Check = cmp.Or(again.Check, outcome.Check); !again.Finished() {
			failure := *cmp.Or(again.Failure, api.Errorf(api.Interrupted, "the check was cut short"))
			failure.Message = "nothing was applied: your files changed meanwhile, and with those changes " + failure.Message
			return &failure
		}
	}
}

// syncOrApply applies the worktree, unless sync is set and the caller's files had moved.
func (t *turn) syncOrApply(work *landing.Work, sync bool) (applied bool, err error) {
	e, c := t.engine, t.child
	unlock, err := e.lockIdle(t.ctx, c, t)
	if err != nil {
		return false, api.Errorf(api.Conflict, "nothing was applied, since %v; then apply %s", err, c.ID)
	}
	defer unlock()
	if sync {
		synced, err := work.Sync(t.ctx)
		if len(synced.Conflicts) > 0 {
			t.Notify(synced.Notices...)
			return false, api.Errorf(api.Conflict, "nothing was applied, since your files changed meanwhile and conflict in %s. "+
				"The worktree now has the conflicts: have the child resolve them, or do so yourself and apply", api.Line(strings.Join(synced.Conflicts, ", "), 2000))
		}
		if err != nil || len(synced.Files) > 0 {
			return false, err
		}
	}
	changes, err := work.Apply(t.ctx, "")
	if err != nil {
		return false, err
	}
	t.Notify(changes.Notices...)
	e.reviewWorktree(c, t.Env)
	return true, nil
}
