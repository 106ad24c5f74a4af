// Package files holds the rules about paths, and the atomic write, that many packages need.
package files

import (
	"os"
	"path/filepath"
	"slices"
)

// Inside reports whether a path is one of the folders or lies below one. It
// compares names only, so resolve the links of both first.
func Inside(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		relative, err := filepath.Rel(folder, path)
		return err == nil && filepath.IsLocal(relative)
	})
}

// Resolve follows the links in as much of a path as exists, and cleans the rest.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// RepoRoot returns the root of the git repository that holds dir, or else dir. It runs no git.
func RepoRoot(dir string) string {
	for at := filepath.Clean(dir); ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}
