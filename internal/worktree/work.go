package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"legate/internal/api"
	"legate/internal/proc"
)

// Access is how one call runs git.
type Access struct {
	// Env is for legate's own git, which is not confined.
	Env []string
	// Confined runs git in the child's repository, where filters may run. It must
	// be able to write that repository. It is first called once a checkout and
	// its .git exist, and for a child in place only by Ship.
	Confined proc.Launcher
	// Bound, when set, is the folder outside which none of the user's files is written.
	Bound string
	// Hidden are paths that the child may not read. No file or git object is taken from them.
	Hidden []string
}

// Work is all that is kept of one child. Paths in its results have slashes, and
// start at the root of the repository. Each method that takes an Access first
// finishes a write that was cut short, and ignores ctx once it has begun to write.
type Work struct {
	depot *Depot
	id    string
}

// Work returns a child's work. Its methods fail if nothing is kept for the id.
func (d *Depot) Work(id string) Work { return Work{d, id} }

// Info describes where a child works.
type Info struct {
	// Source is the root of the user's repository or folder.
	Source string
	// Path is the root of the checkout, and empty in place or once discarded.
	Path string
	// Dir is the child's folder.
	Dir string
	// Head is the commit at which the checkout began, and From the ref given to Create.
	Head, From string
	// Store is the folder from which the checkout borrows objects. The child must be able to read it.
	Store string
	// Included are the ignored files that .worktreeinclude brought.
	Included           []string
	InPlace, Discarded bool
	// AppliedTurn is the child's latest turn when its work was last applied or shipped, or 0.
	AppliedTurn int
}

// Outcome is what a write did. With an api.Conflict error nothing was changed,
// and Conflicts names the files.
type Outcome struct {
	Files, Conflicts []string
	// Commits and Branch come from Ship.
	Commits []Commit
	Branch  string
	// Refs are those that Undo or Redo changed.
	Refs []RefChange
	// Notes are sentences on what was left out, skipped or kept aside.
	Notes []string
}

// state is a child's stored record. A write replaces it in one step.
type state struct {
	// Serial counts the journalled writes.
	Serial int
	// Source is empty on a worker. SourceID finds the folder again after a move.
	Source   string
	SourceID fileID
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
	LeftOut []string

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
func (s *state) discarded() bool { return s.Path != "" && (s.Unfinished || !exists(s.Path)) }

func (w Work) load() (kept state, err error) {
	if err = fs.ErrNotExist; filepath.IsLocal(w.id) {
		err = load(w.depot.statePath(w.id), &kept)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.InvalidInput, "child %s has no worktree, and no turn of it could change files", w.id)
	}
	return kept, err
}

// Info does not wait for other calls.
func (w Work) Info() (Info, error) {
	kept, err := w.load()
	if err != nil {
		return Info{}, err
	}
	info := Info{Source: kept.Source, Dir: kept.Dir, Head: kept.Head, From: kept.From, Included: kept.Included, InPlace: kept.inPlace(), Discarded: kept.discarded(), AppliedTurn: kept.AppliedTurn}
	if !info.Discarded {
		info.Path = kept.Path
	}
	info.Store = filepath.Dir(w.depot.storeDir(kept.Store))
	return info, nil
}

// operation is one call on a child's work, which holds that child's lock.
type operation struct {
	Work
	Access
	state
	store *store
}

func operate[T any](ctx context.Context, w Work, a Access, do func(*operation) (T, error)) (result T, err error) {
	defer w.depot.children.lock(w.id)()
	kept, err := w.load()
	if err != nil {
		return result, err
	}
	op := w.operation(a, kept)
	defer op.store.close()
	if err := op.finishJournal(ctx); err != nil {
		return result, err
	}
	return do(op)
}

func (w Work) operation(a Access, kept state) *operation {
	op := &operation{Work: w, Access: a, state: kept}
	op.store = &store{dir: w.depot.storeDir(kept.Store), shallow: op.file("shallow"), env: a.Env}
	return op
}

// begin records a new child, and opens the store of the folder called key. The
// caller holds the child's lock, and closes the store.
func (w Work) begin(a Access, fresh state, key, format string) (*operation, error) {
	if !filepath.IsLocal(w.id) {
		return nil, api.Errorf(api.InvalidInput, "%q is not a child's id", w.id)
	}
	w.depot.sweeping.RLock()
	defer w.depot.sweeping.RUnlock()
	w.depot.created.Store(w.id, true)
	for _, hidden := range sorted(a.Hidden) {
		if name, err := filepath.Rel(fresh.Source, hidden); err == nil && isPlainPath(filepath.ToSlash(name)) {
			fresh.Withheld = append(fresh.Withheld, filepath.ToSlash(name))
		}
	}
	// Children share a store only if it is the same folder, and they may see the same files in it.
	fresh.SourceID = stampOf(fresh.Source).File
	fresh.Store = storeName(fmt.Sprint(key, fresh.SourceID.Inode, fresh.SourceID.Born, fresh.Withheld), format)
	op := w.operation(a, fresh)
	if err := op.save(unsynced); err != nil {
		return nil, err
	}
	defer w.depot.folders.lock(op.store.dir)()
	return op, op.store.create(format)
}

// file is the path of one of the child's records.
func (op *operation) file(name string) string { return filepath.Join(op.depot.childDir(op.id), name) }

func (op *operation) save(sync durability) error {
	if err := op.depot.step(); err != nil {
		return err
	}
	return save(op.depot.statePath(op.id), &op.state, sync)
}

// root is the folder in which the child changes files.
func (op *operation) root() string {
	if op.inPlace() {
		return op.Source
	}
	return op.Path
}

// needCheckout refuses a child in place, and one whose checkout is gone.
func (op *operation) needCheckout() error {
	switch {
	case op.inPlace():
		return api.Errorf(api.InvalidInput, "child %s has no worktree: its changes are already in %s, where `diff` shows them and `undo` takes them back", op.id, op.Source)
	case op.discarded():
		return api.Errorf(api.InvalidInput, "child %s has no worktree: it was discarded", op.id)
	}
	if op.Base == "" {
		return api.Errorf(api.InvalidInput, "the worktree of child %s was made by an earlier version, and could not be taken over: copy what you need from %s", op.id, op.Path)
	}
	if info, err := os.Lstat(op.Path); err != nil || !info.IsDir() {
		return api.Errorf(api.PermissionDenied, "the worktree %s is no longer a folder: discard it", op.Path)
	}
	return nil
}
