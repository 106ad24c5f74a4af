package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/snapshot"
)

// Create makes a checkout at target, which must not exist, of the repository that
// holds dir. It starts from the user's files as they are, or else from the ref
// from. The checkout is a repository of its own, so that committing needs no write outside it.
func (d *Depot) Create(ctx context.Context, a Access, id, dir, target, from string) (Info, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Info{}, err
	}
	repo, ok := git.Find(files.RepoRoot(dir), a.Env)
	if !ok {
		return Info{}, api.Errorf(api.InvalidInput, "a worktree needs a git repository, and %s is not in one: run `git init` there, or leave out the worktree", dir)
	}
	if err := d.checkRoot(repo.Dir); err != nil {
		return Info{}, err
	}
	s, err := readSeed(ctx, repo)
	if err != nil {
		return Info{}, api.AsError(err, api.InvalidInput)
	}
	inside, _ := filepath.Rel(repo.Dir, dir) // the root is above dir
	fresh := state{Source: repo.Dir, Excludes: s.excludes, Known: s.refs.All(), Filtered: len(s.config.Names("filter")) > 0}
	if from != "" {
		if fresh.From, s.refs.Head, err = resolveStart(ctx, repo, s.refs, from); err != nil {
			return Info{}, err
		}
		fresh.FromTip = s.refs.Commit()
		fresh.Known = append(fresh.Known, fresh.FromTip)
	}
	fresh.Head = s.refs.Commit()
	return d.build(a, id, fresh, target, inside, repo.Dir, s.config.Format(), func(op *operation) error {
		if err := op.link(repo.Common, true); err != nil {
			return err
		}
		fill := op.copyFiles
		if from != "" {
			fill = op.checkOutHead
		}
		if err := fill(ctx, repo, s); err != nil {
			return err
		}
		return op.include(ctx, repo)
	})
}

// build records a checkout before fill makes it, so that a crash leaves nothing that Sweep cannot find.
func (d *Depot) build(a Access, id string, fresh state, target, inside, key, format string, fill func(*operation) error) (Info, error) {
	w := d.Work(id)
	if files.Exists(target) || files.Exists(d.statePath(id)) {
		return Info{}, fmt.Errorf("child %s already has a worktree, or %s exists", id, target)
	}
	fresh.Path = files.Resolve(target)
	fresh.Dir, fresh.Unfinished = filepath.Join(fresh.Path, inside), true
	err := func() error {
		defer d.children.lock(id)()
		op, err := w.begin(a, fresh, key, format)
		if err != nil {
			return err
		}
		defer op.store.Close()
		if err := cmp.Or(os.MkdirAll(op.Path, 0o700), d.step()); err != nil {
			return err
		}
		if err := fill(op); err != nil {
			return err
		}
		if err := op.makeFolders(inside); err != nil {
			return err
		}
		op.Unfinished, op.Untouched = false, true
		op.Origins = []origin{{Head: op.Head, Drafts: []draft{{Files: op.Base}}}}
		return op.save(record.Synced)
	}()
	if err != nil {
		_ = d.Forget(id) // Sweep tries again
		return Info{}, err
	}
	return w.Info()
}

func (op *operation) makeFolders(names ...string) error {
	root, err := os.OpenRoot(op.Path)
	if err != nil {
		return err
	}
	for _, name := range names {
		err = cmp.Or(err, root.MkdirAll(name, 0o777))
	}
	return errors.Join(err, root.Close())
}

