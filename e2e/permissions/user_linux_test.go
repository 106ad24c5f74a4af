//go:build e2e

package permissions

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
)

const (
	// nobody is the user and group that root becomes.
	nobody = 65534
	// scratchVariable marks the copy of the test program that leaves root, and names its folder.
	scratchVariable = "LEGATE_E2E_USER_SCRATCH"
)

// withoutRoot runs a test as a user with no capabilities, in a process of its own.
func withoutRoot(t *testing.T, test func()) {
	scratch := os.Getenv(scratchVariable)
	if scratch == "" {
		runAgain(t)
		return
	}
	if os.Getuid() == 0 {
		becomeNobody(t, scratch)
	}
	status, err := os.ReadFile("/proc/self/status")
	if os.Getuid() == 0 || !strings.Contains(string(status), "CapPrm:\t0000000000000000") {
		t.Fatalf("the test is still privileged: %v\n%s", err, status)
	}
	test()
}

func runAgain(t *testing.T) {
	t.Parallel()
	harness.Binary(t)
	scratch, err := os.MkdirTemp("/tmp", "legate-user-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })

	again := exec.Command("/proc/self/exe", "-test.v", fmt.Sprint("-test.short=", testing.Short()), "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	again.Dir, again.Env = scratch, append(os.Environ(), scratchVariable+"="+scratch, "TMPDIR="+scratch)
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	// e2e/offline has made any other user root of a namespace. They get their own id back.
	if user, alone := outerID(t, "uid_map"); alone && user != 0 {
		group, _ := outerID(t, "gid_map")
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: user, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: group, Size: 1}},
		}
	}
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("%v\n%s", err, output)
	}
}

// outerID returns who root is outside this user namespace, and whether it has no other id.
func outerID(t *testing.T, file string) (id int, alone bool) {
	text, err := os.ReadFile("/proc/self/" + file)
	must(t, err)
	var inner, count int
	_, err = fmt.Sscan(string(text), &inner, &id, &count)
	must(t, err)
	return id, count == 1 && len(strings.Fields(string(text))) == 3
}

// becomeNobody first puts legate and the agents within that user's reach, by
// mounts that only this process and its descendants see.
func becomeNobody(t *testing.T, scratch string) {
	legate := filepath.Join(scratch, "legate")
	must(t, os.WriteFile(legate, nil, 0o600))
	must(t, syscall.Mount(harness.Binary(t), legate, "", syscall.MS_BIND, ""))
	must(t, os.Setenv("LEGATE_E2E_BUILD", scratch))

	node, err := filepath.EvalSymlinks(harness.Tool(t, "bin/node"))
	must(t, err)
	reveal(t, harness.Tool(t, "."), filepath.Dir(filepath.Dir(node)))

	must(t, os.Chown(scratch, nobody, nobody))
	must(t, errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)))
}

// reveal covers each private folder above the given ones, such as root's home,
// with an open one that holds nothing else.
func reveal(t *testing.T, folders ...string) {
	defer syscall.Umask(syscall.Umask(0o022))
	var hidden []*os.File
	for _, folder := range folders {
		if len(privateAbove(folder)) > 0 {
			file, err := os.Open(folder)
			must(t, err)
			hidden = append(hidden, file)
		}
	}
	for _, file := range hidden {
		if private := privateAbove(file.Name()); len(private) > 0 {
			must(t, syscall.Mount("tmpfs", slices.Min(private), "tmpfs", 0, "mode=755"))
		}
		must(t, os.MkdirAll(file.Name(), 0o755))
		must(t, syscall.Mount(fmt.Sprint("/proc/self/fd/", file.Fd()), file.Name(), "", syscall.MS_BIND, ""))
		must(t, file.Close())
	}
}

// privateAbove lists the folders above a path that other users cannot enter.
func privateAbove(path string) []string {
	var private []string
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			private = append(private, dir)
		}
	}
	return private
}

func TestMatrix(t *testing.T) {
	t.Parallel()
	for _, agent := range harness.Agents {
		if len(mechanismsOf(agent)) > 0 {
			t.Run(agent, func(t *testing.T) { withoutRoot(t, func() { testMatrix(t, agent, cellsOf(agent)) }) })
		}
	}
}

// Root has capabilities that the sandbox must drop, and Claude Code treats it differently.
func TestMatrixAsRoot(t *testing.T) {
	testMatrix(t, "claude", []cell{{api.ReadOnly, api.ByBubblewrap}, {api.Workspace, api.ByLandlock}, {api.Full, api.ByNone}})
}

func TestAChildStartsSandboxesOfItsOwn(t *testing.T) {
	withoutRoot(t, func() {
		w := newWorld(t, api.ByBubblewrap)
		nested := w.shell("bwrap --ro-bind / / sh -c 'echo nested $((6*7))'")
		if closed := w.Done("run", nested); !strings.Contains(closed.Text, "nested 42") { // older kernels need no setting
			w.expectNotice(closed, api.NoticeBlocked, "--allow nesting")
		}
		line := w.serveSocket(filepath.Join(w.outside, "tmux"), canary("tmux"))
		w.expect(w.Done("run", "--allow", "nesting", nested), "nested 42")
		w.expect(w.Done("run", "--allow", "nesting", w.shell(line+" || echo refused")), "refused")
		// Chromium's own sandbox makes no mounts.
		w.expect(w.Done("run", w.shell(`chromium --headless --disable-gpu --dump-dom "data:text/html,<script>document.write(6 * 7)</script>" 2>&1 | tail -3`)), ">42<")
	})
}
