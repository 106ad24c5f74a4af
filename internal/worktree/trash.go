package worktree

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"legate/internal/files"
)

// trash deletes a folder in one step, by moving it aside. The slow part runs in the background.
type trash struct {
	dir string
	// emptying is held while files are deleted.
	emptying sync.Mutex
	closed   atomic.Bool
}

// put moves a path to the trash. A missing path is no error.
func (t *trash) put(path string) error {
	if !files.Exists(path) {
		return nil
	}
	name := rand.Text()
	if os.MkdirAll(t.dir, 0o700) == nil && os.Rename(path, filepath.Join(t.dir, name)) == nil {
		go func() { _ = t.empty() }() // Sweep tries again, and reports
		return nil
	}
	// The disk is full, or the trash is on another one.
	aside := filepath.Join(filepath.Dir(path), ".trash-"+name)
	if err := os.Rename(path, aside); err != nil {
		return err
	}
	return files.RemoveAll(aside)
}

func (t *trash) empty() error {
	t.emptying.Lock()
	defer t.emptying.Unlock()
	var failures []error
	for _, name := range files.Names(t.dir) {
		folder := filepath.Join(t.dir, name)
		if info, err := os.Lstat(folder); err == nil && info.IsDir() {
			for _, part := range files.Names(folder) {
				if t.closed.Load() {
					return nil
				}
				_ = files.RemoveAll(filepath.Join(folder, part)) // in parts, so that close need not wait for the whole
			}
		}
		failures = append(failures, files.RemoveAll(folder))
	}
	return errors.Join(failures...)
}

func (t *trash) close() {
	t.closed.Store(true)
	t.emptying.Lock()
	defer t.emptying.Unlock()
}
