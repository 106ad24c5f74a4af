// Package snapshot puts the exact bytes of a folder's files in a store, as a tree.
package snapshot

import (
	"cmp"
	"context"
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
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/git/objects"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

// Folder takes snapshots of the files that git does not ignore. They depend on
// no index or commit of the folder's own repository, whatever a child does to it.
type Folder struct {
	Store *objects.Store
	Root  string
	// Index lasts from one snapshot to the next, so that only changed files are read.
	Index    string
	Excludes string
	// Repo says which ignored files are tracked all the same. It is nil outside a repository.
	Repo *git.Repository
	// Never holds files and folders that are left out, ignored or not.
	Never map[string]bool
	// Bounded limits what is stored. See bounds.go.
	Bounded bool
}

// Snapshot is a folder at one moment.
type Snapshot struct {
	Tree string
	// Unsaved are the files that are missing from Tree, since they are too large or unreadable.
	Unsaved map[string]files.Stamp
	// Perms holds the permissions of private files, which a tree cannot.
	Perms map[string]fs.FileMode
	// Inner are the repositories that were found inside the folder.
	Inner []string
	// grew is set if files were added to the index.
	grew bool
}

// memo is what a snapshot leaves beside its index for the next.
type memo struct {
	Last Snapshot
	// Index is the stamp of the index that Last belongs to, and RepoIndex that of the repository's own.
	Index, RepoIndex files.Stamp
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

// git runs on the folder's files and lasting index.
func (f Folder) git() git.Runner {
	return f.Store.On(f.Root, f.Index).Set("core.excludesFile", f.Index+".exclude")
}

// Omits reports whether a path is in Never, by itself or with its folder.
func (f Folder) Omits(name string) bool {
	return len(f.Never) > 0 && (f.Never[name] || git.IsBelow(name, f.Never))
}

func (f Folder) writeExcludes() error {
	if text := f.Excludes + "/**/" + disk.StagingPrefix + "*/\n"; files.Text(f.Index+".exclude") != text {
		return files.WriteText(text, f.Index+".exclude")
	}
	return nil
}

// LaterIgnored says what becomes of a file that came to be ignored after a snapshot took it in.
type LaterIgnored bool

// The snapshot that ends a turn keeps such files, so that they do not look deleted.
const (
	DropIgnored LaterIgnored = true
	KeepIgnored LaterIgnored = false
)

// Restore writes a snapshot's files into a new folder, and makes it that folder's last.
func (f Folder) Restore(ctx context.Context, taken Snapshot) error {
	if err := f.git().Set("checkout.workers", "0").Run(ctx, "read-tree", "--reset", "-u", taken.Tree); err != nil {
		return err
	}
	look := files.NewLooker(f.Root)
	for name, perm := range taken.Perms {
		if look.Stamp(name).Mode.IsRegular() {
			_ = os.Chmod(filepath.Join(f.Root, name), perm) // the folder as a whole is private
		}
	}
	first := memo{Last: Snapshot{Tree: taken.Tree, Inner: taken.Inner}, Index: files.StampOf(f.Index), Excludes: f.Excludes}
	return record.Save(f.Index+".memo", &first, record.Unsynced)
}

// Take makes a snapshot. It needs the folder's lock.
func (f Folder) Take(ctx context.Context, o LaterIgnored) (taken Snapshot, err error) {
	if err := f.writeExcludes(); err != nil {
		return taken, err
	}
	// Git gives up on a file that vanishes or shrinks while it reads. The third try also starts a new index.
	for try := range 4 {
		_ = os.Remove(f.Index + ".lock") // left by a git that was killed
		if try == 2 {
			_ = os.Remove(f.Index)
		}
		if taken, err = f.trySnapshot(ctx, o); git.ExitCode(err) == 0 || git.CannotWrite(err) {
			break
		}
	}
	return taken, err
}

func (f Folder) trySnapshot(ctx context.Context, o LaterIgnored) (Snapshot, error) {
	started := time.Now()
	var m memo
	index := files.StampOf(f.Index)
	if record.Load(f.Index+".memo", &m) != nil || index.Missing() {
		m = memo{}
	}
	if m.Index != index {
		m.Last.Tree, m.RulesChanged = "", true
	}
	old := m
	found, err := f.search(ctx, &m)
	if err != nil {
		return Snapshot{}, err
	}
	keep, drop, err := f.sort(ctx, &m, found.modified, sets.Sorted(found.untracked, found.forced, sets.Keys(m.Last.Unsaved), m.Missing))
	if err != nil {
		return Snapshot{}, err
	}
	m.RulesChanged = !index.Missing() && (m.RulesChanged || m.Excludes != f.Excludes || !slices.Equal(m.Forced, old.Forced) ||
		slices.ContainsFunc(slices.Concat(keep, drop), func(name string) bool { return path.Base(name) == ".gitignore" }))
	m.Excludes = f.Excludes
	if err := f.update(ctx, keep, drop); err != nil {
		return Snapshot{}, err
	}
	if o == DropIgnored && m.RulesChanged {
		if err := f.dropIgnored(ctx, &m); err != nil {
			return Snapshot{}, err
		}
	}
	if files.StampOf(f.Index) != index || m.Last.Tree == "" {
		if m.Last.Tree, err = f.git().ID(ctx, "write-tree", "--missing-ok"); err != nil {
			return Snapshot{}, err
		}
	} else if checked := started.Add(-time.Second / 10); len(found.modified) == 0 && checked.Unix() > index.Modified/1e9 {
		// Git rereads the files that are as new as the index. They have now been checked.
		_ = os.Chtimes(f.Index, checked, checked)
	}
	m.Index = files.StampOf(f.Index)
	m.Last.grew = len(found.untracked) > len(m.Last.Unsaved)
	if m.Index == old.Index && m.RepoIndex == old.RepoIndex && m.Excludes == old.Excludes && m.RulesChanged == old.RulesChanged &&
		m.Last.Tree == old.Last.Tree && maps.Equal(m.Last.Unsaved, old.Last.Unsaved) {
		return m.Last, nil
	}
	_ = record.Save(f.Index+".memo", &m, record.Unsynced) // on a full disk, diff and discard must still see the files
	return m.Last, nil
}

// candidates are the files that may differ from the index.
type candidates struct{ modified, untracked, forced []string }

func (f Folder) search(ctx context.Context, m *memo) (found candidates, err error) {
	var searches errgroup.Group
	searches.Go(func() (err error) {
		found.modified, err = f.git().List(ctx, "diff-files", "-z", "--name-only")
		return err
	})
	searches.Go(func() (err error) {
		g := f.git()
		if f.Bounded && f.Repo == nil && m.Last.Tree == "" {
			g.Limit = maxPlainListing
		}
		found.untracked, err = g.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		if api.Is(err, api.LimitExceeded) && g.Limit > 0 {
			return ErrTooLarge
		}
		return err
	})
	if f.Repo != nil {
		if now := files.StampOf(filepath.Join(f.Repo.GitDir, "index")); now != m.RepoIndex || m.Excludes != f.Excludes {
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
	m.Last.Inner = sets.Sorted(m.Last.Inner, inner)
	return found, err
}

func (f Folder) forced(ctx context.Context) ([]string, error) {
	if f.Repo == nil {
		return nil, nil
	}
	forced, err := f.Repo.List(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if git.ExitCode(err) == git.Refused {
		return nil, nil // the files of a broken repository still count
	}
	return forced, err
}

// expand replaces each entry that is a repository by the files in it. Once the
// index has one of those, git searches that repository like any other folder.
func (f Folder) expand(ctx context.Context, dir string, entries []string) (found, inner []string, err error) {
	for _, entry := range entries {
		name := path.Join(dir, entry)
		root := filepath.Join(f.Root, name)
		if dir == "" && !strings.HasSuffix(entry, "/") || !git.IsPlainPath(name) || !files.StampOf(root).Mode.IsDir() {
			found = append(found, name)
			continue
		}
		repo, ok := git.Find(root, f.Store.Env)
		if !ok {
			continue
		}
		if f.Repo != nil {
			repo.Launch = f.Repo.Launch
		}
		listing, err := repo.List(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		if git.ExitCode(err) == git.Refused {
			listing, err = f.Store.On(root, f.Index+".none").List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		}
		if err != nil {
			return nil, nil, err
		}
		deeper, repositories, err := f.expand(ctx, name, listing)
		if err != nil {
			return nil, nil, err
		}
		found, inner = append(found, deeper...), slices.Concat(inner, []string{name}, repositories)
		if f.Bounded && f.Repo == nil && len(found) > maxNewFiles && !files.Exists(f.Index) {
			return nil, nil, ErrTooLarge
		}
	}
	return found, inner, nil
}

// sort divides the candidates into files to store and paths to drop from the
// index, and notes in the memo what a tree cannot hold.
func (f Folder) sort(ctx context.Context, m *memo, modified, others []string) (keep, drop []string, err error) {
	unsaved, perms := map[string]files.Stamp{}, map[string]fs.FileMode{}
	maps.Copy(perms, m.Last.Perms)
	indexed, forced, added := sets.Of(modified), sets.Of(m.Forced), map[string]files.Stamp{}
	look := files.NewLooker(f.Root)
	m.Missing = nil
	for _, name := range sets.Sorted(modified, others) {
		if !git.IsPlainPath(name) || f.Omits(name) {
			continue
		}
		now := look.Stamp(name)
		delete(perms, name)
		if now.Mode.IsRegular() && now.Mode&0o044 != 0o044 && len(perms) < maxPrivate {
			perms[name] = now.Mode.Perm()
		}
		switch {
		case !now.Storable():
			if forced[name] {
				m.Missing = append(m.Missing, name)
			}
		case f.Bounded && (now.Size > MaxFile || m.Last.Unsaved[name] == now), now.Mode.IsRegular() && !files.Readable(filepath.Join(f.Root, name)):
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
	if f.Bounded {
		if err := f.bound(ctx, m.Last.Tree == "", added, unsaved); err != nil {
			return nil, nil, err
		}
	}
	m.Last.Unsaved, m.Last.Perms = unsaved, perms
	return append(keep, sets.Keys(added)...), drop, nil
}

func (f Folder) update(ctx context.Context, keep, drop []string) error {
	if len(drop) > 0 {
		if err := f.git().ReadingPaths(drop).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if len(keep) == 0 {
		return nil
	}
	slices.Sort(keep) // git appends faster than it inserts
	return f.git().ReadingPaths(keep).Run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

// dropIgnored spares the files of inner repositories, to which the outer rules do not apply.
func (f Folder) dropIgnored(ctx context.Context, m *memo) error {
	ignored, err := f.git().List(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	forced, forcedErr := f.forced(ctx)
	if err := cmp.Or(err, forcedErr); err != nil {
		return err
	}
	tracked, inner := sets.Of(forced), sets.Of(m.Last.Inner)
	m.Forced, m.RulesChanged = forced, false
	return f.update(ctx, nil, slices.DeleteFunc(ignored, func(name string) bool {
		return tracked[name] || git.IsBelow(name, inner)
	}))
}
