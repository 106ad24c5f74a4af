//go:build e2e && unix

package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/worktree/disk"
)

// killed is the panic that stands for SIGKILL. No deferred call in the package changes a user's file or a record.
type killed struct{}

// interrupt runs a command, which from its nth durable step on is killed or finds the disk full.
func (r *rig) interrupt(n int, kill bool, command func()) (reached bool) {
	r.depot.fault = func() error {
		if n--; n > 0 {
			return nil
		}
		if reached = true; kill {
			panic(killed{})
		}
		return syscall.ENOSPC
	}
	defer func() {
		if cause := recover(); cause != nil && cause != (killed{}) {
			panic(cause)
		}
		r.depot.fault = nil
	}()
	command()
	return reached
}

func (r *rig) recover() {
	r.Helper()
	r.restart()
	r.must(r.depot.Recover(r.Context(), r.access.Env))
}

func TestEachStepOfAWriteCanFail(t *testing.T) {
	for name, kill := range map[string]bool{"kill": true, "full disk": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, lines+"f; mkdir dir; echo 1 | tee dir/gone run; "+commitAll+"sed -i 9s/.*/draft/ f")
			c := r.checkout()
			c.do("sed -i 1s/.*/child/ f; rm -r dir; echo >dir; mkdir new; echo >new/file; chmod +x run")
			look := func() string {
				return fmt.Sprint(r.content(r.dir), r.user("ls -A; git status -s; git log --format=%s"))
			}
			before := look()
			c.ship("")
			after := look()
			c.undo()
			for n := 1; ; n++ {
				var err error
				reached := r.interrupt(n, kill, func() { _, err = c.tryShip("") })
				r.recover()
				now := look()
				if pending := len(c.diff(0).Files) > 0; pending && now != before || !pending && now != after || !kill && (err != nil) != pending {
					t.Fatalf("step %d (%v) left\n%s\nnot\n%s\nor\n%s", n, err, now, before, after)
				} else if !pending {
					c.undo()
				}
				if !reached {
					if n < 10 {
						t.Errorf("only %d steps", n)
					}
					return
				}
			}
		})
	}
}

// The user saves just before each step, in the ways that editors and shells do.
func TestASaveDuringAWriteIsKept(t *testing.T) {
	r := newRig(t, lines+"edited; "+lines+"deleted; "+commitAll)
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ edited; rm deleted; echo child >created")
	for _, save := range []string{"echo SAVE >>edited", "sed -i 1s/.*/SAVE/ edited", "echo SAVE >>deleted", "echo SAVE >created"} {
		for n, reached := 1, true; reached; n++ {
			steps := 0
			r.depot.fault = func() error {
				if steps++; steps == n {
					r.user(save)
				}
				return nil
			}
			out, err := c.tryApply()
			r.depot.fault, reached = nil, steps >= n
			all := fmt.Sprint(r.content(r.dir))
			if reached && !strings.Contains(all, "SAVE") || strings.Contains(all, disk.StagingPrefix) || strings.Contains(all, ".saved.") && len(out.Notes) == 0 {
				t.Fatalf("%q before step %d left %s (%v)", save, n, all, err)
			}
			if err != nil {
				r.refused(err, api.Conflict, "saved meanwhile")
				if strings.Contains(all, "child") {
					t.Fatalf("%q before step %d: the refusal left %s", save, n, all)
				}
			} else {
				r.user("git checkout -q .; git clean -qf")
				c.undo()
			}
			r.user("git checkout -q .; git clean -qf")
		}
	}
}

func TestAWriteThroughAnOpenFileIsKept(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file is open")
	}
	r := newRig(t, lines+"f; "+commitAll)
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ f")
	file, err := os.OpenFile(filepath.Join(r.dir, "f"), os.O_WRONLY|os.O_APPEND, 0)
	r.must(err)
	r.mentions(c.apply("f").Notes, "f.saved.")
	_, err = file.WriteString("late\n")
	r.must(errors.Join(err, file.Close()))
	r.prints(r.dir, "head -1 f; tail -1 f.saved.*", "child late")
}

func TestRecoveryKeepsWhatTheUserDidSinceTheCrash(t *testing.T) {
	for name, script := range map[string]string{"edit": "sed -i 1s/.*/user/ a; echo user >>b", "clean": "git clean -qfdx; echo user >>b"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, lines+"a; "+lines+"b; "+commitAll)
			c := r.checkout()
			c.do("sed -i 1s/.*/child/ a b")
			r.depot.fault = func() error {
				if strings.HasPrefix(files.Text(r.dir, "a"), "child") {
					panic(killed{})
				}
				return nil
			}
			func() {
				defer func() { _ = recover() }()
				_, _ = c.tryApply()
			}()
			r.prints(r.dir, "git status -s", "M a")
			r.user(script)
			r.recover()
			r.prints(r.dir, "ls -A; head -qn1 a b; tail -n1 b", map[string]string{"edit": ".git a b user child user", "clean": ".git a b child child user"}[name])
		})
	}
}

func TestGitOfTheUsersDuringAShipIsAConflict(t *testing.T) {
	for name, script := range map[string]string{
		"commit":       "git commit -q --allow-empty -m mine",
		"add":          "echo 3 >a; git add a; echo 1 >a",
		"locked index": "touch .git/index.lock",
		"locked ref":   "touch .git/refs/heads/main.lock",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "echo 1 >a; "+commitAll)
			c := r.checkout()
			c.do("echo 2 >a; echo >b")
			const look = "git log --format=%s; git ls-files --stage; ls -A; cat a"
			var before string
			r.depot.fault = func() error {
				before, r.depot.fault = r.user(script+"; "+look), nil
				return nil
			}
			_, err := c.tryShip("")
			r.refused(err, api.Conflict, "nothing was changed", "try again")
			r.same([]string{r.user(look)}, before)
		})
	}
}

func TestAKilledCreateLeavesNoCheckout(t *testing.T) {
	r := newRig(t, "echo >f; "+commitAll)
	for n := 1; r.interrupt(n, true, func() { r.checkout() }); n++ {
		r.restart()
		r.must(r.depot.Sweep(func(string) bool { return true }))
		r.prints(r.base, "find . -path './state/*' -type f", "")
	}
}
