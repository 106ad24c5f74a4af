package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"legate/internal/proc"
	"legate/internal/sandbox/helper"
)

// bubblewrapBase makes everything read-only. The PID namespace hides other
// processes and their environments, and takes the tree down with the keeper.
func bubblewrapBase() []string {
	options := []string{
		"--die-with-parent", "--new-session", "--unshare-pid", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
	}
	if os.Geteuid() == 0 {
		// Root needs no capability to change the kernel's settings, and bwrap leaves them writable.
		options = append(options, "--ro-bind", "/proc/sys", "/proc/sys")
	}
	return options
}

// bubblewrapTrials maps a program's path to the outcome of trying it once.
var bubblewrapTrials sync.Map

// probeBubblewrap returns the path of a bwrap that works. That program runs
// unconfined, so the system's comes first, and a caller's PATH plays no part.
func probeBubblewrap() (string, error) {
	path, err := proc.LookPath("bwrap", []string{"PATH=/usr/bin:/usr/local/bin:" + os.Getenv("PATH")})
	if err != nil {
		return "", errors.New("bwrap is not installed: install the package bubblewrap")
	}
	trial, _ := bubblewrapTrials.LoadOrStore(path, sync.OnceValue(func() error { return tryBubblewrap(path) }))
	return path, trial.(func() error)()
}

func tryBubblewrap(path string, options ...string) error {
	command := exec.Command(path, slices.Concat(bubblewrapBase(), options, []string{"--", path, "--version"})...)
	command.Dir, command.Env = "/", []string{}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s cannot start (%w: %s): allow it user namespaces, or set `sandbox: auto`", path, err, bytes.TrimSpace(output))
	}
	return nil
}

// bubblewrapOverlays reports whether bwrap can lay a throwaway layer over a
// folder, which takes version 0.11 and Linux 5.11.
var bubblewrapOverlays = sync.OnceValue(func() bool {
	path, err := probeBubblewrap()
	return err == nil && tryBubblewrap(path, "--overlay-src", systemTemp, "--tmp-overlay", systemTemp) == nil
})

// wrapBubblewrap passes the options on a pipe, since they hold the environment.
// Inside, the helper adds what Landlock can stop and mounts cannot.
func wrapBubblewrap(command proc.Command, l layout) (proc.Command, error) {
	path, err := probeBubblewrap()
	if err != nil {
		return proc.Command{}, err
	}
	if rules := socketRules(l); rules != nil || l.Network != nil {
		command = innerHelperCommand(helper.Order{Argv: command.Argv, Env: command.Env, Landlock: rules}, command.Dir, l.Network)
	}
	options := append(bubblewrapBase(), mountOptions(l)...)
	if l.Network != nil {
		options = append(options, "--unshare-net")
	}
	options = append(options, "--chdir", command.Dir)
	for _, pair := range command.Env {
		name, value, _ := strings.Cut(pair, "=")
		options = append(options, "--setenv", name, value)
	}
	return proc.Command{
		Argv:       append([]string{path, "--args", "3", "--"}, command.Argv...),
		Dir:        "/",
		Aside:      []byte(strings.Join(options, "\x00") + "\x00"),
		Supervisor: true,
	}, nil
}
