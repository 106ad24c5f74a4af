package worktree

import (
	"cmp"
	"context"
	"slices"

	"legate/internal/git"
	"legate/internal/git/objects"
	"legate/internal/sets"
)

// replay rebuilds a child's commits on one of the user's, without the user's
// uncommitted work. The child may have committed all of that draft, some or none.
// So each file of each commit first gets the whole draft, and then a merge
// from the draft onto the user's commit takes it out again.
type replay struct {
	*operation
	options ShipOptions
	convert *converter
	repo    git.Repository
	user    seed
	// ref is to be written, with commits that start from onto.
	ref, onto string
	origin    origin
	// head is the child's last commit, and files the tree of its files.
	head, files string
	// ownCommits is set for a child in place, where the user's commits lie among its own.
	ownCommits map[string]bool

	// changed holds the paths that the child's files differ in from the last draft.
	changed, sparse map[string]bool
	// committed has the latest version of each path in the child's commits, and
	// contained that in those of them which onto already has.
	committed, contained map[string]git.Version
	// pending are the paths, and folded the commits, that did not fit and go into the next commit.
	pending []string
	folded  []objects.Commit

	tip, tipTree string
	made         []git.Commit
	// written are all the edits of the new commits.
	written []git.Change
	leftOut []string
}

// run makes the commits in the store, or returns the files that do not fit.
func (r *replay) run(ctx context.Context) (conflicts []string, err error) {
	r.committed, r.contained, r.tip = map[string]git.Version{}, map[string]git.Version{}, r.onto
	last := len(r.origin.Drafts) - 1
	changes, err := r.store.Diff(ctx, r.origin.Drafts[last].Files, r.files)
	if err != nil {
		return nil, err
	}
	r.changed = sets.Of(git.Paths(changes))
	if r.sparse, err = r.skipped(); err != nil {
		return nil, err
	}
	if r.tipTree, err = r.store.Overlay(r.onto, nil); err != nil {
		return nil, err
	}
	if err := r.replayCommits(ctx); err != nil {
		return nil, err
	}
	paths, err := r.finalPaths(ctx, changes)
	if err != nil {
		return nil, err
	}
	present := func(name string) (git.Version, error) { return r.stored(ctx, r.files, name) }
	if len(r.folded) > 0 { // their conflicts were resolved in the files, and the other files are not their work
		pending := sets.Of(r.pending)
		resolved := slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return !pending[name] })
		tree, conflicts, err := r.fit(ctx, resolved, last, present)
		if err == nil && len(conflicts) == 0 {
			err = r.record(ctx, tree)
		}
		if err != nil {
			return nil, err
		}
	}
	tree, conflicts, err := r.fit(ctx, paths, last, present)
	if err != nil || len(conflicts) > 0 {
		return conflicts, err
	}
	if len(r.folded) == 0 {
		r.folded = []objects.Commit{{Message: cmp.Or(r.options.Message, "Apply the work of child "+r.id)}}
	}
	return nil, r.record(ctx, tree)
}

func (r *replay) replayCommits(ctx context.Context) error {
	if r.head == "" || r.head == r.origin.Head {
		return nil
	}
	g := r.store.Git()
	ids, err := g.ReadingLines(append(git.Excluding(r.origin.Head), r.head)).IDs(ctx, "rev-list", "--stdin", "--first-parent", "--reverse")
	missing, missingErr := g.ReadingLines(append(git.Excluding(r.origin.Head, r.onto), r.head)).IDs(ctx, "rev-list", "--stdin", "--first-parent")
	if err := cmp.Or(err, missingErr); err != nil {
		return err
	}
	isNew, previous := sets.Of(missing), r.origin.Head
	for i, id := range ids {
		changes, err := r.store.Diff(ctx, previous, id)
		if previous = id; err != nil {
			return err
		}
		if r.ownCommits != nil && !r.ownCommits[id] {
			continue
		}
		if changes, err = r.childsOwn(changes); err != nil {
			return err
		}
		for _, c := range changes {
			if r.committed[c.Path] = c.After; isNew[id] {
				r.pending = append(r.pending, c.Path)
			} else {
				r.contained[c.Path] = c.After
			}
		}
		if !isNew[id] {
			continue
		}
		// A draft that came after this commit is not in it.
		latest := len(r.origin.Drafts) - 1
		for n, d := range slices.Backward(r.origin.Drafts) {
			if slices.Index(ids, d.After) >= i {
				latest = n - 1
			}
		}
		if err := r.replayOne(ctx, id, latest); err != nil {
			return err
		}
	}
	return nil
}

