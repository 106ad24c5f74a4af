package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"legate/internal/catalog/format"
	"legate/internal/files"
)

const (
	// maxFile bounds a role or skill file together with those that it includes, in bytes.
	maxFile = 1 << 20
	// clockTick is more than the step of a file system's clock. A file that is
	// younger could change again without its time changing.
	clockTick = 20 * time.Millisecond
)

var errLeaves = errors.New("it leads out of the project: copy it in, or keep it in your home folder")

// stamp tells whether a path still is what it was. It follows links.
type stamp struct {
	path string
	// info is nil if nothing was there.
	info  fs.FileInfo
	young bool
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{path: path}
	}
	return stamp{path, info, time.Since(info.ModTime()).Abs() < clockTick}
}

func (s stamp) holds() bool {
	now, err := os.Stat(s.path)
	if err != nil || s.info == nil {
		return err != nil && s.info == nil
	}
	return !s.young && now.Size() == s.info.Size() && now.Mode() == s.info.Mode() && now.ModTime().Equal(s.info.ModTime()) && os.SameFile(now, s.info)
}

func allHold(stamps []stamp) bool {
	for _, s := range stamps {
		if !s.holds() {
			return false
		}
	}
	return true
}

// reading is one file's parse, with everything that it depends on.
type reading struct {
	place  place
	stamps []stamp
	size   int
}

func (r *reading) items(path string) ([]format.Item, error) {
	file, err := r.file(path)
	if err != nil {
		return nil, err
	}
	return r.place.parse(file)
}

func (r *reading) file(path string) (format.File, error) {
	r.stamps = append(r.stamps, stampOf(path))
	data, err := r.place.read(path, maxFile-r.size)
	r.size += len(data)
	include := func(name string) (format.File, error) {
		if rest, ok := strings.CutPrefix(name, "~/"); ok && r.place.home != "" {
			name = filepath.Join(r.place.home, rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		included, err := r.file(name)
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return included, err
	}
	return format.File{Path: path, Data: data, Include: include}, err
}

// read returns a regular file's content. Since a child can write a project's
// files, it never waits on a pipe or a device, and never reads past the limit.
func (p place) read(path string, limit int) ([]byte, error) {
	f, err := p.open(path)
	if err != nil {
		return nil, cause(err)
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(data) > limit {
		return nil, errors.New("larger than 1 MB: move the bulk into a file that the text points to")
	}
	return data, cause(err)
}

// open keeps to the place's root even if a link is swapped in meanwhile. Only a
// file that is itself named SKILL.md may lie outside, as shared skills do.
func (p place) open(path string) (*os.File, error) {
	const flags = os.O_RDONLY | syscall.O_NONBLOCK
	if p.root == "" {
		return os.OpenFile(path, flags, 0)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	dir := p.root
	name, _ := filepath.Rel(dir, target)
	if !files.Inside(target, dir) {
		if dir, name = filepath.Split(target); p.kind != skills || name != skillFile {
			return nil, errLeaves
		}
	}
	root, err := os.OpenRoot(dir + string(filepath.Separator))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(name, flags, 0)
}

// cause drops the path from an error whose reader is told the path anyway.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
