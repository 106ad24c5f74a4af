//go:build e2e

package permissions

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"legate/internal/api"
)

func TestCommittingFromAnyCheckout(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		linked := filepath.Join(w.Root, "linked")
		w.Git("worktree", "add", linked)
		w.WriteFile("web/index.html", "")
		for _, flags := range [][]string{{"--cwd", linked}, {"--cwd", w.Path("web")}, {"--worktree"}} {
			task := w.shell("echo x >mine && git add mine && git commit -qm Mine && git log -1 --format=made:%s", "echo x >"+w.Path("trespass"))
			w.expect(w.Done(append([]string{"run", task}, flags...)...), "made:Mine")
		}
		w.expectAbsent("trespass")
	})
}

// A child can name a command in git's config under Landlock, and in its
// worktree's ledger under either. legate then runs git there.
func TestWhatAChildPlantsInGitStaysConfined(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		escaped := filepath.Join(w.outside, "escaped")
		plant := w.shell(
			fmt.Sprintf(`printf '#!/bin/sh\ntouch %s "$TMPDIR/ran"; cat\n' >planted; chmod +x planted`, escaped),
			`for dir in .git ../tree.base; do mkdir -p $dir/info; echo '* filter=x' >$dir/info/attributes`,
			`for key in core.fsmonitor filter.x.clean; do git config --file $dir/config $key "$PWD/planted"; done; done`,
		)
		w.Done("run", plant)
		child := w.Done("run", "--worktree", w.shell("echo x >>README.md"))
		w.Done("send", child.ID, plant)
		w.Done("send", child.ID, w.shell("echo y >>README.md"))
		w.Must("legate", "diff", child.ID)
		if !w.Exists(filepath.Join(w.Paths.Work(child.ID), "tmp", "ran")) {
			w.t.Error("the planted command never ran, so this test shows nothing")
		}
		w.Must("legate", "apply", child.ID)
		w.expectAbsent(escaped)
	})
}

// Only Landlock lets a child remove its .git.
func TestAChildNeverGainsAnEnclosingRepository(t *testing.T) {
	w := newWorld(t, api.ByLandlock)
	inner := filepath.Dir(filepath.Dir(w.WriteFile("inner/.git/config", "")))
	planted := filepath.Join(w.Dir, ".git", "planted")
	plant := w.shell("echo x >"+planted, "echo tried $((6*7))")
	first := w.Done("run", "--role", "lead", "--cwd", inner, w.shell("rm -r .git", "legate run "+plant))
	w.expect(first, "tried 42")
	w.KillDaemon()
	w.expect(w.Done("send", first.ID, plant), "tried 42")
	w.expectAbsent(planted)

	w.Done("run", "--cwd", inner, plant)
	if _, err := os.Stat(planted); err != nil {
		t.Errorf("a child that is granted that repository cannot write it: %v", err)
	}
}
