package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"legate/internal/api"
)

// folder takes snapshots of the files that git does not ignore. They depend on
// no index or commit of the folder's own repository, whatever a child does to it.
type folder struct {
	store *store
	root  string
	// index lasts from one snapshot to the next, so that only changed files are read.
	index    string
	excludes string
	// repo says which ignored files are tracked all the same. It is nil outside a repository.
	repo *repository
	// never holds files and folders that are left out, ignored or not.
	never map[string]bool
	// bounded limits what is stored. See bounds.go.
	bounded bool
}

// snapshot is a folder at one moment.
type snapshot struct {
	Tree string
	// Unsaved are the files that are missing from Tree, since they are too large or unreadable.
	Unsaved map[string]stamp
	// Perms holds the permissions of private files, which a tree cannot.
	Perms map[string]fs.FileMode
	// Inner are the repositories that were found inside the folder.
	Inner []string
	// grew is set if files were added to the index.
	grew bool
}

// memo is what a snapshot leaves beside its index for the next.
type memo struct {
	Last snapshot
	// Index is the stamp of the index that Last belongs to, and RepoIndex that of the repository's own.
	Index, RepoIndex stamp
	Excludes         string
	// Forced are the files that are both tracked and ignored.
	Forced []string
	// Missing are those of Forced that are not on disk.
	Missing []string
	// RulesChanged says that the index may hold files which are now ignored.
	RulesChanged bool
}

// maxPrivate bounds Perms, where every file is private.
const maxPrivate = 2000

func (f folder) git() git {
	return f.store.on(f.root, f.index).set("core.excludesFile", f.index+".exclude")
}

func (f folder) omits(name string) bool {
	return len(f.never) > 0 && (f.never[name] || isBelow(name, f.never))
}

func (f folder) writeExcludes() error {
	if text := f.excludes + "/**/" + stagingPrefix + "*/\n"; readFile(f.index+".exclude") != text {
		return writeFile(text, f.index+".exclude")
	}
	return nil
}

// laterIgnored says what becomes of a file that came to be ignored after a snapshot took it in.
type laterIgnored bool

const (
	dropIgnored laterIgnored = true
	keepIgnored laterIgnored = false
)

// snapshot needs the folder's lock.
func (f folder) snapshot(ctx context.Context, o laterIgnored) (taken snapshot, err error) {
	if err := f.writeExcludes(); err != nil {
		return taken, err
	}
	// Git gives up on a file that vanishes or shrinks while it reads. The third try also starts a new index.
	for try := range 4 {
		_ = os.Remove(f.index + ".lock") // left by a git that was killed
		if try == 2 {
			_ = os.Remove(f.index)
		}
		if taken, err = f.trySnapshot(ctx, o); exitCode(err) == 0 || strings.Contains(err.Error(), "No space left") {
			break
		}
	}
	return taken, err
}

func (f folder) trySnapshot(ctx context.Context, o laterIgnored) (snapshot, error) {
	started := time.Now()
	var m memo
	index := stampOf(f.index)
	if load(f.index+".memo", &m) != nil || index.missing() {
		m = memo{}
	}
	if m.Index != index {
		m.Last.Tree, m.RulesChanged = "", true
	}
	old := m
	found, err := f.search(ctx, &m)
	if err != nil {
		return snapshot{}, err
	}
	keep, drop, err := f.sort(ctx, &m, found.modified, sorted(found.untracked, found.forced, keysOf(m.Last.Unsaved), m.Missing))
	if err != nil {
		return snapshot{}, err
	}
	m.RulesChanged = !index.missing() && (m.RulesChanged || m.Excludes != f.excludes || !slices.Equal(m.Forced, old.Forced) ||
		slices.ContainsFunc(slices.Concat(keep, drop), func(name string) bool { return path.Base(name) == ".gitignore" }))
	m.Excludes = f.excludes
	if err := f.update(ctx, keep, drop); err != nil {
		return snapshot{}, err
	}
	if o == dropIgnored && m.RulesChanged {
		if err := f.dropIgnored(ctx, &m); err != nil {
			return snapshot{}, err
		}
	}
	if stampOf(f.index) != index || m.Last.Tree == "" {
		if m.Last.Tree, err = f.git().id(ctx, "write-tree", "--missing-ok"); err != nil {
			return snapshot{}, err
		}
	} else if checked := started.Add(-time.Second / 10); len(found.modified) == 0 && checked.Unix() > index.Modified/1e9 {
		// Git rereads the files that are as new as the index. They have now been checked.
		_ = os.Chtimes(f.index, checked, checked)
	}
	m.Index = stampOf(f.index)
	m.Last.grew = len(found.untracked) > len(m.Last.Unsaved)
	if m.Index == old.Index && m.RepoIndex == old.RepoIndex && m.Excludes == old.Excludes && m.RulesChanged == old.RulesChanged &&
		m.Last.Tree == old.Last.Tree && maps.Equal(m.Last.Unsaved, old.Last.Unsaved) {
		return m.Last, nil
	}
	return m.Last, save(f.index+".memo", &m, unsynced)
}

// candidates are the files that may differ from the index.
type candidates struct{ modified, untracked, forced []string }

