package engine

import (
	"context"
	"errors"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/landing"
)

// Diff returns the unapplied work in a child's worktree, or what it changed in place.
func (e *Engine) Diff(ctx context.Context, claimed api.Caller, ref string, request api.DiffRequest) (api.Changes, error) {
	if err := e.begin(); err != nil {
		return api.Changes{}, err
	}
	defer e.work.Done()
	return withWork(e, claimed, ref, func(who *caller, _, c *child) (api.Changes, error) {
		env := e.environment(who, request.Env)
		if err := errors.Join(e.finishDiscard(c), e.checkHasChanges(c, request.Turn)); err != nil {
			return api.Changes{}, err
		}
		changes, err := e.workOf(c, env).Diff(ctx, request)
		if err == nil && request.Turn == 0 && len(changes.Files) > 0 != (e.snapshot(c).Work == api.WorkUnapplied) {
			e.reviewWorktree(c, env) // someone has edited it by hand
		}
		return changes, err
	})
}

// Apply brings a child's work into the folder that it came from, or commits it there.
func (e *Engine) Apply(ctx context.Context, claimed api.Caller, ref string, request api.ApplyRequest) (api.Changes, error) {
	request.Branch, request.Message = strings.TrimSpace(request.Branch), strings.TrimSpace(request.Message)
	commits := request.Branch != "" || request.Commit
	switch {
	case request.Branch != "" && request.Commit:
		return api.Changes{}, api.Errorf(api.InvalidInput, "--commit is for the current branch, and --branch for another: give one of them")
	case request.Message != "" && !commits:
		return api.Changes{}, api.Errorf(api.InvalidInput, "a plain apply makes no commit to take the message: add --commit or --branch")
	}
	return e.changeWork(ctx, claimed, ref, request.Env, func(r *workRequest) (changes api.Changes, err error) {
		record := e.snapshot(r.child)
		// Commits would go to a repository that discard deletes. A caller that works there means just that.
		if host, folder := e.hostOf(r.child); host != "" && (commits || record.WorktreePath == "") && r.who.self == nil && !files.Inside(r.who.Dir, folder) {
			return changes, api.Errorf(api.InvalidInput, "child %s works for the worktree of %s, and its changes reach you as that one's work: name %[2]s", record.ID, host)
		}
		if !commits || record.In != "" || record.Work == api.WorkDiscarded {
			err = e.checkHasWorktree(r.child, "its changes are in your files already: undo takes them back, and apply with --branch commits them")
		}
		if err == nil {
			err = r.limitWrites(ctx)
		}
		switch {
		case err != nil:
			return changes, err
		case commits:
			changes, err = e.commit(ctx, r, request)
		default:
			changes, err = r.work.Apply(ctx, request.Version)
		}
		if record.Check.Failed {
			changes.Notices = append(changes.Notices, api.Noticef(api.NoticeNotChecked, "this work failed `%s` when that last ran", api.Line(record.Check.Command, 200)))
		}
		return changes, err
	})
}

// commit signs only for the user: a signature says that they made the commit.
func (e *Engine) commit(ctx context.Context, r *workRequest, request api.ApplyRequest) (api.Changes, error) {
	if request.Message == "" {
		turns, err := e.store.Turns(r.child.Key)
		if err != nil {
			return api.Changes{}, err
		}
		request.Message = landing.CommitMessage(turns, r.work.AppliedTurn())
	}
	return r.work.Commit(ctx, request, r.who.Child == "" && r.who.Owner == "" && !r.who.Model)
}

// Sync merges the present files of that folder into a child's worktree.
func (e *Engine) Sync(ctx context.Context, claimed api.Caller, ref string, env []string) (api.Changes, error) {
	return e.changeWork(ctx, claimed, ref, env, func(r *workRequest) (api.Changes, error) {
		if err := e.checkHasWorktree(r.child, "it sees your files as they are"); err != nil {
			return api.Changes{}, err
		}
		if _, err := r.target(ctx); err != nil {
			return api.Changes{}, err
		}
		return r.work.Sync(ctx)
	})
}

// Undo takes back what a child changed in place, or what Apply brought.
func (e *Engine) Undo(ctx context.Context, claimed api.Caller, ref string, request api.UndoRequest) (api.Changes, error) {
	if request.Redo && (request.Turn != 0 || len(request.Include) > 0) {
		return api.Changes{}, api.Errorf(api.InvalidInput, "--redo takes the latest undo back as a whole: leave out --turn and --include")
	}
	return e.changeWork(ctx, claimed, ref, request.Env, func(r *workRequest) (api.Changes, error) {
		if e.snapshot(r.child).Work != api.WorkDiscarded || request.Turn != 0 { // an apply outlasts its worktree
			if err := e.checkHasChanges(r.child, request.Turn); err != nil {
				return api.Changes{}, err
			}
		}
		if err := r.limitWrites(ctx); err != nil {
			return api.Changes{}, err
		}
		return r.work.Undo(ctx, request)
	})
}

