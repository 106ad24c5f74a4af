package disk

import (
	"context"
	"os"
	"strings"

	"legate/internal/git"
	"legate/internal/sets"
)

// Plan works out how the files of a folder must change to take in changes that were made elsewhere.
type Plan struct {
	Dir
	// Edits lead from each file as it is on disk to what it should be.
	Edits map[string]*git.Change
	// Skipped are paths that a sparse checkout leaves out, so that their absence is no deletion.
	Skipped map[string]bool
	// Conflicts holds the change that did not fit, and marked the text with markers, if there is one.
	Conflicts map[string]git.Change
	Marked    map[string]git.Version
	// Labels name the two sides in those markers, as flags of `git merge-file`.
	Labels []string
}

// NewPlan returns a plan without edits.
func NewPlan(d Dir) *Plan {
	return &Plan{Dir: d, Edits: map[string]*git.Change{}, Conflicts: map[string]git.Change{}, Marked: map[string]git.Version{}}
}

// Add merges changes on top of those added before.
func (p *Plan) Add(ctx context.Context, changes []git.Change) error {
	removed := map[string]string{}
	for _, c := range changes {
		if c.After.Absent() {
			removed[strings.ToLower(c.Path)] = c.Path
		}
	}
	for _, c := range changes {
		edit := p.Edits[c.Path]
		if edit == nil {
			edit = &git.Change{Path: c.Path, Perm: p.perm(c.Path)}
			if other, ok := removed[strings.ToLower(c.Path)]; !ok || !p.isAlias(c.Path, other) {
				var err error
				if edit.Before, err = p.Read(c.Path, c.Before, c.After); err != nil {
					return err
				}
			}
			edit.After, p.Edits[c.Path] = edit.Before, edit
		}
		if edit.Perm == 0 {
			edit.Perm = c.Perm
		}
		ours := edit.After
		if ours.Absent() && p.Skipped[c.Path] {
			ours = c.Before
		}
		switch merged, clean, err := p.Store.Merge(ctx, c.Before, ours, c.After, p.Labels...); {
		case err != nil:
			return err
		case clean:
			edit.After = merged
		default:
			p.Conflicts[c.Path], p.Marked[c.Path] = c, merged
		}
	}
	return ctx.Err()
}

// isAlias reports whether two spellings name one file, as on a disk that ignores letter case.
func (p *Plan) isAlias(name, other string) bool {
	a, _ := p.Root.Lstat(name)
	b, _ := p.Root.Lstat(other)
	return name != other && os.SameFile(a, b)
}

// Finish returns the edits, after moving those that a file or folder is in the way of to the conflicts.
func (p *Plan) Finish() (edits []git.Change) {
	removed := map[string]bool{}
	for name, edit := range p.Edits {
		removed[name] = edit.After.Absent()
	}
	for _, name := range sets.Keys(p.Edits) {
		switch edit := *p.Edits[name]; {
		case edit.Before == edit.After:
		case edit.Before.Absent() && p.obstructed(name, removed):
			p.Conflicts[name], p.Marked[name] = edit, git.Version{}
		default:
			edits = append(edits, edit)
		}
	}
	return edits
}
