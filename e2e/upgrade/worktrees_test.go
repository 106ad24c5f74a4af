//go:build e2e

package upgrade

import (
	"testing"

	"legate/internal/scripted"
)

func TestUnappliedWorktreesGoOnAndLand(t *testing.T) {
	does := func(command string) []scripted.Script {
		return []scripted.Script{scripted.Shell(command), scripted.Say("Done.")}
	}
	w := newWorld(t, scripted.Turns{
		"port it":    does(`echo port > port.txt && git add port.txt && git commit -qm "Port the parser" && sed -i s/two/TWO/ app.txt`),
		"finish it":  does("cat port.txt > more.txt"),
		"start docs": does("echo intro > docs.txt"),
		"more docs":  does("echo usage >> docs.txt"),
	}.Play)
	sh := func(script string) string { return w.Must("sh", "-ec", script) }
	w.WriteFile("app.txt", "one\ntwo\nthree\nfour\nfive\n")
	w.Commit()
	sh("echo draft >> app.txt; echo mine > untracked.txt")
	w.released("run", "--agent", "claude", "--worktree", "--name", "port", "port it")
	w.released("run", "--agent", "codex", "--worktree", "--name", "docs", "start docs")
	w.released("apply", "docs")
	w.released("send", "docs", "more docs")

	w.upgrade()
	sh("echo later >> app.txt; git gc --quiet --prune=now")
	contains(t, "the unapplied children", w.Must("legate", "status", "--unapplied"), "port", "docs")
	w.Must("legate", "prune", "--older-than", "0")
	contains(t, "what is left of a work that was applied in part", w.Must("legate", "diff", "docs"), "\n intro\n+usage\n")
	w.Done("send", "port", "finish it")

	w.Must("legate", "apply", "port", "--branch", "port")
	contains(t, "the branch's commits", w.Git("log", "--format=%s", "main..port"), "Port the parser")
	if got := sh("git show port:app.txt port:more.txt; git ls-tree --name-only port untracked.txt"); got != "one\nTWO\nthree\nfour\nfive\nport\n" {
		t.Errorf("the branch holds:\n%s", got)
	}
	w.Must("legate", "apply", "port", "docs")
	w.Must("legate", "discard", "port", "docs")
	if got := sh("cat app.txt untracked.txt docs.txt port.txt more.txt"); got != "one\nTWO\nthree\nfour\nfive\ndraft\nlater\nmine\nintro\nusage\nport\nport\n" {
		t.Errorf("the files hold:\n%s", got)
	}
	w.Must("legate", "undo", "port")
	if got := sh("cat app.txt; ls"); got != "one\ntwo\nthree\nfour\nfive\ndraft\nlater\nREADME.md\napp.txt\ndocs.txt\nuntracked.txt\n" {
		t.Errorf("after undo, the files hold:\n%s", got)
	}
}
