package files

import (
	"io/fs"
	"path"
	"path/filepath"
)

// ID names a file whatever its path. It is zero where the system has no such thing.
type ID struct {
	Device, Inode uint64
	// Born tells a new file from a deleted one whose inode it took. It is zero if unknown.
	Born int64
}

// Stamp changes whenever a file does. It is zero for a missing file.
type Stamp struct {
	File ID
	Size int64
	// Modified and Changed are in Unix nanoseconds. A move or a chmod also sets Changed.
	Modified, Changed int64
	Mode              fs.FileMode
}

// Missing reports whether there was no file.
func (s Stamp) Missing() bool { return s == Stamp{} }

// Storable reports whether git can hold the file: a regular one or a link.
func (s Stamp) Storable() bool {
	return !s.Missing() && (s.Mode.IsRegular() || s.Mode&fs.ModeSymlink != 0)
}

// Looker stamps files below a root, and finds none behind a link, as git does not.
type Looker struct {
	root    string
	folders map[string]bool
}

// NewLooker returns a Looker, which remembers the folders that it has seen.
func NewLooker(root string) Looker { return Looker{root, map[string]bool{".": true}} }

// Stamp takes a slash path from the root.
func (l Looker) Stamp(name string) Stamp {
	dir := path.Dir(name)
	isFolder, known := l.folders[dir]
	if !known {
		isFolder = l.Stamp(dir).Mode.IsDir()
		l.folders[dir] = isFolder
	}
	if !isFolder {
		return Stamp{}
	}
	return StampOf(filepath.Join(l.root, name))
}
