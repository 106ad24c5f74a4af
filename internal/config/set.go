package config

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"legate/internal/config/document"
	"legate/internal/files"
)

// Change sets the value at its keys. A nil value removes it.
type Change = document.Change

// Set writes one value into config.yaml, as Edit does.
func Set(paths Paths, keys []string, value any) error {
	return Edit(paths, Change{Keys: keys, Value: value})
}

// Edit splices all of the changes into config.yaml, or none if the result would
// not load. It is safe beside other processes' edits.
func Edit(paths Paths, changes ...Change) error {
	return Update(paths, func() ([]Change, error) { return changes, nil })
}

// Update is Edit for changes that depend on the file: no other Edit comes between plan and the write.
func Update(paths Paths, plan func() ([]Change, error)) error {
	if err := os.MkdirAll(paths.State, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(paths.State, "config.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	changes, err := plan()
	if err != nil || len(changes) == 0 {
		return err
	}
	text, err := Preview(paths, changes...)
	if err != nil {
		return err
	}
	return files.Write(paths.File(), []byte(text))
}

// Preview returns the bytes that Edit would write.
func Preview(paths Paths, changes ...Change) (string, error) {
	data, err := read(paths)
	if err != nil {
		return "", err
	}
	data, err = document.Rewrite(data, func(text string) (string, error) { return document.Edit(text, changes...) })
	if err == nil {
		_, err = parse(paths, data)
	}
	if err != nil {
		return "", invalid(paths, err)
	}
	return string(data), nil
}