func (e *Engine) discardOne(ctx context.Context, claimed api.Caller, ref string, env []string) (api.Changes, error) {
	return e.changeWork(ctx, claimed, ref, env, func(r *workRequest) (api.Changes, error) {
		c := r.child
		if r.finishedDiscard {
			return api.Changes{ID: c.ID, Files: []string{}, Notices: []api.Notice{api.Noticef(api.NoticeWork, "an earlier discard, which was interrupted, had deleted it")}}, nil
		}
		if err := e.checkHasWorktree(c, "undo takes its changes back"); err != nil {
			return api.Changes{}, err
		}
		if err := e.checkNoneBorrows(ctx, c); err != nil {
			return api.Changes{}, err
		}
		e.mu.Lock()
		var ends []<-chan struct{}
		for _, user := range e.usersLocked(c) {
			ends = append(ends, e.haltLocked(user, errStopped)...)
		}
		e.mu.Unlock()
		for _, end := range ends {
			<-end
		}
		changes, err := r.work.Discard(ctx)
		return changes, errors.Join(err, e.finishDiscard(c))
	})
}

// checkNoneBorrows refuses while a descendant has unapplied work in a worktree made from this one.
func (e *Engine) checkNoneBorrows(ctx context.Context, c *child) error {
	below, err := e.store.Below(c.Root(), c.ID)
	if err != nil {
		return err
	}
	if _, unapplied := e.inUse(ctx, below, false); len(unapplied) > 0 {
		return api.Errorf(api.Conflict, "child %s has unapplied work that builds on this worktree: apply or discard that first", unapplied[0])
	}
	return nil
}

// checkHasChanges refuses a child of which no changes are kept, or a turn that it does not have.
func (e *Engine) checkHasChanges(c *child, turn int) error {
	switch record := e.snapshot(c); {
	case turn < 0 || turn > record.Turns:
		return api.Errorf(api.InvalidInput, "child %s has no turn %d: its latest is %d", c.ID, turn, record.Turns)
	case c.Permission == api.ReadOnly && (record.WorktreePath == "" || turn != 0):
		return api.Errorf(api.InvalidInput, "child %s is readonly, so it has changed nothing", c.ID)
	case turn == 0:
		return e.checkNotDiscarded(c)
	}
	return nil
}

// checkHasWorktree refuses a child without a worktree of its own. inPlace is the advice for one that worked in place.
func (e *Engine) checkHasWorktree(c *child, inPlace string) error {
	switch record := e.snapshot(c); {
	case record.WorktreePath != "":
		return nil
	case c.In != "":
		return api.Errorf(api.InvalidInput, "child %s works in the worktree of %s, and its edits are that one's work: name %[2]s", c.ID, c.In)
	case record.Work == api.WorkDiscarded:
		return api.Errorf(api.InvalidInput, "the worktree of child %s was discarded", c.ID)
	case c.Permission == api.ReadOnly:
		return api.Errorf(api.InvalidInput, "child %s has no worktree, and is readonly, so it has changed nothing", c.ID)
	}
	return api.Errorf(api.InvalidInput, "child %s worked in place and has no worktree, so %s", c.ID, inPlace)
}

// workRequest is a request that changes a child's work or its caller's files.
type workRequest struct {
	who   *caller
	child *child
	work  *landing.Work
	// finishedDiscard is set if this request found the worktree deleted, and stored that.
	finishedDiscard bool
}

// changeWork calls change for a caller who may direct the child, while no turn runs or begins in its folder.
func (e *Engine) changeWork(ctx context.Context, claimed api.Caller, ref string, env []string, change func(*workRequest) (api.Changes, error)) (none api.Changes, _ error) {
	if err := e.begin(); err != nil {
		return none, err
	}
	defer e.work.Done()
	return withWork(e, claimed, ref, func(who *caller, named, c *child) (api.Changes, error) {
		if err := e.checkExact(who, ref, named); err != nil {
			return none, err
		}
		if _, err := e.mayDirect(who, c); err != nil {
			return none, err
		}
		if named != c {
			if err := e.checkIdle(named, nil); err != nil {
				return none, err
			}
		}
		unlock, err := e.lockIdle(ctx, c, nil)
		if err != nil {
			return none, err
		}
		defer unlock()
		had := e.snapshot(c).WorktreePath
		if err := e.finishDiscard(c); err != nil {
			return none, err
		}
		env = e.environment(who, env)
		e.noteFlowWrites(who)
		e.report("mark", c.ID, e.landing.Changing.Set(c.ID)) // a full disk must not keep discard from making room
		defer func() { e.report("unmark", c.ID, e.landing.Changing.Clear(c.ID)) }()
		changes, err := change(&workRequest{who: who, child: c, work: e.workOf(c, env), finishedDiscard: had != e.snapshot(c).WorktreePath})
		if err == nil {
			e.review(c, env)
		}
		return changes, err
	})
}

// target returns the folder that the child's work came from, wherever that has moved since.
func (r *workRequest) target(ctx context.Context) (string, error) {
	root, err := r.work.Target(ctx, r.who.Dir)
	switch {
	case err != nil:
		return "", err
	case r.child.In != "":
		return r.child.Dir, nil
	case files.Inside(r.child.Origin, root):
		return r.child.Origin, nil
	}
	return root, r.who.Authority.Admits(root)
}

// limitWrites refuses a caller who may not write the target, and holds the writes within that caller's folders.
func (r *workRequest) limitWrites(ctx context.Context) error {
	if r.who.Authority.Ceiling == api.ReadOnly {
		return api.Errorf(api.PermissionDenied, "this writes your folder, which your ceiling of readonly forbids")
	}
	target, err := r.target(ctx)
	if err != nil {
		return err
	}
	if r.who.self != nil && r.child.In == "" && !files.Inside(target, r.who.Authority.Folders...) {
		return api.Errorf(api.PermissionDenied, "the work of child %s belongs in a folder outside yours: leave it to its parent", r.child.ID)
	}
	r.work.Bound(r.who.Bound(target))
	return nil
}
