package worktree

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
)

// disk reads and moves the files of one folder, and never leaves it.
type disk struct {
	root  *os.Root
	store *store
}

// openDisk refuses a folder that a confined caller has since swapped for a link.
func openDisk(dir string, s *store) (disk, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return disk{}, err
	}
	opened, _ := root.Stat(".")
	named, _ := os.Lstat(dir)
	if target := files.Resolve(dir); target != dir || !os.SameFile(opened, named) {
		_ = root.Close()
		return disk{}, api.Errorf(api.PermissionDenied, "the folder %s now leads to %s: put it back, or apply the patch from `diff` by hand", dir, target)
	}
	return disk{root, s}, nil
}

func (d disk) close() { _ = d.root.Close() }

// blocker returns the file or link that stands where name needs a folder, or "".
func (d disk) blocker(name string) string {
	for _, dir := range parents(name) {
		info, err := d.root.Lstat(dir)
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
func (d disk) obstructed(name string, removed map[string]bool) bool {
	if file := d.blocker(name); file != "" {
		return !removed[file]
	}
	return d.holdsOtherThan(name, removed)
}

func (d disk) holdsOtherThan(dir string, removed map[string]bool) bool {
	return slices.ContainsFunc(d.entries(dir), func(entry fs.DirEntry) bool {
		if name := path.Join(dir, entry.Name()); !entry.IsDir() {
			return !removed[name]
		}
		return d.holdsOtherThan(path.Join(dir, entry.Name()), removed)
	})
}

// entries lists a folder, and nothing for anything else.
func (d disk) entries(dir string) []fs.DirEntry {
	if info, err := d.root.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	folder, err := d.root.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	entries, _ := folder.ReadDir(-1) // a later step fails on what it cannot read
	return entries
}

// removeEmpty removes a folder that holds nothing but empty folders.
func (d disk) removeEmpty(dir string) bool {
	for _, entry := range d.entries(dir) {
		if !entry.IsDir() || !d.removeEmpty(path.Join(dir, entry.Name())) {
			return false
		}
	}
	return d.removeFolder(dir)
}

// removeFolder removes an empty folder. The slash keeps it from removing a file that took its place.
func (d disk) removeFolder(dir string) bool {
	info, err := d.root.Lstat(dir)
	return err == nil && info.IsDir() && d.root.Remove(dir+"/") == nil
}

// staysOpen waits until no program has a file open for writing, and reports whether one still has at the deadline.
func (d disk) staysOpen(name string, deadline time.Time) bool {
	if d.perm(name) == 0 {
		return false
	}
	for {
		file, err := d.root.OpenFile(name, os.O_RDONLY|openFlags, 0)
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
func (d disk) perm(name string) fs.FileMode {
	if info, err := d.root.Lstat(name); err == nil && info.Mode().IsRegular() {
		return info.Mode().Perm()
	}
	return 0
}

// read returns what is at name now, following no link. It stores the content,
// unless that is one of the known versions.
func (d disk) read(name string, known ...version) (v version, err error) {
	for range 5 { // the file may shrink or go while it is read
		v, err = d.identify(name)
		if err == nil && !v.absent() && !slices.ContainsFunc(known, func(k version) bool { return k.ID == v.ID }) {
			v, err = d.hash(name, func(size int64, content io.Reader) (string, error) { return d.store.add("blob", size, content) })
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return v, err
}

// identify is read, but stores nothing.
func (d disk) identify(name string) (version, error) {
	return d.hash(name, func(size int64, content io.Reader) (string, error) {
		return d.store.identify("blob", size, content, io.Discard)
	})
}

func (d disk) hash(name string, identify func(size int64, content io.Reader) (string, error)) (v version, err error) {
	if d.blocker(name) != "" {
		return v, nil
	}
	info, err := d.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	if v.Mode = modeOf(info.Mode()); v.Mode == symlink {
		target, err := d.root.Readlink(name)
		if err != nil {
			return v, err
		}
		v.ID, err = identify(int64(len(target)), strings.NewReader(target))
		return v, err
	} else if v.absent() {
		return v, nil
	}
	file, err := d.root.OpenFile(name, os.O_RDONLY|openFlags, 0)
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
func (d disk) create(name string, v version, perm fs.FileMode) error {
	if v.Mode == symlink {
		target, err := d.store.read(v.ID)
		if err != nil {
			return err
		}
		return d.root.Symlink(string(target), name)
	}
	initial := fs.FileMode(0o666)
	switch runs := perm&0o100 != 0; {
	case perm == 0 && v.Mode == executable:
		initial = 0o777
	case v.Mode == executable && !runs:
		perm |= perm & 0o444 >> 2
	case v.Mode == regular && runs:
		perm &^= 0o111
	}
	if perm != 0 {
		initial = 0o600
	}
	file, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, initial)
	if err != nil {
		return err
	}
	err = d.store.stream(v.ID, func(size int64, content io.Reader) error {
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
func (d disk) exchange(staged, target string) error {
	if err := d.rename(staged, target, true); !unsupported(err) {
		return err
	}
	linked := d.root.Link(target, staged+".old") == nil
	if err := d.root.Rename(staged, target); err != nil || !linked {
		return err
	}
	return d.root.Rename(staged+".old", staged)
}

// move renames a file, and fails with fs.ErrExist rather than replace another.
func (d disk) move(from, to string) error {
	if err := d.rename(from, to, false); !unsupported(err) {
		return err
	}
	if _, err := d.root.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return d.root.Rename(from, to)
}

func (d disk) rename(from, to string, exchange bool) error {
	fromDir, err := d.root.Open(path.Dir(from))
	if err != nil {
		return err
	}
	defer func() { _ = fromDir.Close() }()
	toDir, err := d.root.Open(path.Dir(to))
	if err != nil {
		return err
	}
	defer func() { _ = toDir.Close() }()
	return renameAt(fromDir, path.Base(from), toDir, path.Base(to), exchange)
}

func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}
