// Package pack installs other people's roles and skills as immutable revisions,
// each named by the hash of its content.
package pack

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
)

// indexVersion changes when an older legate could no longer read the index.
const indexVersion = 1

// Pack is a name for one revision, and for the one before it.
type Pack struct {
	Name     string    `json:"name"`
	Current  Revision  `json:"current"`
	Previous *Revision `json:"previous,omitempty"`
	// Path is the folder of the current revision.
	Path string `json:"path,omitempty"`
}

// Revision is one content of a pack.
type Revision struct {
	// Hash is the SHA-256 of the files' names, modes and contents.
	Hash string `json:"hash"`
	// Source is what was asked for, and Version what that was at the time: a
	// package's version or a commit.
	Source  string `json:"source"`
	Version string `json:"version,omitempty"`
	// Registry is the host that served an npm package, unless its hash is built in.
	Registry string    `json:"registry,omitempty"`
	Added    time.Time `json:"added_at"`
	Roles    int       `json:"roles"`
	Skills   int       `json:"skills"`
	Flows    int       `json:"flows,omitempty"`
	Folders  []Folder  `json:"folders"`
}

// Folder is where a revision keeps roles or skills.
type Folder struct {
	Path  string  `json:"path"`
	Holds Content `json:"holds"`
}

// Content says how a Folder's files are read.
type Content string

// The contents: legate's role files, other products' agent files, skills and flows.
const (
	Roles  Content = "roles"
	Agents Content = "agents"
	Skills Content = "skills"
	Flows  Content = "flows"
)

// index is the one file that says which revisions are in use, so that
// replacing it swaps a pack in one step.
type index struct {
	Version int    `json:"version"`
	Packs   []Pack `json:"packs"`
}

func indexPath(paths config.Paths) string    { return filepath.Join(paths.Packs(), "index.json") }
func revisionsDir(paths config.Paths) string { return filepath.Join(paths.Packs(), "revisions") }

func revisionDir(paths config.Paths, hash string) string {
	return filepath.Join(revisionsDir(paths), hash)
}

// Installed lists the packs in the order in which they were added, which is
// their order of precedence.
func Installed(paths config.Paths) ([]Pack, error) {
	data, err := os.ReadFile(indexPath(paths))
	if errors.Is(err, fs.ErrNotExist) {
		return []Pack{}, nil
	} else if err != nil {
		return nil, err
	}
	stored := index{Packs: []Pack{}}
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, api.Errorf(api.Internal, "%s is damaged (%v): delete it and add the packs again", indexPath(paths), err)
	}
	if stored.Version > indexVersion {
		return nil, api.Errorf(api.InvalidInput, "%s was written by a newer legate: upgrade this one", indexPath(paths))
	}
	for i, p := range stored.Packs {
		stored.Packs[i].Path = revisionDir(paths, p.Current.Hash)
	}
	return stored.Packs, nil
}

// locked runs work while no other process changes the packs or their pins.
func locked(paths config.Paths, work func() error) error {
	if err := os.MkdirAll(paths.Packs(), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(paths.Packs(), "lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the packs: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	return work()
}

// change replaces the list of packs, then removes the revisions that nothing needs.
func change(paths config.Paths, edit func([]Pack) ([]Pack, error)) error {
	return locked(paths, func() error {
		packs, err := Installed(paths)
		if err != nil {
			return err
		}
		if packs, err = edit(packs); err != nil {
			return err
		}
		stored := index{Version: indexVersion, Packs: []Pack{}}
		for _, p := range packs {
			p.Path = ""
			stored.Packs = append(stored.Packs, p)
		}
		data, err := json.MarshalIndent(stored, "", "  ")
		if err != nil {
			return err
		}
		if err := files.Write(indexPath(paths), data); err != nil {
			return err
		}
		return sweep(paths)
	})
}
