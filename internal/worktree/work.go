package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/git/objects"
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
	Commits []git.Commit
	Branch  string
	// Refs are those that Undo or Redo changed.
	Refs []git.RefChange
	// Notes are sentences on what was left out, skipped or kept aside.
	Notes []string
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
	store *objects.Store
}

func operate[T any](ctx context.Context, w Work, a Access, do func(*operation) (T, error)) (result T, err error) {
	defer w.depot.children.lock(w.id)()
	kept, err := w.load()
	if err != nil {
		return result, err
	}
	op := w.operation(a, kept)
	defer op.store.Close()
	if err := op.finishJournal(ctx); err != nil {
		return result, err
	}
	return do(op)
}

func (w Work) operation(a Access, kept state) *operation {
	op := &operation{Work: w, Access: a, state: kept}
	op.store = &objects.Store{Dir: w.depot.storeDir(kept.Store), Shallow: op.file("shallow"), Env: a.Env}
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
	fresh.SourceID, fresh.Withheld = files.StampOf(fresh.Source).File, withheldIn(fresh.Source, a.Hidden)
	fresh.Store = storeName(shelfName(key, fresh.SourceID, fresh.Withheld), format)
	op := w.operation(a, fresh)
	if err := op.save(record.Unsynced); err != nil {
		return nil, err
	}
	defer w.depot.folders.lock(op.store.Dir)()
	return op, op.store.Create(format)
}

// file is the path of one of the child's records.
func (op *operation) file(name string) string { return filepath.Join(op.depot.childDir(op.id), name) }

func (op *operation) save(sync record.Durability) error {
	if err := op.depot.step(); err != nil {
		return err
	}
	return record.Save(op.depot.statePath(op.id), &op.state, sync)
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

// listed names files in a message.
func listed(paths []string) string { return api.Cut(strings.Join(paths, ", "), 4<<10) }

// own returns the child's repository, or one in a folder below it, in which git
// runs confined. The child may have deleted it.
func (op *operation) own(folder string) (git.Repository, bool) {
	repo, ok := git.Find(filepath.Join(op.root(), folder), op.Env)
	if repo.Launch = op.Confined; repo.Launch == nil {
		repo.Launch = func(proc.Command) (proc.Process, error) { return nil, os.ErrPermission }
	}
	return repo, ok
}
