package proc

import (
	"errors"
	"os/exec"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// keeper needs no process here, since a job object does its work.
type keeper struct{ pipes stdio }

// RunKeeper does nothing on Windows.
func RunKeeper() {}

func newKeeper(pipes stdio) (keeper, error) { return keeper{pipes}, nil }

func (keeper) dismiss() {}

// start runs the command in a job that dies with its last handle, which only
// this process holds. It starts suspended, so no descendant misses the job.
func (k keeper) start(command Command) (tree, error) {
	argv, err := bypassShim(command.Argv, command.Env)
	if err != nil {
		return tree{}, err
	}
	job, err := newJob()
	if err != nil {
		return tree{}, err
	}
	kill := sync.OnceFunc(func() { _ = windows.CloseHandle(job) })
	first := &exec.Cmd{
		Path: argv[0], Args: argv, Dir: command.Dir, Env: command.Env,
		Stdin: k.pipes.in, Stdout: k.pipes.out, Stderr: k.pipes.err,
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW},
	}
	if err := first.Start(); err != nil {
		kill()
		return tree{}, err
	}
	if err := addToJob(job, first.Process.Pid); err != nil {
		kill()
		_ = first.Process.Kill()
		_ = first.Wait()
		return tree{}, err
	}
	wait := func() error {
		defer kill()
		err := first.Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return &ExitError{Code: exit.ExitCode()}
		}
		return err
	}
	// Windows has no SIGTERM. Close ends stdin, which gives the program its chance to exit.
	return tree{pid: first.Process.Pid, wait: wait, end: func() { time.AfterFunc(killDelay, kill) }}, nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
	}
	return job, err
}

// addToJob puts a suspended process in the job, and lets it run.
func addToJob(job windows.Handle, pid int) error {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	handle, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	if err := windows.AssignProcessToJobObject(job, handle); err != nil {
		return err
	}
	status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(handle))
	if status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// parentOf returns 0 for a process that is gone.
func parentOf(pid int) int {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var info windows.PROCESS_BASIC_INFORMATION
	err = windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil)
	if err != nil {
		return 0
	}
	return int(info.InheritedFromUniqueProcessId)
}

// awaitOldKeepers has nothing to wait for: a job's processes die with its last handle.
func awaitOldKeepers(string) error { return nil }
