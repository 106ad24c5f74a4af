package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/store"
)

// withWork is withChild for a command on a child's work. named is the child
// that the reference names, and c the one that has its work.
func withWork(e *Engine, claimed api.Caller, ref string, use func(who *caller, named, c *child) (api.Changes, error)) (none api.Changes, _ error) {
	return withChild(e, claimed, ref, func(who *caller, named *child) (api.Changes, error) {
		c, err := e.holdWorkOwner(named)
		if err != nil {
			return none, err
		}
		defer e.release(c)
		return use(who, named, c)
	})
}

// holdWorkOwner holds the child that has c's work. That is c, unless it is a flow
// that returned a child, or that has no work but the one checkout below it.
func (e *Engine) holdWorkOwner(c *child) (*child, error) {
	record := e.snapshot(c)
	if record.Flow == nil || record.WorkOf != "" || record.WorktreePath != "" || record.Work != "" {
		return e.hold(cmp.Or(record.WorkOf, c.ID))
	}
	switch ids, err := e.store.CheckoutsBelow(record); {
	case err != nil:
		return nil, err
	case len(ids) == 0:
		return e.hold(c.ID)
	case len(ids) == 1:
		return e.hold(ids[0])
	default:
		return nil, api.Errorf(api.InvalidInput, "flow %s has returned no child's work: name the child that you mean, of %s", c.ID, api.Line(strings.Join(ids, ", "), 300))
	}
}

// Discard deletes a child's worktree, and with it any unapplied work. For a flow it deletes all those below it too.
func (e *Engine) Discard(ctx context.Context, claimed api.Caller, ref string, env []string) (none api.Changes, _ error) {
	return withChild(e, claimed, ref, func(who *caller, c *child) (api.Changes, error) {
		if c.Flow == nil {
			return e.discardOne(ctx, claimed, ref, env)
		}
		if err := e.checkExact(who, ref, c); err != nil {
			return none, err
		}
		if _, err := e.mayDirect(who, c); err != nil {
			return none, err
		}
		if err := e.checkIdle(c, nil); err != nil {
			return none, err
		}
		record := e.snapshot(c)
		ids, err := e.store.CheckoutsBelow(record)
		if err != nil {
			return none, err
		}
		if record.WorktreePath != "" {
			ids = slices.Insert(ids, 0, c.ID)
		}
		if len(ids) == 0 && (record.WorkOf == "" || record.Work != "") {
			return none, api.Errorf(api.InvalidInput, "flow %s has no checkout to discard", c.ID)
		}
		all := api.Changes{ID: c.ID, Files: []string{}}
		for _, id := range slices.Backward(ids) { // A later worktree may build on an earlier one.
			changes, err := e.discardOne(ctx, claimed, id, env)
			if err != nil {
				return none, err
			}
			all.Files, all.Notices = append(all.Files, changes.Files...), append(all.Notices, changes.Notices...)
		}
		slices.Sort(all.Files)
		all.Files = slices.Compact(all.Files)
		if len(ids) > 1 {
			all.Notices = append(all.Notices, api.Noticef(api.NoticeWork, "the flow had %d checkouts, those of %s", len(ids), api.Line(strings.Join(ids, ", "), 300)))
		}
		return all, e.updateWork(c, func(_ context.Context, record *store.Child) api.Work {
			if record.WorkOf == "" && record.Work != "" { // What it changed in place can still be undone.
				return record.Work
			}
			return api.WorkDiscarded
		})
	})
}

// adoptWork makes a child's checkout the work of the flow's turn, and returns that child. An empty id gives nil.
func (t *turn) adoptWork(id string) (*store.Child, error) {
	e, c := t.engine, t.child
	var work store.Child
	if id != "" {
		var err error
		if work, err = e.store.Child(id); err != nil || !slices.Contains(work.Lineage, c.ID) {
			return nil, api.Errorf(api.Internal, "the flow returned %q, which is not its child", api.Line(id, 40))
		}
	}
	if work.Work == api.WorkDiscarded {
		return nil, api.Errorf(api.InvalidInput, "the flow returned child %s, whose work was discarded: start the flow anew", id)
	}
	if err := e.updateState(c, func(s *store.ChildState) { s.WorkOf = id }); err != nil || id == "" {
		return nil, err
	}
	changes, err := e.openWork(&work, c, t.Env).Diff(t.ctx, api.DiffRequest{Stat: true})
	own := t.endChanges()
	own.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Files, changes.Files))))
	t.changes, t.returned = &own, work.Work
	return &work, err
}

// noteFlowWrites records that the caller, if it is a flow, is about to run a command in its folder or move work.
func (e *Engine) noteFlowWrites(who *caller) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if who.self != nil && who.self.leaderLocked() != nil {
		who.self.leaderLocked().flowWrote = true
	}
}

// flowMayHaveWritten is false for a flow that left its folder alone, so that what the user saved meanwhile is not its work.
func (t *turn) flowMayHaveWritten() bool {
	e := t.engine
	e.mu.Lock()
	wrote := t.flowWrote
	e.mu.Unlock()
	writers, err := e.store.WritersBelow(e.snapshot(t.child))
	return wrote || writers || err != nil
}
