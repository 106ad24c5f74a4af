package worktree

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
)

// Records are in gob, which keeps file names that are not UTF-8. Later releases
// read them, so a stored field keeps its name and type.

func load(path string, record any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(record); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// durability says whether a record is synced. Either kind is replaced in one step.
type durability bool

const (
	synced   durability = true
	unsynced durability = false
)

// save writes a record. The caller holds a lock that covers the path.
func save(path string, record any, sync durability) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(record); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = draft.Write(data.Bytes()); err == nil && sync {
		err = draft.Sync()
	}
	if err := cmp.Or(err, draft.Close()); err != nil {
		_ = os.Remove(draft.Name())
		return err
	}
	return os.Rename(draft.Name(), path)
}

// writeFile writes one of the small files that make up a repository.
func writeFile(content string, path ...string) error {
	file := filepath.Join(path...)
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(content), 0o666)
}

// readFile returns a regular file's text, or "". It follows no link at the end of the path.
func readFile(path ...string) string {
	file := filepath.Join(path...)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(file)
	return string(text)
}

// namesIn lists a folder, without the drafts of save. A missing folder is empty.
func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
