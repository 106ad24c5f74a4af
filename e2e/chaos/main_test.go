//go:build e2e && linux

package chaos

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"legate/e2e/harness"
)

const ownMounts = "LEGATE_E2E_OWN_MOUNTS"

// TestMain moves the tests to a mount namespace, so that their disks vanish with them.
func TestMain(m *testing.M) {
	if os.Getenv(ownMounts) != "" {
		os.Exit(m.Run())
	}
	unshare, err := exec.LookPath("unshare")
	if err == nil {
		err = syscall.Exec(unshare, append([]string{unshare, "--mount"}, os.Args...), append(os.Environ(), ownMounts+"=1"))
	}
	fmt.Fprintln(os.Stderr, "cannot make a mount namespace:", err)
	os.Exit(1)
}

// protocols are also the names of a world's fake agents.
var protocols = []string{"acp", "claude", "codex"}

// world has fake agents, which note each message in the ledger.
type world struct {
	*harness.World
	t            *testing.T
	fake, ledger string
}

func newWorld(t *testing.T) *world {
	w := &world{World: harness.New(t, nil), t: t, fake: harness.Build(t, "legate/internal/driver/drivertest/cmd/fakeagent")}
	w.ledger = w.WriteFile(filepath.Join(w.Root, "fake", "ledger"), "")
	w.Setenv("FAKE_AGENT_LEDGER", w.ledger)
	w.Setenv("FAKE_AGENT_STATE", filepath.Dir(w.ledger))
	for _, name := range protocols {
		w.Config(fmt.Sprintf("agents: {%s: {type: %[1]s, command: [%q, %[1]s], writable: [%[3]q]}}", name, w.fake, filepath.Dir(w.ledger)))
	}
	w.Config("default_agent: acp")
	return w
}

// disk is the folder at which a small file system is mounted.
type disk struct {
	t    *testing.T
	path string
}

func (w *world) mount(path, options string) disk {
	must(w.t, os.MkdirAll(path, 0o700))
	must(w.t, syscall.Mount("tmpfs", path, "tmpfs", 0, options))
	w.t.Cleanup(func() { must(w.t, syscall.Unmount(path, syscall.MNT_DETACH)) })
	return disk{w.t, path}
}

// mountState puts legate's state on a disk of its own.
func (w *world) mountState(options string) disk {
	state := w.mount(w.Paths.State, options)
	w.t.Cleanup(func() {
		w.Legate("daemon", "stop")
		if w.t.Failed() {
			crashes, _ := os.ReadFile(filepath.Join(w.Paths.State, "daemon.stderr"))
			w.t.Logf("the daemon's stderr:\n%.6000s", crashes)
		}
	})
	return state
}

// fill takes every free block.
func (d disk) fill() {
	filler, err := os.OpenFile(filepath.Join(d.path, "filler"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(d.t, err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	must(d.t, filler.Close())
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

func (d disk) free() { must(d.t, os.RemoveAll(filepath.Join(d.path, "filler"))) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
