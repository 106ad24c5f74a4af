package worktree

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

// ShipOptions say where a child's commits go.
type ShipOptions struct {
	// Branch is made or added to, and no file is touched. If it is empty, the
	// commits go onto the current branch and into its files.
	Branch string
	// Message is for the commit of what the child left uncommitted.
	Message string
	// Sign allows running the signing program of the user's global config, if their config asks for signatures.
	Sign bool
	// Expect, if set, is the ID of the only Diff that may be shipped.
	Expect string
}

// origin is a point from which the child's work counts: the start, or an earlier Ship.
type origin struct {
	// Commit is the user's commit that holds the work up to here. It is empty for the start.
	Commit string
	// Head is the child's commit at that point, and Turn its last turn.
	Head   string
	Turn   int
	Drafts []draft
}

// draft is the child's files without its work since an origin. They differ
// from the origin's Head by the user's uncommitted work. Each sync adds one.
type draft struct {
	// After is the child's last commit before this draft came.
	After string
	Files string
}

// Ship turns the child's work into commits in the user's repository. They keep
// the child's messages and authors, and hold none of the user's uncommitted work. No hook runs.
func (w Work) Ship(ctx context.Context, a Access, o ShipOptions) (Outcome, error) {
	return operate(ctx, w, a, func(op *operation) (Outcome, error) {
		var p progress
		var err error
		if !op.inPlace() {
			if p, err = op.ready(ctx, o.Expect); err != nil {
				return Outcome{}, err
			}
		}
		for try := 1; ; try++ {
			if out, err := op.ship(ctx, o, p); !errors.Is(err, errBranchMoved) || try == maxReplays {
				return out, err
			}
		}
	})
}

// maxReplays bounds how often Ship follows a user who commits meanwhile.
const maxReplays = 5

func (op *operation) ship(ctx context.Context, o ShipOptions, p progress) (Outcome, error) {
	r, err := op.newReplay(ctx, o, p)
	if err != nil {
		return Outcome{}, err
	}
	if conflicts, err := r.run(ctx); err != nil || len(conflicts) > 0 {
		return Outcome{Conflicts: conflicts}, cmp.Or(err, r.conflictError(conflicts))
	}
	out, err := r.publish(ctx, p)
	if err == nil && !op.inPlace() {
		out.Notes = append(out.Notes, op.leftBehind(ctx, p)...)
	}
	return out, err
}

// newReplay finds the ref to write, the commit to build on, and the work to put there.
func (op *operation) newReplay(ctx context.Context, o ShipOptions, p progress) (r *replay, err error) {
	r = &replay{operation: op, options: o, convert: op.converter(), files: p.Tree}
	if r.repo, err = op.source(ctx); err != nil {
		return nil, err
	}
	if r.user, err = readSeed(ctx, r.repo); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.chooseRef(ctx), op.link(r.repo.Common, true)); err != nil {
		return nil, err
	}
	existing := r.user.refs.At(r.ref)
	r.onto = cmp.Or(existing, r.user.refs.Commit())
	if o.Branch != "" && existing == "" && op.From != "" {
		if r.onto = op.tipOfStart(ctx, r.repo); !op.store.Contains(ctx, r.onto, op.Head) {
			r.onto = op.FromTip // the ref was rewritten
		}
	}
	for i, candidate := range slices.Backward(op.Origins) {
		if i == 0 && !op.inPlace() || op.store.Contains(ctx, r.onto, candidate.Commit) {
			r.origin = candidate
			break
		}
	}
	if op.inPlace() {
		return r, r.takeTurns(ctx, o.Branch != "" && existing == "")
	}
	if r.head, err = op.ownHead(ctx); err != nil {
		return nil, err
	}
	return r, op.takeCommits(ctx, r.head)
}

