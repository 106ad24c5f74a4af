package git

import (
	"io/fs"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/sets"
)

// Mode is the kind of a tree's entry, as git writes it.
type Mode string

// The modes that a tree can hold.
const (
	Regular    Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
	Subtree    Mode = "40000"
)

// ModeOf is empty for what git does not store, such as a folder or a socket.
func ModeOf(m fs.FileMode) Mode {
	switch {
	case m&fs.ModeSymlink != 0:
		return Symlink
	case !m.IsRegular():
		return ""
	case m&0o100 != 0:
		return Executable
	}
	return Regular
}

// Version is one state of a path. The zero version is a missing file.
type Version struct {
	Mode Mode
	ID   string
}

// Absent reports whether there is nothing at the path.
func (v Version) Absent() bool { return v.Mode == "" }

// IsFile is false for a link and a submodule.
func (v Version) IsFile() bool { return v.Mode == Regular || v.Mode == Executable }

// Change is a path whose version differs between two states.
type Change struct {
	Path          string
	Before, After Version
	// Perm, if set, is the file's permissions for when it has to be created again.
	Perm fs.FileMode
}

func (c Change) reversed() Change {
	c.Before, c.After = c.After, c.Before
	return c
}

// Reversed returns the changes that take these back.
func Reversed(changes []Change) []Change {
	back := make([]Change, len(changes))
	for i, c := range changes {
		back[i] = c.reversed()
	}
	return back
}

// Paths lists the changed paths in order.
func Paths(changes []Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return sets.Sorted(paths)
}

// ParseChanges reads records of the form ":mode mode id id status NUL path NUL".
func ParseChanges(raw string) ([]Change, error) {
	var changes []Change
	for pair := range slices.Chunk(splitNUL(raw), 2) {
		fields := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		if len(pair) != 2 || len(fields) != 5 || !IsID(fields[2]) || !IsID(fields[3]) {
			return nil, ErrMalformed
		}
		c := Change{Path: pair[1]}
		for i, side := range []*Version{&c.Before, &c.After} {
			switch m := Mode(fields[i]); m {
			case Regular, Executable, Symlink, Submodule:
				*side = Version{m, fields[i+2]}
			case "000000":
			default:
				return nil, ErrMalformed
			}
		}
		if !IsPlainPath(c.Path) {
			return nil, api.Errorf(api.PermissionDenied, "the change to %q is not one to a file of the project", c.Path)
		}
		changes = append(changes, c)
	}
	return changes, nil
}
