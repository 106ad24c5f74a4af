//go:build e2e

package landing

import (
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/client"
	"legate/internal/scripted"
)

func TestRealAgentsGoFromATaskThroughAConflictToABranch(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			w := newWorld(t)
			w.Model.Use(scripted.Turns{
				"Port the parser": {
					scripted.Shell("echo parser > parser.txt && git add parser.txt && git commit -qm 'Add the parser' && sed -i s/1/theirs/ app.txt"),
					scripted.Say("The parser is ported."),
				},
				"Resolve the conflicts": {
					scripted.Shell("grep -q '^<<<<<<<' app.txt && sed -i '/^<<<<<<</,/^>>>>>>>/c both' app.txt"), scripted.Say("Resolved."),
				},
			}.Play)
			w.sh("git init -q --bare ../origin.git; sed -i s/9/draft/ app.txt; echo staged >> README.md; git add README.md; echo private > notes.txt")
			w.Done("run", "--worktree", "--agent", agent, "--name", "port", "Port the parser")
			w.sh("git stash -q; sed -i s/1/mine/ app.txt; git commit -qam 'Change line one'; git stash pop -q --index")
			dirty := w.Git("status", "--porcelain") + w.Git("diff") + w.Git("diff", "--cached")

			w.refused("apply port --branch parser", api.Conflict, "app.txt", "sync")
			w.equal("sync's conflicts", w.changes("sync", "port").Conflicts, "[app.txt]")
			w.refused("apply port --branch parser", api.Conflict, "app.txt")
			w.equal("the files that resolving changed", w.Done("send", "port", "Resolve the conflicts").ChangedFiles, "[app.txt]")
			w.equal("the new commits", len(w.changes("apply", "port", "--branch", "parser").Commits), 2)

			w.Git("push", "../origin.git", "parser")
			pushed := func(args ...string) string { return w.Git(append([]string{"--git-dir=../origin.git"}, args...)...) }
			w.equal("the history", pushed("log", "-3", "--format=%s", "parser"), "Port the parser\nAdd the parser\nChange line one\n")
			w.equal("the last message's body", pushed("log", "-1", "--format=%b", "parser"), "The parser is ported.\n\n")
			w.equal("the branch's files", pushed("ls-tree", "--name-only", "parser"), ".gitignore\nREADME.md\napp.txt\nparser.txt\n")
			w.equal("the branch's text", pushed("show", "parser:app.txt", "parser:README.md"), app("1", "both")+"# A project\n")
			w.equal("the user's uncommitted work", w.Git("status", "--porcelain")+w.Git("diff")+w.Git("diff", "--cached"), dirty)
			w.equal("the work", w.work("port"), api.WorkApplied)
		})
	}
}

func TestApplyOfSeveralStopsAtTheFirstConflict(t *testing.T) {
	w := newWorld(t)
	for name, task := range map[string]string{"a": "!sh sed -i s/1/a/ app.txt", "b": "!sh sed -i s/1/b/ app.txt", "c": "!write c.txt c"} {
		w.Done("run", "--worktree", "--name", name, task)
	}
	output := w.Legate("apply", "a", "b", "c")
	w.contains("apply", output, "exit status 1", "stdout: app.txt\n", "[CONFLICT]", "Not applied: b, c.")
	w.equal("the files", w.sh("cat app.txt; ls"), app("1", "a")+"README.md\napp.txt\n")
	w.equal("the work", []api.Work{w.work("a"), w.work("b"), w.work("c")}, "[applied unapplied unapplied]")

	w.equal("undo", w.changes("undo", "a").Files, "[app.txt]")
	w.equal("the work after undo", w.work("a"), api.WorkUnapplied)
	w.Must("legate", "apply", "b", "c", "--commit", "--message", "Take it")
	w.equal("the commits", w.sh("git log -2 --format=%s; git status --porcelain; cat app.txt"), "Take it\nTake it\n"+app("1", "b"))
	w.refused("apply a --message Lost", api.InvalidInput, "--branch")
}

func TestApplyThatACrashCutShortIsFinishedByTheNextCommand(t *testing.T) {
	w := newWorld(t)
	child := w.Done("run", "--worktree", "Change it\n!sh sed -i s/1/theirs/ app.txt; echo new > new.txt")
	w.WriteFile("app.txt", app("9", "draft"))
	w.crashInGit(`[ "$1" = update-ref ]`, "apply", child.ID, "--commit")
	w.equal("the work", w.work(child.ID), api.WorkApplied)
	w.equal("the repository", w.sh("git log -1 --format=%s; git status --porcelain --ignored; cat app.txt"), "Change it\n M app.txt\n"+app("1", "theirs", "9", "draft"))
}

func TestOnlyTheUsersOwnShellSigns(t *testing.T) {
	w := newWorld(t)
	signer := w.WriteFile(filepath.Join(w.Home, "sign"), `#!/bin/sh
cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\nby the test\n-----END PGP SIGNATURE-----\n'`)
	w.Must("legate", "status") // starts the daemon
	host := client.New(w.Paths, api.Caller{Owner: "host", Dir: w.Dir, Ceiling: api.Workspace, Model: true})
	defer host.Close()
	child, err := host.Run(t.Context(), api.RunRequest{Task: "!write a.txt a", Worktree: true, Env: w.Environ()})
	w.equal("run", err, nil)
	w.Done("wait", child.ID)
	w.sh("chmod +x " + signer + "; git config --global gpg.program " + signer + "; git config --global commit.gpgsign true")

	_, err = host.Apply(t.Context(), child.ID, api.ApplyRequest{Branch: "topic", Version: "stale", Env: w.Environ()})
	w.equal("an apply of a diff that has changed is a conflict", api.Is(err, api.Conflict), true)
	_, err = host.Apply(t.Context(), child.ID, api.ApplyRequest{Branch: "topic", Version: w.changes("diff", child.ID).Version, Env: w.Environ()})
	w.equal("the host's apply", err, nil)
	w.equal("the host's commit is signed", strings.Contains(w.Git("cat-file", "commit", "topic"), "by the test"), false)
	w.Done("send", child.ID, "Add b\n!write b.txt b")
	w.Must("legate", "apply", child.ID, "--branch", "topic")
	w.contains("the user's commit", w.Git("cat-file", "commit", "topic"), "by the test", "\n\nAdd b\n")
}

