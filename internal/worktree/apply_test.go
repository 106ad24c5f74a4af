//go:build e2e && unix

package worktree

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"legate/internal/api"
)

func TestParallelEditsOfOneFileAllApply(t *testing.T) {
	r := newRig(t, lines+"f; "+commitAll)
	var children []*child
	for _, line := range []int{1, 5, 9} {
		c := r.checkout()
		c.do(fmt.Sprintf("sed -i %ds/.*/x/ f", line))
		children = append(children, c)
	}
	var applying sync.WaitGroup
	for _, c := range children {
		applying.Go(func() {
			if _, err := c.tryApply(); err != nil {
				t.Error(err)
			}
		})
	}
	applying.Wait()
	r.prints(r.dir, "cat f", "x 2 3 4 x 6 7 8 x")
}

func TestARefusalChangesNothing(t *testing.T) {
	r := newRig(t, "mkdir web; echo 1 | tee both web/deleted web/fine; "+commitAll)
	c := r.checkout()
	c.do("echo 2 | tee both web/deleted web/fine x; mkdir out; echo >out/f")
	r.user("echo 3 >both; rm web/deleted; ln -s .git/hooks out; mkdir x; echo >x/y")
	before := r.content(r.dir)
	out, err := c.tryApply()
	r.refused(err, api.Conflict, "sync")
	r.same(out.Conflicts, "both", "out/f", "web/deleted", "x")

	seen := c.diff(0).ID
	c.do("echo >unseen")
	_, err = c.work().Apply(t.Context(), r.access, ApplyOptions{Expect: seen})
	r.refused(err, api.Conflict, seen)

	r.access.Bound = filepath.Join(r.dir, "web")
	_, err = c.tryApply()
	r.refused(err, api.PermissionDenied, "both")
	r.access.Bound = ""

	r.user("cp -a . ../elsewhere; mkdir ../far; mv ../project ../far; ln -s elsewhere " + r.dir)
	_, err = c.tryApply()
	r.refused(err, api.PermissionDenied, "now leads to")
	r.holds(filepath.Join(r.base, "elsewhere"), before)
}

func TestSyncLeavesConflictsToResolve(t *testing.T) {
	r := newRig(t, lines+"text; "+lines+`merged; printf '\0a' >binary; echo | tee deleted; `+commitAll)
	c := r.checkout()
	r.same(c.sync().Files)
	c.do(`sed -i 1s/.*/child/ text merged; printf '\0c' >binary; echo child >deleted; echo child >x`)
	r.user(`sed -i 1s/.*/user/ text; sed -i 9s/.*/user/ merged; printf '\0u' >binary; rm deleted; echo >new; mkdir x; echo user >x/y`)
	out := c.sync()
	r.same(out.Files, "merged", "new")
	r.same(out.Conflicts, "binary", "deleted", "text", "x/y")
	r.mentions(out.Notes, "markers in text", "binary.theirs", "deleted.theirs", "x.y.theirs")
	r.prints(c.path, "head -5 text; cat x.y.theirs", "<<<<<<< child child ======= user >>>>>>> user user")

	for _, resolve := range []string{"sed -i '1,5c both' text", "mv binary.theirs binary; rm deleted.theirs", "rm x; mkdir x; mv x.y.theirs x/y"} {
		_, err := c.tryApply()
		r.refused(err, api.Conflict, "still has conflicts")
		c.do(resolve)
	}
	c.apply("deleted", "merged", "text")
	r.holds(r.dir, r.content(c.path))
}

func TestUnappliedWorkIsFoundWhereverItIs(t *testing.T) {
	for _, test := range []struct{ script, found string }{
		{"git checkout -qb fix; echo >fix; git add fix; git commit -qm fix; git checkout -q main", "branch fix"},
		{"git checkout -q --detach; echo >fix; git add fix; git commit -qm fix; git tag -am v v1; git checkout -q main", "tag v1"},
		{"echo more >>f; git stash -q", "stash"},
		{"echo staged >f; git add f; git show HEAD:f >f", "staged version of f"},
		{"echo committed >f; git commit -qam f; git checkout -q HEAD~ f", "version of f in commit"},
		{"git worktree add -q --detach ../side; echo >../side/new", "git worktree"},
		{"git notes add -m note", "refs/notes/commits"},
	} {
		t.Run(test.found, func(t *testing.T) {
			r := newRig(t, "echo 1 >f; "+commitAll+"git branch old")
			c := r.checkout()
			c.do(test.script)
			r.mentions(c.apply().Notes, test.found)
			r.mentions(c.unapplied().Elsewhere, test.found)
		})
	}
}

func TestApplySaysWhenTheChildDroppedTheDraft(t *testing.T) {
	r := newRig(t, dirty)
	c := r.checkout()
	c.do("git checkout -q f; rm untracked; echo child >>staged")
	r.mentions(c.apply("f", "staged", "untracked").Notes, "uncommitted work in f, untracked:")
}

func TestDiscard(t *testing.T) {
	r := newRig(t, "echo reports/ >.gitignore; "+commitAll)
	c := r.checkout()
	c.do("mkdir reports; echo audit >reports/audit; git add -f reports; git commit -qm audit")
	c.apply("reports/audit")
	c.sync()
	c.delivered()
	c.do("echo >new; mkdir -p reports/cache/a; echo >reports/cache/a/b; chmod -R a-w reports/cache")
	lost, err := c.work().Discard(t.Context(), r.access)
	r.must(err)
	r.same(append(lost.Files, lost.Ignored...), "new", "reports/cache/")
	_, err = c.tryApply()
	r.refused(err, api.InvalidInput, "discarded")
	r.same(c.undo().Files, "reports/audit")
	r.same(c.redo().Files, "reports/audit")

	r.restart()
	r.must(r.depot.Sweep(func(string) bool { return true }))
	r.same(c.undo().Files, "reports/audit")
	r.must(r.depot.Sweep(func(string) bool { return false }))
	r.prints(r.base, "find state -type f", "")
}
