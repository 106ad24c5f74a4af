package disk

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

func hasWriter(*os.File) bool { return false }
