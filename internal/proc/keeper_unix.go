//go:build unix

package proc

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// A keeper is this program run under keeperName. It reads a Command from its
// control pipe. It ends the tree when that pipe closes, which happens however its
// parent dies. It reports a startReport, and at the end a syscall.WaitStatus.
const (
	keeperName = "legate-keeper"
	controlFD  = 3
	reportsFD  = 4
	// listInterval is how often an ending tree is searched for what is left.
	listInterval = 50 * time.Millisecond
)

type startReport struct {
	PID     int
	Failure string
}

// keeperReady is set once this program has shown that it can act as a keeper.
var keeperReady atomic.Bool

// RunKeeper acts as a keeper and exits, if this process was started as one.
// A program must call it before Start, first thing in main or TestMain.
func RunKeeper() {
	if os.Args[0] != keeperName {
		keeperReady.Store(true)
		return
	}
	runtime.LockOSThread() // Pdeathsig fires when the thread that forked exits.
	closeDescriptorsOnExec()
	keep(os.NewFile(controlFD, "control"), gob.NewEncoder(os.NewFile(reportsFD, "reports")))
	syscall.Exit(0) // os.Exit would linger under the race detector
}

// closeDescriptorsOnExec stops the command from inheriting the keeper's pipes, or any
// file that the daemon inherited: an open file is writable whatever the sandbox says.
func closeDescriptorsOnExec() {
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(reportsFD)
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > reportsFD {
			syscall.CloseOnExec(fd)
		}
	}
}

// kept is a tree as its keeper sees it.
type kept struct {
	first     int
	skipFirst bool
	status    atomic.Uint32
	// firstGone is closed when the first process has ended, and allGone after it.
	firstGone, allGone chan struct{}
}

func keep(control *os.File, reports *gob.Encoder) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var command Command
	if gob.NewDecoder(control).Decode(&command) != nil {
		return
	}
	first, err := spawn(command)
	if err != nil {
		_ = reports.Encode(startReport{Failure: err.Error()})
		return
	}
	closeAll(os.Stdin, os.Stdout)
	_ = reports.Encode(startReport{PID: first})

	k := &kept{first: first, skipFirst: command.Supervisor, firstGone: make(chan struct{}), allGone: make(chan struct{})}
	k.status.Store(uint32(syscall.SIGKILL))
	go k.reap()
	cut := make(chan struct{})
	go func() {
		defer close(cut)
		_, _ = io.Copy(io.Discard, control)
	}()
	select {
	case <-k.firstGone:
	case <-cut:
	case <-signals:
	}
	k.endTree()
	_ = reports.Encode(syscall.WaitStatus(k.status.Load()))
}

func spawn(command Command) (int, error) {
	if err := adoptOrphans(); err != nil {
		return 0, err
	}
	files := []uintptr{0, 1, 2}
	if command.Aside != nil {
		reader, writer, err := os.Pipe()
		if err != nil {
			return 0, err
		}
		defer closeAll(reader)
		go func() {
			defer closeAll(writer)
			_, _ = writer.Write(command.Aside)
		}()
		files = append(files, reader.Fd())
	}
	return syscall.ForkExec(command.Argv[0], command.Argv, &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Files: files, Sys: firstAttributes(),
	})
}

func (k *kept) reap() {
	defer close(k.allGone)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case pid == k.first:
			k.status.Store(uint32(status))
			close(k.firstGone)
		case err == nil || errors.Is(err, syscall.EINTR):
		case anyLeft(k.first):
			time.Sleep(listInterval)
		default:
			return
		}
	}
}

// endTree sends each process SIGTERM once, and after killDelay SIGKILL to what
// is left. It lists the tree repeatedly, since a process may fork meanwhile.
func (k *kept) endTree() {
	asked := map[int]bool{k.first: k.skipFirst}
	for began := time.Now(); time.Since(began) < endTimeout; {
		runtime.Gosched() // Most trees are already gone, and need no listing.
		select {
		case <-k.allGone:
			return
		default:
		}
		for _, pid := range survivors(k.first) {
			if time.Since(began) >= killDelay {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !asked[pid] {
				asked[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
		select {
		case <-k.allGone:
			return
		case <-time.After(listInterval):
		}
	}
	for _, pid := range survivors(k.first) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
