package worktree

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxMerged is the size past which a file is not merged line by line.
const maxMerged = 64 << 20

// The ways to settle a conflict between lines, as flags of `git merge-file`.
const (
	preferTheirs = "--theirs"
	keepBoth     = "--union"
)

// merge combines two descendants of base. If they conflict, merged is the file
// with markers, or absent where there can be none. preferTheirs never conflicts.
func (s *store) merge(ctx context.Context, base, ours, theirs version, flags ...string) (merged version, clean bool, err error) {
	switch {
	case ours == base || ours == theirs:
		return theirs, true, nil
	case theirs == base:
		return ours, true, nil
	case ours.isFile() && theirs.isFile() && (base.isFile() || base.absent()):
		if merged.Mode = ours.Mode; theirs.Mode != base.Mode {
			merged.Mode = theirs.Mode
		}
		if merged.ID, clean, err = s.mergeContent(ctx, base.ID, ours.ID, theirs.ID, flags); err != nil || merged.ID != "" {
			return merged, clean, err
		}
	}
	if slices.Contains(flags, preferTheirs) {
		return theirs, true, nil
	}
	return version{}, false, nil
}

// mergeContent returns no id for files that are not text.
func (s *store) mergeContent(ctx context.Context, base, ours, theirs string, flags []string) (id string, clean bool, err error) {
	switch {
	case ours == base || ours == theirs:
		return theirs, true, nil
	case theirs == base:
		return ours, true, nil
	}
	dir, err := os.MkdirTemp(s.dir, "merge-")
	if err != nil {
		return "", false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	args := append([]string{"merge-file", "--stdout"}, flags...)
	for i, id := range []string{ours, base, theirs} {
		text, isText, err := s.text(id)
		if err != nil || !isText {
			return "", false, err
		}
		file := filepath.Join(dir, string(rune('a'+i)))
		if err := os.WriteFile(file, text, 0o600); err != nil {
			return "", false, err
		}
		args = append(args, file)
	}
	text, err := s.git().output(ctx, args...)
	if conflicts := exitCode(err); err != nil && (conflicts <= 0 || conflicts >= gitRefused) {
		return "", false, err
	}
	clean = err == nil
	id, err = s.addBytes("blob", text)
	return id, clean, err
}

// text reads a blob that can be merged by lines. The id "" is empty.
func (s *store) text(id string) (text []byte, isText bool, err error) {
	if id == "" {
		return nil, true, nil
	}
	err = s.stream(id, func(size int64, content io.Reader) (err error) {
		if size <= maxMerged {
			text, err = io.ReadAll(content)
			isText = bytes.IndexByte(text, 0) < 0
		}
		return err
	})
	return text, isText, err
}

// absorb merges changes into a tree. They win every conflict.
func (s *store) absorb(ctx context.Context, tree string, changes []change) (string, error) {
	edits := slices.Clone(changes)
	for i, c := range changes {
		ours, err := s.lookup(tree, c.Path)
		if err != nil {
			return "", err
		}
		if edits[i].After, _, err = s.merge(ctx, c.Before, ours, c.After, preferTheirs); err != nil {
			return "", err
		}
	}
	return s.overlay(tree, edits)
}

// plan works out how the files of a folder must change to take in changes that were made elsewhere.
type plan struct {
	disk
	// edits lead from each file as it is on disk to what it should be.
	edits map[string]*change
	// skipped are paths that a sparse checkout leaves out, so that their absence is no deletion.
	skipped map[string]bool
	// conflicts holds the change that did not fit, and marked the text with markers, if there is one.
	conflicts map[string]change
	marked    map[string]version
	// labels name the two sides in those markers, as flags of `git merge-file`.
	labels []string
}

func newPlan(d disk) *plan {
	return &plan{disk: d, edits: map[string]*change{}, conflicts: map[string]change{}, marked: map[string]version{}}
}

// add merges changes on top of those added before.
func (p *plan) add(ctx context.Context, changes []change) error {
	removed := map[string]string{}
	for _, c := range changes {
		if c.After.absent() {
			removed[strings.ToLower(c.Path)] = c.Path
		}
	}
	for _, c := range changes {
		edit := p.edits[c.Path]
		if edit == nil {
			edit = &change{Path: c.Path, Perm: p.perm(c.Path)}
			if other, ok := removed[strings.ToLower(c.Path)]; !ok || !p.isAlias(c.Path, other) {
				var err error
				if edit.Before, err = p.read(c.Path, c.Before, c.After); err != nil {
					return err
				}
			}
			edit.After, p.edits[c.Path] = edit.Before, edit
		}
		if edit.Perm == 0 {
			edit.Perm = c.Perm
		}
		ours := edit.After
		if ours.absent() && p.skipped[c.Path] {
			ours = c.Before
		}
		switch merged, clean, err := p.store.merge(ctx, c.Before, ours, c.After, p.labels...); {
		case err != nil:
			return err
		case clean:
			edit.After = merged
		default:
			p.conflicts[c.Path], p.marked[c.Path] = c, merged
		}
	}
	return ctx.Err()
}

// isAlias reports whether two spellings name one file, as on a disk that ignores letter case.
func (p *plan) isAlias(name, other string) bool {
	a, _ := p.root.Lstat(name)
	b, _ := p.root.Lstat(other)
	return name != other && os.SameFile(a, b)
}

// finish returns the edits, after moving those that a file or folder is in the way of to the conflicts.
func (p *plan) finish() (edits []change) {
	removed := map[string]bool{}
	for name, edit := range p.edits {
		removed[name] = edit.After.absent()
	}
	for _, name := range keysOf(p.edits) {
		switch edit := *p.edits[name]; {
		case edit.Before == edit.After:
		case edit.Before.absent() && p.obstructed(name, removed):
			p.conflicts[name], p.marked[name] = edit, version{}
		default:
			edits = append(edits, edit)
		}
	}
	return edits
}
