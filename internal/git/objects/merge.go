package objects

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"legate/internal/git"
)

// MaxMerged is the size past which a file is not merged line by line.
const MaxMerged = 64 << 20

// The ways to settle a conflict between lines, as flags of `git merge-file`.
const (
	PreferTheirs = "--theirs"
	KeepBoth     = "--union"
)

// Merge combines two descendants of base. If they conflict, merged is the file
// with markers, or absent where there can be none. PreferTheirs never conflicts.
func (s *Store) Merge(ctx context.Context, base, ours, theirs git.Version, flags ...string) (merged git.Version, clean bool, err error) {
	switch {
	case ours == base || ours == theirs:
		return theirs, true, nil
	case theirs == base:
		return ours, true, nil
	case ours.IsFile() && theirs.IsFile() && (base.IsFile() || base.Absent()):
		if merged.Mode = ours.Mode; theirs.Mode != base.Mode {
			merged.Mode = theirs.Mode
		}
		if merged.ID, clean, err = s.mergeContent(ctx, base.ID, ours.ID, theirs.ID, flags); err != nil || merged.ID != "" {
			return merged, clean, err
		}
	}
	if slices.Contains(flags, PreferTheirs) {
		return theirs, true, nil
	}
	return git.Version{}, false, nil
}

// mergeContent returns no id for files that are not text.
func (s *Store) mergeContent(ctx context.Context, base, ours, theirs string, flags []string) (id string, clean bool, err error) {
	switch {
	case ours == base || ours == theirs:
		return theirs, true, nil
	case theirs == base:
		return ours, true, nil
	}
	dir, err := os.MkdirTemp(s.Dir, "merge-")
	if err != nil {
		return "", false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	args := append([]string{"merge-file", "--stdout"}, flags...)
	for i, id := range []string{ours, base, theirs} {
		text, isText, err := s.Text(id)
		if err != nil || !isText {
			return "", false, err
		}
		file := filepath.Join(dir, string(rune('a'+i)))
		if err := os.WriteFile(file, text, 0o600); err != nil {
			return "", false, err
		}
		args = append(args, file)
	}
	text, err := s.Git().Output(ctx, args...)
	if conflicts := git.ExitCode(err); err != nil && (conflicts <= 0 || conflicts >= git.Refused) {
		return "", false, err
	}
	clean = err == nil
	id, err = s.AddBytes("blob", text)
	return id, clean, err
}

// Text reads a blob that can be merged by lines. The id "" is empty.
func (s *Store) Text(id string) (text []byte, isText bool, err error) {
	if id == "" {
		return nil, true, nil
	}
	err = s.Stream(id, func(size int64, content io.Reader) (err error) {
		if size <= MaxMerged {
			text, err = io.ReadAll(content)
			isText = bytes.IndexByte(text, 0) < 0
		}
		return err
	})
	return text, isText, err
}

// Absorb merges changes into a tree. They win every conflict.
func (s *Store) Absorb(ctx context.Context, tree string, changes []git.Change) (string, error) {
	edits := slices.Clone(changes)
	for i, c := range changes {
		ours, err := s.Lookup(tree, c.Path)
		if err != nil {
			return "", err
		}
		if edits[i].After, _, err = s.Merge(ctx, c.Before, ours, c.After, PreferTheirs); err != nil {
			return "", err
		}
	}
	return s.Overlay(tree, edits)
}
