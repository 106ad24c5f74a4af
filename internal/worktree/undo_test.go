//go:build e2e && unix

package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/files"
)

func TestChangedFilesAreExact(t *testing.T) {
	r := newRig(t, `printf '.env\n*.o\nbuild/\ndeps/\n' >.gitignore; echo 1 | tee touched rewritten edited; `+commitAll+`
		mkdir build deps conf; echo | tee untracked .env same.o build/a deps/a conf/.env; truncate -s 17M huge`)
	c := r.inPlace()
	c.begin()
	c.do("touch touched same.o; echo 1 >rewritten; echo 2 >edited; rm -r untracked deps; echo 2 | tee .env build/a build/b conf/new new.o; echo >>huge")
	changed := c.end(filepath.Join(r.dir, "rewritten"), filepath.Join(r.dir, "build/b"))
	r.same(changed.Files, ".env", "build/b", "conf/new", "deps/", "edited", "huge", "new.o", "untracked")
	r.restart()
	r.same(c.end().Files, changed.Files...)
	diff := c.diff(1)
	r.same(diff.paths(), "conf/new", "edited", "untracked")
	r.mentions(diff.Notes, ".env", "huge")
	out := c.undo()
	r.same(out.Files, ".env", "conf/new", "edited", "untracked")
	r.mentions(out.Notes, "deps/", "huge")
	r.same(c.turn("true").Files)
}

func TestUndoBringsBackWhatTheChildDestroyed(t *testing.T) {
	r := newRig(t, "echo .env >.gitignore; "+dirty+"echo key >.env; chmod 600 untracked")
	want := r.content(r.dir)
	c := r.inPlace()
	c.turn("git reset -q --hard; git clean -qfd; : >.gitignore; git mv staged moved")
	c.turn("sed -i 1s/.*/child/ f")
	r.user("sed -i 5s/.*/later/ f")
	after := r.content(r.dir)

	c.ok(c.tryUndo(UndoOptions{Turn: 2}))
	r.prints(r.dir, "cat f", "1 2 3 4 later 6 7 8 9")
	r.same(c.undo().Files, ".gitignore", "f", "moved", "staged", "untracked")
	want["f"] = "1\n2\n3\n4\nlater\n6\n7\n8\nDRAFT\n"
	r.holds(r.dir, want)
	r.prints(r.dir, "stat -c %a untracked; git diff --cached --name-only", "600 staged")
	r.same(c.diff(0).paths())
	_, err := c.tryUndo(UndoOptions{})
	r.refused(err, api.InvalidInput, "already undone")

	c.redo()
	c.redo()
	r.holds(r.dir, after)
	r.user("sed -i 1s/.*/again/ f")
	after = r.content(r.dir)
	out, err := c.tryUndo(UndoOptions{})
	r.refused(err, api.Conflict)
	r.same(out.Conflicts, "f")
	r.holds(r.dir, after)
}

func TestUndoRestoresTheIndex(t *testing.T) {
	const (
		// Only the index has the staged version of this file.
		partly  = dirty + "echo more >>staged; echo >new; git add new"
		merging = "echo 1 >f; " + commitAll + "git checkout -qb other; echo 2 >f; " + commitAll + "git checkout -q main; echo 3 >f; " + commitAll
	)
	for name, c := range map[string]struct{ user, child, note string }{
		"reset":    {partly, "git reset -q; git checkout -q .; git gc -q --prune=now", "new, staged"},
		"add":      {partly, "git add f staged untracked", "staged"},
		"commit":   {partly, "git commit -qam all", "new, staged"},
		"checkout": {partly, "git checkout -q staged", ""},
		"edit":     {dirty, "echo child >staged", ""},
		"resolve":  {merging + "git merge -q other || true", "echo 4 >f; git add f", "had of f"},
		"merge":    {merging, "git merge -q other || true", "git merge --quit"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.user)
			const look = "git ls-files --stage; git status -s; git log --format=%s; git fsck --no-dangling"
			before := r.user(look)
			child := r.inPlace()
			child.turn(c.child)
			after := r.user(look)
			for range 2 {
				notes := child.undo().Notes
				if r.mentions(notes, c.note); name != "merge" && strings.Contains(fmt.Sprint(notes), "--quit") {
					t.Errorf("the advice is to end the user's own merge: %q", notes)
				}
				r.same([]string{r.user(look)}, before)
				child.redo()
				r.same([]string{r.user(look)}, after)
			}
		})
	}
}

