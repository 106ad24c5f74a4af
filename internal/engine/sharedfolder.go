package engine

import (
	"context"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/grant"
)

// folderOwner finds the child in whose folder a new one is to work.
func (e *Engine) folderOwner(ctx context.Context, who *caller, ref string, env []string) (*grant.Joined, error) {
	c, err := e.findExactly(who, ref)
	if err != nil {
		return nil, err
	}
	defer e.release(c)
	if c, err = e.holdWorkOwner(c); err != nil {
		return nil, err
	}
	defer e.release(c)
	if _, err := e.mayDirect(who, c); err != nil {
		return nil, err
	}
	if err := e.checkNotDiscarded(c); err != nil {
		return nil, err
	}
	joined, owner := &grant.Joined{Child: e.snapshot(c)}, c
	if c.In != "" {
		if owner, err = e.hold(c.In); err != nil {
			return nil, err
		}
		defer e.release(owner)
	}
	if e.snapshot(owner).WorktreePath != "" {
		joined.Base, err = e.workOf(owner, env).Base(ctx)
	}
	return joined, err
}

// checkNotDiscarded refuses a child that worked in a worktree which is gone.
func (e *Engine) checkNotDiscarded(c *child) error {
	owner := e.snapshot(c)
	if c.In != "" {
		stored, err := e.store.Child(c.In)
		if api.Is(err, api.ChildNotFound) {
			stored.Work = api.WorkDiscarded // by prune
		} else if err != nil {
			return err
		}
		owner = &stored
	}
	switch {
	case !e.landing.Discarded(owner):
		return nil
	case c.Flow != nil:
		return api.Errorf(api.InvalidInput, "the work of flow %s was discarded: start it anew", c.ID)
	}
	return api.Errorf(api.InvalidInput, "the worktree of child %s was discarded: fork %s to go on from its turns", owner.ID, c.ID)
}

// hostOf returns the child whose worktree c was started in by an ancestor, and that folder. Both are empty if there is none.
func (e *Engine) hostOf(c *child) (id, folder string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for above := c.parent; above != nil; above = above.parent {
		switch {
		case above.WorktreePath != "" && files.Inside(c.Origin, above.WorktreePath):
			return above.ID, above.WorktreePath
		case above.In != "" && files.Inside(c.Origin, above.Dir):
			return above.In, above.Dir
		}
	}
	return "", ""
}

// usersLocked returns the children in memory that depend on c's folder staying as it is:
// c, its descendants, and all others that work in its worktree.
func (e *Engine) usersLocked(c *child) []*child {
	users := append(e.descendantsLocked(c), c)
	for _, other := range e.children {
		if c.WorktreePath != "" && other != c && files.Inside(other.Dir, c.WorktreePath) {
			users = append(users, other)
		}
	}
	return users
}

// checkIdle refuses while any user of c's folder has a turn. For own, a turn of c's, only other children count.
func (e *Engine) checkIdle(c *child, own *turn) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, user := range e.usersLocked(c) {
		switch {
		case len(user.turns) == 0 || user == c && own != nil:
		case user == c:
			return api.Errorf(api.InvalidInput, "child %s is still working: wait for it, or stop it", c.ID)
		default:
			return api.Errorf(api.InvalidInput, "child %s is still working in the folder of %s: wait for it, or stop it", user.ID, c.ID)
		}
	}
	return nil
}
