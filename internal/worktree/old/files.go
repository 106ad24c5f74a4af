package old

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// copyFiles copies regular files and links, and returns those that it found.
func copyFiles(ctx context.Context, source, target string, files []string) (copied []string, err error) {
	from, err := os.OpenRoot(source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenRoot(target)
	if err != nil {
		return nil, err
	}
	defer func() { _ = to.Close() }()
	for _, name := range files {
		if blocker(from, name) != "" || !isPlainPath(name) {
			continue
		}
		info, err := from.Lstat(name)
		if err != nil || modeOf(info) == absent {
			continue
		}
		if err := errors.Join(ctx.Err(), to.MkdirAll(filepath.Dir(name), 0o777), copyFile(from, to, name, info)); err != nil {
			return nil, err
		}
		copied = append(copied, name)
	}
	return copied, nil
}

func copyFile(from, to *os.Root, name string, info fs.FileInfo) error {
	if modeOf(info) == link {
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	}
	reader, err := from.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	writer, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(writer, reader)
	return errors.Join(err, writer.Close())
}

// RemoveAll is os.RemoveAll for a folder in which a child may have left
// read-only folders, as Go's module cache does.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	if root, err := os.OpenRoot(filepath.Dir(path)); err == nil {
		_ = fs.WalkDir(root.FS(), filepath.Base(path), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(path)
}
