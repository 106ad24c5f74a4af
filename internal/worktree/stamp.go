package worktree

import "io/fs"

// fileID names a file whatever its path. It is zero where the system has no such thing.
type fileID struct {
	Device, Inode uint64
	// Born tells a new file from a deleted one whose inode it took. It is zero if unknown.
	Born int64
}

// stamp changes whenever a file does. It is zero for a missing file.
type stamp struct {
	File fileID
	Size int64
	// Modified and Changed are in Unix nanoseconds. A move or a chmod also sets Changed.
	Modified, Changed int64
	Mode              fs.FileMode
}

func (s stamp) missing() bool { return s == stamp{} }

// storable reports whether git can hold the file: a regular one or a link.
func (s stamp) storable() bool {
	return !s.missing() && (s.Mode.IsRegular() || s.Mode&fs.ModeSymlink != 0)
}
