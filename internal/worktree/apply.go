package worktree

import (
	"context"
	"slices"

	"legate/internal/api"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

// ApplyOptions qualify an Apply.
type ApplyOptions struct {
	// Expect, if set, is the ID of the only Diff that may be applied.
	Expect string
}

// Apply merges the child's changes into the user's files, all or none, and
// leaves their index and history alone. Afterwards only later changes count.
func (w Work) Apply(ctx context.Context, a Access, o ApplyOptions) (Outcome, error) {
	return operate(ctx, w, a, func(op *operation) (Outcome, error) {
		p, err := op.ready(ctx, o.Expect)
		if err != nil {
			return Outcome{}, err
		}
		var out Outcome
		if len(p.changes) > 0 {
			head, _ := op.ownHead(ctx) // the files are applied even if the child broke its repository
			if out, err = op.bringHome(ctx, p, &journal{Next: op.landed(head)}); err != nil {
				return out, err
			}
		}
		out.Notes = append(out.Notes, op.leftBehind(ctx, p)...)
		return out, nil
	})
}

// ready returns the child's work, if it may leave the checkout.
func (op *operation) ready(ctx context.Context, expect string) (progress, error) {
	p, err := op.current(ctx)
	if err != nil {
		return p, err
	}
	for _, err := range []error{checkExpected(expect, p.changes), op.checkResolved(), op.locate(ctx, ""), op.checkBound(p.changes)} {
		if err != nil {
			return p, err
		}
	}
	return p, op.checkNotStoredForm(ctx, p.changes)
}

// ownHead returns the commit that the checkout is at, or "".
func (op *operation) ownHead(ctx context.Context) (string, error) {
	if own, ok := op.own(""); ok {
		return own.Commit(ctx, git.Head)
	}
	return "", nil
}

// landed returns the state in which the commits up to head count as delivered.
func (op *operation) landed(head string) state {
	next := op.state
	if head != "" && !slices.Contains(next.Landed, head) {
		next.Landed = slices.Concat(next.Landed, []string{head})
	}
	return next
}

// bringHome completes a journal with the edits that merge the child's work into the user's files, and carries it out.
func (op *operation) bringHome(ctx context.Context, p progress, j *journal) (out Outcome, err error) {
	defer op.depot.folders.lock(op.Source)()
	d, err := disk.Open(op.Source, op.store)
	if err != nil {
		return out, err
	}
	defer d.Close()
	plan := disk.NewPlan(d)
	var staged map[string]entry
	if repo, ok := git.Find(op.Source, op.Env); ok {
		if head, err := repo.Commit(ctx, git.Head); err == nil {
			staged, _ = op.staged(ctx, repo, head) // the files are applied even if the index is broken
		}
		if plan.Skipped, err = skippedIn(ctx, &repo); err != nil {
			return out, err
		}
	}
	if err := plan.Add(ctx, p.changes); err != nil {
		return out, err
	}
	if j.Edits = plan.Finish(); len(plan.Conflicts) > 0 {
		advice := "Use `sync` to merge your files into the worktree, resolve the conflicts there or have the child do it, and apply again"
		if op.From != "" {
			advice = "The worktree began at " + git.Describe(op.From) + ": apply it to a branch, or switch to that one first"
		}
		return Outcome{Conflicts: sets.Keys(plan.Conflicts)}, api.Errorf(api.Conflict,
			"nothing was applied, since these files have also changed in %s: %s. %s", op.Source, listed(sets.Keys(plan.Conflicts)), advice)
	}
	if !op.inPlace() {
		j.Next.Base, j.Next.Marked = p.Tree, nil
	}
	j.Next.AppliedTurn = max(op.lastTurn(), 1)
	j.Next.Applies = slices.Concat(op.Applies, []step{{Turn: op.lastTurn(), Changes: j.Edits, Base: p.changes, Refs: j.Refs, Index: keepStaged(nil, staged, git.Paths(j.Edits))}})
	if out.Notes, err = op.write(ctx, d, j); err == nil {
		out.Files, out.Notes = git.Paths(p.changes), append(out.Notes, op.draftsDropped(j.Edits)...)
	}
	return out, err
}

// draftsDropped is a note on files in which the child threw away the user's
// uncommitted work, as `git stash` or `git reset --hard` does.
func (op *operation) draftsDropped(edits []git.Change) []string {
	var dropped []string
	for _, edit := range edits {
		committed, _ := op.store.Lookup(op.Head, edit.Path) // it is only a note
		if draft, _ := op.store.Lookup(op.Origins[0].Drafts[0].Files, edit.Path); edit.After == committed && edit.Before == draft {
			dropped = append(dropped, edit.Path)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	return []string{"the child removed your uncommitted work in " + listed(dropped) + ": `undo` brings it back"}
}

// checkNotStoredForm refuses a file that was checked out without its filter,
// such as an LFS pointer or encrypted text, which would replace the real one.
func (op *operation) checkNotStoredForm(ctx context.Context, changes []git.Change) error {
	if !op.Filtered {
		return nil
	}
	var suspects []string
	for _, c := range changes {
		if stored, _ := op.store.Lookup(op.Head, c.Path); c.Before.IsFile() && c.After.ID == stored.ID && c.After.IsFile() && c.Before.ID != stored.ID {
			suspects = append(suspects, c.Path)
		}
	}
	repo, _ := git.Find(op.Source, op.Env)
	attributes, err := repo.Attributes(ctx, suspects)
	if err != nil {
		return err
	}
	if suspects = slices.DeleteFunc(suspects, func(name string) bool { return attributes[name]["filter"] == "" }); len(suspects) > 0 {
		return api.Errorf(api.Conflict, "nothing was applied, since the worktree has these files as git stores them, without their filter: %s. Copy yours into %s, and apply again", listed(suspects), op.Path)
	}
	return nil
}
