package worktree

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/files"
)

// linker hard-links a repository's objects into a store, where no gc, rebase
// or rename of that repository can take them away.
type linker struct {
	mayTake func(dir string) bool
	// mayCopy allows a copy where a link fails, as it does across disks.
	mayCopy bool
	// done holds the stamps of the folders that need no second look.
	done    map[string]stamp
	changed bool
	// vanished is set if a repack moved objects during a pass.
	vanished bool
}

// link takes in the objects of the repository whose git folder is given, and of those that it borrows from.
func (op *operation) link(gitDir string, mayCopy bool) error {
	l, memo := linker{mayTake: op.mayTake(), mayCopy: mayCopy, done: map[string]stamp{}}, filepath.Join(op.store.dir, "linked")
	if !l.mayTake(filepath.Join(gitDir, "objects")) && mayCopy {
		return api.Errorf(api.PermissionDenied, "the repository's objects are in %s, which is hidden from children", gitDir)
	}
	defer op.depot.folders.lock(op.store.dir)()
	_ = load(memo, &l.done) // without it every folder is read
	for range 5 {
		l.vanished = false
		if err := l.objects(filepath.Join(gitDir, "objects"), filepath.Join(op.store.dir, "objects"), 0); err != nil {
			return err
		}
		if !l.vanished {
			break
		}
	}
	if mayCopy {
		l.largeFiles(filepath.Join(gitDir, "lfs", "objects"), filepath.Join(op.store.dir, "lfs", "objects"))
	}
	if l.changed {
		_ = save(memo, l.done, unsynced)
	}
	ends := strings.Fields(readFile(gitDir, "shallow"))
	if len(ends) == 0 {
		return nil
	}
	return op.endHistoryAt(ends...)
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

// endHistoryAt records commits whose parents the store may lack.
func (op *operation) endHistoryAt(commits ...string) error {
	all := slices.DeleteFunc(sorted(commits, strings.Fields(readFile(op.store.shallow))), func(id string) bool { return !isObjectID(id) })
	return files.Replace(op.store.shallow, terminated(all, '\n'), 0o600)
}

// maxBorrowing is how deep git follows repositories that borrow from others.
const maxBorrowing = 5

func (l *linker) objects(from, to string, depth int) error {
	from = files.Resolve(from)
	if depth > maxBorrowing || from == to || !l.mayTake(from) {
		return nil
	}
	// Packs sort last. An object that is packed during the pass is then found in one place or the other.
	for _, name := range namesIn(from) {
		if len(name) == 2 || name == "pack" {
			if err := l.folder(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	for line := range strings.Lines(readFile(from, "info", "alternates")) {
		if other := strings.TrimSpace(line); other != "" && other[0] != '#' {
			if err := l.objects(absolute(from, other), to, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// largeFiles links the objects of Git LFS, which looks for them beside those
// that a checkout borrows. They are too large to copy.
func (l *linker) largeFiles(from, to string) {
	l.mayCopy = false
	for _, outer := range namesIn(from) {
		for _, inner := range namesIn(filepath.Join(from, outer)) {
			if folder := filepath.Join(from, outer, inner); l.mayTake(folder) {
				_ = l.folder(folder, filepath.Join(to, outer, inner)) // the checkout has the files themselves
			}
		}
	}
}

func (l *linker) folder(from, to string) error {
	now := stampOf(from)
	if !now.Mode.IsDir() || l.done[from] == now {
		return nil
	}
	entries, _ := os.ReadDir(from) // a repack may remove it
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	complete := true
	// Backwards, a pack comes before the index by which git finds it.
	for _, entry := range slices.Backward(entries) {
		name := entry.Name()
		if ext := filepath.Ext(name); !entry.Type().IsRegular() || strings.Contains(name, "tmp") || ext != ".pack" && ext != ".idx" && !isObjectID(name) && !isObjectID(filepath.Base(from)+name) {
			continue
		}
		err := os.Link(filepath.Join(from, name), filepath.Join(to, name))
		if err != nil && !errors.Is(err, fs.ErrExist) && l.mayCopy {
			err = copyObject(filepath.Join(from, name), filepath.Join(to, name))
		}
		switch {
		case err == nil || errors.Is(err, fs.ErrExist):
		case errors.Is(err, fs.ErrNotExist):
			l.vanished, complete = true, false
		case l.mayCopy:
			return err
		default:
			return nil // none of the others can be linked either
		}
	}
	// A folder that changed just now may change again within the same tick of the clock.
	if complete && time.Since(time.Unix(0, now.Changed)) > time.Second {
		l.done[from], l.changed = now, true
	}
	return nil
}

func copyObject(from, to string) error {
	if exists(to) {
		return nil
	}
	reader, err := os.OpenFile(from, os.O_RDONLY|openFlags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	draft, err := os.CreateTemp(filepath.Dir(to), "tmp_obj_")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = io.Copy(draft, reader)
	if err := cmp.Or(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), to)
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
