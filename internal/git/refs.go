package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/sets"
)

// The names, and starts of names, that have a meaning to git.
const (
	Head         = "HEAD"
	StashRef     = "refs/stash"
	BranchPrefix = "refs/heads/"
	RemotePrefix = "refs/remotes/"
)

// Refs are all the names that a repository gives to commits.
type Refs struct {
	// Head is the name of the current branch, or a commit's id if there is none.
	Head string
	// Tips maps each ref but the stash to its object.
	Tips map[string]string
	// Elsewhere holds the branches that are checked out in another worktree.
	Elsewhere map[string]bool
	// Stashes are newest first.
	Stashes []Commit
}

// Commit is a commit and the first line of its message.
type Commit struct{ ID, Subject string }

// Commit returns that of HEAD, or "" before the first.
func (r Refs) Commit() string {
	if IsID(r.Head) {
		return r.Head
	}
	return r.Tips[r.Head]
}

// All lists the objects that HEAD and the refs keep, apart from stashes.
func (r Refs) All() []string {
	return slices.DeleteFunc(sets.Sorted(slices.Collect(maps.Values(r.Tips)), []string{r.Commit()}), func(id string) bool { return id == "" })
}

// Refs reads HEAD, the refs and the stashes.
func (r Repository) Refs(ctx context.Context) (found Refs, err error) {
	listing, err := r.Output(ctx, "for-each-ref", "--format=%(objectname)%00%(HEAD)%00%(symref)%00%(refname)%00%(worktreepath)%00")
	if err != nil {
		return found, err
	}
	found.Tips, found.Elsewhere = map[string]string{}, map[string]bool{}
	for fields := range slices.Chunk(strings.Split(string(listing), "\x00"), 5) {
		if len(fields) < 5 || fields[2] != "" {
			continue // the last newline, or an alias of another ref
		}
		id, name := strings.TrimSpace(fields[0]), fields[3]
		if !IsID(id) {
			return found, ErrMalformed
		}
		found.Tips[name] = id
		if fields[1] == "*" {
			found.Head = name
		} else if fields[4] != "" && files.Resolve(fields[4]) != r.Dir {
			found.Elsewhere[name] = true
		}
	}
	if found.Head == "" {
		if found.Head, err = r.Line(ctx, "symbolic-ref", "--quiet", Head); ExitCode(err) == 1 {
			found.Head, err = r.Commit(ctx, Head)
		}
	}
	if err == nil && found.Tips[StashRef] != "" {
		delete(found.Tips, StashRef)
		found.Stashes, err = r.stashes(ctx)
	}
	return found, err
}

func (r Repository) stashes(ctx context.Context) (stashes []Commit, err error) {
	listing, err := r.Output(ctx, "rev-list", "--walk-reflogs", "--format=%H %s", StashRef, "--")
	for line := range strings.Lines(string(listing)) {
		if id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); IsID(id) {
			stashes = append(stashes, Commit{id, subject})
		}
	}
	return stashes, err
}

// RefChange is a ref that was moved, deleted (New is empty) or created (Old is
// empty). For HEAD the two are names of branches, or ids where it was detached.
type RefChange struct{ Name, Old, New string }

// String describes the change for the user.
func (r RefChange) String() string {
	switch {
	case r.Name == Head:
		return fmt.Sprintf("switched HEAD from %s to %s", Describe(r.Old), Describe(r.New))
	case r.New == "":
		return fmt.Sprintf("deleted %s (was %s)", Describe(r.Name), Short(r.Old))
	case r.Old == "":
		return fmt.Sprintf("created %s (at %s)", Describe(r.Name), Short(r.New))
	}
	return fmt.Sprintf("moved %s from %s to %s", Describe(r.Name), Short(r.Old), Short(r.New))
}

// Reversed returns the change that takes r back.
func (r RefChange) Reversed() RefChange { return RefChange{r.Name, r.New, r.Old} }

// Describe names a ref or a commit for the user, as in "branch main".
func Describe(name string) string {
	for prefix, kind := range map[string]string{BranchPrefix: "branch ", "refs/tags/": "tag ", RemotePrefix: "remote branch "} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return kind + rest
		}
	}
	switch {
	case strings.HasPrefix(name, StashRef):
		return "stash"
	case IsID(name):
		return "commit " + Short(name)
	}
	return name
}

// ChangesTo lists what was lost or moved between two moments. It leaves out new
// refs, and the moves that a fetch or work in another worktree makes.
func (r Refs) ChangesTo(later Refs) (changes []RefChange) {
	if r.Head != later.Head {
		changes = append(changes, RefChange{Head, r.Head, later.Head})
	}
	if r.Commit() == "" && later.Tips[r.Head] != "" {
		changes = append(changes, RefChange{r.Head, "", later.Tips[r.Head]})
	}
	for _, name := range sets.Keys(r.Tips) {
		elsewhere := strings.HasPrefix(name, RemotePrefix) || strings.HasPrefix(name, "refs/prefetch/") || r.Elsewhere[name] || later.Elsewhere[name]
		if now := later.Tips[name]; now != r.Tips[name] && (now == "" || !elsewhere) {
			changes = append(changes, RefChange{name, r.Tips[name], now})
		}
	}
	for _, stash := range slices.Backward(r.Stashes) {
		if !later.HasStash(stash.ID) {
			changes = append(changes, RefChange{StashRef, stash.ID, ""})
		}
	}
	return changes
}

// HasStash reports whether one of the stashes is this commit.
func (r Refs) HasStash(id string) bool {
	return slices.ContainsFunc(r.Stashes, func(stash Commit) bool { return stash.ID == id })
}

// At returns the value that a change of this name compares with.
func (r Refs) At(name string) string {
	if name == Head {
		return r.Head
	}
	return r.Tips[name]
}

// ChangeRefs makes the changes that are not yet made, and fails on a ref that
// has neither value. A stash can only be brought back.
func (r Repository) ChangeRefs(ctx context.Context, changes []RefChange, reason string) error {
	reason = "legate: " + reason
	now, err := r.Refs(ctx)
	for _, c := range changes {
		switch {
		case err != nil:
			return err
		case c.Name == StashRef:
			if c.New != "" && !now.HasStash(c.New) {
				subject, _ := r.Line(ctx, "rev-list", "--max-count=1", "--format=%s", c.New) // it is only a label
				_, subject, _ = strings.Cut(subject, "\n")
				err = r.Run(ctx, "update-ref", "--create-reflog", "-m", cmp.Or(subject, reason), StashRef, c.New)
			}
		case now.At(c.Name) == c.New:
		case now.At(c.Name) != c.Old:
			err = api.Errorf(api.Conflict, "%s has moved meanwhile", Describe(c.Name))
		case c.Name == Head && !IsID(c.New):
			err = r.Run(ctx, "symbolic-ref", "-m", reason, Head, c.New)
		case c.Name == Head:
			err = r.Run(ctx, "update-ref", "--no-deref", "-m", reason, Head, c.New)
		case c.New == "":
			err = r.Run(ctx, "update-ref", "-d", c.Name, c.Old)
		default:
			err = r.Run(ctx, "update-ref", "-m", reason, c.Name, c.New, c.Old)
		}
	}
	return err
}
