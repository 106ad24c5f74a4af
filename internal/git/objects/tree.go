package objects

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"maps"
	"slices"
	"strings"

	"legate/internal/git"
)

// In this file a tree is named by its own id or by a commit's, and "" is the empty tree.

// EmptyTree returns the id of the tree without files, which every repository knows.
func (s *Store) EmptyTree() string {
	id, _ := s.Identify("tree", 0, strings.NewReader(""), io.Discard) // nothing can fail
	return id
}

// Diff lists the files that differ between two trees.
func (s *Store) Diff(ctx context.Context, from, to string) ([]git.Change, error) {
	if from == to {
		return nil, nil
	}
	raw, err := s.Git().Output(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none", cmp.Or(from, s.EmptyTree()), cmp.Or(to, s.EmptyTree()))
	if err != nil {
		return nil, err
	}
	return git.ParseChanges(string(raw))
}

// entries returns one level of a tree. The caller must not change it.
func (s *Store) entries(tree string) (map[string]git.Version, error) {
	if known, ok := s.trees[tree]; ok || tree == "" {
		return known, nil
	}
	data, err := s.Read(tree + "^{tree}")
	if err != nil {
		return nil, err
	}
	entries, width := map[string]git.Version{}, len(tree)/2
	for len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		kind, name, ok := strings.Cut(string(header), " ")
		if !ok || len(rest) < width {
			return nil, git.ErrMalformed
		}
		entries[name], data = git.Version{Mode: git.Mode(strings.TrimPrefix(kind, "0")), ID: hex.EncodeToString(rest[:width])}, rest[width:]
	}
	if s.trees == nil {
		s.trees = map[string]map[string]git.Version{}
	}
	s.trees[tree] = entries
	return entries, nil
}

// Lookup returns the file or submodule at a path. A folder counts as absent.
func (s *Store) Lookup(tree, path string) (git.Version, error) {
	name, rest, deeper := strings.Cut(path, "/")
	entries, err := s.entries(tree)
	switch entry := entries[name]; {
	case err != nil || deeper != (entry.Mode == git.Subtree):
		return git.Version{}, err
	case deeper:
		return s.Lookup(entry.ID, rest)
	default:
		return entry, nil
	}
}

// Edit returns the tree in which each change's path has its After version.
// Where a file and a folder want one name the change wins, and displaced has that name.
func (s *Store) Edit(tree string, changes []git.Change) (edited string, displaced []string, err error) {
	entries, err := s.entries(tree)
	if err != nil {
		return "", nil, err
	}
	next := map[string]git.Version{}
	maps.Copy(next, entries)
	added, below := map[string]git.Version{}, map[string][]git.Change{}
	for _, c := range changes {
		switch name, rest, deeper := strings.Cut(c.Path, "/"); {
		case deeper:
			below[name] = append(below[name], git.Change{Path: rest, After: c.After})
		case !c.After.Absent():
			added[name] = c.After
		case next[name].Mode != git.Subtree:
			delete(next, name)
		}
	}
	for name, inner := range below {
		old := next[name]
		if old.Mode != git.Subtree {
			old.ID = ""
		}
		id, lost, err := s.Edit(old.ID, inner)
		if err != nil {
			return "", nil, err
		}
		for _, path := range lost {
			displaced = append(displaced, name+"/"+path)
		}
		if id != s.EmptyTree() {
			if next[name] = (git.Version{Mode: git.Subtree, ID: id}); !old.Absent() && old.Mode != git.Subtree {
				displaced = append(displaced, name)
			}
		} else if old.Mode == git.Subtree {
			delete(next, name)
		}
	}
	for name, v := range added {
		if next[name].Mode == git.Subtree {
			displaced = append(displaced, name)
		}
		next[name] = v
	}
	edited, err = s.addTree(next)
	return edited, displaced, err
}

// Overlay is edit, for callers that want the changes to win.
func (s *Store) Overlay(tree string, changes []git.Change) (string, error) {
	edited, _, err := s.Edit(tree, changes)
	return edited, err
}

func (s *Store) addTree(entries map[string]git.Version) (string, error) {
	// Git sorts a folder as if its name ended with a slash.
	key := func(name string) string {
		if entries[name].Mode == git.Subtree {
			return name + "/"
		}
		return name
	}
	var data []byte
	for _, name := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return strings.Compare(key(a), key(b)) }) {
		var err error
		if data, err = hex.AppendDecode(append(data, string(entries[name].Mode)+" "+name+"\x00"...), []byte(entries[name].ID)); err != nil {
			return "", err
		}
	}
	return s.AddBytes("tree", data)
}
