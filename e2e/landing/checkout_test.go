//go:build e2e

package landing

import (
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
)

func TestCommandsThatChangeWorkNeverGuessTheChild(t *testing.T) {
	w := newWorld(t)
	w.sh("git init -q ../other")
	elsewhere := w.Done("run", "--worktree", "--cwd", "../other", "--name", "fix", "!write a.txt a")
	first, resume := w.paused("!write b.txt b", "--worktree", "--name", "mine")
	second := w.Done("run", "--worktree", "!sh rm app.txt")
	resume()
	for _, command := range []string{"apply", "sync", "undo", "discard"} {
		w.refused(command+" fix", api.InvalidInput, elsewhere.ID, elsewhere.Project)
		w.refused(command+" "+first.ID[:5], api.InvalidInput, first.ID)
		w.refused(command+" last", api.InvalidInput, first.ID, second.ID)
	}
	w.equal("an apply from inside the worktree", w.sh("cd "+first.Worktree+"; legate apply mine"), "b.txt\n")

	w.equal("discard of two", w.Must("legate", "discard", "mine", elsewhere.ID), "a.txt\n")
	again := w.Done("run", "--worktree", "--name", "mine", "!write c.txt c")
	w.equal("the child of the freed name", w.changes("diff", "mine").ID, again.ID)
	w.equal("apply of the last", w.changes("apply", "last").Files, "[c.txt]")
	w.equal("the discarded work", w.work(first.ID), api.WorkDiscarded)
}

func TestWorktreeIsReadyToBuild(t *testing.T) {
	w := newWorld(t)
	w.WriteFile(".env", "key\n")
	w.WriteFile(".worktreeinclude", ".env\n")
	w.Config(w.config + `worktree_setup: 'touch ~/escaped; test -e ready || { echo no registry; exit 7; }; mkdir deps; cat .env >> deps/lib'`)
	child := w.Result("run", "--worktree", "!write early.txt x")
	w.failed(child, api.SetupFailed, "no registry", "7")
	w.equal("the agent ran, or the setup left its sandbox", []bool{w.Exists(child.Cwd + "/early.txt"), w.Exists(w.Home + "/escaped")}, "[false false]")

	w.WriteFile(child.Cwd+"/ready", "")
	for range 2 {
		w.equal("what the setup made, once", w.Done("send", child.ID, "!sh cat deps/lib").Text, "key\n")
	}
	w.Done("run", "in place there is no setup")
	w.contains("discard's notices", w.changes("discard", child.ID).Notices, "deps")
}

func TestToolsThatTrustTheProjectTrustItsWorktree(t *testing.T) {
	w := newWorld(t)
	w.WriteFile(".envrc", "export MODE=dev\n")
	const task = "!sh direnv exec . printenv MODE 2>&1"
	w.contains("before the user allows it", w.Done("run", "--worktree", task).Text, "blocked")
	w.Must("direnv", "allow")
	child := w.Done("run", "--worktree", task)
	w.contains("afterwards", child.Text, "dev\n")
	w.contains("for a child in that worktree", w.Done("run", "--in", child.ID, task).Text, "dev\n")
	w.contains("for the user's own shell there", w.sh("cd "+child.Cwd+"; direnv exec . true 2>&1 || true"), "blocked")
}

func TestIgnoredFileThatTheChildWroteIsNamedAndKept(t *testing.T) {
	w := newWorld(t)
	child := w.Done("run", "--apply", "!write deps/notes.md findings")
	w.contains("the notices", child.Notices, "git ignores deps/notes.md")
	var pruned api.Pruned
	w.JSON(&pruned, "prune", "--older-than", "0")
	w.equal("what prune kept", pruned.Kept, []string{child.ID})
	w.contains("discard's notices", w.changes("discard", child.ID).Notices, "deps/notes.md")
}

func TestReadOnlyChildCanDiffFilesInGitLFS(t *testing.T) {
	w := newWorld(t)
	w.sh("git lfs install --skip-repo; git lfs track '*.bin'; echo old > a.bin; git add .; git commit -qm large; echo new > a.bin")
	for _, place := range []string{"--cwd=.", "--worktree"} {
		w.equal(place, w.Done("run", place, "--permission", "readonly", "!sh git diff --numstat 2>&1").Text, "1\t1\ta.bin\n")
	}
}

func TestHomeFolderIsNeverCopied(t *testing.T) {
	w := newWorld(t)
	w.sh("git init -q ~; mkdir ~/notes")
	w.refused("run --worktree task --cwd "+w.Home+"/notes", api.PermissionDenied, "never copies")
}

func TestCrashWhileAWorktreeIsMadeLeavesNone(t *testing.T) {
	w := newWorld(t)
	kept := w.Done("run", "--worktree", "!write a.txt a")
	trees := func() []string {
		found, _ := filepath.Glob(w.Paths.Work("*") + "/tree")
		return found
	}
	w.crashInGit("[ $(ls -d "+w.Paths.Work("*")+"/tree | wc -l) = 2 ]", "run", "--worktree", "task")

	w.Must("legate", "status")
	w.Eventually("the orphan to go", func() bool { return len(trees()) == 1 })

	// A lost store is no reason to delete work.
	w.Must("legate", "daemon", "stop")
	w.sh("rm " + w.Paths.Store() + "*; touch -d '40 days ago' " + w.Paths.Work(kept.ID))
	w.Must("legate", "prune", "--older-than", "0")
	w.equal("the work", strings.TrimSpace(w.ReadFile(kept.Worktree+"/a.txt")), "a")
}

func TestProjectSettingsHoldBelowAWorktree(t *testing.T) {
	w := newWorld(t)
	w.Config(w.config + "projects: {" + w.Dir + ": {limits: {children_per_tree: 2}}}")
	parent := w.Done("run", "--worktree", "!sh legate run first; legate run second 2>&1")
	w.contains("the parent's answer", parent.Text, "first\n", "limits.children_per_tree")
}
