//go:build e2e && unix

package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"legate/internal/api"
	"legate/internal/files"
)

func TestTheCheckoutLooksLikeTheUsersFolder(t *testing.T) {
	r := newRig(t, `echo '*.log' >.gitignore; mkdir web; echo 1 >web/a; touch gone; `+commitAll+`
		git checkout -qb topic; echo >kept.log; git add -f kept.log; `+commitAll+`echo s >web/a; git stash -q
		git remote add origin /nowhere; mkdir -p .git/info ~/.config/git; echo cache >.git/info/exclude; echo '*.swp' >~/.config/git/ignore
		echo 2 >web/a; rm gone; echo | tee new x.log cache a.swp; ln -s /etc link; echo >private; chmod 600 private`)
	c := r.checkout()
	const look = "git status -sb; git log --oneline main..; git diff; cat web/a kept.log; readlink link; stat -c %a private"
	if got, want := c.do(look), r.user(look); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	r.prints(c.path, "ls; git remote; git stash list", "kept.log link new private web")
	r.same(c.diff(0).paths())
	c.delivered()
	c.do("echo | tee cache b.swp; echo 3 >web/a")
	c.apply("web/a")
}

func TestEveryKindOfRepository(t *testing.T) {
	const origin = "mkdir in out; " + lines + "in/f; echo >out/g; " + commitAll + "echo 2 >out/g; " + commitAll
	clone := func(flags string) string {
		return origin + `git config uploadpack.allowFilter true; cd ..; mv project origin; git clone -q ` + flags + ` "file://$PWD/origin" project; cd project; `
	}
	for name, script := range map[string]string{
		"detached":        origin + "git checkout -q HEAD~",
		"shallow":         clone("--depth 1"),
		"blobless":        clone("--filter=blob:none"),
		"sparse":          origin + "git sparse-checkout set --sparse-index in",
		"all three":       clone("--depth 1 --filter=blob:none --sparse") + "git sparse-checkout set in",
		"borrowing":       origin + "cd ..; mv project origin; git clone -q --shared origin project",
		"linked worktree": origin + "cd ..; mv project origin; git -C origin worktree add -q ../project",
		"sha256":          "rm -rf .git; git init -q --object-format=sha256; " + origin,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script)
			r.user("sed -i 9s/.*/draft/ in/f")
			c := r.checkout()
			r.prints(c.path, "git status -s", "M in/f")
			c.do("git log -p >/dev/null; sed -i 1s/.*/child/ in/f; " + commitAll + "echo >in/new")
			c.ship("new")
			r.prints(r.dir, "git log --format=%s HEAD..new; git diff --name-only HEAD new; git show new:in/f | tr -d 0-9; git fsck --no-dangling", "rest change in/f in/new child")
			c.apply("in/f", "in/new")
			r.holds(r.dir, r.content(c.path))
		})
	}
}

func TestNoCommitYet(t *testing.T) {
	r := newRig(t, "echo draft >draft")
	c := r.checkout()
	c.do("echo 1 >f; " + commitAll)
	c.ship("")
	r.prints(r.dir, "git ls-tree --name-only HEAD; git status -s", "f ?? draft")
	c.undo()
	r.prints(r.dir, "git status -s; git for-each-ref", "?? draft")
}

func TestEveryKindOfChange(t *testing.T) {
	r := newRig(t, `echo '* text=auto' >.gitattributes; printf 'a\r\n' >crlf; mkdir dir; echo x | tee dir/f file run secret; printf 'na\357ve\n' >latin; `+commitAll+"chmod 600 secret")
	c := r.checkout()
	c.do(`printf 'b\r\n' >>crlf; printf '\0\1' >"$(printf 'bin \351')"; printf '\351\n' >>latin; chmod +x run; echo t >secret; ` + commitAll + `
		rm -r dir file; ln -s run dir; mkdir file; echo >file/f; git init -q inner; echo >inner/f; rm -rf .git`)
	want := []string{"bin \xe9", "crlf", "dir", "dir/f", "file", "file/f", "inner/f", "latin", "run", "secret"}
	diff := c.diff(0)
	r.same(diff.paths(), want...)
	if got, want := diff.Files[:2], []FileStat{{"bin \xe9", "added", 0, 0, true}, {"crlf", "modified", 1, 0, false}}; got[0] != want[0] || got[1] != want[1] {
		t.Errorf("got %v, want %v", got, want)
	}
	r.must(os.WriteFile(filepath.Join(r.base, "patch"), diff.Patch, 0o600))
	r.user("cp -a . ../copy; cd ../copy; rm -rf .git; git apply ../patch")
	r.holds(filepath.Join(r.base, "copy"), r.content(c.path))

	before := r.content(r.dir)
	c.apply(want...)
	r.holds(r.dir, r.content(c.path))
	r.prints(r.dir, "test -x run; git diff --cached --quiet; stat -c %a secret", "600")
	r.restart()
	c.undo()
	r.holds(r.dir, before)
	c.apply(want...)
	c.do("echo more >>inner/f; : >" + filepath.Join(r.depot.childDir(c.id), "index.lock"))
	c.apply("inner/f")
	c.apply()
}

