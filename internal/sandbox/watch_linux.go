package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// holdInode keeps a file's number from being given to its replacement, or returns nil.
func holdInode(path string) *os.File {
	file, _ := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	return file
}
