package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/files"
	"legate/internal/proc"
	"legate/internal/product"
)

const separator = string(filepath.Separator)

func asFolder(path string) string { return filepath.Clean(path) + separator }

func isFolder(path string) bool { return strings.HasSuffix(path, separator) }

// isPlain reports whether a path exists and is no link.
func isPlain(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink == 0
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// resolver does what files.Resolve does, but looks at each folder only once.
// A start resolves some two hundred paths, most of them missing. The nil resolver remembers nothing.
type resolver map[string]resolved

type resolved struct {
	path   string
	exists bool
}

// looking returns a copy of the request for one look at the disk, by one goroutine.
func (r Request) looking() Request {
	r.seen = resolver{}
	return r
}

func (seen resolver) resolve(path string) string { return seen.lookUp(filepath.Clean(path)).path }

// resolveFolderOf follows every link in a path but the last.
func (seen resolver) resolveFolderOf(path string) string {
	path = filepath.Clean(path)
	return filepath.Join(seen.resolve(filepath.Dir(path)), filepath.Base(path))
}

func (seen resolver) lookUp(path string) resolved {
	found, known := seen[path]
	if known {
		return found
	}
	if filepath.Dir(path) == path {
		return resolved{path, true}
	}
	parent := seen.lookUp(filepath.Dir(path))
	if found.path = filepath.Join(parent.path, filepath.Base(path)); parent.exists {
		info, err := os.Lstat(found.path)
		if found.exists = err == nil; found.exists && info.Mode()&os.ModeSymlink != 0 {
			found.path = files.Resolve(found.path)
		}
	}
	if seen != nil {
		seen[path] = found
	}
	return found
}

func resolveAll(paths []string) []string { return resolver{}.resolveAll(paths) }

func (seen resolver) resolveAll(paths []string) []string {
	all := make([]string, len(paths))
	for i, path := range paths {
		all[i] = seen.resolve(path)
	}
	return all
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// nearest returns the length of the longest listed path that holds the given one, or 0.
func nearest(path string, lists ...[]string) int {
	longest := 0
	for _, list := range lists {
		for _, root := range list {
			if len(root) > longest && strings.HasPrefix(path, root) && files.Inside(path, root) {
				longest = len(root)
			}
		}
	}
	return longest
}

// topEntry returns the entry of a folder under which a path lies, or "" if it lies under none.
func topEntry(path, folder string) string {
	rest, inside := strings.CutPrefix(filepath.Clean(path), asFolder(folder))
	if !inside {
		return ""
	}
	name, _, _ := strings.Cut(rest, separator)
	return filepath.Join(folder, name)
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (r Request) home() string { return cmp.Or(r.getenv("HOME"), r.Paths.Home) }

func (r Request) getenv(name string) string { return proc.Getenv(r.Env, name) }

// expand returns the absolute paths that the caller's environment gives.
func (r Request) expand(paths []product.Path) []string {
	return slices.DeleteFunc(product.ExpandAll(paths, r.home(), r.getenv), func(path string) bool { return !filepath.IsAbs(path) })
}
