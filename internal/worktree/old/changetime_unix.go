//go:build unix

package old

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is the inode's, which a move or a chmod also sets and no program can set back.
func changeTime(path string) (at time.Time, folder bool, err error) {
	var stat unix.Stat_t
	err = unix.Lstat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), stat.Mode&unix.S_IFMT == unix.S_IFDIR, err
}
