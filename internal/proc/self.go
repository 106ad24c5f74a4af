package proc

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"
)

var pinned atomic.Pointer[string]

// Self returns a path by which any process, confined or not, can run this
// program. After Pin, it stays good when the original is deleted or replaced.
func Self() string {
	if path := pinned.Load(); path != nil {
		return *path
	}
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
}

// Image returns a path by which a helper that this program starts directly can
// run it. On Linux that is always the running build, even if its file is gone.
func Image() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	return Self()
}

// Pin keeps this program as "legate" in dir, which may go on a child's PATH,
// and makes that Self. Only one process at a time may pin into a folder,
// and it first waits, five seconds at most, for the trees of the one before.
func Pin(dir string) error {
	path := filepath.Join(dir, "legate")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	running, err := os.Stat(Image())
	if err != nil {
		return err
	}
	kept, err := os.Stat(path)
	if err != nil || kept.Size() != running.Size() || !kept.ModTime().Equal(running.ModTime()) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := replaceWithImage(path, running); err != nil {
			return err
		}
	}
	pinned.Store(&path)
	return awaitOldKeepers(dir)
}

func replaceWithImage(path string, running os.FileInfo) error {
	draft := path + ".new"
	_ = os.Remove(draft)
	if !linkImage(draft, running) {
		if err := copyImage(draft, running.ModTime()); err != nil {
			return err
		}
	}
	return os.Rename(draft, path)
}

// linkImage makes a hard link in place of a copy, if the program's file still exists on the same disk.
func linkImage(path string, running os.FileInfo) bool {
	original, err := filepath.EvalSymlinks(Image())
	if err != nil {
		return false
	}
	info, err := os.Stat(original)
	return err == nil && os.SameFile(info, running) && os.Link(original, path) == nil
}

func copyImage(path string, modified time.Time) error {
	source, err := os.Open(Image())
	if err != nil {
		return err
	}
	defer closeAll(source)
	target, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(path, modified, modified))
}
