package engine

import (
	"context"
	"errors"
	"slices"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/landing"
	"legate/internal/proc"
	"legate/internal/store"
	"legate/internal/worktree"
)

// git returns a launcher for legate's own commands on a child's folder.
func (e *Engine) git(c *child, env []string) (proc.Launcher, error) {
	cfg, err := e.settings(c)
	if err != nil {
		return nil, err
	}
	return c.runner.Launcher(Job{Child: *e.snapshot(c), Message: Message{Config: cfg, Env: env}})
}

// workOnFiles is work, with what precedes and follows it in the child's folder.
func (t *turn) workOnFiles() Outcome { return t.work() }

// Tree implements Turn.
func (t *turn) Tree() (id string, changed bool) {
	files, err := t.changedFiles()
	return "", len(files) > 0 || err != nil
}

// reportChanges adds to an ended turn's result what it changed.
func (t *turn) reportChanges(result *api.Result) {
	files, err := t.changedFiles()
	if answer.SetChanged(result, files, err); len(files) > 0 {
		if result.Work = api.WorkInPlace; result.Worktree != "" {
			result.Work = api.WorkUnapplied
		}
		t.engine.report("store work", result.ID, t.engine.setWork(t.child, result.Work))
	}
}

// setWork records where a child's changes are.
func (e *Engine) setWork(c *child, work api.Work) error {
	e.mu.Lock()
	if c.Work = work; work == api.WorkDiscarded {
		c.Worktree, c.WorktreePath = nil, ""
	}
	e.changedLocked(c)
	e.mu.Unlock()
	return e.store.SaveLanding(c.Key, store.Landing{Work: work})
}

// changedFiles lists what the turn wrote, from its tool calls and from the folder
// itself, which is searched only if a tool was used here. With an error, the list is partial.
func (t *turn) changedFiles() ([]string, error) {
	c, result := t.child, t.snapshot()
	if c.Permission == api.ReadOnly || result.Started.IsZero() {
		return nil, nil
	}
	written, usedTools := t.log.Written()
	if c.runner.Detached() || t.Config == nil || !usedTools && result.Worktree == "" {
		return landing.Relative(c.Dir, written), nil
	}
	confined, err := t.engine.git(c, t.Env)
	if err == nil {
		var found []string
		found, err = landing.ChangedSince(c.Dir, result.Started, confined)
		written = append(written, found...)
	}
	return landing.Relative(c.Dir, written), err
}

// checkout is a child's worktree, and the way to run git in it.
type checkout struct {
	worktree.Tree
	confined proc.Launcher
}

func (e *Engine) checkout(c *child, env []string) (tree checkout, err error) {
	if tree.Tree, err = landing.Open(e.snapshot(c)); err != nil {
		return tree, err
	}
	tree.confined, err = e.git(c, env)
	return tree, err
}

// Diff returns the unapplied work in a child's worktree.
func (e *Engine) Diff(ctx context.Context, claimed api.Caller, ref string, env []string) (api.Changes, error) {
	return withChild(e, claimed, ref, func(who *caller, c *child) (api.Changes, error) {
		c.admit.Lock()
		defer c.admit.Unlock()
		tree, err := e.checkout(c, e.environment(who, env))
		if err != nil {
			return api.Changes{}, err
		}
		patch, changed, err := tree.Diff(ctx, tree.confined)
		return api.Changes{ID: c.ID, Files: append([]string{}, changed...), Diff: patch}, err
	})
}

// Apply brings that work into the folder that the worktree came from.
func (e *Engine) Apply(ctx context.Context, claimed api.Caller, ref string, env []string) (api.Changes, error) {
	return e.finishWorktree(claimed, ref, env, func(who *caller, c *child, tree checkout) ([]string, error) {
		if who.Authority.Ceiling == api.ReadOnly {
			return nil, api.Errorf(api.PermissionDenied, "applying changes writes your folder, which your ceiling of readonly forbids")
		}
		if who.self != nil && !files.Inside(c.Origin, who.Authority.Folders...) {
			return nil, api.Errorf(api.PermissionDenied, "the worktree of child %s came from a folder outside yours: let its parent apply it", c.ID)
		}
		for _, folder := range who.Authority.Folders {
			if who.Authority.Ceiling != api.Full && files.Inside(c.Origin, folder) {
				tree.Bound = folder
			}
		}
		next, changed, err := tree.Apply(context.WithoutCancel(ctx), tree.confined, landing.Unconfined(e.environment(who, env)))
		if err != nil {
			return nil, err
		}
		return changed, errors.Join(e.amend(c, func(s *store.ChildState) { landing.SetWorktree(s, &next) }), e.setWork(c, api.WorkApplied))
	})
}

// Discard deletes a child's worktree, and with it any unapplied work.
func (e *Engine) Discard(ctx context.Context, claimed api.Caller, ref string, env []string) (api.Changes, error) {
	return e.finishWorktree(claimed, ref, env, func(_ *caller, c *child, tree checkout) ([]string, error) {
		if err := e.checkNoneBorrows(ctx, c); err != nil {
			return nil, err
		}
		e.mu.Lock()
		ends := append(e.haltLocked(c, errStopped), e.haltBelowLocked(c, errStopped)...)
		e.mu.Unlock()
		for _, end := range ends {
			<-end
		}
		_, changed, _ := tree.Diff(ctx, tree.confined) // a broken checkout can be discarded too
		if err := tree.Remove(); err != nil {
			return nil, err
		}
		return changed, e.setWork(c, api.WorkDiscarded)
	})
}

// checkNoneBorrows refuses while a descendant has unapplied work in a worktree made from this one.
func (e *Engine) checkNoneBorrows(ctx context.Context, c *child) error {
	tree, err := e.store.Tree(c.Root())
	if err != nil {
		return err
	}
	below := slices.DeleteFunc(tree, func(id string) bool {
		other, err := e.store.Child(id)
		return err == nil && !slices.Contains(other.Lineage, c.ID)
	})
	if _, unapplied := e.needed(ctx, below, false); len(unapplied) > 0 {
		return api.Errorf(api.Conflict, "child %s has unapplied work that builds on this worktree: apply or discard that first", unapplied[0])
	}
	return nil
}

// finishWorktree calls finish while nothing works in the child's worktree.
func (e *Engine) finishWorktree(claimed api.Caller, ref string, env []string, finish func(*caller, *child, checkout) ([]string, error)) (api.Changes, error) {
	if err := e.begin(); err != nil {
		return api.Changes{}, err
	}
	defer e.work.Done()
	return withChild(e, claimed, ref, func(who *caller, c *child) (api.Changes, error) {
		if err := e.checkExact(who, ref, c); err != nil {
			return api.Changes{}, err
		}
		if _, err := e.mayDirect(who, c); err != nil {
			return api.Changes{}, err
		}
		c.admit.Lock()
		defer c.admit.Unlock()
		if err := e.checkIdle(c, nil); err != nil {
			return api.Changes{}, err
		}
		tree, err := e.checkout(c, e.environment(who, env))
		if err != nil {
			return api.Changes{}, err
		}
		changed, err := finish(who, c, tree)
		return api.Changes{ID: c.ID, Files: append([]string{}, changed...)}, err
	})
}
