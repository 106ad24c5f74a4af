package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
)

const (
	headRef      = "HEAD"
	stashRef     = "refs/stash"
	branchPrefix = "refs/heads/"
	remotePrefix = "refs/remotes/"
)

// refs are all the names that a repository gives to commits.
type refs struct {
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

// commit returns that of HEAD, or "" before the first.
func (r refs) commit() string {
	if isObjectID(r.Head) {
		return r.Head
	}
	return r.Tips[r.Head]
}

// all lists the objects that HEAD and the refs keep, apart from stashes.
func (r refs) all() []string {
	return slices.DeleteFunc(sorted(slices.Collect(maps.Values(r.Tips)), []string{r.commit()}), func(id string) bool { return id == "" })
}

func (r repository) refs(ctx context.Context) (found refs, err error) {
	listing, err := r.output(ctx, "for-each-ref", "--format=%(objectname)%00%(HEAD)%00%(symref)%00%(refname)%00%(worktreepath)%00")
	if err != nil {
		return found, err
	}
	found.Tips, found.Elsewhere = map[string]string{}, map[string]bool{}
	for fields := range slices.Chunk(strings.Split(string(listing), "\x00"), 5) {
		if len(fields) < 5 || fields[2] != "" {
			continue // the last newline, or an alias of another ref
		}
		id, name := strings.TrimSpace(fields[0]), fields[3]
		if !isObjectID(id) {
			return found, errMalformed
		}
		found.Tips[name] = id
		if fields[1] == "*" {
			found.Head = name
		} else if fields[4] != "" && files.Resolve(fields[4]) != r.dir {
			found.Elsewhere[name] = true
		}
	}
	if found.Head == "" {
		if found.Head, err = r.line(ctx, "symbolic-ref", "--quiet", headRef); exitCode(err) == 1 {
			found.Head, err = r.commit(ctx, headRef)
		}
	}
	if err == nil && found.Tips[stashRef] != "" {
		delete(found.Tips, stashRef)
		found.Stashes, err = r.stashes(ctx)
	}
	return found, err
}

func (r repository) stashes(ctx context.Context) (stashes []Commit, err error) {
	listing, err := r.output(ctx, "rev-list", "--walk-reflogs", "--format=%H %s", stashRef, "--")
	for line := range strings.Lines(string(listing)) {
		if id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); isObjectID(id) {
			stashes = append(stashes, Commit{id, subject})
		}
	}
	return stashes, err
}

// RefChange is a ref that was moved, deleted (New is empty) or created (Old is
// empty). For HEAD the two are names of branches, or ids where it was detached.
type RefChange struct{ Name, Old, New string }

func (r RefChange) String() string {
	switch {
	case r.Name == headRef:
		return fmt.Sprintf("switched HEAD from %s to %s", describeRef(r.Old), describeRef(r.New))
	case r.New == "":
		return fmt.Sprintf("deleted %s (was %s)", describeRef(r.Name), short(r.Old))
	case r.Old == "":
		return fmt.Sprintf("created %s (at %s)", describeRef(r.Name), short(r.New))
	}
	return fmt.Sprintf("moved %s from %s to %s", describeRef(r.Name), short(r.Old), short(r.New))
}

func (r RefChange) reversed() RefChange { return RefChange{r.Name, r.New, r.Old} }

func describeRef(name string) string {
	for prefix, kind := range map[string]string{branchPrefix: "branch ", "refs/tags/": "tag ", remotePrefix: "remote branch "} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return kind + rest
		}
	}
	switch {
	case strings.HasPrefix(name, stashRef):
		return "stash"
	case isObjectID(name):
		return "commit " + short(name)
	}
	return name
}

// changesTo lists what was lost or moved between two moments. It leaves out new
// refs, and the moves that a fetch or work in another worktree makes.
func (r refs) changesTo(later refs) (changes []RefChange) {
	if r.Head != later.Head {
		changes = append(changes, RefChange{headRef, r.Head, later.Head})
	}
	if r.commit() == "" && later.Tips[r.Head] != "" {
		changes = append(changes, RefChange{r.Head, "", later.Tips[r.Head]})
	}
	for _, name := range keysOf(r.Tips) {
		elsewhere := strings.HasPrefix(name, remotePrefix) || strings.HasPrefix(name, "refs/prefetch/") || r.Elsewhere[name] || later.Elsewhere[name]
		if now := later.Tips[name]; now != r.Tips[name] && (now == "" || !elsewhere) {
			changes = append(changes, RefChange{name, r.Tips[name], now})
		}
	}
	for _, stash := range slices.Backward(r.Stashes) {
		if !later.hasStash(stash.ID) {
			changes = append(changes, RefChange{stashRef, stash.ID, ""})
		}
	}
	return changes
}

func (r refs) hasStash(id string) bool {
	return slices.ContainsFunc(r.Stashes, func(stash Commit) bool { return stash.ID == id })
}

// at returns the value that a change of this name compares with.
func (r refs) at(name string) string {
	if name == headRef {
		return r.Head
	}
	return r.Tips[name]
}

// changeRefs makes the changes that are not yet made, and fails on a ref that
// has neither value. A stash can only be brought back.
func (r repository) changeRefs(ctx context.Context, changes []RefChange, reason string) error {
	reason = "legate: " + reason
	now, err := r.refs(ctx)
	for _, c := range changes {
		switch {
		case err != nil:
			return err
		case c.Name == stashRef:
			if c.New != "" && !now.hasStash(c.New) {
				subject, _ := r.line(ctx, "rev-list", "--max-count=1", "--format=%s", c.New) // it is only a label
				_, subject, _ = strings.Cut(subject, "\n")
				err = r.run(ctx, "update-ref", "--create-reflog", "-m", cmp.Or(subject, reason), stashRef, c.New)
			}
		case now.at(c.Name) == c.New:
		case now.at(c.Name) != c.Old:
			err = api.Errorf(api.Conflict, "%s has moved meanwhile", describeRef(c.Name))
		case c.Name == headRef && !isObjectID(c.New):
			err = r.run(ctx, "symbolic-ref", "-m", reason, headRef, c.New)
		case c.Name == headRef:
			err = r.run(ctx, "update-ref", "--no-deref", "-m", reason, headRef, c.New)
		case c.New == "":
			err = r.run(ctx, "update-ref", "-d", c.Name, c.Old)
		default:
			err = r.run(ctx, "update-ref", "-m", reason, c.Name, c.New, c.Old)
		}
	}
	return err
}
