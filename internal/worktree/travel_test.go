//go:build e2e && unix

package worktree

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"testing"

	"legate/internal/git/objects"
)

// overWire passes a value through JSON.
func overWire[T any](r *rig, value T) (received T) {
	data, err := json.Marshal(value)
	r.must(err)
	r.must(json.Unmarshal(data, &received))
	return received
}

// visit rebuilds a checkout on a worker of its own.
func (c *child) visit() *child {
	c.Helper()
	worker := rigIn(c.T, c.TempDir(), "rm ~/.gitconfig").inPlace()
	worker.path = filepath.Join(worker.base, "state", "tree")
	m, objects, err := c.work().Manifest(c.Context(), c.access)
	c.must(err)
	pack, err := c.work().Pack(c.Context(), c.access, objects)
	c.must(err)
	cache := Cache(filepath.Join(worker.base, "state", "objects.git"))
	c.must(cache.Add(c.Context(), worker.access.Env, m, pack))
	_, err = worker.depot.CreateFrom(c.Context(), worker.access, worker.id, cache, overWire(c.rig, m), worker.path)
	c.must(err)
	return worker
}

func (c *child) send(to *child) Outcome {
	c.Helper()
	parcel, err := c.work().Export(c.Context(), c.access)
	c.must(err)
	out := to.ok(to.work().Import(c.Context(), to.access, overWire(c.rig, parcel)))
	c.same(to.ok(to.work().Import(c.Context(), to.access, parcel)).Files)
	return out
}

func TestEditsAndCommitsTravelBothWays(t *testing.T) {
	r := newRig(t, "echo .env | tee .env .gitignore .worktreeinclude; echo >first; "+commitAll+dirty)
	c := r.checkout()
	worker := c.visit()
	r.prints(worker.path, "git status -sb; test ! -e .env", "## main M f M staged ?? untracked")
	worker.do("sed -i 1s/.*/one/ f; git add -A; git commit -qm one; echo >s; git stash -qu")
	r.same(worker.send(c).Files, "f")
	r.mentions(c.unapplied().Elsewhere, "stash")

	c.do("echo >hand; sed -i 1s/.*/hand/ f")
	r.same(c.send(worker).Files, "f", "hand")
	worker.do("git stash drop -q; echo >lost") // the reply never arrives
	c.do("echo >second")
	c.send(worker)
	worker.do("git add -A; git commit -qm two; sed -i 1s/.*/three/ f")
	c.do("sed -i 5s/.*/meanwhile/ f")
	r.same(worker.send(c).Files, "f", "lost")

	c.ship("out")
	r.prints(r.dir, "git log --format=%s main..out; git diff --name-only main out; git show out:f", "rest two one f hand lost second three 2 3 4 meanwhile 6 7 8 9")
	r.hasNoDraft("out")
	c.delivered()

	next := c.visit()
	r.prints(next.path, "git log --format=%s; git status -s", "two M f")
	next.do("echo worker >hand")
	c.do("echo user >hand")
	r.same(next.send(c).Conflicts, "hand")
}

func TestASparseBloblessCloneTravels(t *testing.T) {
	r := newRig(t, `mkdir in out; echo 1 >in/f; echo >in/gone; echo 2 >out/g; `+commitAll+`git config uploadpack.allowFilter true; cd ..; mv project origin
		git clone -q --depth 1 --filter=blob:none --sparse "file://$PWD/origin" project; cd project; git sparse-checkout set in; rm in/gone`)
	c := r.checkout()
	worker := c.visit()
	r.prints(worker.path, "git status -s", "D in/gone")
	worker.do("echo 3 >in/f; git commit -qam remote")
	worker.send(c)
	r.prints(c.path, "git status -s", "")
	c.ship("out")
	r.prints(r.dir, "git log --format=%s --name-only main..out", "remote in/f")
}

// released makes a checkout as the first release did, and returns its stored JSON.
func (r *rig) released() (*child, []byte) {
	c := r.inPlace()
	c.path = filepath.Join(r.base, "state", "work", c.id, "tree")
	base := r.user(`tree=` + c.path + `; mkdir -p $tree; git ls-files -co --exclude-standard | tar -cT- | tar -xC $tree; cd $tree
		git clone -q --shared --mirror --template= ` + r.dir + ` .git; git config core.bare false; git config --remove-section remote.origin; git reset -q
		git clone -q --shared --bare --template= ` + r.dir + ` $tree.base; mkdir $tree.base/info; echo '` + objects.ExactBytes + `' >$tree.base/info/attributes
		export GIT_DIR=$tree.base GIT_WORK_TREE=.; git add -A; git write-tree | tr -d '\n'`)
	stored, err := json.Marshal(map[string]string{"source": r.dir, "path": c.path, "dir": c.path, "base": base})
	r.must(err)
	return c, stored
}

func TestACheckoutOfTheFirstReleaseContinues(t *testing.T) {
	r := newRig(t, dirty)
	c, stored := r.released()
	c.do("sed -i 1s/.*/old/ f; git commit -qm old f")
	for range 2 {
		r.must(r.depot.Migrate(t.Context(), r.access, c.id, stored))
	}
	r.user("git commit -q --amend --only -m amended; git reflog expire --expire=now --all; git gc -q --prune=now")
	r.same(c.turn("git fsck; echo >new").Files, "new")
	c.ship("out")
	r.prints(r.dir, "git log --format=%s out", "rest old amended")
	r.hasNoDraft("out")
	c.apply("f", "new")

	broken, stored := r.released()
	broken.do("rm -rf ../tree.base")
	if r.depot.Migrate(t.Context(), r.access, broken.id, stored) == nil {
		t.Fatal("a checkout without its base was taken over")
	}
	lost, err := broken.work().Discard(t.Context(), r.access)
	r.must(err)
	r.mentions(lost.Elsewhere, "could not be read")
}

func TestAWorkersChildOfTheFirstReleaseContinues(t *testing.T) {
	r := newRig(t, dirty)
	c, stored := r.released()
	worker, workers := r.released()
	workers = bytes.Replace(workers, []byte(r.dir), nil, 1) // a worker's has no source
	worker.do("git rev-parse HEAD >.git/shallow; echo >earlier")
	c.do("echo >earlier; echo >hand")
	r.must(r.depot.Migrate(t.Context(), r.access, c.id, stored))
	r.must(r.depot.Migrate(t.Context(), r.access, worker.id, workers))
	r.same(c.send(worker).Files, "hand")
	worker.do("echo >later; git add later; git commit -qm later")
	r.same(worker.send(c).Files, "later")
	c.apply("earlier", "hand", "later")
}
