// Package landing keeps track of what children change, and brings it to their
// callers: it makes worktrees, lists each turn's changes, and carries out diff,
// apply, sync, undo and discard. Package worktree does the work in git; the
// engine decides who may ask, and when.
package landing

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/proc"
	"legate/internal/sandbox"
	"legate/internal/store"
	"legate/internal/worktree"
)

// Manager holds the work of all the children in one state folder. It is safe for concurrent use.
type Manager struct {
	paths      config.Paths
	depot      *worktree.Depot
	background sync.WaitGroup
	// Folders is held while a command changes a child's folder, and turns wait for it to begin.
	Folders Locks
	// Targets is held on a caller's folder from a sync until the apply that follows,
	// so that what was checked is what lands.
	Targets Locks
	// Transient has the children that are being created or pruned. Only their files may go
	// if the store lacks them: any other worktree may be all that is left of some work.
	Transient Marks
	// Changing has those whose work a command is moving, so that what the store says of it may be out of date.
	Changing Marks
}

// New touches no file.
func New(paths config.Paths) *Manager {
	return &Manager{
		paths: paths, depot: openDepot(paths),
		Transient: Marks(filepath.Join(paths.State, "transient")), Changing: Marks(filepath.Join(paths.State, "changing")),
	}
}

func openDepot(paths config.Paths) *worktree.Depot {
	protected := []string{files.Resolve(paths.State)}
	if paths.Home != "" {
		protected = append(protected, files.Resolve(paths.Home))
	}
	return worktree.Open(worktree.Options{Dir: filepath.Join(protected[0], "git"), Protected: protected})
}

// Recover finishes or rolls back each write that a crash cut short.
func (m *Manager) Recover(ctx context.Context) error {
	return m.depot.Recover(ctx, gitEnv(os.Environ()))
}

// Close stops the work in the background, and waits for it.
func (m *Manager) Close() {
	m.depot.Close()
	m.background.Wait()
}

// StoreOf returns the folder that holds the git objects of the worktree around dir, or "".
func (m *Manager) StoreOf(dir string) string {
	for state := files.Resolve(m.paths.State); dir != state && files.Inside(dir, state); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != "tree" {
			continue
		}
		if info, err := m.depot.Work(filepath.Base(filepath.Dir(dir))).Info(); err == nil && !info.InPlace && files.Inside(info.Dir, dir) {
			return info.Store
		}
	}
	return ""
}

// Discarded reports whether a child had a worktree that is now gone. It is true
// from the moment of the deletion, which a crash may have kept from the store.
func (m *Manager) Discarded(c *store.Child) bool {
	if c.WorktreePath == "" {
		return c.Work == api.WorkDiscarded
	}
	info, err := m.depot.Work(c.ID).Info()
	return err == nil && info.Discarded
}

func gitEnv(env []string) []string { return policy.ChildEnv(env, nil) }

// Confiner returns a launcher that runs git in the child's sandbox, given its record.
type Confiner func(store.Child) (proc.Launcher, error)

// Work is one child's work, as one request or turn reaches it.
type Work struct {
	manager *Manager
	child   *store.Child
	tree    worktree.Work
	access  worktree.Access
}

// Work returns a child's work. env is the root caller's. confine is called
// at most once, and only if git has to run in a repository that the child can write.
func (m *Manager) Work(c *store.Child, env []string, confine Confiner) *Work {
	launcher := sync.OnceValues(func() (proc.Launcher, error) { return confine(asGitRuns(*c)) })
	w := &Work{manager: m, child: c, tree: m.depot.Work(c.ID), access: worktree.Access{
		Env: gitEnv(env),
		Confined: func(command proc.Command) (proc.Process, error) {
			start, err := launcher()
			if err != nil {
				return nil, err
			}
			return start(command)
		},
	}}
	if c.WorktreePath != "" {
		w.hideSecrets()
	}
	return w
}

// hideSecrets keeps out of worktrees and snapshots what the child's sandbox hides from it.
func (w *Work) hideSecrets() {
	if c := w.child; c.Permission != api.Full && w.access.Hidden == nil {
		w.access.Hidden = sandbox.HiddenPaths(sandbox.Request{Dir: c.Dir, Reach: c.Reach, Paths: w.manager.paths, Env: w.access.Env})
	}
}

// asGitRuns lets git write the whole of a child's worktree, even where the child may not.
func asGitRuns(c store.Child) store.Child {
	if c.WorktreePath != "" {
		c.Dir, c.GitFolder = c.WorktreePath, filepath.Join(c.WorktreePath, ".git")
		if c.Permission == api.ReadOnly {
			c.Permission, c.Writable, c.Opened = api.Workspace, nil, nil
		}
	}
	return c
}

// Create gives a new child a worktree, and moves its record there. It starts from
// the received repository if there is one, else from the ref, else from the caller's files.
// The child is left in Transient, until it is stored.
func (w *Work) Create(ctx context.Context, ref string, received *Received) ([]api.Notice, error) {
	c, paths := w.child, w.manager.paths
	folder := paths.Work(c.ID)
	if c.Permission == api.ReadOnly {
		folder = paths.Records(c.ID) // a readonly child can write its work folder
	}
	if err := errors.Join(w.manager.Transient.Set(c.ID), os.MkdirAll(folder, 0o700)); err != nil {
		return nil, err
	}
	c.WorktreePath = filepath.Join(files.Resolve(folder), "tree")
	w.hideSecrets()
	var info worktree.Info
	var err error
	if received != nil {
		info, err = w.manager.depot.CreateFrom(ctx, w.access, c.ID, received.Cache, received.Manifest, c.WorktreePath)
	} else {
		info, err = w.manager.depot.Create(ctx, w.access, c.ID, c.Origin, c.WorktreePath, ref)
	}
	if err != nil {
		return nil, err
	}
	c.Dir, c.GitFolder = info.Dir, sandbox.GitFolder(info.Dir, paths)
	if c.Remote == nil || len(info.Included) == 0 {
		return nil, nil
	}
	return []api.Notice{api.Noticef(api.NoticeNotApplied, "ignored files never leave this machine, so the worker does not get these from .worktreeinclude: %s", some(info.Included))}, nil
}

// upgrade takes over a worktree that was made before there was a depot.
func (w *Work) upgrade(ctx context.Context) error {
	if w.child.Worktree == nil {
		return nil
	}
	return w.manager.depot.Migrate(ctx, w.access, w.child.ID, w.child.Worktree)
}

// Base returns the commit at which the worktree began, or "" if there was none yet.
func (w *Work) Base(ctx context.Context) (string, error) {
	if err := w.upgrade(ctx); err != nil {
		return "", err
	}
	info, err := w.tree.Info()
	return info.Head, err
}

// AppliedTurn returns the child's latest turn when its work was last applied, or 0.
func (w *Work) AppliedTurn() int {
	info, _ := w.tree.Info() // nothing is kept of a child that never wrote
	return info.AppliedTurn
}

// Unapplied reports whether the worktree holds any work that exists nowhere else.
func (w *Work) Unapplied(ctx context.Context) (bool, error) {
	if err := w.upgrade(ctx); err != nil {
		return false, err
	}
	unapplied, err := w.tree.Unapplied(ctx, w.access)
	return unapplied.Any(), err
}
