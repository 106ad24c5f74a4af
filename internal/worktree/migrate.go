package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
)

// legacyTree is how the first release stored a checkout. Its base was in a
// second repository beside it, which borrowed the user's objects.
type legacyTree struct {
	Source string `json:"source"`
	Path   string `json:"path"`
	Dir    string `json:"dir"`
	Base   string `json:"base"`
}

func legacyLedger(path string) string { return path + ".base" }

// Migrate takes over a checkout that the first release made, from its stored
// JSON. It does nothing the second time. If it fails, Discard still works.
func (d *Depot) Migrate(ctx context.Context, a Access, id string, legacy []byte) error {
	w := d.Work(id)
	defer d.children.lock(id)()
	if kept, err := w.load(); err == nil && (kept.Base != "" || kept.discarded()) {
		return nil
	}
	var old legacyTree
	if err := json.Unmarshal(legacy, &old); err != nil || !filepath.IsAbs(old.Path) || !git.IsID(old.Base) {
		return cmp.Or(err, git.ErrMalformed)
	}
	if old.Source == "" {
		a.Hidden = nil // on a worker, the objects are in a cache in legate's state
	}
	// The child could write its ledger, so those objects get a store of their own.
	op, err := w.begin(a, state{Source: old.Source, Path: old.Path, Dir: old.Dir}, old.Path, git.FormatOf(old.Base))
	if err != nil || op.discarded() {
		return err
	}
	defer op.store.Close()
	if err := op.takeOver(ctx, old.Base); err != nil {
		return api.Errorf(api.InvalidInput, "the worktree of child %s, made by an earlier version, cannot be read (%v): if %s was renamed, give it that name again for one command. The files are in %s",
			id, err, old.Source, old.Path)
	}
	if err := op.save(record.Synced); err != nil {
		return err
	}
	return d.trash.put(legacyLedger(op.Path))
}

func (op *operation) takeOver(ctx context.Context, base string) error {
	dir := legacyLedger(op.Path)
	if files.Resolve(dir) != dir {
		return errors.New(dir + " is a link")
	}
	ledger := git.Repository{Runner: git.Runner{Dir: dir, Base: op.Env}.With("GIT_DIR=" + dir), GitDir: dir, Common: dir}
	s, err := readSeed(ctx, ledger)
	if err := cmp.Or(err, op.link(dir, true)); err != nil {
		return err
	}
	op.Head, op.Known, op.Excludes, op.Base = s.refs.Commit(), s.refs.All(), s.excludes, base
	if op.Source == "" { // on a worker, only the child's own repository has the commit
		if end := strings.TrimSpace(files.Text(op.Path, ".git", "shallow")); git.IsID(end) {
			op.Head, op.Known = end, []string{end}
			err = op.store.EndHistoryAt(op.Head)
		}
	}
	op.Origins = []origin{{Head: op.Head, Drafts: []draft{{Files: base}}}}
	if err := cmp.Or(err, op.store.On(op.Path, op.file("index")).Run(ctx, "read-tree", base)); err != nil {
		return err
	}
	return op.borrowFromStore()
}

// borrowFromStore points the child's repository, if it still has one, at the store.
func (op *operation) borrowFromStore() error {
	if !files.Exists(filepath.Join(op.Path, ".git", "objects", "info")) {
		return nil
	}
	root, err := os.OpenRoot(op.Path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	const alternates = ".git/objects/info/alternates"
	_ = root.Remove(alternates + ".new") // left by a crash
	if err := root.WriteFile(alternates+".new", []byte(filepath.ToSlash(filepath.Join(op.store.Dir, "objects"))+"\n"), 0o600); err != nil {
		return err
	}
	return root.Rename(alternates+".new", alternates)
}
