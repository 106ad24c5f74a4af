package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
)

// stages are the versions that an index has of one path: the first, or in a conflict the other three.
type stages [4]git.Version

// entry is a path in the user's index. The zero entry is whatever HEAD has.
type entry struct {
	Staged bool
	Stages stages
}

// entryChange is a path whose entry differs between two moments.
type entryChange struct {
	Path          string
	Before, After entry
}

func entryChanges(before, after map[string]entry) (changes []entryChange) {
	for _, name := range sets.Sorted(sets.Keys(before), sets.Keys(after)) {
		if before[name] != after[name] {
			changes = append(changes, entryChange{name, before[name], after[name]})
		}
	}
	return changes
}

// keepStaged adds to a step's changes one that leaves as it is each of its files that was staged before
// it. Undo then does not take that entry for the step's own version, staged since.
func keepStaged(changes []entryChange, before map[string]entry, paths []string) []entryChange {
	listed := map[string]bool{}
	for _, c := range changes {
		listed[c.Path] = true
	}
	for _, name := range paths {
		if was := before[name]; was.Staged && !listed[name] {
			changes = append(changes, entryChange{name, was, was})
		}
	}
	return changes
}

// staged returns the entries that differ from a commit, which may be "".
func (op *operation) staged(ctx context.Context, repo git.Repository, head string) (map[string]entry, error) {
	raw, err := repo.Output(ctx, "diff-index", "--cached", "-z", "--raw", "--no-renames", "--no-abbrev", "--ita-invisible-in-index", cmp.Or(head, op.store.EmptyTree()), "--")
	if err != nil {
		return nil, err
	}
	changes, err := git.ParseChanges(string(raw))
	entries := map[string]entry{}
	for _, c := range changes {
		entries[c.Path] = entry{true, stages{c.After}}
	}
	if err != nil || !strings.Contains(string(raw), " U\x00") {
		return entries, err
	}
	unmerged, err := repo.List(ctx, "ls-files", "-z", "--unmerged")
	for _, line := range unmerged {
		header, name, _ := strings.Cut(line, "\t")
		if fields, found := strings.Fields(header), entries[name]; found.Staged && len(fields) == 3 {
			stage, _ := strconv.Atoi(fields[2]) // git prints 1, 2 or 3
			found.Stages[stage] = git.Version{Mode: git.Mode(fields[0]), ID: fields[1]}
			entries[name] = found
		}
	}
	return entries, err
}

var errBranchMoved = api.Errorf(api.Conflict, "nothing was changed, since your branch has moved meanwhile: try again")

// stagedAt is staged, but refuses once HEAD has left the commit: what the user has committed since would look staged.
func (op *operation) stagedAt(ctx context.Context, repo git.Repository, head string) (map[string]entry, error) {
	entries, err := op.staged(ctx, repo, head)
	now, refsErr := repo.Refs(ctx)
	if err = cmp.Or(err, refsErr); err == nil && now.Commit() != head {
		return nil, errBranchMoved
	}
	return entries, err
}

// indexMove makes the user's index follow HEAD from one commit to another, either
// of which may be "". It keeps what is staged, apart from the paths in Edits.
type indexMove struct {
	From, To string
	Edits    []indexEdit
}

// indexEdit has a path's stages on both sides of a move, and its version in each side's commit.
type indexEdit struct {
	Path          string
	Before, After stages
	From, To      git.Version
}

func (m indexMove) empty() bool { return m.From == m.To && len(m.Edits) == 0 }

func (m indexMove) reversed() indexMove {
	back := indexMove{From: m.To, To: m.From}
	for _, e := range m.Edits {
		back.Edits = append(back.Edits, indexEdit{e.Path, e.After, e.Before, e.To, e.From})
	}
	return back
}

// planIndex returns the move after which the entries that are staged now are as
// wanted. It refuses if one that stays is in the way. The store must have both commits.
func (op *operation) planIndex(from, to string, now, wanted map[string]entry) (indexMove, error) {
	move := indexMove{From: from, To: to}
	var blocked []string
	for _, name := range sets.Sorted(sets.Keys(now), sets.Keys(wanted)) {
		if from == to && now[name] == wanted[name] {
			continue
		}
		old, oldErr := op.store.Lookup(from, name)
		next, nextErr := op.store.Lookup(to, name)
		switch {
		case oldErr != nil || nextErr != nil:
			return move, cmp.Or(oldErr, nextErr)
		case now[name] != wanted[name]:
			move.Edits = append(move.Edits, indexEdit{name, now[name].over(old), wanted[name].over(next), old, next})
		case next != old && now[name].Stages != stages{next}:
			blocked = append(blocked, name)
		}
	}
	if len(blocked) > 0 {
		return move, api.Errorf(api.Conflict, "nothing was changed, since these files have staged changes in %s: %s. Commit or unstage those first", op.Source, listed(blocked))
	}
	return move, nil
}