func TestUndoOfAnApplyUnstagesOnlyWhatItBrought(t *testing.T) {
	r := newRig(t, dirty+"echo more >>staged")
	c := r.checkout()
	c.do("echo DRAFT >staged; echo >g")
	c.apply("g", "staged")
	r.user("git add g")
	c.undo()
	r.prints(r.dir, "git show :staged; git status -s", "DRAFT M f MM staged ?? untracked")
}

func TestUndoKeepsWhatWasStagedLater(t *testing.T) {
	r := newRig(t, dirty)
	c := r.inPlace()
	c.turn("git reset -q; echo >g")
	r.user("echo later >staged; git add staged g")
	c.undo()
	r.prints(r.dir, "git show :staged; git status -s", "later M f M staged ?? untracked")
}

func TestUndoRestoresRefs(t *testing.T) {
	r := newRig(t, "echo 1 >f; "+commitAll+`git checkout -qb other; echo >o; `+commitAll+`git checkout -q main; git tag -am v v1
		echo a >f; git stash -qm older; echo b >f; git stash -qm newer; echo draft >f`)
	const look = "git for-each-ref; git stash list; git status -sb; git fsck --no-dangling"
	before := r.user(look)
	c := r.inPlace()
	changed := c.turn("git branch -qD other; git tag -d v1; git stash clear; echo >g; " + commitAll + "git checkout -qb mine; git reflog expire --expire=now --all; git gc -q --prune=now")
	r.mentions([]string{fmt.Sprint(changed.Refs)}, "deleted branch other", "deleted tag v1", "deleted stash", "moved branch main", "switched HEAD from branch main to branch mine")
	c.undo()
	if after := r.user("git branch -qD mine; " + look); after != before {
		t.Errorf("got\n%s\nwant\n%s", after, before)
	}
}

func TestHeadMovesBackOnlyOverTheChildsUnpushedCommits(t *testing.T) {
	for reason, script := range map[string]string{
		"pushed":            "echo >g; " + commitAll + "git push -q origin main",
		"not the child's":   "git merge -q ahead",
		"has changed again": "echo >g; " + commitAll,
	} {
		t.Run(reason, func(t *testing.T) {
			r := newRig(t, "echo >f; "+commitAll+"git init -q --bare ../origin; git remote add origin ../origin; git checkout -qb ahead; echo >a; "+commitAll+"git checkout -q main")
			c := r.inPlace()
			c.turn(script)
			if reason == "has changed again" {
				r.user("echo >later; " + commitAll)
			}
			head := r.user("git rev-parse HEAD")
			r.mentions(c.undo().Notes, reason)
			if r.user("git rev-parse HEAD") != head {
				t.Error("HEAD moved")
			}
		})
	}
}

func TestOverlappingChildren(t *testing.T) {
	r := newRig(t, "echo >f; "+commitAll)
	first, second, idle, helper, applied := r.inPlace(), r.inPlace(), r.inPlace(), r.inPlace(), r.checkout()
	first.begin()
	idle.begin()
	first.do("echo >early")
	_, err := idle.work().EndTurn(t.Context(), r.access, 1, true, nil)
	r.must(err)
	r.same(second.turn("echo >during").Shared, "during")
	helper.begin(first.id)
	helper.do("echo >helped")
	r.same(helper.end().Shared)
	applied.do("echo >applied")
	applied.apply("applied")
	r.same(first.end().Shared, "applied", "during")

	_, err = first.tryShip("out")
	r.refused(err, api.Conflict, "during")
	out := first.undo()
	r.same(out.Files, "early", "helped")
	r.mentions(out.Notes, "applied, during")
	r.same(first.ok(first.tryUndo(UndoOptions{Paths: []string{"during"}})).Files, "during")
}

