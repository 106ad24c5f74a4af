//go:build e2e && unix

package worktree

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/sets"
	"legate/internal/worktree/disk"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the property test")
	seeds     = flag.Uint64("seeds", 6, "how many seeds it runs")
)

// Each edit of the user or the child adds a line that no other has. Whatever
// git commands, saves during a write, kills and full disks come between, each
// such line is in the user's files in the end, unless one of the two deleted it.
func TestNoLineIsLost(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newRig(t, lines+"a; "+lines+"b; mkdir d; "+lines+"d/c; "+commitAll)
			w := &world{random: rand.New(rand.NewPCG(seed, 0)), written: map[string]bool{}}
			w.child = &child{rig: r}
			w.edit(r.dir)
			w.child = r.checkout()
			for range 40 {
				w.move()
			}
			w.finish()
		})
	}
}

type world struct {
	*child
	random *rand.Rand
	// written holds the lines that must survive.
	written map[string]bool
	count   int
}

var token = regexp.MustCompile(`line-\d+`)

func (w *world) pick(choices ...string) string { return choices[w.random.IntN(len(choices))] }

func (w *world) move() {
	switch n := w.random.IntN(20); {
	case n < 4:
		w.edit(w.dir)
	case n < 8:
		w.edit(w.path)
	case n < 9:
		w.remove(w.pick(w.dir, w.path))
	case n < 11:
		w.git(w.dir, commitAll, "git add -u", "git commit -qa --amend -m amended", "git stash -qu; git stash pop -q", "git reflog expire --expire=now --all; git gc -q --prune=now")
	case n < 12:
		w.git(w.path, commitAll, "git reset -q --soft HEAD~", "git checkout -qB side", "git gc -q --prune=now")
	case n < 13:
		w.destroyInPlace()
	default:
		w.command(w.pick("apply", "apply", "sync", "sync", "branch", "commit", "undo and redo"))
	}
}

// edit adds a line to a file, or makes one.
func (w *world) edit(dir string) {
	w.count++
	line, name := fmt.Sprint("line-", w.count), w.pick("a", "b", "d/c", "d/e", "f/g", "h")
	text := strings.SplitAfter(files.Text(dir, name), "\n")
	text = slices.Insert(text, w.random.IntN(len(text)), line+"\n")
	w.Log("edit", filepath.Base(dir), name, line)
	w.must(files.WriteText(strings.Join(text, ""), dir, name))
	w.written[line] = true
}

// remove deletes a file. The lines in it may go, and no others.
func (w *world) remove(dir string) {
	name := w.pick("b", "d/e", "f/g")
	w.Log("remove", filepath.Base(dir), name)
	for _, line := range token.FindAllString(files.Text(dir, name), -1) {
		delete(w.written, line)
	}
	_ = os.Remove(filepath.Join(dir, name))
}

func (w *world) git(dir string, scripts ...string) {
	script := w.pick(scripts...)
	w.Log("git", filepath.Base(dir), script)
	w.sh(dir, "("+script+") >/dev/null 2>&1 || true") // there may be nothing to commit
}

// destroyInPlace has another child wreck the user's folder, and undoes that.
func (w *world) destroyInPlace() {
	const index = "git ls-files --stage"
	before, staged, c := w.content(w.dir), w.user(index), w.inPlace()
	script := w.pick("git reset -q --hard; git clean -qfd", "rm -rf *; echo >d", "echo wrecked | tee a new; "+commitAll)
	w.Log("in place", script)
	c.turn(script)
	if maps.Equal(w.content(w.dir), before) {
		return
	}
	w.interrupt(1+w.random.IntN(12), w.random.IntN(2) == 0, func() { _, _ = c.tryUndo(UndoOptions{}) })
	if w.recover(); !maps.Equal(w.content(w.dir), before) {
		c.undo()
	}
	w.holds(w.dir, before)
	w.same([]string{w.user(index)}, staged)
}

// command runs one of legate's, with a fault at a random step.
func (w *world) command(name string) {
	fault, at := w.pick("none", "save", "kill", "full disk"), 1+w.random.IntN(7)
	w.edit(w.path) // so that there is something to write
	w.Log(name, "with", fault, "at", at)
	var err error
	run := func() {
		switch name {
		case "apply":
			_, err = w.tryApply()
		case "sync":
			_, err = w.work().Sync(w.Context(), w.access)
		case "branch":
			_, err = w.tryShip(w.pick("one", "two"))
		case "commit":
			_, err = w.tryShip("")
		case "undo and redo":
			before := w.content(w.dir)
			if _, err = w.tryUndo(UndoOptions{}); err == nil && fault == "none" {
				w.redo()
				w.holds(w.dir, before)
			}
		}
	}
	switch fault {
	case "kill", "full disk":
		w.interrupt(at, fault == "kill", run)
		if w.random.IntN(2) == 0 {
			w.restart()
			w.edit(w.dir) // before the write is finished
		}
		w.recover()
	case "save":
		w.depot.fault = func() error {
			for range 2 {
				if at--; at < 0 && at > -12 {
					w.edit(w.dir)
				}
			}
			return nil
		}
		fallthrough
	default:
		run()
		w.depot.fault = nil
	}
	if err != nil && !api.Is(err, api.Conflict) && !strings.Contains(err.Error(), syscall.ENOSPC.Error()) && !strings.Contains(err.Error(), "undo") {
		w.Fatal(err)
	}
	w.Log("->", err)
	w.resolve()
}

// resolve keeps both sides of each conflict in the checkout.
func (w *world) resolve() {
	w.do(`for f in $(find . -name .git -prune -o -type f -print); do
		case $f in *.theirs) grep '^line-' $f >>${f%.theirs} || true; rm $f;; *) ! grep -q '^<<<<<<<' $f || sed -i '/^[<=>]\{7\}/d' $f;; esac; done`)
}

func (w *world) finish() {
	w.sync()
	w.resolve()
	w.ok(w.tryApply())
	w.holds(w.dir, w.content(w.path))
	all := fmt.Sprint(w.content(w.dir))
	found := sets.Of(token.FindAllString(all, -1))
	for line := range w.written {
		if !found[line] {
			w.Errorf("%s is lost from %s", line, all)
		}
	}
	w.prints(w.dir, "git fsck --no-dangling 2>&1; find . -name '"+disk.StagingPrefix+"*'", "")
}