// childsOwn drops a commit's changes to submodules, to included files, and to
// files that hold only the user's draft.
func (r *replay) childsOwn(changes []git.Change) (own []git.Change, err error) {
	for _, c := range changes {
		if c.Before.Mode == git.Submodule || c.After.Mode == git.Submodule {
			r.leftOut = append(r.leftOut, c.Path)
			continue
		}
		original, err := r.store.Lookup(r.origin.Head, c.Path)
		isDraft := false
		for _, d := range r.origin.Drafts {
			v, lookupErr := r.store.Lookup(d.Files, c.Path)
			isDraft, err = isDraft || v != original && (!v.Absent() || !r.sparse[c.Path]), cmp.Or(err, lookupErr)
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(r.Included, c.Path) && (r.changed[c.Path] || !isDraft) {
			own = append(own, c)
		}
	}
	return own, r.checkBound(own)
}

func (r *replay) replayOne(ctx context.Context, id string, latest int) error {
	original, err := r.store.Commit(id)
	if err != nil {
		return err
	}
	r.folded = append(r.folded, original)
	tree, conflicts, err := r.fit(ctx, sets.Sorted(r.pending), latest, func(name string) (git.Version, error) {
		v, err := r.asCommitted(ctx, name)
		if err != nil {
			return v, err
		}
		return r.withDrafts(ctx, name, v, latest)
	})
	if err != nil || len(conflicts) > 0 {
		return err
	}
	r.pending = nil
	return r.record(ctx, tree)
}

// asCommitted returns a path's committed version. A worker has no filters, so they are applied here.
func (r *replay) asCommitted(ctx context.Context, name string) (git.Version, error) {
	if r.LastParcel == "" {
		return r.committed[name], nil
	}
	original, err := r.store.Lookup(r.Head, name)
	if err != nil {
		return original, err
	}
	return r.convert.toStored(ctx, name, r.committed[name], original)
}

// finalPaths are those in which the last commit must agree with the child's files.
func (r *replay) finalPaths(ctx context.Context, changes []git.Change) ([]string, error) {
	paths := git.Paths(changes)
	var untracked []string
	for name, v := range r.committed {
		onDisk, err := r.store.Lookup(r.files, name)
		switch {
		case err != nil:
			return nil, err
		case onDisk.Absent() && r.sparse[name] && !slices.Contains(r.pending, name): // only the commit has it
		case v.Absent() && !onDisk.Absent() && !r.changed[name]:
			untracked = append(untracked, name)
		default:
			paths = append(paths, name)
		}
	}
	// A file that the child stopped tracking, and has git ignore, stays out.
	ignored, err := r.convert.repo.IgnoredAmong(ctx, untracked)
	return sets.Sorted(paths, slices.DeleteFunc(untracked, func(name string) bool { return slices.Contains(ignored, name) })), err
}

// stored returns a path's version in a tree of files, as git would store it.
func (r *replay) stored(ctx context.Context, files, name string) (git.Version, error) {
	v, err := r.store.Lookup(files, name)
	original, originalErr := r.store.Lookup(cmp.Or(r.Head, r.origin.Head), name)
	if err := cmp.Or(err, originalErr); err != nil || v.Absent() && r.sparse[name] {
		return original, err
	}
	return r.convert.toStored(ctx, name, v, original)
}

// withDrafts adds the drafts up to latest to a committed version, which wins where they conflict.
func (r *replay) withDrafts(ctx context.Context, name string, v git.Version, latest int) (git.Version, error) {
	previous, err := r.store.Lookup(r.origin.Head, name)
	for _, d := range r.origin.Drafts[:latest+1] {
		next, storedErr := r.stored(ctx, d.Files, name)
		if err := cmp.Or(err, storedErr); err != nil {
			return v, err
		}
		v, _, err = r.store.Merge(ctx, previous, next, v, objects.PreferTheirs)
		previous = next
	}
	return v, err
}

// fit returns the tip's tree with the wanted versions of the paths, less the draft.
func (r *replay) fit(ctx context.Context, paths []string, latest int, wanted func(name string) (git.Version, error)) (tree string, conflicts []string, err error) {
	if err := r.convert.prepare(ctx, paths); err != nil {
		return "", nil, err
	}
	var edits []git.Change
	for _, name := range paths {
		if slices.ContainsFunc(git.Parents(name), func(dir string) bool {
			v, _ := r.store.Lookup(r.onto, dir) // the lookup below fails too
			return v.Mode == git.Submodule
		}) {
			r.leftOut = append(r.leftOut, name)
			continue
		}
		base, baseErr := r.stored(ctx, r.origin.Drafts[latest].Files, name)
		if v, ok := r.contained[name]; ok {
			base, baseErr = r.withDrafts(ctx, name, v, latest)
		}
		ours, oursErr := r.store.Lookup(r.onto, name)
		theirs, theirsErr := wanted(name)
		if err := cmp.Or(baseErr, oursErr, theirsErr); err != nil {
			return "", nil, err
		}
		switch merged, clean, err := r.store.Merge(ctx, base, ours, theirs); {
		case err != nil:
			return "", nil, err
		case clean:
			edits = append(edits, git.Change{Path: name, After: merged})
		default:
			conflicts = append(conflicts, name)
		}
	}
	tree, displaced, err := r.store.Edit(r.tipTree, edits)
	if conflicts = sets.Sorted(conflicts, displaced); len(conflicts) == 0 {
		r.written = append(r.written, edits...)
	}
	return tree, conflicts, err
}
