package worktree

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
)

// Options say where a Depot lives.
type Options struct {
	// Dir holds all that is kept. No child may write it.
	Dir string
	// Protected are folders that no checkout or snapshot may take in.
	Protected []string
}

// Depot keeps the checkouts, snapshots and journals of all children. Only one
// process may use its folder at a time. Its methods are safe for concurrent use.
type Depot struct {
	dir       string
	protected []string
	trash     trash
	// A child's lock is taken before a folder's, and only one of each is held.
	children, folders keyedLock
	// sweeping keeps a store from being deleted while a child takes it up.
	sweeping sync.RWMutex
	// created holds the ids that began in this process, which Sweep spares.
	created sync.Map
	running runningTurns
	// fault, if set, is called before each durable step. Tests fail or crash there.
	fault func() error
}

// Open returns a Depot. It creates no file.
func Open(o Options) *Depot {
	d := &Depot{dir: files.Resolve(o.Dir)}
	d.trash.dir = filepath.Join(d.dir, "trash")
	for _, folder := range o.Protected {
		if folder != "" {
			d.protected = append(d.protected, files.Resolve(folder))
		}
	}
	return d
}

// Close ends the work in the background. The next Sweep empties what is left in the trash.
func (d *Depot) Close() {
	d.running.stop()
	d.trash.close()
}

func (d *Depot) childDir(id string) string  { return filepath.Join(d.dir, "children", id) }
func (d *Depot) statePath(id string) string { return filepath.Join(d.childDir(id), "state") }

func (d *Depot) step() error {
	if d.fault == nil {
		return nil
	}
	return d.fault()
}

// checkRoot refuses a folder that holds a protected one.
func (d *Depot) checkRoot(root string) error {
	if i := slices.IndexFunc(d.protected, func(folder string) bool { return files.Inside(folder, root) }); i >= 0 {
		return api.Errorf(api.PermissionDenied, "%s holds %s, which legate never copies: work in a project with a repository of its own (`git init`)", root, d.protected[i])
	}
	return nil
}

// Recover finishes, or else rolls back, each write that a crash cut short.
func (d *Depot) Recover(ctx context.Context, env []string) error {
	var failures []error
	for _, name := range files.Names(filepath.Join(d.dir, "journals")) {
		_, err := operate(ctx, d.Work(strings.TrimSuffix(name, backSuffix)), Access{Env: env}, func(*operation) (struct{}, error) { return struct{}{}, nil })
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// Forget moves all that is kept of a child to the trash, its checkout included.
func (d *Depot) Forget(id string) error {
	if !filepath.IsLocal(id) {
		return nil
	}
	defer d.children.lock(id)()
	if files.Exists(d.journalPath(id)) {
		return api.Errorf(api.Conflict, "a write of child %s's changes is unfinished: run `legate diff %[1]s` to finish it", id)
	}
	d.created.Delete(id)
	d.running.forget(id)
	var kept state
	if record.Load(d.statePath(id), &kept) == nil && kept.Path != "" {
		if err := d.trash.put(kept.Path); err != nil {
			return err
		}
	}
	return d.trash.put(d.childDir(id))
}

// Sweep forgets each child that is not known and each checkout that was never
// finished, deletes the stores that no child needs, and empties the trash.
func (d *Depot) Sweep(known func(id string) bool) error {
	var failures []error
	for _, id := range files.Names(filepath.Join(d.dir, "children")) {
		var kept state
		if _, ours := d.created.Load(id); !ours && (!known(id) || record.Load(d.statePath(id), &kept) == nil && kept.Unfinished) {
			failures = append(failures, d.Forget(id))
		}
	}
	return errors.Join(append(failures, d.dropUnusedStores(), d.trash.empty())...)
}
