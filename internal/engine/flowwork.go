package engine

import (
	"context"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/store"
)

// withWork is withChild for a command on a child's work. For a flow that returned
// a child, use gets that one. named is the child that the reference names.
func withWork(e *Engine, claimed api.Caller, ref string, use func(who *caller, named, c *child) (api.Changes, error)) (none api.Changes, _ error) {
	return withChild(e, claimed, ref, func(who *caller, named *child) (api.Changes, error) {
		record := e.snapshot(named)
		if record.WorkOf != "" {
			c, err := e.hold(record.WorkOf)
			if err != nil {
				return none, err
			}
			defer e.release(c)
			return use(who, named, c)
		}
		if record.Flow != nil && record.WorktreePath == "" && record.Work == "" {
			if ids, err := e.checkoutsBelow(record); err != nil {
				return none, err
			} else if len(ids) > 0 {
				return none, api.Errorf(api.InvalidInput, "flow %s has returned no child's work: name the child that you mean, of %s", record.ID, api.Line(strings.Join(ids, ", "), 300))
			}
		}
		return use(who, named, named)
	})
}

// checkoutsBelow returns the descendants that have a worktree, oldest first.
func (e *Engine) checkoutsBelow(c *store.Child) ([]string, error) {
	below, err := e.store.Below(c.Root(), c.ID)
	return slices.DeleteFunc(below, func(id string) bool {
		other, err := e.store.Child(id)
		return err == nil && other.WorktreePath == ""
	}), err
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
		if err := e.checkIdle(c, nil); err != nil {
			return none, err
		}
		record := e.snapshot(c)
		ids, err := e.checkoutsBelow(record)
		if err != nil {
			return none, err
		}
		if record.WorktreePath != "" {
			ids = slices.Insert(ids, 0, c.ID)
		}
		if len(ids) == 0 {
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
		return all, nil
	})
}

// adoptWork makes a child's work that of the flow's turn. It returns that child if it has a worktree.
func (t *turn) adoptWork(id string) (*store.Child, error) {
	e, c := t.engine, t.child
	var work store.Child
	if id != "" {
		var err error
		if work, err = e.store.Child(id); err != nil || !slices.Contains(work.Lineage, c.ID) {
			return nil, api.Errorf(api.Internal, "the flow returned %q, which is not its child", api.Line(id, 40))
		}
	}
	if err := e.amend(c, func(s *store.ChildState) { s.WorkOf = id }); err != nil || work.WorktreePath == "" {
		return nil, err
	}
	changes, err := e.openWork(&work, c, t.Env).Diff(t.ctx, api.DiffRequest{Stat: true})
	own := t.endChanges()
	own.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Files, changes.Files))))
	t.changes = &own
	return &work, err
}
