package files

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
)

// WriteText writes a file in place, and makes its folders.
func WriteText(content string, path ...string) error {
	file := filepath.Join(path...)
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(content), 0o666)
}

// Text returns a regular file's text, or "". It follows no link at the end of the path.
func Text(path ...string) string {
	file := filepath.Join(path...)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(file)
	return string(text)
}

// Names lists a folder, without the names that start with a dot. A missing folder is empty.
func Names(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Exists is true of a link too, wherever it leads.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Absolute resolves a relative path against dir.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Copy makes a private copy of a file in one step, unless the target exists.
func Copy(from, to string) error {
	if Exists(to) {
		return nil
	}
	reader, err := os.OpenFile(from, os.O_RDONLY|OpenFlags, 0)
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
