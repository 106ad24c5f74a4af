package files

import "golang.org/x/sys/unix"

func birthTime(path string) int64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // zero is unknown
	return stat.Btim.Nano()
}