func (f folder) search(ctx context.Context, m *memo) (found candidates, err error) {
	var searches errgroup.Group
	searches.Go(func() (err error) {
		found.modified, err = f.git().list(ctx, "diff-files", "-z", "--name-only")
		return err
	})
	searches.Go(func() (err error) {
		g := f.git()
		if f.bounded && f.repo == nil && m.Last.Tree == "" {
			g.limit = maxPlainListing
		}
		found.untracked, err = g.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		if api.Is(err, api.LimitExceeded) && g.limit > 0 {
			return errTooLarge
		}
		return err
	})
	if f.repo != nil {
		if now := stampOf(filepath.Join(f.repo.gitDir, "index")); now != m.RepoIndex || m.Excludes != f.excludes {
			searches.Go(func() (err error) {
				found.forced, err = f.forced(ctx)
				m.Forced, m.RepoIndex = found.forced, now
				return err
			})
		}
	}
	if err := searches.Wait(); err != nil {
		return found, err
	}
	var inner []string
	found.untracked, inner, err = f.expand(ctx, "", found.untracked)
	m.Last.Inner = sorted(m.Last.Inner, inner)
	return found, err
}

func (f folder) forced(ctx context.Context) ([]string, error) {
	if f.repo == nil {
		return nil, nil
	}
	forced, err := f.repo.list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if exitCode(err) == gitRefused {
		return nil, nil // the files of a broken repository still count
	}
	return forced, err
}

// expand replaces each entry that is a repository by the files in it. Once the
// index has one of those, git searches that repository like any other folder.
func (f folder) expand(ctx context.Context, dir string, entries []string) (found, inner []string, err error) {
	for _, entry := range entries {
		name := path.Join(dir, entry)
		root := filepath.Join(f.root, name)
		if dir == "" && !strings.HasSuffix(entry, "/") || !isPlainPath(name) || !stampOf(root).Mode.IsDir() {
			found = append(found, name)
			continue
		}
		repo, ok := findRepository(root, f.store.env)
		if !ok {
			continue
		}
		if f.repo != nil {
			repo.launch = f.repo.launch
		}
		listing, err := repo.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		if exitCode(err) == gitRefused {
			listing, err = f.store.on(root, f.index+".none").list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		}
		if err != nil {
			return nil, nil, err
		}
		deeper, repositories, err := f.expand(ctx, name, listing)
		if err != nil {
			return nil, nil, err
		}
		found, inner = append(found, deeper...), slices.Concat(inner, []string{name}, repositories)
		if f.bounded && f.repo == nil && len(found) > maxNewFiles && !exists(f.index) {
			return nil, nil, errTooLarge
		}
	}
	return found, inner, nil
}

// sort divides the candidates into files to store and paths to drop from the
// index, and notes in the memo what a tree cannot hold.
func (f folder) sort(ctx context.Context, m *memo, modified, others []string) (keep, drop []string, err error) {
	unsaved, perms := map[string]stamp{}, map[string]fs.FileMode{}
	maps.Copy(perms, m.Last.Perms)
	indexed, forced, added := setOf(modified), setOf(m.Forced), map[string]stamp{}
	look := newLooker(f.root)
	m.Missing = nil
	for _, name := range sorted(modified, others) {
		if !isPlainPath(name) || f.omits(name) {
			continue
		}
		now := look.stamp(name)
		delete(perms, name)
		if now.Mode.IsRegular() && now.Mode&0o044 != 0o044 && len(perms) < maxPrivate {
			perms[name] = now.Mode.Perm()
		}
		switch {
		case !now.storable():
			if forced[name] {
				m.Missing = append(m.Missing, name)
			}
		case f.bounded && (now.Size > maxFile || m.Last.Unsaved[name] == now), now.Mode.IsRegular() && !readable(filepath.Join(f.root, name)):
			unsaved[name] = now
		case indexed[name]:
			keep = append(keep, name)
			continue
		default:
			added[name] = now
			continue
		}
		if indexed[name] {
			drop = append(drop, name)
		}
	}
	if f.bounded {
		if err := f.bound(ctx, m.Last.Tree == "", added, unsaved); err != nil {
			return nil, nil, err
		}
	}
	m.Last.Unsaved, m.Last.Perms = unsaved, perms
	return append(keep, keysOf(added)...), drop, nil
}

func (f folder) update(ctx context.Context, keep, drop []string) error {
	if len(drop) > 0 {
		if err := f.git().readingPaths(drop).run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if len(keep) == 0 {
		return nil
	}
	slices.Sort(keep) // git appends faster than it inserts
	return f.git().readingPaths(keep).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

// dropIgnored spares the files of inner repositories, to which the outer rules do not apply.
func (f folder) dropIgnored(ctx context.Context, m *memo) error {
	ignored, err := f.git().list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	forced, forcedErr := f.forced(ctx)
	if err := cmp.Or(err, forcedErr); err != nil {
		return err
	}
	tracked, inner := setOf(forced), setOf(m.Last.Inner)
	m.Forced, m.RulesChanged = forced, false
	return f.update(ctx, nil, slices.DeleteFunc(ignored, func(name string) bool {
		return tracked[name] || isBelow(name, inner)
	}))
}

// looker stamps files below a root, and finds none behind a link, as git does not.
type looker struct {
	root    string
	folders map[string]bool
}

func newLooker(root string) looker { return looker{root, map[string]bool{".": true}} }

func (l looker) stamp(name string) stamp {
	dir := path.Dir(name)
	isFolder, known := l.folders[dir]
	if !known {
		isFolder = l.stamp(dir).Mode.IsDir()
		l.folders[dir] = isFolder
	}
	if !isFolder {
		return stamp{}
	}
	return stampOf(filepath.Join(l.root, name))
}

var errTooLarge = errors.New("the folder is no git repository, and holds more than 20,000 files or 256 MiB")