// over returns an entry's stages, given HEAD's version of its path.
func (e entry) over(committed git.Version) stages {
	if e.Staged {
		return e.Stages
	}
	return stages{committed}
}

// moveIndex can be repeated. It waits a moment for an index that is locked, as by an editor's `git status`.
func (op *operation) moveIndex(ctx context.Context, repo git.Repository, move indexMove) error {
	if move.empty() {
		return nil
	}
	g, err := repo.WithoutFilters(ctx)
	if err != nil {
		return err
	}
	run := func(g git.Runner, args ...string) error {
		for wait := 20 * time.Millisecond; ; wait *= 2 {
			if err := g.Run(ctx, args...); err == nil || wait > time.Second || !strings.Contains(err.Error(), "index.lock") {
				return err
			}
			time.Sleep(wait)
		}
	}
	empty := op.store.EmptyTree()
	setEntries := func(choose func(indexEdit) stages) error {
		var lines []string
		for _, edit := range move.Edits {
			lines = append(lines, "0 "+empty+"\t"+edit.Path) // the mode 0 removes every stage
			for stage, v := range choose(edit) {
				if !v.Absent() {
					lines = append(lines, fmt.Sprintf("%s %s %d\t%s", v.Mode, v.ID, stage, edit.Path))
				}
			}
		}
		if len(lines) == 0 {
			return nil
		}
		return run(g.ReadingPaths(lines), "update-index", "-z", "--index-info")
	}
	if move.From != move.To {
		// Git moves the index only over entries that agree with one of the two commits.
		if err := setEntries(func(e indexEdit) stages { return stages{e.To} }); err != nil {
			return err
		}
		if err := run(g, "read-tree", "-i", "-m", "--no-recurse-submodules", cmp.Or(move.From, empty), cmp.Or(move.To, empty)); err != nil {
			return err
		}
	}
	return setEntries(func(e indexEdit) stages { return e.After })
}

// revertIndex adds to a journal the move that takes back what the layers staged or
// unstaged, where that has not changed since. Its notes name the files that this affects.
func (op *operation) revertIndex(ctx context.Context, repo git.Repository, from, to string, layers []step, j *journal) (made []entryChange, notes []string, err error) {
	now, err := op.stagedAt(ctx, repo, from)
	if err != nil {
		return nil, nil, err
	}
	wanted := maps.Clone(now)
	for _, edit := range j.Edits {
		if j.Reason == undone && now[edit.Path] == (entry{true, stages{edit.Before}}) {
			delete(wanted, edit.Path) // the user has since staged the version that is being taken back
		}
	}
	seen := maps.Clone(now)
	for _, layer := range layers {
		for _, c := range layer.Index {
			if seen[c.Path] == c.After {
				seen[c.Path], wanted[c.Path] = c.Before, c.Before
			}
		}
	}
	if made = entryChanges(now, wanted); len(made) > 0 {
		if err := op.link(repo.Common, true); err != nil {
			return nil, nil, err
		}
	}
	var restored, gone []string
	for _, c := range made {
		if !op.restoreObjects(ctx, repo, c.After) {
			gone, wanted[c.Path] = append(gone, c.Path), entry{}
		} else if c.After.Staged {
			restored = append(restored, c.Path)
		}
	}
	if len(restored) > 0 {
		notes = append(notes, "git's index again has what it had of "+listed(restored))
	}
	if len(gone) > 0 {
		notes = append(notes, "git has deleted the staged version of "+listed(gone))
	}
	j.Index, err = op.planIndex(from, to, now, wanted)
	return entryChanges(now, wanted), notes, err
}

// restoreObjects gives the repository an entry's blobs, which a gc may have deleted, and reports whether it has them.
func (op *operation) restoreObjects(ctx context.Context, repo git.Repository, e entry) bool {
	return !slices.ContainsFunc(e.Stages[:], func(v git.Version) bool {
		if v.Absent() || v.Mode == git.Submodule || repo.Has(ctx, v.ID) {
			return false
		}
		content, err := op.store.Read(v.ID)
		return err != nil || repo.Reading(content).Run(ctx, "hash-object", "-w", "--stdin", "--no-filters") != nil
	})
}

// stagedMemo spares a turn the reading of an index that has not changed.
type stagedMemo struct {
	Index   files.Stamp
	Head    string
	Entries map[string]entry
}

// watchStaged is staged, for the two ends of a turn in place. It needs the folder's lock.
func (op *operation) watchStaged(ctx context.Context, repo git.Repository, head string) (_ stagedMemo, err error) {
	path, now := filepath.Join(op.store.Dir, "staged"), stagedMemo{Index: files.StampOf(filepath.Join(repo.GitDir, "index")), Head: head}
	var known stagedMemo
	if record.Load(path, &known) == nil && known.Index == now.Index && known.Head == head {
		return known, nil
	}
	if now.Entries, err = op.staged(ctx, repo, head); err == nil {
		_ = record.Save(path, now, record.Unsynced) // without it the index is read again
	}
	return now, err
}
