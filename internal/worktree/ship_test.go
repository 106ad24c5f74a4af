//go:build e2e && unix

package worktree

import (
	"testing"

	"legate/internal/api"
)

// dirty is a repository with a staged edit, an unstaged one and an untracked file.
const dirty = lines + "f; echo 1 >staged; " + commitAll + "sed -i 9s/.*/DRAFT/ f; echo DRAFT >staged; git add staged; echo DRAFT >untracked; "

// hasNoDraft checks every object that a branch reaches.
func (r *rig) hasNoDraft(branch string) {
	r.Helper()
	r.prints(r.dir, "git fsck --no-dangling; git log -p "+branch+" | grep -c DRAFT || true", "0")
}

func TestABranchKeepsTheCommitsAndLeavesTheDraft(t *testing.T) {
	r := newRig(t, dirty)
	c := r.checkout()
	c.do(`sed -i 1s/.*/one/ f; git add -A; git commit -q --author 'Child <c@example.com>' --date 2020-01-02T03:04:05+02:00 -m first -m body
		echo >g; git add g; git commit -qm second; echo >loose`)
	r.user("echo >later; git add later; git commit -qm later later")
	before := r.user("git status -s; git diff HEAD")
	out := c.ship("topic/x")
	if len(out.Commits) != 3 || out.Commits[0].Subject != "first" || out.Branch != "topic/x" {
		t.Errorf("got %+v", out)
	}
	r.same(out.Files, "f", "g", "loose")
	r.prints(r.dir, "git log --format=%B HEAD~..topic/x; git log -1 --format='%an %aI %cn' topic/x~2", "rest second first body later Child 2020-01-02T03:04:05+02:00 User")
	r.hasNoDraft("topic/x")
	if after := r.user("git status -s; git diff HEAD"); after != before {
		t.Errorf("the user's files changed:\n%s", after)
	}
	c.delivered()

	r.same(c.ship("topic/x").Files)
	c.do("sed -i 1s/.*/two/ f; " + commitAll)
	r.same(c.unapplied().Files, "f")
	c.ship("topic/x")
	r.prints(r.dir, "git log --format=%s HEAD..topic/x; git show topic/x:f | head -1", "change rest second first two")
	r.hasNoDraft("topic/x")

	for name, words := range map[string]string{"main": "--commit", "topic": "beside", "a..b": "not a name", "-x": "not a name"} {
		_, err := c.tryShip(name)
		r.refused(err, api.InvalidInput, words)
	}
}

func TestABranchThroughAConflict(t *testing.T) {
	r := newRig(t, dirty)
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ f; git add -A; git commit -qm first")
	r.user("git stash -q; sed -i 1s/.*/user/ f; git commit -qam user; git stash pop -q; rm untracked; sed -i 9s/.*/9/ f")
	out, err := c.tryShip("out")
	r.refused(err, api.Conflict, "sync")
	r.same(out.Conflicts, "f")
	r.same(c.sync().Conflicts, "f")
	c.do("echo >g; git add g; git commit -qm second; sed -i '1,5c both' f; git commit -qam resolve")
	c.ship("out")
	r.prints(r.dir, "git log --format=%B HEAD..out; git diff --name-only HEAD out; git show out:f | head -2", "resolve first second f g both 2")
	r.hasNoDraft("out")
}

func TestAConflictResolvedInTheFilesLeavesOtherFilesToTheLastCommit(t *testing.T) {
	r := newRig(t, lines+"f; "+commitAll)
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ f; git commit -qam first; echo >loose")
	r.user("sed -i 1s/.*/user/ f; " + commitAll)
	c.sync()
	c.do("sed -i '1,5c both' f")
	c.ship("out")
	r.prints(r.dir, "git log --format=%s --name-only HEAD..out; git show out~:f | head -1", "rest loose first f both")
}

func TestWorkOnTheDraftNeedsItCommitted(t *testing.T) {
	r := newRig(t, dirty)
	c := r.checkout()
	c.do("echo child >>untracked")
	_, err := c.tryShip("out")
	r.refused(err, api.Conflict, "not committed, in untracked", "commit that first")
	r.user(commitAll)
	c.ship("out")
	r.prints(r.dir, "git diff --numstat HEAD out", "1 0 untracked")
}

func TestABranchAfterApplyAndSync(t *testing.T) {
	r := newRig(t, dirty)
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ f")
	c.apply("f")
	r.user("sed -i 5s/.*/DRAFT/ f")
	c.sync()
	c.ship("out")
	r.prints(r.dir, "git show out:f", "child 2 3 4 5 6 7 8 9")
}

