package objects

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
)

// linker hard-links a repository's objects into a store, where no gc, rebase
// or rename of that repository can take them away.
type linker struct {
	mayTake func(dir string) bool
	// mayCopy allows a copy where a link fails, as it does across disks.
	mayCopy bool
	// done holds the stamps of the folders that need no second look.
	done    map[string]files.Stamp
	changed bool
	// vanished is set if a repack moved objects during a pass.
	vanished bool
}

// Link takes in the objects of the repository whose git folder is given, and of those that it
// borrows from, if mayTake accepts their folder. Calls on one store must not overlap.
func (s *Store) Link(gitDir string, mayTake func(dir string) bool, mayCopy bool) error {
	l, memo := linker{mayTake: mayTake, mayCopy: mayCopy, done: map[string]files.Stamp{}}, filepath.Join(s.Dir, "linked")
	_ = record.Load(memo, &l.done) // without it every folder is read
	for range 5 {
		l.vanished = false
		if err := l.objects(filepath.Join(gitDir, "objects"), filepath.Join(s.Dir, "objects"), 0); err != nil {
			return err
		}
		if !l.vanished {
			break
		}
	}
	if mayCopy {
		l.largeFiles(filepath.Join(gitDir, "lfs", "objects"), filepath.Join(s.Dir, "lfs", "objects"))
	}
	if l.changed {
		_ = record.Save(memo, l.done, record.Unsynced)
	}
	ends := strings.Fields(files.Text(gitDir, "shallow"))
	if len(ends) == 0 {
		return nil
	}
	return s.EndHistoryAt(ends...)
}

// EndHistoryAt records commits whose parents the store may lack.
func (s *Store) EndHistoryAt(commits ...string) error {
	all := slices.DeleteFunc(sets.Sorted(commits, strings.Fields(files.Text(s.Shallow))), func(id string) bool { return !git.IsID(id) })
	return files.Replace(s.Shallow, git.Terminated(all, '\n'), 0o600)
}

// maxBorrowing is how deep git follows repositories that borrow from others.
const maxBorrowing = 5

func (l *linker) objects(from, to string, depth int) error {
	from = files.Resolve(from)
	if depth > maxBorrowing || from == to || !l.mayTake(from) {
		return nil
	}
	// Packs sort last. An object that is packed during the pass is then found in one place or the other.
	for _, name := range files.Names(from) {
		if len(name) == 2 || name == "pack" {
			if err := l.folder(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	for line := range strings.Lines(files.Text(from, "info", "alternates")) {
		if other := strings.TrimSpace(line); other != "" && other[0] != '#' {
			if err := l.objects(files.Absolute(from, other), to, depth+1); err != nil {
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
	for _, outer := range files.Names(from) {
		for _, inner := range files.Names(filepath.Join(from, outer)) {
			if folder := filepath.Join(from, outer, inner); l.mayTake(folder) {
				_ = l.folder(folder, filepath.Join(to, outer, inner)) // the checkout has the files themselves
			}
		}
	}
}

func (l *linker) folder(from, to string) error {
	now := files.StampOf(from)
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
		if ext := filepath.Ext(name); !entry.Type().IsRegular() || strings.Contains(name, "tmp") || ext != ".pack" && ext != ".idx" && !git.IsID(name) && !git.IsID(filepath.Base(from)+name) {
			continue
		}
		err := os.Link(filepath.Join(from, name), filepath.Join(to, name))
		if err != nil && !errors.Is(err, fs.ErrExist) && l.mayCopy {
			err = files.Copy(filepath.Join(from, name), filepath.Join(to, name))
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
