package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"

	"legate/internal/api"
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
	byHandPrefix  = branchPrefix + "by-hand-"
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
			wanted := slices.Concat(tips, []string{parcel.Files}, excluding(parcel.From, op.Head))
			parcel.Pack, err = op.store.git().readingLines(wanted).output(ctx, "pack-objects", "--quiet", "--revs", "--no-sparse", "--stdout")
		}
		return parcel, err
	})
}

// exportRefs fills in a worker's refs, and returns the commits that are new.
func (op *operation) exportRefs(ctx context.Context, parcel *Parcel) (tips []string, err error) {
	own, ok := op.own("")
	all, err := own.refs(ctx)
	if !ok || exitCode(err) == gitRefused {
		return nil, nil // the files travel even if the child broke its repository
	} else if err != nil {
		return nil, err
	}
	parcel.Head, parcel.Refs = all.Head, all.Tips
	for i, stash := range all.Stashes {
		parcel.Refs[stashesPrefix+strconv.Itoa(i)] = stash.ID
	}
	tips = slices.DeleteFunc(all.all(), func(id string) bool { return id == op.Head })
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
		if !isObjectID(parcel.From) || !isObjectID(parcel.Files) {
			return Outcome{}, errMalformed
		}
		if err := op.store.addPack(ctx, parcel.Pack); err != nil {
			return Outcome{}, err
		}
		if parcel.From != op.Agreed && !op.store.has(parcel.From) {
			return Outcome{}, api.Errorf(api.Conflict, "the two copies of child %s's worktree have no state in common: apply its work, and start a new child", op.id)
		}
		changes, err := op.store.diff(ctx, parcel.From, parcel.Files)
		if err != nil {
			return Outcome{}, err
		}
		if slices.ContainsFunc(changes, func(c change) bool { return c.Before.Mode == submodule || c.After.Mode == submodule }) {
			return Outcome{}, errMalformed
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
	theirs := refs{Head: parcel.Head, Tips: parcel.Refs}
	imported := map[string]string{headRef: theirs.commit()}
	for name, id := range parcel.Refs {
		if imported[name] = id; !isRefName(name) || !isObjectID(id) {
			return nil, errMalformed
		}
	}
	if !isObjectID(parcel.Head) && !isRefName(parcel.Head) {
		return nil, errMalformed
	}
	own, _ := op.own("")
	ours, err := own.refs(ctx)
	if err != nil || maps.Equal(imported, op.ParcelRefs) && ours.Head == parcel.Head {
		return imported, err
	}
	var changes []RefChange
	head := ours.commit()
	if head != "" && head != cmp.Or(op.ParcelRefs[headRef], op.Head) && head != theirs.commit() {
		changes = append(changes, RefChange{byHandPrefix + short(head), "", head})
	}
	for name, id := range op.ParcelRefs {
		if name != headRef && imported[name] == "" && ours.Tips[name] == id {
			changes = append(changes, RefChange{name, id, ""})
		}
	}
	for _, name := range keysOf(parcel.Refs) {
		changes = append(changes, RefChange{name, ours.Tips[name], parcel.Refs[name]})
	}
	if err := own.changeRefs(ctx, append(changes, RefChange{headRef, ours.Head, parcel.Head}), "from the worker"); err != nil || theirs.commit() == "" {
		return imported, err
	}
	return imported, own.run(ctx, "read-tree", "--reset", "-i", "--no-recurse-submodules", theirs.commit())
}