func TestCommitKeepsWhatTheUserStaged(t *testing.T) {
	r := newRig(t, dirty)
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ f; " + commitAll + "echo >g")
	const look = "git log --format=%s; git status -s"
	r.user("git add f")
	_, err := c.tryShip("")
	r.refused(err, api.Conflict, "staged")
	r.user("git reset -q f")
	c.ship("")
	r.prints(r.dir, look+"; cat f", "rest change change M f M staged ?? untracked child 2 3 4 5 6 7 8 DRAFT")
	r.hasNoDraft("main")
	c.delivered()
	c.undo()
	r.prints(r.dir, look+"; head -1 f", "change M f M staged ?? untracked 1")
	r.same(c.unapplied().Files, "f", "g")
	c.redo()
	r.prints(r.dir, look, "rest change change M f M staged ?? untracked")
	c.delivered()
}

func TestAPullRequestIsTakenUp(t *testing.T) {
	r := newRig(t, "echo >base; "+commitAll+"git checkout -qb pr; "+lines+"p; "+commitAll+"git checkout -q main; "+dirty)
	c := r.checkoutFrom("pr")
	r.prints(c.path, "git status -sb; ls", "## pr base p")
	head := c.do("git merge -q --no-edit main; sed -i 1s/.*/child/ p; git rm -q --cached base; echo base >.gitignore; " + commitAll + "git rev-parse HEAD")
	c.ship("pr")
	if got := r.user("git rev-parse pr"); got != head {
		t.Errorf("the commits were rewritten:\n%s", r.user("git log --graph --stat pr"))
	}

	r.user("git worktree add -q ../other pr; cd ../other; sed -i 5s/.*/author/ p; git commit -qam author; git checkout -q --detach")
	c.do("sed -i 5s/.*/child/ p")
	_, err := c.tryShip("pr")
	r.refused(err, api.Conflict)
	r.same(c.sync().Conflicts, "p")
	c.do("sed -i '5,9c both' p; test ! -e untracked")
	c.ship("pr")
	r.prints(r.dir, "git log -2 --format=%s pr; git show pr:p", "rest author child 2 3 4 both 6 7 8 9")
}

func TestShippingFromInPlace(t *testing.T) {
	r := newRig(t, dirty)
	c := r.inPlace()
	c.turn("sed -i 1s/.*/one/ f")
	r.user("sed -i 5s/.*/DRAFT/ f")
	c.turn("sed -i 1s/.*/two/ f; echo >g")
	c.ship("out")
	r.prints(r.dir, "git show out:f; git diff --name-only HEAD out", "two 2 3 4 5 6 7 8 9 f g")
	c.ship("")
	r.prints(r.dir, "git status -s", "M f M staged ?? untracked")
	r.hasNoDraft("main")

	careless := r.inPlace()
	careless.turn("echo >h; git add -A; git commit -qm all; echo 2 >h")
	careless.ship("clean")
	r.prints(r.dir, "git log --format=%s main~..clean", "rest all")
	r.hasNoDraft("clean")
	careless.ship("")
	r.prints(r.dir, "git status -s; git log -2 --format=%s", "rest all")
}

func TestSigning(t *testing.T) {
	r := newRig(t, dirty+`ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "user@example.com $(cat ~/key.pub)" >~/signers
		git config gpg.format ssh; git config user.signingkey ~/key; git config commit.gpgsign true
		git config gpg.ssh.program false; git config gpg.ssh.allowedSignersFile ~/signers`)
	c := r.checkout()
	c.do("echo >g; git add g; git commit -qm mine g; echo >h")
	sign := ShipOptions{Branch: "signed", Sign: true}
	c.ok(c.work().Ship(t.Context(), r.access, sign))
	c.ship("unsigned")
	r.prints(r.dir, "git config --unset gpg.ssh.program; git log --format=%G? main..signed; git log --format=%G? main..unsigned", "G G N N")

	r.user("git config --global gpg.ssh.program false")
	sign.Branch = "failed"
	_, err := c.work().Ship(t.Context(), r.access, sign)
	r.refused(err, api.InvalidInput, "signing failed")
}

// The signing program stands for a user who commits while the child's commits are made.
func TestCommitFollowsABranchThatMovesMeanwhile(t *testing.T) {
	r := newRig(t, lines+`f; `+commitAll+`ssh-keygen -q -t ed25519 -N '' -f ~/key
		cat >~/sign <<-END
			#!/bin/sh
			mkdir ~/once && env -i HOME=$HOME PATH=$PATH sh -c 'cd $PWD; sed -i 9s/.*/mine/ f; git commit -qam mine --no-gpg-sign'
			exec ssh-keygen "\$@"
		END
		chmod +x ~/sign; git config --global gpg.ssh.program ~/sign
		git config gpg.format ssh; git config user.signingkey ~/key; git config commit.gpgsign true`)
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ f")
	c.ok(c.work().Ship(t.Context(), r.access, ShipOptions{Message: "theirs", Sign: true}))
	r.prints(r.dir, "git log --format=%s; git status -s; cat f", "theirs mine change child 2 3 4 5 6 7 8 mine")
}
