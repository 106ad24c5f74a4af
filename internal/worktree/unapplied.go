package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Unapplied is the work that exists only in a checkout.
type Unapplied struct {
	// Files were neither applied nor shipped to a branch.
	Files []string
	// Elsewhere has a phrase for each other place that holds work, such as a side branch or a stash.
	Elsewhere []string
	// Ignored are the other ignored files and folders, which a build left. Only Discard lists them.
	Ignored []string
}

// Any does not count ignored files.
func (u Unapplied) Any() bool { return len(u.Files)+len(u.Elsewhere) > 0 }

// Unapplied is empty for a child in place, and once the checkout is discarded.
func (w Work) Unapplied(ctx context.Context, a Access) (Unapplied, error) {
	return operate(ctx, w, a, func(op *operation) (Unapplied, error) {
		if op.inPlace() || op.discarded() {
			return Unapplied{}, nil
		}
		return op.unapplied(ctx)
	})
}

// Discard moves the checkout to the trash, and returns what it held. What was applied can still be undone.
func (w Work) Discard(ctx context.Context, a Access) (Unapplied, error) {
	return operate(ctx, w, a, func(op *operation) (Unapplied, error) {
		if op.inPlace() || op.discarded() {
			return Unapplied{}, op.needCheckout()
		}
		lost, err := op.unapplied(ctx)
		if err == nil {
			lost.Ignored, err = op.leftByBuilds(ctx)
		}
		if err := cmp.Or(ctx.Err(), op.depot.step()); err != nil {
			return Unapplied{}, err
		}
		if err != nil {
			lost.Elsewhere = append(lost.Elsewhere, fmt.Sprintf("whatever could not be read (%v)", err))
		}
		defer op.depot.folders.lock(op.Path)()
		if err := op.depot.trash.put(op.Path); err != nil {
			return Unapplied{}, err
		}
		_, _ = op.depot.trash.put(legacyLedger(op.Path)), op.depot.trash.put(op.file("index")) // they only take space
		return lost, nil
	})
}

func (op *operation) unapplied(ctx context.Context) (u Unapplied, err error) {
	p, err := op.current(ctx)
	if err != nil {
		return u, err
	}
	u.Files = sorted(pathsOf(p.changes), keysOf(p.Unsaved))
	if op.Shipped != "" {
		later, err := op.store.diff(ctx, op.Shipped, p.Tree)
		if err != nil {
			return u, err
		}
		unshipped := setOf(slices.Concat(pathsOf(later), op.LeftOut, keysOf(p.Unsaved)))
		u.Files = slices.DeleteFunc(u.Files, func(name string) bool { return !unshipped[name] })
	}
	u.Elsewhere, err = op.elsewhere(ctx, p)
	return u, err
}

// leftByBuilds lists what git ignores in the checkout, apart from the child's work and copies of the user's files.
func (op *operation) leftByBuilds(ctx context.Context) ([]string, error) {
	ignored, err := op.checkoutFolder().ignored(ctx)
	included, authored := setOf(op.Included), setOf(op.Authored)
	return slices.DeleteFunc(ignored.names(), func(name string) bool { return authored[name] || included[name] && op.userHas(name) }), err
}

// userHas reports whether the user's folder has the same bytes at a path as the checkout.
func (op *operation) userHas(name string) bool {
	var found []version
	for _, root := range []string{op.Path, op.Source} {
		d, err := openDisk(root, op.store)
		if err != nil {
			return false
		}
		v, err := d.identify(name)
		if d.close(); err != nil {
			return false
		}
		found = append(found, v)
	}
	return found[0].ID == found[1].ID
}

// authoredOnly lists the ignored files that the child wrote, and of which the user has no copy.
func (op *operation) authoredOnly(p progress) []string {
	look := newLooker(op.Path)
	return slices.DeleteFunc(slices.Clone(op.Authored), func(name string) bool {
		tracked, _ := op.store.lookup(p.Tree, name) // the child may since have added it
		return !tracked.absent() || look.stamp(name).missing() || op.userHas(name)
	})
}

// leftBehind is a note on the work that an apply or a ship did not take.
func (op *operation) leftBehind(ctx context.Context, p progress) (notes []string) {
	if len(p.Unsaved) > 0 {
		notes = append(notes, "these files cannot be read, and were left out: "+listed(keysOf(p.Unsaved)))
	}
	if places, err := op.elsewhere(ctx, p); err != nil {
		notes = append(notes, fmt.Sprintf("the worktree's branches and stashes could not be read: %v", err))
	} else if len(places) > 0 {
		notes = append(notes, fmt.Sprintf("this work is still only in %s: %s. Take it from there, or have the child put it in files that git tracks", op.Path, listed(places)))
	}
	return notes
}

