package hosts

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"legate/internal/files"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// rewrite is files.Write, but leaves alone a link that leads nowhere.
func rewrite(path string, content []byte) error {
	if _, err := filepath.EvalSymlinks(path); err != nil && exists(path) {
		return fmt.Errorf("%s is a link that leads nowhere: mend or remove it, and try again", path)
	}
	return cannotWrite(path, files.Write(path, content))
}

// replaceFile is files.Replace with an error that names the file.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	return cannotWrite(path, files.Replace(path, content, mode))
}

// cannotWrite names the file, where the error would name its draft. It returns nil for nil.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// holds reports whether a folder has exactly these files.
func holds(dir string, contents map[string][]byte) bool {
	found, folder := 0, os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		if want, wanted := contents[name]; err != nil || !wanted || !bytes.Equal(content, want) {
			return fs.ErrInvalid
		}
		found++
		return nil
	})
	return err == nil && found == len(contents)
}

// replaceFolder writes the new folder beside the old, so a failure leaves the old one whole.
func replaceFolder(dir string, files map[string][]byte) error {
	draft := dir + ".new"
	defer func() { _ = os.RemoveAll(draft) }()
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(draft, filepath.FromSlash(name))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}
