package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/git"
	"legate/internal/git/objects"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

// The two sides of a conflict in a checkout, as its markers name them.
const childSide, userSide = "child", "user"

// asideSuffix ends the name of a file that holds the other side of a conflict without markers.
const asideSuffix = ".theirs"

// Sync merges the user's files into the checkout. One that began at a ref that
// the user is not on takes in that ref's new commits instead. Conflicts are no
// error: they stay in the checkout, and nothing leaves it until they are resolved.
func (w Work) Sync(ctx context.Context, a Access) (Outcome, error) {
	return operate(ctx, w, a, func(op *operation) (Outcome, error) {
		if err := op.needCheckout(); err != nil {
			return Outcome{}, err
		}
		if err := op.checkResolved(); err != nil {
			return Outcome{}, err
		}
		changes, next, err := op.incoming(ctx)
		if err != nil || len(changes) == 0 {
			return Outcome{}, err
		}
		head, _ := op.ownHead(ctx) // without it, Ship finds no commits either
		next.Origins = slices.Clone(next.Origins)
		for i, o := range next.Origins {
			files, err := op.store.Absorb(ctx, o.Drafts[len(o.Drafts)-1].Files, changes)
			if err != nil {
				return Outcome{}, err
			}
			next.Origins[i].Drafts = slices.Concat(o.Drafts, []draft{{After: head, Files: files}})
		}
		return op.mergeIn(ctx, changes, next, childSide, userSide)
	})
}

// incoming returns what has changed on the user's side, and the state with the base that has it.
func (op *operation) incoming(ctx context.Context) (changes []git.Change, next state, err error) {
	repo, err := op.source(ctx)
	if err != nil {
		return nil, next, err
	}
	s, err := readSeed(ctx, repo)
	if err := cmp.Or(err, op.depot.checkRoot(op.Source), op.link(repo.Common, true)); err != nil {
		return nil, next, err
	}
	next = op.state
	next.Known = sets.Sorted(op.Known, s.refs.All())
	if op.From != "" {
		if next.FromTip = op.tipOfStart(ctx, repo); !op.store.Contains(ctx, s.refs.Commit(), next.FromTip) {
			if changes, err = op.newCommits(ctx, next.FromTip); err == nil {
				next.Base, err = op.store.Absorb(ctx, op.Base, changes)
			}
			return changes, next, err
		}
	}
	defer op.depot.folders.lock(op.Source)()
	p, err := op.since(ctx, op.userFolder(repo, s.excludes))
	next.Base = p.Tree
	return p.changes, next, err
}

// tipOfStart returns where the ref at which the checkout began is now.
func (op *operation) tipOfStart(ctx context.Context, repo git.Repository) string {
	tip, _ := repo.Commit(ctx, op.From) // it may be gone
	return cmp.Or(tip, op.FromTip)
}

