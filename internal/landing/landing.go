// Package landing brings a child's work to its caller: its checkout, and the
// files that a turn changed. The engine decides who may, and when.
package landing

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/proc"
	"legate/internal/sandbox"
	"legate/internal/store"
	"legate/internal/worktree"
)

// listingTimeout bounds the search for the files that a turn changed.
const listingTimeout = 15 * time.Second

// Unconfined starts legate's own commands on a caller's folder, which run nothing that it configures.
func Unconfined(env []string) proc.Launcher {
	return proc.Launcher(proc.Start).WithEnv(policy.ChildEnv(env, nil))
}

// Maker makes a checkout at path.
type Maker func(ctx context.Context, path string) (worktree.Tree, error)

// FromFolder makes checkouts of a caller's folder.
func FromFolder(dir string, env []string) Maker {
	return func(ctx context.Context, path string) (worktree.Tree, error) {
		return worktree.Create(ctx, dir, path, Unconfined(env))
	}
}

// Create moves a new child into its own checkout.
func Create(ctx context.Context, paths config.Paths, c *store.Child, checkout Maker) error {
	folder := paths.Work(c.ID)
	if c.Permission == api.ReadOnly {
		folder = paths.Records(c.ID) // a readonly child can write its work folder
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	tree, err := checkout(ctx, filepath.Join(files.Resolve(folder), "tree"))
	if err != nil {
		return err
	}
	c.Dir, c.GitFolder = tree.Dir, sandbox.GitFolder(tree.Dir, paths)
	SetWorktree(&c.ChildState, &tree)
	return nil
}

// SetWorktree records a child's checkout, or with nil that it has none.
func SetWorktree(state *store.ChildState, tree *worktree.Tree) {
	if state.Worktree, state.WorktreePath = nil, ""; tree != nil {
		state.Worktree, _ = json.Marshal(tree) // strings cannot fail
		state.WorktreePath = tree.Path
	}
}

// Open returns a child's checkout.
func Open(c *store.Child) (tree worktree.Tree, err error) {
	if c.Worktree == nil {
		return tree, api.Errorf(api.InvalidInput, "child %s has no worktree: it was started without one, or that was discarded", c.ID)
	}
	err = json.Unmarshal(c.Worktree, &tree)
	return tree, err
}

// ChangedSince lists the files in dir that were written since a time. With an error, the list is partial.
func ChangedSince(dir string, since time.Time, confined proc.Launcher) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), listingTimeout)
	defer cancel()
	return worktree.ChangedSince(ctx, dir, since, confined)
}

// Relative sorts paths, and makes those inside dir relative to it.
func Relative(dir string, paths []string) []string {
	for i, path := range paths {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			paths[i] = filepath.ToSlash(relative)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
