package web

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"legate/internal/files"
)

// Draft is text that was typed in the page and not sent. Only the page reads Value.
type Draft struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Drafts carries drafts from one daemon to the next, which has another port and
// so cannot reach the old tab's storage. It is safe for concurrent use.
type Drafts struct {
	mu      sync.Mutex
	claimed bool
}

// Keep stores a draft as a private file in dir, or removes one without a value.
func (d *Drafts) Keep(dir string, draft Draft) error {
	path := filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(draft.Name))))
	if draft.Value == "" {
		return os.RemoveAll(path)
	}
	data, err := json.Marshal(draft)
	if err != nil {
		return err
	}
	return files.Write(path, data)
}

// Claim hands over and removes the drafts that an earlier daemon left. Later calls get none.
func (d *Drafts) Claim(dir string) (left []Draft, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.claimed {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		if draft := (Draft{}); json.Unmarshal(data, &draft) == nil { // or a crash cut its write short
			left = append(left, draft)
		}
	}
	d.claimed = true
	return left, os.RemoveAll(dir)
}
