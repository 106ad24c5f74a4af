package engine

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/files"
)

const (
	pruneBatch = 1000
	// strayAge keeps the folders of a child that is only being created.
	strayAge = time.Hour
)

// Prune deletes the trees in which nothing has happened for a time. It keeps
// the whole of any that is at work or holds unapplied changes.
func (e *Engine) Prune(ctx context.Context, request api.PruneRequest) (api.Pruned, error) {
	pruned := api.Pruned{Removed: []string{}}
	if request.OlderThan < 0 {
		return pruned, api.Errorf(api.InvalidInput, "the age %v is negative: give one such as 720h", time.Duration(request.OlderThan))
	}
	if err := e.begin(); err != nil {
		return pruned, err
	}
	defer e.work.Done()
	since := time.Now().Add(-time.Duration(request.OlderThan))
	roots, err := e.store.StaleRoots(since)
	if err != nil {
		return pruned, err
	}
	trees := map[string][]string{}
	for _, root := range roots {
		tree, err := e.store.Tree(root)
		if err != nil {
			return pruned, err
		}
		if busy, unapplied := e.inUse(ctx, tree, request.Delivered); len(unapplied) > 0 {
			pruned.Kept = append(pruned.Kept, unapplied...)
		} else if !busy && (request.DryRun || e.claimTree(root)) {
			defer e.unclaimTree(root)
			trees[root] = tree
		}
	}
	// A tree that took a turn before it was claimed is no longer stale.
	if roots, err = e.store.StaleRoots(since); err != nil {
		return pruned, err
	}
	for batch := range slices.Chunk(roots, pruneBatch) {
		var ids []string
		for _, root := range batch {
			ids = append(ids, trees[root]...)
		}
		if !request.DryRun {
			if err := e.remove(ids); err != nil {
				return pruned, err
			}
		}
		pruned.Removed = append(pruned.Removed, ids...)
	}
	if !request.DryRun {
		e.removeStrays()
		e.report("free space", "", e.landing.Sweep(e.mayBeStored))
	}
	return pruned, nil
}

// inUse reports whether any of the children is at work, and which have changes
// that are unapplied or cannot be read.
func (e *Engine) inUse(ctx context.Context, ids []string, delivered bool) (busy bool, unapplied []string) {
	for _, id := range ids {
		c, err := e.hold(id)
		if err != nil {
			return true, nil
		}
		working := e.checkIdle(c, nil) != nil
		if record := e.snapshot(c); !working && !delivered && record.WorktreePath != "" {
			if holds, err := e.workOf(c, nil).Unapplied(ctx); holds || err != nil {
				unapplied = append(unapplied, id)
			}
		}
		busy = busy || working
		e.release(c)
	}
	return busy, unapplied
}

// claimTree ends a tree's idle processes and, unless something still holds it,
// keeps it from being loaded again.
func (e *Engine) claimTree(root string) bool {
	e.mu.Lock()
	var ends []<-chan struct{}
	for _, c := range e.children {
		if c.Root() == root && len(c.turns) == 0 {
			ends = append(ends, c.runner.Release(c.ID))
		}
	}
	e.mu.Unlock()
	for _, end := range ends {
		<-end
	}
	e.loading.Lock()
	defer e.loading.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.children[root] != nil {
		return false
	}
	e.pruning[root] = true
	return true
}

func (e *Engine) unclaimTree(root string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.pruning, root)
	e.watchers.wake()
}

func (e *Engine) remove(ids []string) error {
	for _, id := range ids {
		if e.landing.MayHoldWork(id) {
			e.report("mark", id, e.landing.Transient.Set(id)) // a full disk must not keep prune from making room
		}
	}
	if err := e.store.Delete(ids); err != nil {
		return err
	}
	for _, id := range slices.Backward(ids) { // a root's folder holds those of its descendants
		e.removeFiles(id)
		e.report("remove files", id, files.RemoveAll(e.Paths.AgentFolders(id)))
	}
	return nil
}

// removeStrays deletes the old folders of ids that the store does not have, unless they may hold work.
func (e *Engine) removeStrays() {
	for _, parent := range []string{e.Paths.Work(""), e.Paths.Records("")} {
		entries, _ := os.ReadDir(parent) // none before the first child
		for _, entry := range entries {
			info, err := entry.Info()
			if id := entry.Name(); err == nil && !strings.HasPrefix(id, ".") && time.Since(info.ModTime()) > strayAge && !e.mayBeStored(id) && !e.landing.MayHoldWork(id) {
				e.removeFiles(id)
			}
		}
	}
}

// recoverFiles finishes what the last daemon was doing to files: writing changes, making a worktree, or pruning.
func (e *Engine) recoverFiles() {
	e.report("finish writes", "", e.landing.Recover(context.Background())) // the child's next command tries again
	for _, id := range e.landing.Transient.All() {
		if e.mayBeStored(id) {
			e.report("unmark", id, e.landing.Transient.Clear(id))
		} else {
			e.removeFiles(id)
		}
	}
	for _, id := range e.landing.Changing.All() {
		if c, err := e.hold(id); err == nil { // or it is gone
			e.review(c, nil)
			e.release(c)
		}
		e.report("unmark", id, e.landing.Changing.Clear(id))
	}
	e.landing.SweepLater(e.mayBeStored, func(err error) { e.report("free space", "", err) })
}

// mayBeStored is false only if the store is known to lack the child.
func (e *Engine) mayBeStored(id string) bool {
	_, err := e.store.Child(id)
	return !api.Is(err, api.ChildNotFound)
}
