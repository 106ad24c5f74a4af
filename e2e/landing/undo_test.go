//go:build e2e

package landing

import (
	"testing"

	"legate/internal/api"
	"legate/internal/client"
)

func TestUndoBringsBackWhatAChildDestroyedInPlace(t *testing.T) {
	w := newWorld(t)
	w.sh(`git branch other; echo stashed >> README.md; git stash -q; echo staged >> README.md; git add README.md; git show HEAD:README.md > README.md
		sed -i s/1/draft/ app.txt; printf 'na\357ve\n' > notes.txt; echo key > .env`)
	const state = "git for-each-ref; git stash list; git status --porcelain; git diff --cached; cat notes.txt .env"
	before := w.sh(state)

	child := w.Done("run", "!sh git branch -qD other; git stash clear; git reset -q --hard; git clean -qfd; echo gone > .env; touch README.md")
	w.equal("the changed files", child.ChangedFiles, "[.env app.txt notes.txt]")
	w.contains("the notices", child.Notices, string(api.NoticeRefsChanged), "other", "stash")
	w.contains("the diff", w.Must("legate", "diff", child.ID), "-draft\n", "-na\xefve\n")
	w.WriteFile("app.txt", app("9", "later"))

	w.equal("undo", w.changes("undo", "last").Files, "[.env app.txt notes.txt]")
	w.equal("the repository", w.sh(state), before)
	w.equal("the draft, with the later work", w.ReadFile("app.txt"), app("1", "draft", "9", "later"))
	w.equal("the work", w.work(child.ID), api.WorkUndone)

	w.Must("legate", "undo", child.ID, "--redo")
	w.equal("after redo", []any{w.ReadFile("app.txt"), w.Exists("notes.txt"), w.work(child.ID)}, []any{app("9", "later"), false, api.WorkInPlace})
	w.WriteFile("app.txt", app("1", "in the way"))
	w.refused("undo "+child.ID, api.Conflict, "app.txt")
	w.equal("a conflict changed a file", w.Exists("notes.txt"), false)
}

func TestTurnsInPlaceAreShownUndoneAndCommittedOneByOne(t *testing.T) {
	w := newWorld(t)
	w.WriteFile("notes.txt", "private")
	id := w.Done("run", "Add two files\n!write a.txt a\\n").ID
	w.Done("send", id, "!write b.txt b\\n !write README.md # A project\\n")
	w.equal("the second turn", w.Must("legate", "diff", id, "--turn", "2", "--stat"), "added  b.txt  +1 -0\n")
	w.equal("both turns", w.changes("diff", id).Files, "[a.txt b.txt]")
	w.refused("diff "+id+" --turn 3", api.InvalidInput, "turn")
	w.refused("apply "+id, api.InvalidInput, "in place", "--branch")

	planning := client.New(w.Paths, api.Caller{Dir: w.Dir, Ceiling: api.ReadOnly})
	defer planning.Close()
	_, err := planning.Undo(t.Context(), id, api.UndoRequest{Env: w.Environ()})
	w.equal("a readonly caller's undo is denied", api.Is(err, api.PermissionDenied), true)

	w.equal("undo of the first", w.changes("undo", id, "--turn", "1").Files, "[a.txt]")
	w.Must("legate", "apply", id, "--branch", "topic")
	w.equal("the branch", w.sh("git log -1 --format=%s topic; git diff --name-only main topic"), "Add two files\nb.txt\n")
}

func TestUndoSkipsWhatAnotherChildMayHaveWritten(t *testing.T) {
	w := newWorld(t)
	first, resume := w.paused("!write first.txt 1")
	second := w.Done("run", "!write second.txt 2")
	w.contains("the first child's notices", resume().Notices, "second.txt")
	w.refused("undo last", api.InvalidInput, first.ID, second.ID)

	undone := w.changes("undo", first.ID)
	w.contains("undo's notices", undone.Notices, "second.txt")
	w.equal("what is left", []bool{w.Exists("first.txt"), w.Exists("second.txt")}, "[false true]")
}

func TestTurnThatACrashEndedIsListedAndUndone(t *testing.T) {
	w := newWorld(t)
	child, _ := w.paused("!sh rm app.txt; echo new > new.txt")
	w.KillDaemon()
	result := w.Result("status", child.ID)
	w.failed(result, api.Interrupted)
	w.equal("the changed files", result.ChangedFiles, "[app.txt new.txt]")
	w.Must("legate", "undo", child.ID)
	w.equal("git's status", w.Git("status", "--porcelain"), "")

	w.Must("legate", "prune", "--older-than", "0")
	w.Eventually("the snapshots to go", func() bool { return w.sh("find "+w.Paths.State+"/git -path '*/objects/*' -type f || true") == "" })
}
