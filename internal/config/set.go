package config

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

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

// Edit makes all of the changes to config.yaml, or none if the result would not
// load. It keeps the file's comments, and is safe beside other processes' edits.
func Edit(paths Paths, changes ...Change) error {
	if err := os.MkdirAll(paths.State, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(paths.State, "config.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	text, err := Preview(paths, changes...)
	if err != nil {
		return err
	}
	return files.Write(paths.File(), []byte(text))
}

// Preview returns the text that Edit would write.
func Preview(paths Paths, changes ...Change) (string, error) {
	data, err := read(paths)
	if err != nil {
		return "", err
	}
	text, err := document.Edit(document.Text(data), changes...)
	if err == nil {
		_, err = parse(paths, []byte(text))
	}
	if err != nil {
		return "", invalid(paths, err)
	}
	if bytes.Contains(data, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text, nil
}