func (r *replay) chooseRef(ctx context.Context) error {
	all, name := r.user.refs, r.options.Branch
	if name == "" {
		if r.ref = all.Head; git.IsID(all.Head) {
			r.ref = git.Head
		}
		if doing := r.repo.Unfinished(); doing != "" {
			return api.Errorf(api.Conflict, "nothing was committed, since a git %s is under way in %s: finish it first, or apply to a branch", doing, r.Source)
		}
		return nil
	}
	r.ref = git.BranchPrefix + strings.TrimPrefix(name, git.BranchPrefix)
	if strings.HasPrefix(name, "-") || name == git.Head || name == "@" || r.repo.Run(ctx, "check-ref-format", r.ref) != nil {
		return api.Errorf(api.InvalidInput, "%q is not a name that git allows for a branch: choose one such as fix-login", name)
	}
	if r.ref == all.Head || all.Elsewhere[r.ref] {
		return api.Errorf(api.InvalidInput, "the branch %s is checked out, so its files must change with it: apply with --commit where it is, or name another branch", name)
	}
	for other := range all.Tips {
		if strings.HasPrefix(other, r.ref+"/") || strings.HasPrefix(r.ref, other+"/") {
			return api.Errorf(api.InvalidInput, "git cannot have the branch %s beside the %s: choose another name", name, git.Describe(other))
		}
	}
	return nil
}

// takeCommits copies commits from the child's repository to the store.
func (op *operation) takeCommits(ctx context.Context, tips ...string) error {
	known := sets.Of(op.Known)
	if tips = slices.DeleteFunc(slices.Clone(tips), func(id string) bool { return id == "" || known[id] }); len(tips) == 0 {
		return nil
	}
	own, _ := op.own("")
	pack, err := own.ReadingLines(append(tips, git.Excluding(op.Head)...)).Output(ctx, "pack-objects", "--quiet", "--revs", "--local", "--stdout")
	if err != nil {
		return err
	}
	return op.store.AddPack(ctx, pack)
}

// takeTurns sets up the replay of a child in place, from its turns since the origin.
func (r *replay) takeTurns(ctx context.Context, newBranch bool) error {
	all, err := r.turnsUpToNow(ctx)
	if err != nil {
		return err
	}
	if whole, _, err := r.netChanges(ctx, all); err != nil || checkExpected(r.options.Expect, whole) != nil {
		return cmp.Or(err, checkExpected(r.options.Expect, whole))
	}
	turns := slices.DeleteFunc(all, func(t turn) bool { return t.Step.Turn <= r.origin.Turn || t.Ended && len(t.Files)+len(t.Commits) == 0 })
	r.ownCommits = map[string]bool{}
	changes, mixed, err := r.netChanges(ctx, turns)
	if err := cmp.Or(err, r.checkBound(changes)); err != nil {
		return err
	}
	for i, t := range turns {
		if t.Inexact != "" {
			return api.Errorf(api.InvalidInput, "turn %d has no snapshot, so its work cannot be told from yours (%s): commit it by hand", t.Step.Turn, t.Inexact)
		}
		if i == 0 {
			r.origin.Head = t.HeadBefore
		}
		if !r.Reverted[t.key()] {
			for _, id := range t.Commits {
				r.ownCommits[id] = true
			}
		}
		r.head, r.files, r.leftOut = t.HeadAfter, t.After, append(r.leftOut, t.Step.Uncovered...)
		mixed = append(mixed, t.Step.Shared...)
	}
	changed := sets.Of(git.Paths(changes))
	if mixed = slices.DeleteFunc(sets.Sorted(mixed), func(name string) bool { return !changed[name] }); len(mixed) > 0 {
		return api.Errorf(api.Conflict, "no commit was made, since the child's work cannot be told from someone else's in %s: commit these by hand", listed(mixed))
	}
	if newBranch && r.origin.Commit == "" && len(r.ownCommits) > 0 {
		r.onto = r.origin.Head // the child's commits on the current branch may hold the user's work
	}
	if r.files, err = r.store.Overlay(r.files, changes); err != nil {
		return err
	}
	without, err := r.store.Overlay(r.files, git.Reversed(changes))
	r.origin.Drafts = []draft{{Files: without}}
	return err
}

