package proc

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans does nothing: macOS has no subreapers, so the tree is the first
// process's group, and a process that leaves the group is lost.
func adoptOrphans() error { return nil }

func firstAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// survivors lists what is left of the keeper's tree, as arguments for kill.
func survivors(first int) []int { return []int{-first} }

// anyLeft reports whether the tree still has processes, once the keeper has no children.
func anyLeft(first int) bool { return syscall.Kill(-first, 0) == nil }

// parentOf returns 0 for a process that is gone.
func parentOf(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}