func TestAChangeBeyondAChildsReachIsNotItsWork(t *testing.T) {
	r := newRig(t, "mkdir web api")
	web, api := r.inPlace(), r.inPlace()
	for name, c := range map[string]*child{"web": web, "api": api} {
		c.path, c.turns = filepath.Join(r.dir, name), 1
		r.must(c.work().BeginTurn(t.Context(), r.access, Turn{Number: 1, Dir: c.path, Writable: []string{c.path, r.home}}))
	}
	r.user("echo | tee web/f api/f users")
	r.same(api.end().Files, "api/f")
	r.same(web.end().Shared)
	r.same(web.undo().Files, "web/f")
	r.prints(r.dir, "ls web", "")
}

func TestWorkAfterACrashIsNotTheChilds(t *testing.T) {
	r := newRig(t, "echo >f; "+commitAll)
	c := r.inPlace()
	c.begin()
	c.do("rm f; echo >childs")
	r.restart()
	// File times cannot be set back, so the last sign of life is set to just after the child's write.
	died := time.Unix(0, files.StampOf(filepath.Join(r.dir, "childs")).Changed).Add(-stopDelay)
	r.must(os.Chtimes(filepath.Join(r.depot.childDir(c.id), turnPrefix+"1"), died, died))
	r.user("until [ users -nt childs ]; do echo >users; done")
	r.same(c.end().Files, "childs", "f")
	r.same(c.undo().Files, "childs", "f")
}

func TestATurnWhoseEndCouldNotBeStoredIsMeasuredOnce(t *testing.T) {
	for name, next := range map[string]string{"undo": "", "another turn": "echo >second"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "echo >f; "+commitAll+"echo draft >draft")
			c := r.inPlace()
			c.begin()
			c.do("rm draft; echo >childs")
			r.interrupt(1, false, func() {
				_, err := c.work().EndTurn(t.Context(), r.access, 1, false, nil)
				r.mentions([]string{fmt.Sprint(err)}, "no space")
			})
			r.user("sleep 0.1; echo >users") // the clock of file times lags by a tick
			if next != "" {
				c.turn(next)
			}
			for range 2 {
				c.undo()
				r.prints(r.dir, "ls", "draft f users")
				c.redo()
			}
		})
	}
}

func TestAFolderThatIsNoRepository(t *testing.T) {
	r := newRig(t, "rm -rf .git; mkdir node_modules; echo | tee gone node_modules/m")
	c := r.inPlace()
	c.begin()
	c.do("rm gone; echo >new; echo 2 >node_modules/m")
	r.same(c.end().Files, "gone", "new")
	if id, err := c.work().TreeID(t.Context(), r.access); id != "" || err != nil {
		t.Errorf("with an ignored folder the tree is %q, %v", id, err)
	}
	r.user("rm -r node_modules")
	changed, _ := c.work().TreeID(t.Context(), r.access)
	c.undo()
	undone, _ := c.work().TreeID(t.Context(), r.access)
	if c.redo(); changed == "" || undone == changed {
		t.Errorf("the trees are %q and %q", changed, undone)
	}
	if redone, _ := c.work().TreeID(t.Context(), r.access); redone != changed {
		t.Errorf("the same files are %q and %q", changed, redone)
	}

	r.user("mkdir ../large; cd ../large; for n in $(seq 17); do truncate -s 16M $n; done")
	c = r.inPlace()
	c.path = filepath.Join(r.base, "large")
	turn := c.turn("echo >new")
	r.mentions(append(turn.Files, turn.Inexact), "new", "256 MiB")
}
