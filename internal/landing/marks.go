package landing

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Marks is a set of children's ids that outlasts a crash. Its value is the folder that holds them.
type Marks string

// Set adds an id.
func (m Marks) Set(id string) error {
	if err := os.MkdirAll(string(m), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(m), id), nil, 0o600)
}

// Clear removes an id, if the set has it.
func (m Marks) Clear(id string) error {
	if err := os.Remove(filepath.Join(string(m), id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// All lists the ids.
func (m Marks) All() (ids []string) {
	entries, _ := os.ReadDir(string(m)) // there is no folder before the first
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}
