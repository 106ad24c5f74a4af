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
)

// measure fills in what an open turn has changed. It needs the folder's lock.
func (op *operation) measure(ctx context.Context, t *turn, written []string) error {
	if t.Inexact != "" {
		return op.measureByTime(ctx, t, written)
	}
	d, err := openDisk(op.root(), op.store)
	if err != nil {
		return err
	}
	defer d.close()
	m := measurement{operation: op, turn: t, disk: d, look: newLooker(op.root()), died: op.stoppedBy(t)}
	var reading errgroup.Group
	if t.Opening.Refs.Head != "" {
		reading.Go(func() error { return m.compareRepository(ctx) })
	}
	f := op.watchedFolder(t)
	take := func() (snapshot, error) { return f.snapshot(ctx, keepIgnored) }
	if !op.inPlace() {
		f, take = op.checkoutFolder(), func() (snapshot, error) {
			p, err := op.currentLocked(ctx)
			return p.snapshot, err
		}
	}
	m.now, m.ignoredNow, err = f.survey(ctx, take)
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
	t.Step.Uncovered = slices.DeleteFunc(sorted(t.Step.Uncovered), beyond)
	t.Step.Changes = slices.DeleteFunc(t.Step.Changes, func(c change) bool { return beyond(c.Path) })
	t.Step.Ignored = slices.DeleteFunc(t.Step.Ignored, func(c change) bool { return beyond(c.Path) })
	t.Files = sorted(pathsOf(t.Step.Changes), pathsOf(t.Step.Ignored), t.Step.Uncovered)
	if changed := setOf(t.Files); len(t.Opening.Overlaps) > 0 { // another child may have staged the rest
		t.Step.Index = slices.DeleteFunc(t.Step.Index, func(c entryChange) bool { return !changed[c.Path] })
	}
	if deliberate := setOf(slices.Concat(written, op.Included)); !op.inPlace() {
		t.Authored = slices.DeleteFunc(slices.Clone(t.Step.Uncovered), func(name string) bool { return !deliberate[name] || !m.look.stamp(name).storable() })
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
	disk       disk
	look       looker
	now        snapshot
	ignoredNow ignoredSet
	died       time.Time
}

func (m *measurement) uncovered(name string) {
	m.turn.Step.Uncovered = append(m.turn.Step.Uncovered, name)
}

func (m *measurement) touched(name string) bool { return m.look.stamp(name).Changed >= m.turn.Started }

func (m *measurement) compareTrees(ctx context.Context) error {
	before := m.turn.Opening
	changes, err := m.store.diff(ctx, m.turn.Before, m.turn.After)
	for _, c := range changes {
		if _, unsaved := before.Snapshot.Unsaved[c.Path]; unsaved {
			continue
		}
		if c.Before.absent() && before.Ignored.holds(c.Path) { // it is not new, only no longer ignored
			if before.Ignored.inFolder(c.Path) && m.touched(c.Path) {
				m.uncovered(c.Path)
			}
			continue
		}
		if now := m.look.stamp(c.Path); c.After.absent() && now.storable() { // it is not gone, but ignored or large
			var err error
			if now.Size <= maxNewBytes {
				c.After, err = m.disk.read(c.Path, c.Before)
			}
			if err != nil || c.After.absent() {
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
	before, covered := m.turn.Opening, setOf(pathsOf(m.turn.Step.Changes))
	for name, then := range before.Snapshot.Unsaved {
		if m.look.stamp(name) != then {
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
	for _, name := range keysOf(before.Files) {
		then, now := before.Files[name], m.look.stamp(name)
		if now == then.Stamp {
			continue
		}
		if then.Saved.absent() || now.Size > maxFile {
			m.uncovered(name)
		} else if v, err := m.disk.read(name, then.Saved); err != nil {
			m.uncovered(name)
		} else if v != then.Saved {
			m.turn.Step.Ignored = append(m.turn.Step.Ignored, change{name, then.Saved, v, then.Stamp.Mode.Perm()})
		}
	}
	for dir := range before.Folders {
		if m.look.stamp(dir).missing() {
			m.uncovered(dir + "/")
		}
	}
	covered := setOf(pathsOf(m.turn.Step.Changes))
	for name := range m.ignoredNow.Files {
		if _, known := before.Files[name]; !known && !covered[name] && m.touched(name) {
			m.uncovered(name)
		}
	}
	for _, name := range written {
		if m.ignoredNow.inFolder(name) {
			m.uncovered(name)
		}
	}
}

// spareLaterWork keeps Undo from reverting what was written after the child had
// stopped. A deletion has no time, and counts as the child's: to undo it loses nothing.
func (m *measurement) spareLaterWork() {
	m.turn.Files = slices.DeleteFunc(m.turn.Files, func(name string) bool {
		later := m.look.stamp(strings.TrimSuffix(name, "/")).Changed > m.died.UnixNano()
		if later {
			m.turn.Step.Shared = append(m.turn.Step.Shared, name)
		}
		return later
	})
	m.turn.Step.Shared = sorted(m.turn.Step.Shared)
}

func (m *measurement) compareRepository(ctx context.Context) error {
	t := m.turn
	repo, _ := findRepository(m.Source, m.Env)
	if err := m.compareRefs(ctx, repo); err != nil {
		return err
	}
	if doing := repo.unfinished(); doing != t.Opening.Unfinished {
		t.Step.Began = doing
	}
	// An index that is broken, or was written after a crash, is left as it is.
	if now, err := m.watchStaged(ctx, repo, t.HeadAfter); err == nil && t.Opening.Staged != nil && (m.died.IsZero() || now.Index.Changed <= m.died.UnixNano()) {
		t.Step.Index = entryChanges(t.Opening.Staged.Entries, now.Entries)
	}
	return ctx.Err()
}

// compareRefs also finds which of the new commits are the child's own.
func (m *measurement) compareRefs(ctx context.Context, repo repository) error {
	t, before := m.turn, m.turn.Opening.Refs
	now, err := repo.refs(ctx)
	if exitCode(err) != 0 {
		now, err = refs{Head: before.Head}, nil // the repository is gone, and every ref with it
	}
	t.HeadAfter, t.Step.Refs, t.Step.Foreign = now.commit(), before.changesTo(now), map[string]bool{}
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
	if t.Commits, err = repo.readingLines(append(tips, excluding(before.all()...)...)).ids(ctx, args...); err != nil {
		return err
	}
	own := setOf(t.Commits)
	for _, c := range t.Step.Refs {
		if c.Name == headRef || c.New == "" {
			continue
		}
		gained, err := repo.readingLines(append(excluding(c.Old), c.New)).ids(ctx, "rev-list", "--ignore-missing", "--stdin")
		t.Step.Foreign[c.Name] = err != nil || len(gained) > 0 && len(t.Opening.Overlaps) > 0 || slices.ContainsFunc(gained, func(id string) bool { return !own[id] })
	}
	return nil
}

// relative returns those of the absolute paths that lie in the child's root, from there.
func (op *operation) relative(paths []string) (inside []string) {
	for _, file := range paths {
		if name, err := filepath.Rel(op.root(), filepath.Join(files.Resolve(filepath.Dir(file)), filepath.Base(file))); err == nil && isPlainPath(filepath.ToSlash(name)) {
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
			if stampOf(file).Changed >= t.Started {
				found = append(found, file)
			}
		case file != op.Dir && (slices.Contains(op.depot.protected, file) || slices.Contains(strings.Fields(".git/\n"+plainExcludes), entry.Name()+"/")):
			return fs.SkipDir
		}
		return ctx.Err()
	})
	t.Files = sorted(op.relative(found), op.relative(written))
	return err
}