func TestACheckoutOutlivesGCRebaseAndRename(t *testing.T) {
	r := newRig(t, lines+"f; "+commitAll+"echo old >g; "+commitAll+"echo staged >h; git add h")
	c := r.checkout()
	c.do("sed -i 1s/.*/child/ f; git commit -qm mine f")
	r.user("git rm -qf h; echo new >g; git commit -qa --amend -m amended; git reflog expire --expire=now --all; git gc -q --prune=now; mv ../project ../renamed")
	r.dir = filepath.Join(r.base, "renamed")
	c.do("git log -p >/dev/null; git fsck")
	c.ship("out")
	r.prints(r.dir, "git log --format=%s out; git show out:g", "mine amended change new")
	c.apply("f")

	r.user("mkdir ../far; cp -a ../renamed ../far/copy; rm -rf ../renamed")
	c.do("echo >later")
	_, err := c.tryApply()
	r.refused(err, api.InvalidInput, "new folder")
	r.same(c.diff(0).paths(), "later")
}

func TestLocateTakesAHint(t *testing.T) {
	r := newRig(t, "mkdir web; echo >web/f; "+commitAll)
	c := r.checkout()
	r.user("mkdir ../far; mv ../project ../far/moved; git init -q ../other")
	_, err := c.work().Locate(t.Context(), r.access, filepath.Join(r.base, "other"))
	r.refused(err, api.InvalidInput)
	if source, err := c.work().Locate(t.Context(), r.access, filepath.Join(r.base, "far/moved/web")); source != filepath.Join(r.base, "far/moved") {
		t.Errorf("got %s, %v", source, err)
	}
}

func TestTheChildChangesItsSparseCone(t *testing.T) {
	r := newRig(t, "mkdir in out; echo >in/f; "+lines+"out/edited; echo >out/same; "+commitAll+"git sparse-checkout set in")
	c := r.checkout()
	r.same(c.turn("git sparse-checkout set out; sed -i 1s/.*/child/ out/edited").Files, "out/edited")
	if file := c.diff(0).Files[0]; file.Status != "modified" || file.Added != 1 {
		t.Errorf("got %+v", file)
	}
	c.ship("out")
	r.prints(r.dir, "git diff --numstat HEAD out", "1 1 out/edited")
	c.apply("out/edited")
	r.prints(r.dir, "ls in out", "in: f out: edited")
}

func TestSubmodules(t *testing.T) {
	r := newRig(t, "git init -q ../lib; (cd ../lib; echo 1 >f; echo >x.log; "+commitAll+"); echo '*.log' >.gitignore; git submodule -q add ../lib lib; git submodule -q add ../lib unused; "+commitAll+"git submodule -q deinit unused")
	c := r.checkout()
	r.prints(c.path, "git status -s; ls lib", "f x.log")
	r.prints(r.checkoutFrom("main").path, "git status -s; ls lib", "f x.log")
	r.same(c.turn("echo 2 >lib/f; echo >top").Files, "lib/f", "top")
	r.prints(c.path, "git status --porcelain", "M lib ?? top")
	r.mentions(c.ship("out").Notes, "lib/f")
	r.prints(r.dir, "git diff --name-only HEAD out", "top")
	r.same(c.unapplied().Files, "lib/f")
	c.apply("lib/f", "top")
	c.delivered()
	c.do("git -C lib commit -qam inner")
	r.mentions(c.unapplied().Elsewhere, "in lib")
}

