package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of every orphan below it, so that
// neither setsid nor a double fork leaves the tree.
func adoptOrphans() error {
	_ = os.WriteFile("/proc/self/comm", []byte(keeperName), 0) // or ps would show "exe"
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// firstAttributes give the first process a session of its own, so that it has
// no terminal and "kill 0" misses the keeper.
func firstAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// survivors lists what is left of the keeper's tree, as arguments for kill.
func survivors(int) []int {
	children := listedChildren
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		children = searchedChildren() // The kernel lacks CONFIG_PROC_CHILDREN.
	}
	return descendants(os.Getpid(), children)
}

func descendants(ancestor int, children func(pid int) []int) []int {
	found, seen := []int{ancestor}, map[int]bool{ancestor: true}
	for i := 0; i < len(found); i++ {
		for _, child := range children(found[i]) {
			if !seen[child] { // An orphan changes its parent, and may be listed twice.
				found, seen[child] = append(found, child), true
			}
		}
	}
	return found[1:]
}

// listedChildren costs the same however many processes the machine has.
func listedChildren(pid int) []int {
	var children []int
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list) // The thread may be gone.
		for field := range bytes.FieldsSeq(text) {
			if child, err := strconv.Atoi(string(field)); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// searchedChildren reads the parent of every process, once.
func searchedChildren() func(pid int) []int {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := parentOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	return func(pid int) []int { return children[pid] }
}

// anyLeft is called once the keeper has no children. On Linux it adopts every orphan, so none is left.
func anyLeft(int) bool { return false }

// parentOf returns 0 for a process that is gone.
func parentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return parseParent(stat)
}

// parseParent reads "pid (name) state parent ...", in which the name may hold anything.
func parseParent(stat []byte) int {
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
