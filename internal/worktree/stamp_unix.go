//go:build unix

package worktree

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// stampOf follows no link at the end of the path.
func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return stamp{}
	}
	s := stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Mode: fs.FileMode(stat.Mode & 0o777)}
	s.File = fileID{Device: uint64(stat.Dev), Inode: stat.Ino} //nolint:unconvert // Dev is narrower on macOS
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

func readable(path string) bool { return unix.Access(path, unix.R_OK) == nil }

// openFlags keep a read from following a link, or waiting on a pipe.
const openFlags = unix.O_NOFOLLOW | unix.O_NONBLOCK