func TestFiltersAndLineEnds(t *testing.T) {
	r := newRig(t, `git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'; git config core.autocrlf true
		printf 'secret filter=rot -text\nwide working-tree-encoding=UTF-16LE\n' >.gitattributes; echo one >secret; printf 'a\r\n' >text; printf 'a\0' >wide; `+commitAll)
	c := r.checkout()
	r.prints(c.path, "git status -s; cat secret", "one")
	c.do(`echo two >>secret; git commit -qam secret; echo six >>secret; printf 'b\r\n' >>text; printf 'b\0' >>wide`)
	c.ship("out")
	if got := r.user("git cat-file blob out~:secret; for f in secret text wide; do git cat-file blob out:$f; done"); got != "bar\ngjb\nbar\ngjb\nfvk\na\nb\nab" {
		t.Errorf("the branch has %q", got)
	}
	c.apply("secret", "text", "wide")
	r.holds(r.dir, r.content(c.path))

	fromRef := r.checkoutFrom("out")
	r.prints(fromRef.path, "git status -s; cat secret", "one two six")
	fromRef.do("git cat-file blob HEAD:secret >secret")
	_, err := fromRef.tryApply()
	r.refused(err, api.Conflict, "without their filter")
}

func TestLFS(t *testing.T) {
	r := newRig(t, "git lfs install --skip-repo >/dev/null; git lfs track '*.bin' >/dev/null; echo old >a.bin; "+commitAll)
	c := r.checkout()
	r.prints(c.path, "git status -s; echo x >a.bin; git checkout -q a.bin; cat a.bin", "old")
	c.do("echo committed >a.bin; " + commitAll + "echo loose >b.bin")
	c.ship("out")
	r.prints(r.checkoutFrom("out").path, "cat a.bin b.bin", "committed loose")
	r.prints(r.dir, "git show out:b.bin | head -c 7; echo; git checkout -q out; cat a.bin b.bin", "version committed loose")
}

func TestWorktreeInclude(t *testing.T) {
	r := newRig(t, `printf '.env\nconf/\nbuild/\nhidden\n' >.gitignore; printf '.env\r\nconf/\r\nhidden\r\nplain\r\n' >.worktreeinclude; `+commitAll+`
		mkdir conf build; echo SECRET | tee .env conf/key build/out hidden; echo >plain`)
	r.access.Hidden = append(r.access.Hidden, filepath.Join(r.dir, "hidden"))
	c := r.checkout()
	info, err := c.work().Info()
	r.must(err)
	r.same(info.Included, ".env", "conf/key")
	r.prints(c.path, "ls; cat .env", "conf plain SECRET")
	c.do(": >.gitignore; " + commitAll)
	r.same(c.diff(0).paths(), ".gitignore")
	c.ship("out")
	r.prints(r.dir, "git log --format= --name-only HEAD..out", ".gitignore")
}

func TestIgnoredFilesThatTheChildWroteAreWork(t *testing.T) {
	r := newRig(t, `printf '.env\nreports/\n*.o\n' >.gitignore; echo .env >.worktreeinclude; `+commitAll+"echo old >.env")
	c := r.checkout()
	c.turn("echo >built.o")
	c.delivered()
	c.begin()
	c.do("mkdir reports; echo findings >reports/audit; echo new >.env; echo >more.o")
	r.same(c.end(filepath.Join(c.path, "reports/audit")).Authored, ".env", "reports/audit")
	r.mentions(c.apply().Notes, ".env, reports/audit")
	r.user("cp " + c.path + "/.env .")
	r.same(c.unapplied().Elsewhere, "what the child wrote in reports/audit, which git ignores")
	c.do("git add -f reports")
	c.apply("reports/audit")
	c.delivered()
}

func TestAFileThatIsIgnoredLater(t *testing.T) {
	r := newRig(t, "echo >f; "+commitAll+"echo >token; echo >notes")
	first := r.checkout()
	r.user("echo token >.gitignore")
	r.prints(r.checkout().path, "ls", "f notes")
	first.turn("mkdir deps; echo >deps/x")
	r.same(first.turn("printf 'deps\nnotes\n' >.gitignore; echo 2 >notes").Files, ".gitignore", "notes")
	r.same(first.diff(0).paths(), ".gitignore", "notes")
}

