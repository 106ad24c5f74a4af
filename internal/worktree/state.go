package worktree

import (
	"errors"
	"io/fs"
	"path/filepath"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
)

// state is a child's stored record. A write replaces it in one step.
type state struct {
	// Serial counts the journalled writes.
	Serial int
	// Source is empty on a worker. SourceID finds the folder again after a move.
	Source   string
	SourceID files.ID
	// Path is empty in place.
	Path, Dir string
	// Store is its store's path below the depot's stores.
	Store string
	// Withheld are the paths in Source that the child may not read. No snapshot takes them in.
	Withheld []string
	// Lineage holds the ids of the child's ancestors.
	Lineage []string
	// Unfinished is set while the checkout is made, and Untouched until its first turn.
	Unfinished, Untouched bool

	// Head is the commit at the start. From is the ref that it came from, and
	// FromTip the last commit of that ref that the checkout has taken in.
	Head, From, FromTip string
	// Base is the tree from which the child's changes count.
	Base string
	// Excludes are the user's ignore patterns outside any .gitignore.
	Excludes             string
	Included, Submodules []string
	// Authored are the ignored files that are the child's work rather than a build's.
	Authored []string
	// Sparse is set if files of Head were left out. Filtered is set if git filters are configured.
	Sparse, Filtered bool
	// Marked are the files in which a merge left conflicts.
	Marked []string

	// Known are the user's commits at the start, and Landed the child's that have been delivered.
	Known, Landed []string
	// Origins are the points from which Ship replays commits, oldest first.
	Origins []origin
	// Shipped is the child's tree at the last Ship, which omitted the paths in LeftOut.
	Shipped string
	// ShippedTo is the branch that got it.
	ShippedTo string `json:",omitempty"`
	LeftOut   []string

	// AppliedTurn is the child's latest turn when its work was last applied or shipped, or 0.
	AppliedTurn int
	// Applies are the writes to the user's folder that Undo can take back.
	Applies []step
	// Reverted holds the keys of what is undone, and Redos how to bring it back, oldest first.
	Reverted map[string]bool
	Redos    []redo

	// Agreed is the last tree that both this machine and the other have.
	Agreed string
	// LastParcel is the id of the last parcel imported, and ParcelRefs the refs that it set.
	LastParcel string
	ParcelRefs map[string]string
}

func (s *state) inPlace() bool { return s.Path == "" }

// discarded goes by the disk, so that moving the checkout away is the only step of a discard.
func (s *state) discarded() bool { return s.Path != "" && (s.Unfinished || !files.Exists(s.Path)) }

func (w Work) load() (kept state, err error) {
	if err = fs.ErrNotExist; filepath.IsLocal(w.id) {
		err = record.Load(w.depot.statePath(w.id), &kept)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.InvalidInput, "child %s has no worktree, and no snapshot was taken of its turns", w.id)
	}
	return kept, err
}
