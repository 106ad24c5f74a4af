package disk

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

func renameAt(fromDir *os.File, from string, toDir *os.File, to string, exchange bool) error {
	flags := uint(unix.RENAME_NOREPLACE)
	if exchange {
		flags = unix.RENAME_EXCHANGE
	}
	return unix.Renameat2(int(fromDir.Fd()), from, int(toDir.Fd()), to, flags)
}

var localDisks = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC}

// hasWriter reports whether a process has the file open for writing, which is when Linux refuses a read lease.
func hasWriter(file *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil || !slices.Contains(localDisks, uint32(system.Type)) {
		return false // a network disk refuses leases for other reasons too
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK) // closing the file ends it
	return errors.Is(err, unix.EAGAIN)
}
