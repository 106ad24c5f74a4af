// Package record stores values in files. They are in gob, which keeps file names that
// are not UTF-8. Later releases read them, so a stored field keeps its name and type.
package record

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
)

// Load reads what Save wrote.
func Load(path string, record any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(record); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// Durability says whether a record is synced. Either kind is replaced in one step.
type Durability bool

// An unsynced record outlasts a kill, and a synced one a power cut.
const (
	Synced   Durability = true
	Unsynced Durability = false
)

// Save writes a record. The caller holds a lock that covers the path.
func Save(path string, record any, sync Durability) error {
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
