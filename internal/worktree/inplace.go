package worktree

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
	"legate/internal/worktree/snapshot"
)

// watch records a child that has no checkout.
func (w Work) watch(ctx context.Context, a Access, t Turn) error {
	defer w.depot.children.lock(w.id)()
	if files.Exists(w.depot.statePath(w.id)) {
		return nil
	}
	fresh := state{Dir: files.Resolve(t.Dir), Lineage: t.Lineage}
	fresh.Source = files.RepoRoot(fresh.Dir)
	repo, ok := git.Find(fresh.Source, a.Env)
	if fresh.Source != fresh.Dir && (!ok || w.depot.checkRoot(fresh.Source) != nil || repo.Run(ctx, "check-ignore", "--quiet", "--", fresh.Dir) == nil) {
		fresh.Source, ok = fresh.Dir, false // the folder stands by itself
	}
	var config git.Settings
	if ok && strings.Contains(strings.ToLower(files.Text(repo.Common, "config")), "sha256") {
		config, _ = repo.Settings(ctx) // a broken repository counts as a plain folder
	}
	_, err := w.begin(a, fresh, fresh.Source, config.Format())
	return err
}

func (op *operation) openInPlace(ctx context.Context, t *turn) (err error) {
	if err := op.depot.checkRoot(op.Source); err != nil {
		return api.Errorf(api.PermissionDenied, "%s holds the home folder or legate's state, of which no snapshot is taken", op.Source)
	}
	repo, ok := git.Find(op.Source, op.Env)
	var reading errgroup.Group
	if t.Excludes = snapshot.PlainExcludes; ok {
		reading.Go(func() error {
			found, err := repo.Refs(ctx)
			if err != nil || found.Commit() != "" && git.FormatOf(found.Commit()) != op.store.Format() {
				return nil // the files can be undone all the same
			}
			t.Opening.Refs, t.Opening.Unfinished = found, repo.Unfinished()
			if staged, err := op.watchStaged(ctx, repo, found.Commit()); err == nil {
				t.Opening.Staged = &staged
			}
			return op.link(repo.Common, false) // a deleted branch then outlasts a gc
		})
		if config, err := repo.Settings(ctx); err == nil {
			t.InRepository, t.Excludes = true, repo.Excludes(config)
		}
	}
	f := op.watchedFolder(t)
	if !files.Exists(f.Index) {
		_ = reading.Wait() // with the objects linked, the first snapshot stores only what is uncommitted
	}
	t.Opening.Snapshot, t.Opening.Ignored, err = f.Survey(ctx, func() (snapshot.Snapshot, error) { return f.Take(ctx, snapshot.DropIgnored) })
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return err
	}
	d, err := disk.Open(op.Source, op.store)
	if err != nil {
		return err
	}
	defer d.Close()
	return f.SaveIgnored(d, t.Opening.Ignored)
}

// watchedFolder takes the snapshots of a child in place, by the rules that held when a turn began.
func (op *operation) watchedFolder(t *turn) snapshot.Folder {
	f := snapshot.Folder{Store: op.store, Root: op.Source, Index: filepath.Join(op.store.Dir, "index.bounded"), Excludes: t.Excludes, Never: sets.Of(op.Withheld), Bounded: true}
	if repo, ok := git.Find(op.Source, op.Env); ok && t.InRepository {
		f.Repo = &repo
	}
	return f
}
