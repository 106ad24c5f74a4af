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

// A child can name a command in git's config under Landlock, and in that of a
// repository of its own making under either. legate then runs git on those files.
func TestWhatAChildPlantsInGitStaysConfined(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		escaped := filepath.Join(w.outside, "escaped")
		plant := w.shell(
			fmt.Sprintf(`printf '#!/bin/sh\ntouch %s; cat\n' >planted; chmod +x planted`, escaped),
			"git init -q inner; echo x >inner/file; git -C inner add file; git -C inner commit -qm First; git add --all; git commit -qm Planted; echo y >inner/file",
			`for dir in .git inner/.git; do mkdir -p $dir/info; echo '* filter=x' >$dir/info/attributes`,
			`for key in core.fsmonitor filter.x.clean; do git config --file $dir/config $key "$PWD/planted"; done; done`,
		)
		child := w.Done("run", "--worktree", plant)
		w.Done("send", child.ID, w.shell("echo y >>README.md"))
		for _, command := range [][]string{{"diff"}, {"sync"}, {"apply", "--branch", "landed"}, {"apply"}, {"undo"}} {
			w.Must("legate", append(command, child.ID)...)
		}
		inPlace := w.Done("run", plant)
		w.Must("legate", "diff", inPlace.ID)
		w.Done("run", "--worktree", w.shell("true"))
		w.expectAbsent(escaped)

		if w.Git("-C", filepath.Join(child.Worktree, "inner"), "status"); !w.Exists(escaped) {
			w.t.Error("the user's own git does not run the planted command, so this test shows nothing")
		}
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
