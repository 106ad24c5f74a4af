// Package disk changes the files of a folder in which someone may be working. A Plan
// merges changes with the files as they are. A Writer makes the resulting edits, in
// steps that can be repeated after a crash or taken back, and overwrites no save.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/git"
	"legate/internal/git/objects"
)

// Dir reads and moves the files of one folder, and never leaves it.
type Dir struct {
	Root  *os.Root
	Store *objects.Store
}

// Open refuses a folder that a confined caller has since swapped for a link.
func Open(dir string, s *objects.Store) (Dir, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Dir{}, err
	}
	opened, _ := root.Stat(".")
	named, _ := os.Lstat(dir)
	if target := files.Resolve(dir); target != dir || !os.SameFile(opened, named) {
		_ = root.Close()
		return Dir{}, api.Errorf(api.PermissionDenied, "the folder %s now leads to %s: put it back, or apply the patch from `diff` by hand", dir, target)
	}
	return Dir{root, s}, nil
}

// Close releases the folder.
func (d Dir) Close() { _ = d.Root.Close() }

// Blocker returns the file or link that stands where name needs a folder, or "".
func (d Dir) Blocker(name string) string {
	for _, dir := range git.Parents(name) {
		info, err := d.Root.Lstat(dir)
		if err != nil {
			break
		}
		if !info.IsDir() {
			return dir
		}
	}
	return ""
}

// obstructed reports whether a file that stays is in the way of one at name:
// where it needs a folder, or in a folder of that name.
func (d Dir) obstructed(name string, removed map[string]bool) bool {
	if file := d.Blocker(name); file != "" {
		return !removed[file]
	}
	return d.holdsOtherThan(name, removed)
}

func (d Dir) holdsOtherThan(dir string, removed map[string]bool) bool {
	return slices.ContainsFunc(d.entries(dir), func(entry fs.DirEntry) bool {
		if name := path.Join(dir, entry.Name()); !entry.IsDir() {
			return !removed[name]
		}
		return d.holdsOtherThan(path.Join(dir, entry.Name()), removed)
	})
}

// entries lists a folder, and nothing for anything else.
func (d Dir) entries(dir string) []fs.DirEntry {
	if info, err := d.Root.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	folder, err := d.Root.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	entries, _ := folder.ReadDir(-1) // a later step fails on what it cannot read
	return entries
}

// removeEmpty removes a folder that holds nothing but empty folders.
func (d Dir) removeEmpty(dir string) bool {
	for _, entry := range d.entries(dir) {
		if !entry.IsDir() || !d.removeEmpty(path.Join(dir, entry.Name())) {
			return false
		}
	}
	return d.removeFolder(dir)
}

// removeFolder removes an empty folder. The slash keeps it from removing a file that took its place.
func (d Dir) removeFolder(dir string) bool {
	info, err := d.Root.Lstat(dir)
	return err == nil && info.IsDir() && d.Root.Remove(dir+"/") == nil
}

// staysOpen waits until no program has a file open for writing, and reports whether one still has at the deadline.
func (d Dir) staysOpen(name string, deadline time.Time) bool {
	if d.perm(name) == 0 {
		return false
	}
	for {
		file, err := d.Root.OpenFile(name, os.O_RDONLY|files.OpenFlags, 0)
		if err != nil {
			return false
		}
		open := hasWriter(file)
		if _ = file.Close(); !open || time.Now().After(deadline) {
			return open
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// perm returns a regular file's permissions, or 0.
func (d Dir) perm(name string) fs.FileMode {
	if info, err := d.Root.Lstat(name); err == nil && info.Mode().IsRegular() {
		return info.Mode().Perm()
	}
	return 0
}

// Read returns what is at name now, following no link. It stores the content,
// unless that is one of the known versions.
func (d Dir) Read(name string, known ...git.Version) (v git.Version, err error) {
	for range 5 { // the file may shrink or go while it is read
		v, err = d.Identify(name)
		if err == nil && !v.Absent() && !slices.ContainsFunc(known, func(k git.Version) bool { return k.ID == v.ID }) {
			v, err = d.hash(name, func(size int64, content io.Reader) (string, error) { return d.Store.Add("blob", size, content) })
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return v, err
}

// Identify is read, but stores nothing.
func (d Dir) Identify(name string) (git.Version, error) {
	return d.hash(name, func(size int64, content io.Reader) (string, error) {
		return d.Store.Identify("blob", size, content, io.Discard)
	})
}

func (d Dir) hash(name string, identify func(size int64, content io.Reader) (string, error)) (v git.Version, err error) {
	if d.Blocker(name) != "" {
		return v, nil
	}
	info, err := d.Root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	if v.Mode = git.ModeOf(info.Mode()); v.Mode == git.Symlink {
		target, err := d.Root.Readlink(name)
		if err != nil {
			return v, err
		}
		v.ID, err = identify(int64(len(target)), strings.NewReader(target))
		return v, err
	} else if v.Absent() {
		return v, nil
	}
	file, err := d.Root.OpenFile(name, os.O_RDONLY|files.OpenFlags, 0)
	if err != nil {
		return v, err
	}
	defer func() { _ = file.Close() }()
	if info, err = file.Stat(); err == nil {
		v.ID, err = identify(info.Size(), file)
	}
	return v, err
}

// create writes a new file with a stored version. A perm of 0 leaves the permissions to the umask.
func (d Dir) create(name string, v git.Version, perm fs.FileMode) error {
	if v.Mode == git.Symlink {
		target, err := d.Store.Read(v.ID)
		if err != nil {
			return err
		}
		return d.Root.Symlink(string(target), name)
	}
	initial := fs.FileMode(0o666)
	switch runs := perm&0o100 != 0; {
	case perm == 0 && v.Mode == git.Executable:
		initial = 0o777
	case v.Mode == git.Executable && !runs:
		perm |= perm & 0o444 >> 2
	case v.Mode == git.Regular && runs:
		perm &^= 0o111
	}
	if perm != 0 {
		initial = 0o600
	}
	file, err := d.Root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, initial)
	if err != nil {
		return err
	}
	err = d.Store.Stream(v.ID, func(size int64, content io.Reader) error {
		_, err := io.CopyN(file, content, size)
		return err
	})
	if err == nil && perm != 0 {
		err = file.Chmod(perm)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// exchange swaps two files in one step. Where the system cannot, a link keeps
// the displaced file, and only a save that replaces it between the two steps is lost.
func (d Dir) exchange(staged, target string) error {
	if err := d.rename(staged, target, true); !unsupported(err) {
		return err
	}
	linked := d.Root.Link(target, staged+".old") == nil
	if err := d.Root.Rename(staged, target); err != nil || !linked {
		return err
	}
	return d.Root.Rename(staged+".old", staged)
}

// move renames a file, and fails with fs.ErrExist rather than replace another.
func (d Dir) move(from, to string) error {
	if err := d.rename(from, to, false); !unsupported(err) {
		return err
	}
	if _, err := d.Root.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return d.Root.Rename(from, to)
}

func (d Dir) rename(from, to string, exchange bool) error {
	fromDir, err := d.Root.Open(path.Dir(from))
	if err != nil {
		return err
	}
	defer func() { _ = fromDir.Close() }()
	toDir, err := d.Root.Open(path.Dir(to))
	if err != nil {
		return err
	}
	defer func() { _ = toDir.Close() }()
	return renameAt(fromDir, path.Base(from), toDir, path.Base(to), exchange)
}

func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}
