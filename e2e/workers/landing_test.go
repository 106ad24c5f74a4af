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

func TestRunApplyOnAWorkerChecksWhatItMerged(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	m := f.addWorker("box")
	for name, want := range map[string]api.Work{"fits": api.WorkApplied, "clashes": api.WorkUnapplied} {
		gate := filepath.Join(m.Root, name)
		child := f.working(fmt.Sprintf("!write %s.theirs.txt x !tool waiting !await %s", name, gate), "--apply", "--check", "! ls clashes.theirs.txt clashes.txt")
		f.WriteFile(name+".txt", "mine")
		m.WriteFile(gate, "")
		result := f.Result("wait", child.ID)
		applied := want == api.WorkApplied
		if result.Work != want || result.Check == nil || result.Check.Passed != applied || f.Exists(name+".theirs.txt") != applied {
			t.Errorf("%s: got %+v (%+v)", name, result, result.Error)
		}
	}
}

func TestABranchIsTakenUpOnAWorkerAndNothingStaysThereUnnamed(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.addWorker("box")
	f.Must("sh", "-ec", "git checkout -qb pr; echo reports/ > .gitignore; git add .; git commit -qm 'The request'; git checkout -q main")
	child := f.Done("run", "--on", "any", "--from", "pr", "!write reports/audit.md findings\n"+
		"!sh git log -p --format=%s; echo one > a.txt; git add .; git commit -qm 'Add a'; echo idea >> a.txt; git stash -qm idea")
	f.want(child, api.Done, "", "The request", "+reports/")
	var shipped api.Changes
	f.JSON(&shipped, "apply", child.ID, "--branch", "pr")
	if notices := fmt.Sprint(child.Notices, shipped.Notices); !strings.Contains(notices, "reports/audit.md") || !strings.Contains(notices, "stash") {
		t.Errorf("the notices are %s", notices)
	}
	if got := f.Git("log", "--format=%s", "main..pr"); got != "Add a\nThe request\n" || f.Result("status", child.ID).Work != api.WorkUnapplied {
		t.Errorf("the branch has:\n%s", got)
	}
}
