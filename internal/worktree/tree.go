package worktree

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"maps"
	"slices"
	"strings"
)

// In this file a tree is named by its own id or by a commit's, and "" is the empty tree.

func (s *store) emptyTree() string {
	id, _ := s.identify("tree", 0, strings.NewReader(""), io.Discard) // nothing can fail
	return id
}

// diff lists the files that differ between two trees.
func (s *store) diff(ctx context.Context, from, to string) ([]change, error) {
	if from == to {
		return nil, nil
	}
	raw, err := s.git().output(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none", cmp.Or(from, s.emptyTree()), cmp.Or(to, s.emptyTree()))
	if err != nil {
		return nil, err
	}
	return parseChanges(string(raw))
}

// entries returns one level of a tree. The caller must not change it.
func (s *store) entries(tree string) (map[string]version, error) {
	if known, ok := s.trees[tree]; ok || tree == "" {
		return known, nil
	}
	data, err := s.read(tree + "^{tree}")
	if err != nil {
		return nil, err
	}
	entries, width := map[string]version{}, len(tree)/2
	for len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		kind, name, ok := strings.Cut(string(header), " ")
		if !ok || len(rest) < width {
			return nil, errMalformed
		}
		entries[name], data = version{mode(strings.TrimPrefix(kind, "0")), hex.EncodeToString(rest[:width])}, rest[width:]
	}
	if s.trees == nil {
		s.trees = map[string]map[string]version{}
	}
	s.trees[tree] = entries
	return entries, nil
}

// lookup returns the file or submodule at a path. A folder counts as absent.
func (s *store) lookup(tree, path string) (version, error) {
	name, rest, deeper := strings.Cut(path, "/")
	entries, err := s.entries(tree)
	switch entry := entries[name]; {
	case err != nil || deeper != (entry.Mode == subtree):
		return version{}, err
	case deeper:
		return s.lookup(entry.ID, rest)
	default:
		return entry, nil
	}
}

// edit returns the tree in which each change's path has its After version.
// Where a file and a folder want one name the change wins, and displaced has that name.
func (s *store) edit(tree string, changes []change) (edited string, displaced []string, err error) {
	entries, err := s.entries(tree)
	if err != nil {
		return "", nil, err
	}
	next := map[string]version{}
	maps.Copy(next, entries)
	added, below := map[string]version{}, map[string][]change{}
	for _, c := range changes {
		switch name, rest, deeper := strings.Cut(c.Path, "/"); {
		case deeper:
			below[name] = append(below[name], change{Path: rest, After: c.After})
		case !c.After.absent():
			added[name] = c.After
		case next[name].Mode != subtree:
			delete(next, name)
		}
	}
	for name, inner := range below {
		old := next[name]
		if old.Mode != subtree {
			old.ID = ""
		}
		id, lost, err := s.edit(old.ID, inner)
		if err != nil {
			return "", nil, err
		}
		for _, path := range lost {
			displaced = append(displaced, name+"/"+path)
		}
		if id != s.emptyTree() {
			if next[name] = (version{subtree, id}); !old.absent() && old.Mode != subtree {
				displaced = append(displaced, name)
			}
		} else if old.Mode == subtree {
			delete(next, name)
		}
	}
	for name, v := range added {
		if next[name].Mode == subtree {
			displaced = append(displaced, name)
		}
		next[name] = v
	}
	edited, err = s.addTree(next)
	return edited, displaced, err
}

// overlay is edit, for callers that want the changes to win.
func (s *store) overlay(tree string, changes []change) (string, error) {
	edited, _, err := s.edit(tree, changes)
	return edited, err
}

func (s *store) addTree(entries map[string]version) (string, error) {
	// Git sorts a folder as if its name ended with a slash.
	key := func(name string) string {
		if entries[name].Mode == subtree {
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
	return s.addBytes("tree", data)
}
