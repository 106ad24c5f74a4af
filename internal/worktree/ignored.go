package worktree

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
)

// ignoredSet is what git ignores in a folder. Nothing is known of the files in an ignored folder.
type ignoredSet struct {
	Files   map[string]ignoredFile
	Folders map[string]bool
}

type ignoredFile struct {
	Stamp stamp
	// Saved is absent unless the content was stored.
	Saved version
}

// holds reports whether a path is ignored, by itself or with its folder.
func (s ignoredSet) holds(name string) bool {
	_, listed := s.Files[name]
	return listed || s.inFolder(name)
}

func (s ignoredSet) inFolder(name string) bool { return isBelow(name, s.Folders) }

// names gives each folder a final slash.
func (s ignoredSet) names() []string {
	names := keysOf(s.Files)
	for dir := range s.Folders {
		names = append(names, dir+"/")
	}
	return sorted(names)
}

func (f folder) ignored(ctx context.Context) (ignoredSet, error) {
	set := ignoredSet{Files: map[string]ignoredFile{}, Folders: map[string]bool{}}
	entries, err := f.git().list(ctx, "ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")
	look := newLooker(f.root)
	for _, entry := range entries {
		switch name, isFolder := strings.CutSuffix(entry, "/"); {
		case !isPlainPath(name) || strings.HasPrefix(path.Base(name), stagingPrefix):
		case isFolder:
			set.Folders[name] = true
		default:
			set.Files[name] = ignoredFile{Stamp: look.stamp(name)}
		}
	}
	// Git also lists a folder that is not ignored, if all that it holds is.
	for _, entry := range entries {
		for _, dir := range parents(strings.TrimSuffix(entry, "/")) {
			delete(set.Folders, dir)
		}
	}
	return set, err
}

// survey runs take, which makes a snapshot of the folder, and lists what is ignored meanwhile.
func (f folder) survey(ctx context.Context, take func() (snapshot, error)) (taken snapshot, set ignoredSet, err error) {
	if err := f.writeExcludes(); err != nil {
		return taken, set, err
	}
	if !exists(f.index) {
		if taken, err = take(); err == nil {
			set, err = f.ignored(ctx)
		}
		return taken, set, err
	}
	listed := make(chan error)
	go func() {
		var err error
		set, err = f.ignored(ctx)
		listed <- err
	}()
	taken, err = take()
	// Git does not look for ignored files in a folder of which the index has none.
	if listErr := <-listed; err == nil && (listErr != nil || taken.grew) {
		set, err = f.ignored(ctx)
	}
	return taken, set, err
}

// saveIgnored stores the small ignored files, those nearest the root first.
func (f folder) saveIgnored(d disk, set ignoredSet) error {
	if len(set.Files) == 0 {
		return nil
	}
	var earlier map[string]ignoredFile
	_ = load(f.index+".ignored", &earlier) // without it every file is read
	saved := map[string]ignoredFile{}
	for _, name := range slices.SortedFunc(maps.Keys(set.Files), func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	}) {
		file := set.Files[name]
		if !file.Stamp.storable() || file.Stamp.Size > maxIgnoredFile || len(saved) == maxIgnoredFiles || f.omits(name) {
			continue
		}
		if earlier[name].Stamp == file.Stamp {
			file = earlier[name]
		} else if v, err := d.read(name); err == nil {
			file.Saved = v
		}
		set.Files[name], saved[name] = file, file
	}
	if maps.Equal(saved, earlier) {
		return nil
	}
	return save(f.index+".ignored", saved, unsynced)
}
