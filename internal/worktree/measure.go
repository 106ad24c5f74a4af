package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"legate/internal/files"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
	"legate/internal/worktree/snapshot"
)

// measure fills in what an open turn has changed. It needs the folder's lock.
func (op *operation) measure(ctx context.Context, t *turn, written []string) error {
	if t.Inexact != "" {
		return op.measureByTime(ctx, t, written)
	}
	d, err := disk.Open(op.root(), op.store)
	if err != nil {
		return err
	}
	defer d.Close()
	m := measurement{operation: op, turn: t, disk: d, look: files.NewLooker(op.root()), died: op.stoppedBy(t)}
	var reading errgroup.Group
	if t.Opening.Refs.Head != "" {
		reading.Go(func() error { return m.compareRepository(ctx) })
	}
	m.now, m.ignoredNow, err = op.survey(ctx, t)
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return err
	}
	t.After = m.now.Tree
	if err := m.compareTrees(ctx); err != nil {
		return err
	}
	m.compareUnsaved()
	written = op.relative(written)
	m.compareIgnored(written)
	beyond := func(name string) bool { return !t.Opening.Reach.holds(name) }
	t.Step.Uncovered = slices.DeleteFunc(sets.Sorted(t.Step.Uncovered), beyond)
	t.Step.Changes = slices.DeleteFunc(t.Step.Changes, func(c git.Change) bool { return beyond(c.Path) })
	t.Step.Ignored = slices.DeleteFunc(t.Step.Ignored, func(c git.Change) bool { return beyond(c.Path) })
	t.Files = sets.Sorted(git.Paths(t.Step.Changes), git.Paths(t.Step.Ignored), t.Step.Uncovered)
	if changed := sets.Of(t.Files); len(t.Opening.Overlaps) > 0 { // another child may have staged the rest
		t.Step.Index = slices.DeleteFunc(t.Step.Index, func(c entryChange) bool { return !changed[c.Path] })
	}
	if t.Opening.Staged != nil {
		t.Step.Index = keepStaged(t.Step.Index, t.Opening.Staged.Entries, t.Files)
	}
	if deliberate := sets.Of(slices.Concat(written, op.Included)); !op.inPlace() {
		t.Authored = slices.DeleteFunc(slices.Clone(t.Step.Uncovered), func(name string) bool { return !deliberate[name] || !m.look.Stamp(name).Storable() })
	}
	if t.Step.Shared, err = op.sharedIn(ctx, t); err == nil && !m.died.IsZero() {
		m.spareLaterWork()
	}
	return err
}

// measurement compares the start of a turn with the present.
type measurement struct {
	*operation
	turn       *turn
	disk       disk.Dir
	look       files.Looker
	now        snapshot.Snapshot
	ignoredNow snapshot.IgnoredSet
	died       time.Time
}

func (m *measurement) uncovered(name string) {
	m.turn.Step.Uncovered = append(m.turn.Step.Uncovered, name)
}

func (m *measurement) touched(name string) bool { return m.look.Stamp(name).Changed >= m.turn.Started }

func (m *measurement) compareTrees(ctx context.Context) error {
	before := m.turn.Opening
	changes, err := m.store.Diff(ctx, m.turn.Before, m.turn.After)
	for _, c := range changes {
		if _, unsaved := before.Snapshot.Unsaved[c.Path]; unsaved {
			continue
		}
		if c.Before.Absent() && before.Ignored.Holds(c.Path) { // it is not new, only no longer ignored
			if before.Ignored.InFolder(c.Path) && m.touched(c.Path) {
				m.uncovered(c.Path)
			}
			continue
		}
		if now := m.look.Stamp(c.Path); c.After.Absent() && now.Storable() { // it is not gone, but ignored or large
			var err error
			if now.Size <= snapshot.MaxNewBytes {
				c.After, err = m.disk.Read(c.Path, c.Before)
			}
			if err != nil || c.After.Absent() {
				m.uncovered(c.Path)
				continue
			}
		}
		if c.Perm = before.Snapshot.Perms[c.Path]; c.Before != c.After {
			m.turn.Step.Changes = append(m.turn.Step.Changes, c)
		}
	}
	return err
}

func (m *measurement) compareUnsaved() {
	before, covered := m.turn.Opening, sets.Of(git.Paths(m.turn.Step.Changes))
	for name, then := range before.Snapshot.Unsaved {
		if m.look.Stamp(name) != then {
			m.uncovered(name)
		}
	}
	for name := range m.now.Unsaved {
		if _, known := before.Snapshot.Unsaved[name]; !known && !covered[name] && m.touched(name) {
			m.uncovered(name)
		}
	}
}