// resolveStart returns the full name of a ref, or else its commit, and what HEAD should be for it.
func resolveStart(ctx context.Context, repo git.Repository, all git.Refs, from string) (name, head string, err error) {
	commit, err := repo.Commit(ctx, from)
	if commit != "" {
		name, _ = repo.Line(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", from) // empty for what is no ref
	} else {
		// As `git switch` does, take a branch that only one remote has.
		var found []string
		for ref := range all.Tips {
			if rest, ok := strings.CutPrefix(ref, git.RemotePrefix); ok && strings.HasSuffix(rest, "/"+from) && strings.Count(rest, "/") == strings.Count(from, "/")+1 {
				found = append(found, ref)
			}
		}
		if len(found) != 1 {
			if errors.Is(err, git.ErrNotInstalled) {
				return "", "", err
			}
			return "", "", api.Errorf(api.InvalidInput, "%q names no single branch or commit in %s: fetch it first, or see `git branch --all`", from, repo.Dir)
		}
		name, commit = found[0], all.Tips[found[0]]
	}
	switch {
	case all.Tips[name] == "":
		return commit, commit, nil
	case strings.HasPrefix(name, git.BranchPrefix):
		return name, name, nil
	}
	return name, commit, nil
}

// userFolder takes whole snapshots of the user's files.
func (op *operation) userFolder(repo git.Repository, excludes string) snapshot.Folder {
	return snapshot.Folder{Store: op.store, Root: op.Source, Index: filepath.Join(op.store.Dir, "index.whole"), Excludes: excludes, Repo: &repo, Never: sets.Of(op.Withheld)}
}

func (op *operation) checkoutFolder() snapshot.Folder {
	f := snapshot.Folder{Store: op.store, Root: op.Path, Index: op.file("index"), Excludes: op.Excludes, Never: sets.Of(op.Included)}
	if repo, ok := op.own(""); ok {
		f.Repo = &repo
	}
	return f
}

// copyFiles fills the checkout with the user's files, in which their uncommitted work shows as such.
func (op *operation) copyFiles(ctx context.Context, repo git.Repository, s seed) error {
	var index git.Index
	var reading errgroup.Group
	reading.Go(func() (err error) {
		index, err = repo.ReadIndex(ctx)
		return err
	})
	unlock := op.depot.folders.lock(op.Source)
	taken, err := op.userFolder(repo, s.excludes).Take(ctx, snapshot.DropIgnored)
	unlock()
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return err
	}
	if len(taken.Unsaved) > 0 {
		return api.Errorf(api.PermissionDenied, "these files cannot be read: %s. Make them readable, or have git ignore them", listed(sets.Keys(taken.Unsaved)))
	}
	s.skipped = index.Skipped
	if err := op.unpack(ctx, taken, s); err != nil {
		return err
	}
	return op.plantSubmodules(ctx, "", index.Submodules)
}

// unpack writes a snapshot's files, and gives them a repository.
func (op *operation) unpack(ctx context.Context, taken snapshot.Snapshot, s seed) error {
	op.Base = taken.Tree
	f := op.checkoutFolder()
	if err := f.Restore(ctx, taken); err != nil {
		return err
	}
	if err := cmp.Or(op.plant("", s), op.plantIndex(ctx, "", s, f.Index)); err != nil {
		return err
	}
	return op.recordSkipped(s.skipped)
}

// checkOutHead fills the checkout from a commit.
func (op *operation) checkOutHead(ctx context.Context, _ git.Repository, s seed) error {
	index, err := op.checkOut(ctx, "", s)
	if err != nil {
		return err
	}
	taken, err := op.checkoutFolder().Take(ctx, snapshot.DropIgnored)
	op.Base = taken.Tree
	return cmp.Or(err, op.recordSkipped(index.Skipped))
}

// checkOut plants a repository, and writes the files of its HEAD and its
// submodules. The child's git does that, since filters may run.
func (op *operation) checkOut(ctx context.Context, folder string, s seed) (index git.Index, err error) {
	if err := op.plant(folder, s); err != nil {
		return index, err
	}
	own, _ := op.own(folder)
	writer := own.With(git.MayFetch, "GIT_LFS_SKIP_DOWNLOAD_ERRORS=1").Set("checkout.workers", "0")
	if err := writer.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", s.refs.Commit()); err != nil {
		return index, err
	}
	if index, err = own.ReadIndex(ctx); err != nil {
		return index, err
	}
	for _, name := range index.Submodules {
		inner, ok, err := op.takeSubmodule(ctx, path.Join(folder, name))
		if pinned, _ := op.store.Lookup(s.refs.Commit(), name); ok && op.store.Has(pinned.ID) {
			inner.refs.Head, op.Known = pinned.ID, append(op.Known, pinned.ID)
			_, err = op.checkOut(ctx, path.Join(folder, name), inner)
		}
		if err != nil {
			return index, err
		}
	}
	return index, nil
}

// recordSkipped remembers the files that the checkout lacks because it is sparse.
func (op *operation) recordSkipped(skipped []string) error {
	var missing []string
	look := files.NewLooker(op.Path)
	for _, name := range skipped {
		if look.Stamp(name).Missing() {
			missing = append(missing, name)
		}
	}
	if op.Sparse = len(missing) > 0; !op.Sparse {
		return nil
	}
	return record.Save(op.file("skipped"), missing, record.Unsynced)
}

func (op *operation) skipped() (map[string]bool, error) {
	if !op.Sparse {
		return nil, nil
	}
	var names []string
	err := record.Load(op.file("skipped"), &names)
	return sets.Of(names), err
}
