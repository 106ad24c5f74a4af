package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"

	"legate/internal/api"
	"legate/internal/git"
	"legate/internal/sets"
)

// Parcel carries the changes to a checkout between a caller and a worker that
// both have it. Each side sends what differs from the last parcel that it imported.
type Parcel struct {
	ID string `json:"id"`
	// From is a tree that both sides have, and Files the sender's tree now.
	// From is empty for a migrated checkout, and then the receiver takes Files whole.
	From  string `json:"from"`
	Files string `json:"files"`
	// Head and Refs come from a worker. Head is a branch's full name, or else a commit.
	// Refs has the refs that the child made or moved, and its stashes.
	Head string            `json:"head,omitempty"`
	Refs map[string]string `json:"refs,omitempty"`
	// Pack holds the objects that the other side lacks.
	Pack []byte `json:"pack,omitempty"`
}

// The refs in which a caller's checkout keeps a worker's stashes, and commits made there by hand.
const (
	stashesPrefix = "refs/stashes/"
	byHandPrefix  = git.BranchPrefix + "by-hand-"
)

// Export describes the checkout for the other machine.
func (w Work) Export(ctx context.Context, a Access) (Parcel, error) {
	return operate(ctx, w, a, func(op *operation) (Parcel, error) {
		p, err := op.current(ctx)
		parcel := Parcel{ID: rand.Text(), From: op.Agreed, Files: p.Tree}
		if err != nil {
			return parcel, err
		}
		var tips []string
		if op.Source == "" {
			if tips, err = op.exportRefs(ctx, &parcel); err != nil {
				return parcel, err
			}
		}
		if parcel.Files != parcel.From || len(tips) > 0 {
			wanted := slices.Concat(tips, []string{parcel.Files}, git.Excluding(parcel.From, op.Head))
			parcel.Pack, err = op.store.Git().ReadingLines(wanted).Output(ctx, "pack-objects", "--quiet", "--revs", "--no-sparse", "--stdout")
		}
		return parcel, err
	})
}

// exportRefs fills in a worker's refs, and returns the commits that are new.
func (op *operation) exportRefs(ctx context.Context, parcel *Parcel) (tips []string, err error) {
	own, ok := op.own("")
	all, err := own.Refs(ctx)
	if !ok || git.ExitCode(err) == git.Refused {
		return nil, nil // the files travel even if the child broke its repository
	} else if err != nil {
		return nil, err
	}
	parcel.Head, parcel.Refs = all.Head, all.Tips
	for i, stash := range all.Stashes {
		parcel.Refs[stashesPrefix+strconv.Itoa(i)] = stash.ID
	}
	tips = slices.DeleteFunc(all.All(), func(id string) bool { return id == op.Head })
	return tips, op.takeCommits(ctx, tips...)
}

// Import merges a parcel into the checkout, so that edits made there meanwhile
// are kept. Conflicts stay as they do in Sync. A second import of the same parcel does nothing.
func (w Work) Import(ctx context.Context, a Access, parcel Parcel) (Outcome, error) {
	return operate(ctx, w, a, func(op *operation) (Outcome, error) {
		if err := op.needCheckout(); err != nil || parcel.ID != "" && parcel.ID == op.LastParcel {
			return Outcome{}, err
		}
		if parcel.From == "" {
			p, err := op.current(ctx)
			if parcel.From = p.Tree; err != nil {
				return Outcome{}, err
			}
		}
		if !git.IsID(parcel.From) || !git.IsID(parcel.Files) {
			return Outcome{}, git.ErrMalformed
		}
		if err := op.store.AddPack(ctx, parcel.Pack); err != nil {
			return Outcome{}, err
		}
		if parcel.From != op.Agreed && !op.store.Has(parcel.From) {
			return Outcome{}, api.Errorf(api.Conflict, "the two copies of child %s's worktree have no state in common: apply its work, and start a new child", op.id)
		}
		changes, err := op.store.Diff(ctx, parcel.From, parcel.Files)
		if err != nil {
			return Outcome{}, err
		}
		if slices.ContainsFunc(changes, func(c git.Change) bool { return c.Before.Mode == git.Submodule || c.After.Mode == git.Submodule }) {
			return Outcome{}, git.ErrMalformed
		}
		next := op.state
		next.Agreed, next.LastParcel = parcel.Files, parcel.ID
		if op.Source == "" {
			return op.mergeIn(ctx, changes, next, childSide, userSide)
		}
		if parcel.Head != "" {
			if next.ParcelRefs, err = op.importRefs(ctx, parcel); err != nil {
				return Outcome{}, err
			}
		}
		return op.mergeIn(ctx, changes, next, userSide, childSide)
	})
}

// importRefs gives the checkout the worker's refs and HEAD. It returns them,
// with HEAD's commit under that name. Doing so twice changes nothing more.
func (op *operation) importRefs(ctx context.Context, parcel Parcel) (map[string]string, error) {
	theirs := git.Refs{Head: parcel.Head, Tips: parcel.Refs}
	imported := map[string]string{git.Head: theirs.Commit()}
	for name, id := range parcel.Refs {
		if imported[name] = id; !git.IsRefName(name) || !git.IsID(id) {
			return nil, git.ErrMalformed
		}
	}
	if !git.IsID(parcel.Head) && !git.IsRefName(parcel.Head) {
		return nil, git.ErrMalformed
	}
	own, _ := op.own("")
	ours, err := own.Refs(ctx)
	if err != nil || maps.Equal(imported, op.ParcelRefs) && ours.Head == parcel.Head {
		return imported, err
	}
	var changes []git.RefChange
	head := ours.Commit()
	if head != "" && head != cmp.Or(op.ParcelRefs[git.Head], op.Head) && head != theirs.Commit() {
		changes = append(changes, git.RefChange{Name: byHandPrefix + git.Short(head), New: head})
	}
	for name, id := range op.ParcelRefs {
		if name != git.Head && imported[name] == "" && ours.Tips[name] == id {
			changes = append(changes, git.RefChange{Name: name, Old: id})
		}
	}
	for _, name := range sets.Keys(parcel.Refs) {
		changes = append(changes, git.RefChange{Name: name, Old: ours.Tips[name], New: parcel.Refs[name]})
	}
	if err := own.ChangeRefs(ctx, append(changes, git.RefChange{Name: git.Head, Old: ours.Head, New: parcel.Head}), "from the worker"); err != nil || theirs.Commit() == "" {
		return imported, err
	}
	return imported, own.Run(ctx, "read-tree", "--reset", "-i", "--no-recurse-submodules", theirs.Commit())
}