func TestPullRequestIsTakenUpReviewedAndAddedTo(t *testing.T) {
	w := newWorld(t)
	w.sh("git checkout -qb pr; echo pr > pr.txt; git add .; git commit -qm 'The request'; git checkout -q main; echo private > notes.txt")
	base := strings.TrimSpace(w.Git("rev-parse", "pr"))
	author := w.Done("run", "--from", "pr", "--name", "author", "!sh ls; echo more >> pr.txt; git commit -qam 'Add more'")
	w.equal("the files from the branch", strings.Fields(author.Text), "[README.md app.txt pr.txt]")

	reviewer := w.Done("run", "--in", "author", "--permission", "readonly", "!sh git diff "+base+"; touch x 2>/dev/null || echo refused !settings")
	w.contains("the reviewer's answer", reviewer.Text, "git diff "+base, "+more", "refused")
	w.equal("the reviewer's place", []string{reviewer.Cwd, reviewer.In, reviewer.Worktree}, []string{author.Cwd, author.ID, ""})

	helper, resume := w.paused("!write help.txt help", "--in", "author")
	for _, command := range []string{"apply", "sync", "discard"} {
		w.refused(command+" author", api.InvalidInput, helper.ID, "still working")
	}
	w.equal("the helper's files", resume().ChangedFiles, "[help.txt]")
	w.refused("discard "+helper.ID, api.InvalidInput, author.ID)
	w.Must("legate", "apply", "author", "--branch", "pr", "--message", "Help")
	w.equal("the branch", w.sh("git log -3 --format=%s pr; git show pr:help.txt"), "Help\nAdd more\nThe request\nhelp")

	w.Must("legate", "discard", "author")
	w.refused("send "+helper.ID+" again", api.InvalidInput, "discarded")
	w.refused("run --from nowhere task", api.InvalidInput, "nowhere")
	locked := w.Done("run", "--worktree", "--permission", "readonly", "look")
	w.refused("run --permission workspace task --in "+locked.ID, api.PermissionDenied, "readonly")
}

func TestWorkInsideAnothersWorktreeIsCommittedThroughThatOne(t *testing.T) {
	w := newWorld(t)
	outer := w.Done("run", "--worktree", `!sh for n in a b; do printf '\41write %s.txt x' $n > "$TMPDIR/$n"; done; `+
		`legate run --name placed - < "$TMPDIR/a" && legate run --worktree --name nested - < "$TMPDIR/b"`)
	for _, command := range []string{"placed", "placed --commit", "placed --branch topic", "nested --commit", "nested --branch topic"} {
		w.refused("apply "+command, api.InvalidInput, "name "+outer.ID)
	}
	w.Must("legate", "apply", "nested")
	w.equal("the branch's files", w.changes("apply", outer.ID, "--branch", "topic").Files, "[a.txt b.txt]")
}

func TestRunApplyLandsOnlyWhatIsDone(t *testing.T) {
	w := newWorld(t)
	w.failed(w.Result("run", "--apply", "!write half.txt half !crash"), api.AgentExited)
	w.equal("a failed turn's file was applied", w.Exists("half.txt"), false)

	child, resume := w.paused("!sh sed -i s/1/theirs/ app.txt", "--apply")
	w.WriteFile("app.txt", app("9", "mine"))
	w.WriteFile("mine.txt", "mine")
	result := resume()
	w.equal("the result", []any{result.State, result.Work, result.ChangedFiles}, "[done applied [app.txt]]")
	w.equal("the merged file", w.ReadFile("app.txt"), app("1", "theirs", "9", "mine"))

	w.Must("legate", "undo", child.ID)
	w.Done("send", child.ID, "Explain it")
	w.equal("the file after undo and a question", w.ReadFile("app.txt"), app("9", "mine"))

	child, resume = w.paused("!sh sed -i s/5/theirs/ app.txt", "--apply")
	w.WriteFile("app.txt", app("5", "mine"))
	w.failed(resume(), api.Conflict, "app.txt", "resolve")
	w.equal("the file after a conflict", w.ReadFile("app.txt"), app("5", "mine"))
	w.Done("send", child.ID, "!sh sed -i '/^<<<<<<</,/^>>>>>>>/c both' app.txt")
	w.equal("the file once that is resolved", w.ReadFile("app.txt"), app("5", "both"))
}

func TestRunApplyChecksWhatItMerged(t *testing.T) {
	w := newWorld(t)
	child, resume := w.paused("!write theirs.txt theirs", "--apply", "--check", "! ls theirs.txt mine.txt")
	w.WriteFile("mine.txt", "mine")
	w.failed(resume(), api.CheckFailed)
	w.equal("the work", []any{w.work(child.ID), w.Exists("theirs.txt")}, "[unapplied false]")
}