func TestRootsThatAreRefused(t *testing.T) {
	r := newRig(t, "git init -q ~; mkdir ~/notes ../plain; echo key >~/id")
	notes := filepath.Join(r.home, "notes")
	path := filepath.Join(r.base, "tree")
	_, err := r.depot.Create(t.Context(), r.access, "a", notes, path, "")
	r.refused(err, api.PermissionDenied, r.home)
	_, err = r.depot.Weigh(t.Context(), r.access.Env, notes)
	r.refused(err, api.PermissionDenied)
	_, err = r.depot.Create(t.Context(), r.access, "a", filepath.Join(r.base, "plain"), path, "")
	r.refused(err, api.InvalidInput, "git init")
	_, err = r.depot.Create(t.Context(), r.access, "a", r.dir, path, "nothing")
	r.refused(err, api.InvalidInput, "nothing")
	if files.Exists(path) || files.Exists(r.depot.childDir("a")) {
		t.Error("a refused checkout left files")
	}

	c := r.inPlace()
	c.path = notes
	if changed := c.turn("echo >a; echo >../b"); changed.Root != notes || changed.Inexact != "" {
		t.Errorf("got %+v", changed)
	}
	r.same(c.undo().Files, "a")
	c = r.inPlace()
	c.path = r.home
	changed := c.turn("echo >new")
	r.mentions(append(changed.Files, changed.Inexact), "new", "home folder")
	r.mentions(c.undo().Notes, "cannot be undone")
}

func TestHiddenFilesReachNoStoreOfAChildThatMayNotReadThem(t *testing.T) {
	r := newRig(t, "echo .env >.gitignore; "+commitAll+"mkdir private; echo SECRET | tee .env private/key")
	r.inPlace().turn("true")
	r.access.Hidden = append(r.access.Hidden, filepath.Join(r.dir, ".env"), filepath.Join(r.dir, "private"))
	r.inPlace().turn("true")
	c := r.checkout()
	c.sync()
	r.prints(c.path, "ls; git cat-file --batch-all-objects --batch | grep -ac SECRET || true", "0")
}

func TestObjectsAreNotTakenFromHiddenFolders(t *testing.T) {
	r := newRig(t, "echo >f; "+commitAll+"git init -q ../private; cd ../private; echo secret >s; "+commitAll)
	private := filepath.Join(r.base, "private")
	secret := r.sh(private, "git rev-parse HEAD:s")
	r.access.Hidden = append(r.access.Hidden, private)
	parent := r.checkout()
	r.dir, r.access.Hidden = private, r.access.Hidden[:1]
	other := r.checkout()
	r.access.Hidden = append(r.access.Hidden, private)

	parent.do("echo >g; " + commitAll + "(echo " + private + "/.git/objects; cat " + other.path + "/.git/objects/info/alternates) >>.git/objects/info/alternates")
	r.dir = parent.path
	nested := r.checkout()
	nested.do("git log -p >/dev/null; echo >h; ! git cat-file -e " + secret)
	nested.apply("h")
}

// The user's repository may be a child's, and legate's own git is not confined.
func TestNothingThatARepositoryNamesRunsUnconfined(t *testing.T) {
	r := newRig(t, lines+"f; echo '* filter=x diff=x merge=x' >.gitattributes; "+commitAll)
	marker := filepath.Join(r.base, "ran")
	plant := `mkdir -p .git/hooks; printf '#!/bin/sh\n[ "$CONFINED" ] || touch ` + marker + `; cat' >.git/hooks/x; chmod +x .git/hooks/x
		for hook in post-index-change post-checkout reference-transaction pre-commit; do cp .git/hooks/x .git/hooks/$hook; done
		for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver gpg.program uploadpack.packObjectsHook core.alternateRefsCommand
		do git config $key "$PWD/.git/hooks/x"; done; `
	r.user("echo >racy; git add racy; touch -d '1 hour ago' .git/index; " + plant)
	c := r.checkout()
	c.turn(plant + "echo child >>f")
	r.user("sed -i 1s/.*/user/ f")
	c.sync()
	c.ship("out")
	c.ship("")
	c.undo()
	c.unapplied()
	inPlace := r.inPlace()
	inPlace.turn("echo >new")
	inPlace.undo()
	if files.Exists(marker) {
		t.Fatal("a planted command ran")
	}
	r.user("git add f; test -e " + marker)
}
