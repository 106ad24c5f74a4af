package worktree

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameAt(fromDir *os.File, from string, toDir *os.File, to string, exchange bool) error {
	flags := uint32(unix.RENAME_EXCL)
	if exchange {
		flags = unix.RENAME_SWAP
	}
	return unix.RenameatxNp(int(fromDir.Fd()), from, int(toDir.Fd()), to, flags)
}

func birthTime(path string) int64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // zero is unknown
	return stat.Btim.Nano()
}

func hasWriter(*os.File) bool { return false }
