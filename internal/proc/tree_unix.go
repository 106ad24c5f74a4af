//go:build unix

package proc

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// keeper is the parent's handle on a keeper process.
type keeper struct {
	process          *exec.Cmd
	control, reports *os.File
}

// newKeeper returns without waiting for the keeper to be ready.
func newKeeper(pipes stdio) (keeper, error) {
	if !keeperReady.Load() { // A test binary would run its own suite again.
		return keeper{}, errors.New("main or TestMain must first call proc.RunKeeper, or sandbox.RunHelper")
	}
	theirControl, control, err := os.Pipe()
	if err != nil {
		return keeper{}, err
	}
	reports, theirReports, err := os.Pipe()
	if err != nil {
		closeAll(theirControl, control)
		return keeper{}, err
	}
	defer closeAll(theirControl, theirReports)
	process := &exec.Cmd{
		Path: Image(), Args: []string{keeperName}, Dir: "/", Env: []string{"GOMAXPROCS=1"},
		Stdin: pipes.in, Stdout: pipes.out, Stderr: pipes.err,
		ExtraFiles:  []*os.File{theirControl, theirReports, keepersLock.Load()},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		closeAll(control, reports)
		return keeper{}, err
	}
	return keeper{process, control, reports}, nil
}

// dismiss ends a keeper that has no tree.
func (k keeper) dismiss() {
	closeAll(k.control, k.reports)
	_ = k.process.Wait()
}

// start returns once the keeper has started the command.
func (k keeper) start(command Command) (tree, error) {
	var started startReport
	decoder := gob.NewDecoder(k.reports)
	err := gob.NewEncoder(k.control).Encode(command)
	if err == nil {
		err = decoder.Decode(&started)
	}
	if err != nil {
		k.dismiss()
		return tree{}, fmt.Errorf("its keeper failed (%v): %w", k.process.ProcessState, err)
	}
	if started.Failure != "" {
		k.dismiss()
		return tree{}, errors.New(started.Failure)
	}

	wait := func() error {
		defer closeAll(k.control, k.reports)
		var status syscall.WaitStatus
		unreported := decoder.Decode(&status)
		lost := k.process.Wait()
		if unreported != nil {
			_ = syscall.Kill(-started.PID, syscall.SIGKILL)
			return fmt.Errorf("its keeper died: %w", cmp.Or(lost, unreported))
		}
		return exitError(status)
	}
	return tree{pid: k.process.Process.Pid, wait: wait, end: func() { closeAll(k.control) }}, nil
}

func exitError(status syscall.WaitStatus) error {
	switch {
	case status.Signaled():
		return &ExitError{Code: -1, Signal: status.Signal().String()}
	case status.ExitStatus() != 0:
		return &ExitError{Code: status.ExitStatus()}
	}
	return nil
}
