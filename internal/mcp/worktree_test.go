//go:build e2e

package mcp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSendFinishesAWorktree(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	git, err := exec.LookPath("git")
	must(t, err)
	must(t, os.Mkdir(filepath.Join(m.root, "bin"), 0o700))
	must(t, os.Symlink(git, filepath.Join(m.root, "bin", "git")))
	for _, args := range []string{"init", "-c user.name=Test -c user.email=test@example.com commit --allow-empty -m Start"} {
		cmd := exec.Command(git, strings.Fields(args)...)
		cmd.Dir, cmd.Env = m.project, m.env
		must(t, cmd.Run())
	}
	h := m.connect()
	for action, arrives := range map[string]bool{"apply": true, "discard": false} {
		file := action + ".txt"
		child := h.call("delegate", object{"task": "!write " + file + " text !say written", "worktree": true})
		if _, err := os.Stat(filepath.Join(m.project, file)); err == nil || !strings.Contains(child.Get("next").Str, "apply") {
			t.Fatalf("the file is in the project already, or the result does not say how to get it: %s", child.Raw)
		}
		expect(t, h.call("status", object{}), "children.0.work", "unapplied")
		expect(t, h.call("send", object{"id": child.Get("id").Str, "action": action}), "id", child.Get("id").Str)
		if _, err := os.Stat(filepath.Join(m.project, file)); (err == nil) != arrives {
			t.Errorf("after %s, the file gives %v", action, err)
		}
	}
}
