package worktree

import (
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
)

// mode is the kind of a tree's entry, as git writes it.
type mode string

const (
	regular    mode = "100644"
	executable mode = "100755"
	symlink    mode = "120000"
	submodule  mode = "160000"
	subtree    mode = "40000"
)

// modeOf is empty for what git does not store, such as a folder or a socket.
func modeOf(m fs.FileMode) mode {
	switch {
	case m&fs.ModeSymlink != 0:
		return symlink
	case !m.IsRegular():
		return ""
	case m&0o100 != 0:
		return executable
	}
	return regular
}

// version is one state of a path. The zero version is a missing file.
type version struct {
	Mode mode
	ID   string
}

func (v version) absent() bool { return v.Mode == "" }
func (v version) isFile() bool { return v.Mode == regular || v.Mode == executable }

// change is a path whose version differs between two states.
type change struct {
	Path          string
	Before, After version
	// Perm, if set, is the file's permissions for when it has to be created again.
	Perm fs.FileMode
}

func (c change) reversed() change {
	c.Before, c.After = c.After, c.Before
	return c
}

func reversed(changes []change) []change {
	back := make([]change, len(changes))
	for i, c := range changes {
		back[i] = c.reversed()
	}
	return back
}

func pathsOf(changes []change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return sorted(paths)
}

// sorted returns the distinct items of the lists, in order.
func sorted(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func keysOf[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// listed names files in a message.
func listed(paths []string) string { return api.Cut(strings.Join(paths, ", "), 4<<10) }

// parseChanges reads records of the form ":mode mode id id status NUL path NUL".
func parseChanges(raw string) ([]change, error) {
	var changes []change
	for record := range slices.Chunk(splitNUL(raw), 2) {
		fields := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) != 2 || len(fields) != 5 || !isObjectID(fields[2]) || !isObjectID(fields[3]) {
			return nil, errMalformed
		}
		c := change{Path: record[1]}
		for i, side := range []*version{&c.Before, &c.After} {
			switch m := mode(fields[i]); m {
			case regular, executable, symlink, submodule:
				*side = version{m, fields[i+2]}
			case "000000":
			default:
				return nil, errMalformed
			}
		}
		if !isPlainPath(c.Path) {
			return nil, api.Errorf(api.PermissionDenied, "the change to %q is not one to a file of the project", c.Path)
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// isPlainPath reports whether a slash path stays in the project and out of any
// .git, under each spelling that macOS or Windows would take for that name.
func isPlainPath(name string) bool {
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

// parents lists the folders above a slash path, outermost first.
func parents(name string) (folders []string) {
	for i := range len(name) {
		if name[i] == '/' {
			folders = append(folders, name[:i])
		}
	}
	return folders
}

// isBelow reports whether a slash path lies in one of the folders.
func isBelow(name string, folders map[string]bool) bool {
	return slices.ContainsFunc(parents(name), func(dir string) bool { return folders[dir] })
}
