package git

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// IsPlainPath reports whether a slash path stays in the project and out of any
// .git, under each spelling that macOS or Windows would take for that name.
func IsPlainPath(name string) bool {
	if name == "." || name != path.Clean(name) || !filepath.IsLocal(name) {
		return false
	}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		if part = strings.TrimRight(part, ". "); strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1") {
			return false
		}
	}
	return true
}

// Parents lists the folders above a slash path, outermost first.
func Parents(name string) (folders []string) {
	for i := range len(name) {
		if name[i] == '/' {
			folders = append(folders, name[:i])
		}
	}
	return folders
}

// IsBelow reports whether a slash path lies in one of the folders.
func IsBelow(name string, folders map[string]bool) bool {
	return slices.ContainsFunc(Parents(name), func(dir string) bool { return folders[dir] })
}

// IsRefName keeps out what could not stand on a line of its own in git's files. Git checks the rest.
func IsRefName(name string) bool {
	return strings.HasPrefix(name, "refs/") && !strings.Contains(name, "..") && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' })
}
