package snapshot

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

// IgnoredSet is what git ignores in a folder. Nothing is known of the files in an ignored folder.
type IgnoredSet struct {
	Files   map[string]IgnoredFile
	Folders map[string]bool
}

// IgnoredFile is an ignored file outside any ignored folder.
type IgnoredFile struct {
	Stamp files.Stamp
	// Saved is absent unless the content was stored.
	Saved git.Version
}

// Holds reports whether a path is ignored, by itself or with its folder.
func (s IgnoredSet) Holds(name string) bool {
	_, listed := s.Files[name]
	return listed || s.InFolder(name)
}

// InFolder reports whether a path lies in an ignored folder.
func (s IgnoredSet) InFolder(name string) bool { return git.IsBelow(name, s.Folders) }

// Names gives each folder a final slash.
func (s IgnoredSet) Names() []string {
	names := sets.Keys(s.Files)
	for dir := range s.Folders {
		names = append(names, dir+"/")
	}
	return sets.Sorted(names)
}

// Ignored lists what git ignores. It is exact only after a snapshot.
func (f Folder) Ignored(ctx context.Context) (IgnoredSet, error) {
	set := IgnoredSet{Files: map[string]IgnoredFile{}, Folders: map[string]bool{}}
	entries, err := f.git().List(ctx, "ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")
	look := files.NewLooker(f.Root)
	for _, entry := range entries {
		switch name, isFolder := strings.CutSuffix(entry, "/"); {
		case !git.IsPlainPath(name) || strings.HasPrefix(path.Base(name), disk.StagingPrefix):
		case isFolder:
			set.Folders[name] = true
		default:
			set.Files[name] = IgnoredFile{Stamp: look.Stamp(name)}
		}
	}
	// Git also lists a folder that is not ignored, if all that it holds is.
	for _, entry := range entries {
		for _, dir := range git.Parents(strings.TrimSuffix(entry, "/")) {
			delete(set.Folders, dir)
		}
	}
	return set, err
}

// Survey runs take, which makes a snapshot of the folder, and lists what is ignored meanwhile.
func (f Folder) Survey(ctx context.Context, take func() (Snapshot, error)) (taken Snapshot, set IgnoredSet, err error) {
	if err := f.writeExcludes(); err != nil {
		return taken, set, err
	}
	if !files.Exists(f.Index) {
		if taken, err = take(); err == nil {
			set, err = f.Ignored(ctx)
		}
		return taken, set, err
	}
	listed := make(chan error)
	go func() {
		var err error
		set, err = f.Ignored(ctx)
		listed <- err
	}()
	taken, err = take()
	// Git does not look for ignored files in a folder of which the index has none.
	if listErr := <-listed; err == nil && (listErr != nil || taken.grew) {
		set, err = f.Ignored(ctx)
	}
	return taken, set, err
}

// SaveIgnored stores the small ignored files, those nearest the root first.
func (f Folder) SaveIgnored(d disk.Dir, set IgnoredSet) error {
	if len(set.Files) == 0 {
		return nil
	}
	var earlier map[string]IgnoredFile
	_ = record.Load(f.Index+".ignored", &earlier) // without it every file is read
	saved := map[string]IgnoredFile{}
	for _, name := range slices.SortedFunc(maps.Keys(set.Files), func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	}) {
		file := set.Files[name]
		if !file.Stamp.Storable() || file.Stamp.Size > maxIgnoredFile || len(saved) == maxIgnoredFiles || f.Omits(name) {
			continue
		}
		if earlier[name].Stamp == file.Stamp {
			file = earlier[name]
		} else if v, err := d.Read(name); err == nil {
			file.Saved = v
		}
		set.Files[name], saved[name] = file, file
	}
	if maps.Equal(saved, earlier) {
		return nil
	}
	return record.Save(f.Index+".ignored", saved, record.Unsynced)
}
