//go:build e2e

package workers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
)

func TestWorkOnAWorkerLandsAsLocalWorkDoes(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.addWorker("box")
	f.Config(fmt.Sprintf("nats: {url: %q}\nworktree_setup: echo $MACHINE > built.log", f.url))
	f.WriteFile(".gitignore", ".env\n*.log\n")
	f.WriteFile(".worktreeinclude", ".env\n")
	f.Commit()
	f.WriteFile(".env", "key\n")

	child := f.Done("run", "--on", "any", "!sh cat built.log; cat .env || echo absent; echo one > a.txt; git add a.txt; git commit -qm 'Add a'; echo theirs > README.md")
	f.want(child, api.Done, "", "box\n", "absent")
	if !strings.Contains(fmt.Sprint(child.Notices), ".env") || !slices.Equal(child.ChangedFiles, []string{"README.md", "a.txt"}) {
		t.Errorf("got %+v", child)
	}

	f.WriteFile(filepath.Join(child.Worktree, "hand.txt"), "by hand\n")
	f.WriteFile("README.md", "mine\n")
	f.Commit()
	f.Must("legate", "sync", child.ID)
	f.want(f.Done("send", child.ID, "!sh cat hand.txt README.md; echo both > README.md"), api.Done, "", "by hand", "<<<<<<<", "mine", "theirs")
	f.Must("legate", "apply", child.ID, "--branch", "topic", "--message", "Finish")
	if got := f.Git("log", "-2", "--format=%s", "topic") + f.Git("show", "topic:README.md", "topic:hand.txt"); got != "Finish\nAdd a\nboth\nby hand\n" {
		t.Errorf("the branch has:\n%s", got)
	}

	applied := f.Done("run", "--on", "any", "--apply", "!write b.txt two")
	if applied.Work != api.WorkApplied || f.ReadFile("b.txt") != "two" {
		t.Errorf("got %+v", applied)
	}
	if f.Must("legate", "undo", applied.ID); f.Exists("b.txt") {
		t.Error("undo left the file")
	}
}
