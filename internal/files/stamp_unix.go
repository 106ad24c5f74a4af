//go:build unix

package files

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// StampOf follows no link at the end of the path.
func StampOf(path string) Stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return Stamp{}
	}
	s := Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Mode: fs.FileMode(stat.Mode & 0o777)}
	s.File = ID{Device: uint64(stat.Dev), Inode: stat.Ino} //nolint:unconvert // Dev is narrower on macOS
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		s.Mode |= fs.ModeDir
		s.File.Born = birthTime(path)
	case unix.S_IFLNK:
		s.Mode |= fs.ModeSymlink
	default:
		s.Mode |= fs.ModeIrregular
	}
	return s
}

// Readable reports whether this process may read a file.
func Readable(path string) bool { return unix.Access(path, unix.R_OK) == nil }

// OpenFlags keep a read from following a link, or waiting on a pipe.
const OpenFlags = unix.O_NOFOLLOW | unix.O_NONBLOCK