func (r *replay) conflictError(conflicts []string) error {
	// Where no commit of the user's has touched a file, only their draft can be in the way.
	if drafts := slices.DeleteFunc(slices.Clone(conflicts), func(name string) bool {
		original, _ := r.store.Lookup(r.Head, name) // it is only for the message
		committed, _ := r.store.Lookup(r.onto, name)
		drafted, _ := r.store.Lookup(r.origin.Drafts[len(r.origin.Drafts)-1].Files, name)
		return r.inPlace() || committed != original || drafted == original
	}); len(drafts) > 0 {
		return api.Errorf(api.Conflict, "no commit was made, since the child built on work of yours that is not committed, in %s: commit that first, or apply the changes to your files", listed(drafts))
	}
	advice := "If the other changes are committed, use `sync` to merge them into the worktree, resolve the conflicts there or have the child do it, and try again. If they are your uncommitted work, commit that first"
	switch {
	case r.inPlace():
		advice = "The child built on work that is not committed there: commit that first, or commit the whole by hand"
	case r.options.Branch != "" && r.user.refs.At(r.ref) != "" && r.ref != r.From:
		advice = "Name a new branch. " + advice
	}
	target := git.Describe(r.ref)
	if r.user.refs.At(r.ref) == "" || r.ref == git.Head {
		target = git.Describe(cmp.Or(r.onto, "the empty history"))
	}
	return api.Errorf(api.Conflict, "no commit was made, since the child's changes do not fit %s in these files: %s. %s", target, listed(conflicts), advice)
}

// publish moves the user's ref to the replayed commits.
func (r *replay) publish(ctx context.Context, p progress) (out Outcome, err error) {
	j := &journal{Next: r.landed(r.head), Reason: "apply " + r.id}
	old := r.user.refs.At(r.ref)
	var notes []string
	if r.tip != r.onto {
		if err := r.deliver(ctx, r.repo, r.user.refs, r.tip); err != nil {
			return out, err
		}
		if notes, err = r.deliverLargeFiles(); err != nil {
			return out, err
		}
		j.Refs, j.Next.AppliedTurn = []git.RefChange{{Name: r.ref, Old: old, New: r.tip}}, max(r.lastTurn(), 1)
		j.Next.Origins = slices.Concat(r.Origins, []origin{{Commit: r.tip, Head: r.head, Turn: r.lastTurn(), Drafts: []draft{{Files: r.files}}}})
		if r.ref == r.From && old == r.FromTip {
			j.Next.FromTip = r.tip
		}
	}
	if r.options.Branch == "" {
		staged, err := r.stagedAt(ctx, r.repo, r.onto)
		if err == nil {
			j.Index, err = r.planIndex(r.onto, r.tip, staged, staged)
		}
		if err != nil {
			return out, err
		}
	}
	switch {
	case r.options.Branch == "" && len(j.Refs)+len(p.changes) > 0:
		out, err = r.bringHome(ctx, p, j)
	case r.options.Branch != "":
		j.Next.Shipped, j.Next.ShippedTo, j.Next.LeftOut = r.files, r.options.Branch, sets.Sorted(r.leftOut)
		out, err = r.writeRefs(ctx, j)
	}
	if err != nil {
		return out, err
	}
	if len(r.leftOut) > 0 {
		notes = append(notes, "these changes are in no commit, since they are in a submodule, ignored or too large: "+listed(sets.Sorted(r.leftOut)))
	}
	shipped, err := r.store.Diff(context.WithoutCancel(ctx), r.onto, r.tip)
	out.Files, out.Commits, out.Notes = sets.Sorted(out.Files, git.Paths(shipped)), r.made, append(out.Notes, notes...)
	if r.ref != git.Head && r.tip != "" && (old != "" || r.tip != r.onto) {
		out.Branch = strings.TrimPrefix(r.ref, git.BranchPrefix)
	}
	return out, err
}

func (r *replay) writeRefs(ctx context.Context, j *journal) (out Outcome, err error) {
	defer r.depot.folders.lock(r.Source)()
	d, err := disk.Open(r.Source, r.store)
	if err != nil {
		return out, err
	}
	defer d.Close()
	out.Notes, err = r.write(ctx, d, j)
	return out, err
}
