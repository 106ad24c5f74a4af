package pack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/config"
)

// Options adjust Add.
type Options struct {
	// Name replaces the name that the source implies.
	Name string
	// SameRegistry refuses an npm package from another registry than the pack's
	// present one. It is implied when there is no Name.
	SameRegistry bool
	// Progress, when set, is given a line as each step starts, and one for each file that is skipped.
	Progress func(string)
}

// Add installs a pack from ECC, an npm package, a git URL with an optional #REF,
// a folder or a .tgz file. It runs none of the pack's code, and changes nothing
// if it fails. A pack that is there already gets the content as its new
// revision, if it comes from the same place or Name is given.
func Add(ctx context.Context, paths config.Paths, from string, options Options) (Pack, error) {
	s, err := parseSource(paths.Expand(from))
	if err != nil {
		return Pack{}, err
	}
	name := cmp.Or(strings.ToLower(options.Name), s.name())
	if err := checkName(name); err != nil {
		return Pack{}, err
	}
	if old, err := Find(paths, name); err == nil && (options.Name == "" || options.SameRegistry) {
		s.registry = old.Current.Registry
		if was, err := parseSource(old.Current.Source); options.Name == "" && (err != nil || was.location != s.location) {
			return Pack{}, api.Errorf(api.InvalidInput, "a pack named %s comes from %s: give --name, with another name to keep both or this one to replace it", name, old.Current.Source)
		}
	}
	progress := func(format string, args ...any) {
		if options.Progress != nil {
			options.Progress(fmt.Sprintf(format, args...))
		}
	}
	scratch, err := newScratch(paths)
	if err != nil {
		return Pack{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	progress("fetching %s", s)
	got, err := s.fetch(ctx, scratch)
	if err != nil {
		return Pack{}, err
	}
	progress("checking its files")
	tree := filepath.Join(scratch, "tree")
	revision := Revision{Source: s.String(), Version: got.version, Registry: got.registry, Added: time.Now().UTC().Truncate(time.Second)}
	if revision.Folders, err = copyTree(ctx, got.dir, tree, name); err != nil {
		return Pack{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(got.missing)) {
		if revision.covers(name) {
			progress("skipped %s: %s", api.Line(name, 200), got.missing[name])
		}
	}
	revision.count(tree, func(problem string) { progress("skipped %s", problem) })
	if revision.Roles+revision.Skills+revision.Flows == 0 {
		return Pack{}, api.Errorf(api.InvalidInput, "%s holds no role or skill, and no flow: a pack keeps them in agents/, roles/, skills/ or flows/", s)
	}
	if revision.Hash, err = hashTree(tree); err != nil {
		return Pack{}, err
	}
	return install(paths, name, revision, tree)
}

// newScratch makes a folder beside the revisions, so that one can be renamed
// into place, and clears away what a killed Add left long ago.
func newScratch(paths config.Paths) (string, error) {
	dir := filepath.Join(paths.Packs(), "scratch")
	leftovers, _ := os.ReadDir(dir)
	for _, leftover := range leftovers {
		if info, err := leftover.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(dir, leftover.Name()))
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(dir, "")
}

func install(paths config.Paths, name string, revision Revision, tree string) (Pack, error) {
	next := Pack{Name: name, Current: revision, Path: revisionDir(paths, revision.Hash)}
	err := change(paths, func(packs []Pack) ([]Pack, error) {
		if Verify(paths, revision) != nil {
			if err := cmp.Or(os.MkdirAll(revisionsDir(paths), 0o700), os.RemoveAll(next.Path), os.Rename(tree, next.Path)); err != nil {
				return nil, err
			}
		}
		i, err := position(packs, name)
		if err != nil {
			return append(packs, next), nil
		}
		if old := packs[i]; old.Current.Hash == revision.Hash {
			next.Previous, next.Current.Added = old.Previous, old.Current.Added
		} else {
			next.Previous = &old.Current
		}
		packs[i] = next
		return packs, nil
	})
	return next, err
}

// Verify fails unless the revision's files are as they were installed.
func Verify(paths config.Paths, revision Revision) error {
	if hash, err := hashTree(revisionDir(paths, revision.Hash)); err != nil || hash != revision.Hash {
		return api.Errorf(api.InvalidInput, "the files of %s have changed since they were installed: add that source again", revision.Source)
	}
	return nil
}

// Find returns the installed pack of that name.
func Find(paths config.Paths, name string) (Pack, error) {
	packs, err := Installed(paths)
	if err != nil {
		return Pack{}, err
	}
	i, err := position(packs, name)
	if err != nil {
		return Pack{}, err
	}
	return packs[i], nil
}

func position(packs []Pack, name string) (int, error) {
	var names []string
	for i, p := range packs {
		if strings.EqualFold(p.Name, name) {
			return i, nil
		}
		names = append(names, p.Name)
	}
	return 0, api.Errorf(api.InvalidInput, "there is no pack %q%s; `legate pack list` lists them", api.Line(name, 80), api.Suggest(name, names))
}

// Rollback makes the previous revision current, and the current one previous.
func Rollback(paths config.Paths, name string) (Pack, error) {
	err := change(paths, func(packs []Pack) ([]Pack, error) {
		i, err := position(packs, name)
		if err != nil {
			return nil, err
		}
		old := packs[i]
		if old.Previous == nil {
			return nil, api.Errorf(api.InvalidInput, "the pack %s has no earlier revision", old.Name)
		}
		packs[i].Current, packs[i].Previous = *old.Previous, &old.Current
		return packs, Verify(paths, *old.Previous)
	})
	if err != nil {
		return Pack{}, err
	}
	return Find(paths, name)
}

// Remove uninstalls a pack. A revision that a child uses stays until that child is pruned.
func Remove(paths config.Paths, name string) (removed Pack, err error) {
	err = change(paths, func(packs []Pack) ([]Pack, error) {
		i, err := position(packs, name)
		if err != nil {
			return nil, err
		}
		removed = packs[i]
		return slices.Delete(packs, i, i+1), nil
	})
	return removed, err
}