// newCommits returns the changes up to tip, as they would be on disk.
func (op *operation) newCommits(ctx context.Context, tip string) (changes []git.Change, err error) {
	stored, err := op.store.Diff(ctx, op.FromTip, tip)
	skipped, skipErr := op.skipped()
	convert := op.converter()
	if err := cmp.Or(err, skipErr, convert.prepare(ctx, git.Paths(stored))); err != nil {
		return nil, err
	}
	for _, c := range stored {
		if skipped[c.Path] || c.Before.Mode == git.Submodule || c.After.Mode == git.Submodule {
			continue
		}
		for _, side := range []*git.Version{&c.Before, &c.After} {
			if *side, err = convert.toDisk(ctx, c.Path, *side); err != nil {
				return nil, err
			}
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// mergeIn writes changes to the checkout, and leaves conflicts there. ours and theirs label the markers.
func (op *operation) mergeIn(ctx context.Context, changes []git.Change, next state, ours, theirs string) (out Outcome, err error) {
	defer op.depot.folders.lock(op.Path)()
	d, err := disk.Open(op.Path, op.store)
	if err != nil {
		return out, err
	}
	defer d.Close()
	plan := disk.NewPlan(d)
	plan.Labels = []string{"-L", ours, "-L", "base", "-L", theirs}
	if plan.Skipped, err = skippedIn(ctx, op.checkoutFolder().Repo); err != nil {
		return out, err
	}
	if err := plan.Add(ctx, changes); err != nil {
		return out, err
	}
	edits := plan.Finish()
	out.Files, out.Conflicts = git.Paths(edits), sets.Keys(plan.Conflicts)
	var withMarkers, marked []string
	for _, name := range out.Conflicts {
		edit := git.Change{Path: name, Before: plan.Edits[name].Before, After: plan.Marked[name]}
		if edit.After.Absent() {
			var note string
			if edit, note, err = setAside(d, plan.Conflicts[name], theirs); err != nil {
				return Outcome{}, err
			}
			out.Notes = append(out.Notes, note)
		} else {
			withMarkers = append(withMarkers, name)
		}
		edits, marked = append(edits, edit), append(marked, edit.Path)
	}
	if len(withMarkers) > 0 {
		out.Notes = slices.Insert(out.Notes, 0, "resolve the conflict markers in "+listed(withMarkers))
	}
	next.Marked, next.Untouched = sets.Sorted(op.unresolved(), marked), false
	notes, err := op.write(ctx, d, &journal{Job: disk.Job{Edits: edits}, Next: next})
	if err != nil {
		return Outcome{}, err
	}
	out.Notes = append(out.Notes, notes...)
	return out, nil
}

// setAside puts the other side of a conflict that can have no markers in a file
// of its own. Deleting that file resolves the conflict.
func setAside(d disk.Dir, c git.Change, theirs string) (edit git.Change, note string, err error) {
	name := c.Path
	if blocker := d.Blocker(name); blocker != "" {
		name = blocker + strings.ReplaceAll(name[len(blocker):], "/", ".")
	}
	edit = git.Change{Path: name + asideSuffix, After: c.After}
	for _, err := d.Root.Lstat(edit.Path); err == nil; _, err = d.Root.Lstat(edit.Path) {
		edit.Path += asideSuffix
	}
	if !c.After.Absent() {
		return edit, fmt.Sprintf("%s cannot be merged by lines, and the %s's version is in %s: keep the right one, and delete %[3]s", c.Path, theirs, edit.Path), nil
	}
	note = fmt.Sprintf("the %s deleted %s, which was also changed here: keep or delete it, and delete %s", theirs, c.Path, edit.Path)
	edit.After.Mode = git.Regular
	edit.After.ID, err = d.Store.AddBytes("blob", []byte(note+"\n"))
	return edit, note, err
}

// unresolved lists the files in which a merge's conflicts remain.
func (op *operation) unresolved() []string {
	look := files.NewLooker(op.Path)
	return slices.DeleteFunc(slices.Clone(op.Marked), func(name string) bool {
		if now := look.Stamp(name); strings.HasSuffix(name, asideSuffix) || !now.Mode.IsRegular() || now.Size > 3*objects.MaxMerged {
			return !strings.HasSuffix(name, asideSuffix) || now.Missing()
		}
		return !hasMarkers([]byte(files.Text(op.Path, name)))
	})
}

func hasMarkers(text []byte) bool {
	for line := range bytes.Lines(text) {
		marker, side, _ := strings.Cut(string(bytes.TrimRight(line, "\r\n")), " ")
		if (marker == "<<<<<<<" || marker == ">>>>>>>") && (side == childSide || side == userSide) {
			return true
		}
	}
	return false
}

func (op *operation) checkResolved() error {
	if left := op.unresolved(); len(left) > 0 {
		return api.Errorf(api.Conflict, "the worktree %s still has conflicts from a sync, in %s: remove the markers, delete each %s file, or send the child a message to do so", op.Path, listed(left), asideSuffix)
	}
	return nil
}
