package worktree

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
)

// Shelf returns the folder, which may not exist yet, that holds the stores of
// all checkouts of a repository that are made with these paths hidden. Git
// works in such a checkout only for a process that can read it.
func (d *Depot) Shelf(root string, hidden []string) string {
	return d.storeDir(shelfName(root, files.StampOf(root).File, withheldIn(root, hidden)))
}

// shelfName is the same for two children only if they have the same folder, and may see the same files in it.
func shelfName(key string, folder files.ID, withheld []string) string {
	sum := sha256.Sum256(fmt.Append(nil, key, folder.Inode, folder.Born, withheld))
	return fmt.Sprintf("%x", sum[:8])
}

// withheldIn returns the hidden paths that lie in a folder, from that folder.
func withheldIn(folder string, hidden []string) (names []string) {
	for _, path := range sets.Sorted(hidden) {
		if name, err := filepath.Rel(folder, path); err == nil && git.IsPlainPath(filepath.ToSlash(name)) {
			names = append(names, filepath.ToSlash(name))
		}
	}
	return names
}

// storeLifetime is how long new children take up the same store. A store is
// never collected, only deleted whole, so one in constant use would grow for ever.
const storeLifetime = 7 * 24 * time.Hour

// storeName returns the path, below the depot's stores, of the one on a shelf that new children take up.
func storeName(shelf, format string) string {
	return fmt.Sprintf("%s/%d.%s", shelf, time.Now().Unix()/int64(storeLifetime.Seconds()), format)
}

func (d *Depot) storeDir(name string) string { return filepath.Join(d.dir, "stores", name) }

func (d *Depot) dropUnusedStores() error {
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	used := map[string]bool{}
	for _, id := range files.Names(filepath.Join(d.dir, "children")) {
		var kept state
		if err := record.Load(d.statePath(id), &kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err // it may need any of them
		}
		used[kept.Store] = true
	}
	stores := filepath.Join(d.dir, "stores")
	for _, folder := range files.Names(stores) {
		for _, generation := range files.Names(filepath.Join(stores, folder)) {
			if name := folder + "/" + generation; !used[name] {
				if err := d.trash.put(filepath.Join(stores, name)); err != nil {
					return err
				}
			}
		}
		_ = os.Remove(filepath.Join(stores, folder)) // fails unless it is empty
	}
	return nil
}

// link takes in the objects of the repository whose git folder is given, and of those that it borrows from.
func (op *operation) link(gitDir string, mayCopy bool) error {
	mayTake := op.mayTake()
	if !mayTake(filepath.Join(gitDir, "objects")) && mayCopy {
		return api.Errorf(api.PermissionDenied, "the repository's objects are in %s, which is hidden from children", gitDir)
	}
	defer op.depot.folders.lock(op.store.Dir)()
	return op.store.Link(gitDir, mayTake, mayCopy)
}

// mayTake returns the test for folders whose objects the child may see. A child
// can make its repository name any folder, and the store would show that to its own children.
func (op *operation) mayTake() func(dir string) bool {
	shown := []string{legacyLedger(op.Path)}
	// The project may itself be a checkout. Its path then holds the id of its child.
	for _, name := range strings.Split(filepath.ToSlash(op.Source), "/") {
		if owner, err := op.depot.Work(name).load(); err == nil && !owner.inPlace() && files.Inside(op.Source, owner.Path) {
			shown = append(shown, owner.Path, op.depot.storeDir(owner.Store))
		}
	}
	return func(dir string) bool {
		dir = files.Resolve(dir)
		return !files.Inside(dir, op.Hidden...) || files.Inside(dir, shown...) || files.Inside(dir, op.Source) && !op.hides(dir)
	}
}