// elsewhere searches the child's repository, and those inside it, for work that is not in its files.
func (op *operation) elsewhere(ctx context.Context, p progress) ([]string, error) {
	delivered := sorted(op.Known, op.Landed)
	if repo, ok := findRepository(op.Source, op.Env); ok && op.Source != "" {
		if theirs, err := repo.refs(ctx); err == nil { // the user may have fetched it
			delivered = sorted(delivered, theirs.all())
		}
	}
	folders := append([]string{""}, sorted(op.Submodules, p.Inner)...)
	found := make([][]string, len(folders))
	var searches errgroup.Group
	searches.SetLimit(4)
	look := newLooker(op.Path)
	for i, folder := range folders {
		if repo, ok := op.own(folder); ok && (folder == "" || look.stamp(folder).Mode.IsDir()) {
			searches.Go(func() (err error) {
				if found[i], err = repo.hiddenWork(ctx, delivered, folder != ""); folder != "" {
					for j := range found[i] {
						found[i][j] += " in " + folder
					}
				}
				return err
			})
		}
	}
	err := searches.Wait()
	if authored := op.authoredOnly(p); len(authored) > 0 {
		found = append(found, []string{"what the child wrote in " + listed(authored) + ", which git ignores"})
	}
	return slices.Concat(found...), err
}

// hiddenWork describes what a repository holds beyond its files and the
// delivered commits. The commits of an inner repository are never delivered with its files.
func (r repository) hiddenWork(ctx context.Context, delivered []string, inner bool) (places []string, err error) {
	all, err := r.refs(ctx)
	if err != nil {
		return nil, err
	}
	head, known := all.commit(), setOf(delivered)
	for name, id := range all.Tips {
		if strings.HasPrefix(name, remotePrefix) {
			delivered, known[id] = append(slices.Clip(delivered), id), true
		}
	}
	newIn := func(tip string, others ...string) ([]string, error) {
		if tip == "" || known[tip] {
			return nil, nil
		}
		return r.readingLines(slices.Concat([]string{tip}, excluding(delivered...), excluding(others...))).ids(ctx, "rev-list", "--ignore-missing", "--stdin")
	}
	for _, name := range keysOf(all.Tips) {
		if all.Tips[name] == head {
			continue
		}
		commits, err := newIn(all.Tips[name], head)
		if err != nil {
			return nil, err
		}
		if len(commits) > 0 {
			places = append(places, fmt.Sprintf("%s (%s)", describeRef(name), short(all.Tips[name])))
		}
	}
	for _, stash := range all.Stashes {
		places = append(places, fmt.Sprintf("stash %q (%s)", stash.Subject, short(stash.ID)))
	}
	commits, err := newIn(head)
	if err != nil {
		return nil, err
	}
	if inner && len(commits) > 0 {
		places, commits = append(places, fmt.Sprintf("the commits up to %s", short(head))), nil
	}
	superseded, err := r.superseded(ctx, head, commits)
	if err != nil {
		return nil, err
	}
	trees, err := r.otherWorktrees(ctx, func(tip string) ([]string, error) {
		return newIn(tip, append(slices.Collect(maps.Values(all.Tips)), head)...)
	})
	return slices.Concat(places, superseded, trees), err
}

// superseded describes staged or newly committed versions that the files on disk no longer have.
func (r repository) superseded(ctx context.Context, head string, commits []string) (places []string, err error) {
	var staged, committed []string
	if head == "" {
		staged, err = r.list(ctx, "ls-files", "-z", "--cached")
	} else {
		staged, err = r.list(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=d", head, "--")
	}
	if err == nil && len(commits) > 0 {
		committed, err = r.readingLines(commits).list(ctx, "diff-tree", "--stdin", "-r", "-z", "--root", "--name-only", "--no-commit-id", "--diff-filter=d")
	}
	if err != nil || len(staged)+len(committed) == 0 {
		return nil, err
	}
	differing, err := r.list(ctx, "diff", "-z", "--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules")
	edited, isStaged := setOf(differing), setOf(staged)
	if staged = slices.DeleteFunc(staged, func(name string) bool { return !edited[name] }); len(staged) > 0 {
		places = append(places, "the staged version of "+listed(staged))
	}
	if committed = slices.DeleteFunc(sorted(committed), func(name string) bool { return !edited[name] && !isStaged[name] }); len(committed) > 0 {
		places = append(places, fmt.Sprintf("the version of %s in commit %s", listed(committed), short(head)))
	}
	return places, err
}

// otherWorktrees describes those that the child added with `git worktree add`, if they hold work.
func (r repository) otherWorktrees(ctx context.Context, newIn func(tip string) ([]string, error)) (places []string, err error) {
	for _, name := range namesIn(filepath.Join(r.gitDir, "worktrees")) {
		root := filepath.Dir(strings.TrimSpace(readFile(r.gitDir, "worktrees", name, "gitdir")))
		other, ok := findRepository(root, r.base)
		if other.launch = r.launch; !ok || !filepath.IsAbs(root) {
			continue
		}
		status, err := other.output(ctx, "status", "--porcelain")
		head, headErr := other.commit(ctx, headRef)
		commits, commitsErr := newIn(head)
		if cmp.Or(err, headErr, commitsErr) != nil || len(status)+len(commits) > 0 {
			places = append(places, "the git worktree "+root)
		}
	}
	return places, ctx.Err()
}