func (m *measurement) compareIgnored(written []string) {
	before := m.turn.Opening.Ignored
	for _, name := range sets.Keys(before.Files) {
		then, now := before.Files[name], m.look.Stamp(name)
		if now == then.Stamp {
			continue
		}
		if then.Saved.Absent() || now.Size > snapshot.MaxFile {
			m.uncovered(name)
		} else if v, err := m.disk.Read(name, then.Saved); err != nil {
			m.uncovered(name)
		} else if v != then.Saved {
			m.turn.Step.Ignored = append(m.turn.Step.Ignored, git.Change{Path: name, Before: then.Saved, After: v, Perm: then.Stamp.Mode.Perm()})
		}
	}
	for dir := range before.Folders {
		if m.look.Stamp(dir).Missing() {
			m.uncovered(dir + "/")
		}
	}
	covered := sets.Of(git.Paths(m.turn.Step.Changes))
	for name := range m.ignoredNow.Files {
		if _, known := before.Files[name]; !known && !covered[name] && m.touched(name) {
			m.uncovered(name)
		}
	}
	for _, name := range written {
		if m.ignoredNow.InFolder(name) {
			m.uncovered(name)
		}
	}
}

// spareLaterWork keeps Undo from reverting what was written after the child had
// stopped. A deletion has no time, and counts as the child's: to undo it loses nothing.
func (m *measurement) spareLaterWork() {
	m.turn.Files = slices.DeleteFunc(m.turn.Files, func(name string) bool {
		later := m.look.Stamp(strings.TrimSuffix(name, "/")).Changed > m.died.UnixNano()
		if later {
			m.turn.Step.Shared = append(m.turn.Step.Shared, name)
		}
		return later
	})
	m.turn.Step.Shared = sets.Sorted(m.turn.Step.Shared)
}

func (m *measurement) compareRepository(ctx context.Context) error {
	t := m.turn
	repo, _ := git.Find(m.Source, m.Env)
	if err := m.compareRefs(ctx, repo); err != nil {
		return err
	}
	if doing := repo.Unfinished(); doing != t.Opening.Unfinished {
		t.Step.Began = doing
	}
	// An index that is broken, or was written after a crash, is left as it is.
	if now, err := m.watchStaged(ctx, repo, t.HeadAfter); err == nil && t.Opening.Staged != nil && (m.died.IsZero() || now.Index.Changed <= m.died.UnixNano()) {
		t.Step.Index = entryChanges(t.Opening.Staged.Entries, now.Entries)
	}
	return ctx.Err()
}

// compareRefs also finds which of the new commits are the child's own.
func (m *measurement) compareRefs(ctx context.Context, repo git.Repository) error {
	t, before := m.turn, m.turn.Opening.Refs
	now, err := repo.Refs(ctx)
	if git.ExitCode(err) != 0 {
		now, err = git.Refs{Head: before.Head}, nil // the repository is gone, and every ref with it
	}
	t.HeadAfter, t.Step.Refs, t.Step.Foreign = now.Commit(), before.ChangesTo(now), map[string]bool{}
	if err != nil || len(t.Step.Refs) == 0 {
		return err
	}
	args := []string{"rev-list", "--ignore-missing", "--stdin"}
	if !m.died.IsZero() {
		args = append(args, "--min-age="+strconv.FormatInt(m.died.Unix(), 10))
	}
	tips := []string{t.HeadAfter}
	for _, c := range t.Step.Refs {
		tips = append(tips, now.Tips[c.Name])
	}
	if tips = slices.DeleteFunc(tips, func(id string) bool { return id == "" }); len(tips) == 0 {
		return nil
	}
	if t.Commits, err = repo.ReadingLines(append(tips, git.Excluding(before.All()...)...)).IDs(ctx, args...); err != nil {
		return err
	}
	own := sets.Of(t.Commits)
	for _, c := range t.Step.Refs {
		if c.Name == git.Head || c.New == "" {
			continue
		}
		gained, err := repo.ReadingLines(append(git.Excluding(c.Old), c.New)).IDs(ctx, "rev-list", "--ignore-missing", "--stdin")
		t.Step.Foreign[c.Name] = err != nil || len(gained) > 0 && len(t.Opening.Overlaps) > 0 || slices.ContainsFunc(gained, func(id string) bool { return !own[id] })
	}
	return nil
}

// relative returns those of the absolute paths that lie in the child's root, from there.
func (op *operation) relative(paths []string) (inside []string) {
	for _, file := range paths {
		if name, err := filepath.Rel(op.root(), filepath.Join(files.Resolve(filepath.Dir(file)), filepath.Base(file))); err == nil && git.IsPlainPath(filepath.ToSlash(name)) {
			inside = append(inside, filepath.ToSlash(name))
		}
	}
	return inside
}

// maxWalked bounds the search by file times.
const maxWalked = 200_000

// measureByTime cannot see deletions, nor who changed a file.
func (op *operation) measureByTime(ctx context.Context, t *turn, written []string) error {
	var found []string
	seen := 0
	err := filepath.WalkDir(op.Dir, func(file string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case err != nil: // an unreadable folder hides no other
		case seen > maxWalked:
			t.Inexact += fmt.Sprintf("; only the first %d files were searched", maxWalked)
			return fs.SkipAll
		case !entry.IsDir():
			if files.StampOf(file).Changed >= t.Started {
				found = append(found, file)
			}
		case file != op.Dir && (slices.Contains(op.depot.protected, file) || slices.Contains(strings.Fields(".git/\n"+snapshot.PlainExcludes), entry.Name()+"/")):
			return fs.SkipDir
		}
		return ctx.Err()
	})
	t.Files = sets.Sorted(op.relative(found), op.relative(written))
	return err
}
