//go:build e2e

package dashboard_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
)

// hasText fails the test unless the project's file holds exactly the text.
func hasText(t *testing.T, w *harness.World, path, text string) {
	t.Helper()
	if got := w.ReadFile(path); got != text {
		t.Errorf("%s holds %q, want %q", path, got, text)
	}
}

func TestFromAFailedCheckToALandedBranch(t *testing.T) {
	w := newWorld(t)
	w.Config("limits: {repairs: 0}")
	p := open(t, newLink(w))
	p.click("#new-task", "")
	p.press("Greet properly !write greeting.txt hi !next next write greeting.txt hello")
	p.fill("dialog [name=name]", "Greet properly")
	p.fill("dialog [name=check]", "grep hello greeting.txt || { echo no greeting; false; }")
	p.click("dialog .check", "Use a worktree")
	p.click("dialog button", "Start")
	p.see(".checked[open] pre", "no greeting")

	p.visit("#/")
	p.click(".needs li.failed .button", "Review")
	p.see(".changes .tag", "check failed")
	p.see(".file .added", "+hi")
	p.click(".changes button", "Apply")
	p.see("dialog .callout", "fails")
	p.click("dialog button", "Cancel")

	p.click(".ending button", "Change the check")
	p.fill("dialog [name=check]", "grep hello greeting.txt || { echo still none; false; }")
	p.click("dialog button", "Send")
	p.see(".checked[open] pre", "still none")
	p.click(".ending button", "Try again")
	p.see(".changes .tag", "check passed")
	p.see(".file .added", "+hello")

	p.click(".changes button", "Branch")
	p.holds("dialog [name=branch]", "greet-properly")
	p.fill("dialog [name=branch]", "main")
	p.click("dialog button", "Put on the branch")
	p.see("dialog .problem", "checked out")
	p.fill("dialog [name=branch]", "greeting")
	p.fill("dialog [name=message]", "Say hello")
	p.click("dialog button", "Put on the branch")
	p.see(".report", "Put 1 commit on the branch greeting")
	p.see(".changes header", "on the branch greeting, not in your files")
	contains(t, w.Git("show", "greeting"), "Say hello", "+hello")
	if w.Exists("greeting.txt") {
		t.Error("a branch changed the user's files")
	}
	p.visit("#/")
	p.see(".row.done", "applied")
	p.gone(".needs")
}

func TestApplyBringsOnlyTheDiffThatWasSeen(t *testing.T) {
	w := newWorld(t)
	w.WriteFile(".gitignore", ".env\n")
	w.Commit()
	child := w.Done("run", "--worktree", "!write .env KEY=1 !write résumé.md one !write 日本\"語.txt two !sh mv README.md READ.md")
	p := open(t, newLink(w, child.ID))
	p.see(".changes header", "3 files")
	if names := p.texts(".file .path"); !slices.Equal(names, []string{"READ.md", "résumé.md", `日本"語.txt`}) {
		t.Errorf("the files are named %q", names)
	}
	p.see(".file .tag", "was README.md")
	p.see(".changes .callout", ".env") // It says why an ignored file is not among them.

	// A fork gets a checkout too, and says what it will lack.
	p.click("button", "Fork")
	p.see("dialog .callout", "without the changes")
	p.see("dialog [name=worktree]:checked", "")
	p.click("dialog button", "Cancel")

	w.WriteFile(filepath.Join(child.Worktree, "unseen.txt"), "by hand")
	p.click(".changes button", "Apply")
	p.see(".changes .problem", "nothing was applied")
	p.see(".file .path", "unseen.txt")
	if w.Exists("unseen.txt") || w.Exists("résumé.md") {
		t.Fatal("Apply brought what the page had not shown")
	}
	p.click(".changes button", "Apply")
	p.see(".report", "Applied the changes")
	p.gone(".file")
	hasText(t, w, "unseen.txt", "by hand")
	p.choose(".changes select", "1")
	p.see(".file .path", "résumé.md")
	p.choose(".changes select", "")

	p.click(".changes button", "Undo")
	p.see(".report", "Took back")
	p.see(".changes header", "not applied")
	hasText(t, w, "README.md", "# A project\n")

	// The user applies it in a terminal, and comes back to the window.
	w.Must("legate", "apply", child.ID)
	eval[bool](p, "dispatchEvent(new Event('focus'))")
	p.gone(".file")
	p.click(".changes button", "Discard")
	p.see("dialog", "not continued")
	w.WriteFile(filepath.Join(child.Worktree, "late.txt"), "by hand")
	p.click("dialog button", "Discard")
	p.see("dialog .problem", "no longer those that the page showed")
	p.see(".file .path", "late.txt")
	p.click("dialog button", "Discard")
	p.see(".child .callout", "was discarded")
	p.gone(".composer")
	p.see(".facts", "Discarded")
}

func TestSyncResolvesAConflictAndCommitLandsIt(t *testing.T) {
	w := newWorld(t)
	id := w.Done("run", "--worktree", `Retitle !write README.md # Theirs\n !next write README.md # Both\n`).ID
	w.WriteFile("README.md", "# Mine\n")
	w.Commit()
	p := open(t, newLink(w, id))
	p.click(".changes button", "Apply")
	p.see(".changes .problem", "README.md")
	p.click(".changes button", "Sync")
	p.see(".file", "<<<<<<<")
	p.click(".report button", "Have it resolve them")
	p.see(".file .added", "+# Both")
	p.click(".changes button", "Commit")
	p.fill("dialog [name=message]", "Agree on a title")
	p.click("dialog button", "Commit")
	p.see(".report", "on the branch main")
	hasText(t, w, "README.md", "# Both\n")
	contains(t, w.Git("log", "-1", "--patch"), "Agree on a title", "+# Both")
}

func TestWorkInPlaceIsShownAndUndone(t *testing.T) {
	w := newWorld(t)
	w.WriteFile("old.txt", "old")
	w.WriteFile(".gitignore", ".env\n")
	w.Commit()
	check(t, os.Remove(w.Path("old.txt")))
	id := w.Done("run", "!write one.txt 1 !write .env KEY=1").ID
	w.Done("send", id, "!write two.txt 2")
	p := open(t, newLink(w, id))
	p.see(".changes header", "2 files · made in your files")
	p.see(".changes .callout", "ignored or too large to show: .env")
	if shown := strings.Join(p.texts(".child"), ""); strings.Contains(shown, "old.txt") {
		t.Errorf("the user's own deletion shows as the child's:\n%s", shown)
	}

	p.choose(".changes select", "2")
	p.click(".changes button", "Undo turn 2")
	p.see(".report", "two.txt")
	if w.Exists("two.txt") || !w.Exists("one.txt") {
		t.Error("undoing turn 2 did not take back that turn alone")
	}
	p.choose(".changes select", "")
	p.click(".changes header button", "Branch")
	p.fill("dialog [name=branch]", "first")
	p.click("dialog button", "Put on the branch")
	p.see(".report", "on the branch first")
	contains(t, w.Git("show", "--stat", "first"), "one.txt", "1 file changed")

	p.click(".changes button", "Undo")
	p.see(".changes header", "taken back")
	if w.Exists("one.txt") {
		t.Error("Undo left the file")
	}
	p.click(".changes header button", "Redo")
	p.see(".file .path", "one.txt")
	hasText(t, w, "one.txt", "1")
}
