//go:build e2e

package dsh_test

import (
	"path/filepath"
	"testing"

	"legate/internal/scripted"
)

func TestANativeChildsWorkIsCheckedAndLanded(t *testing.T) {
	w := newWorld(t)
	w.AddBuiltin("api")
	extra := filepath.Dir(w.WriteFile(filepath.Join(w.Root, "extra", ".keep"), ""))
	w.Config("allowed_folders: [" + extra + "]")
	w.install()
	c := w.startWeb().open()

	result := c.call("delegate", args{"worktree": true, "task": w.on("in-a-worktree",
		scripted.Write("made.txt", "new"), scripted.Shell("git status --short; echo x >"+w.Path("stray.txt")), scripted.Echo)})
	w.expect(result, " done ", "?? made.txt")
	if w.Exists("made.txt") || w.Exists("stray.txt") {
		t.Fatalf("the project holds:\n%s", w.Git("status", "--short"))
	}
	id := w.childIn(result)
	act := func(id, action string) string { return c.call("send", args{"id": id, "action": action}) }
	w.expect(act(id, "diff"), "+new")
	w.expect(c.call("delegate", args{"in": id, "role": "code-review", "task": w.on("review-it", scripted.Shell("cat made.txt"), scripted.Echo)}), " done ", "said: new")
	w.WriteFile("mine.txt", "meanwhile")
	w.expect(act(id, "sync"), "mine.txt")
	act(id, "apply")
	w.expect(w.ReadFile("made.txt"), "new")
	act(id, "undo")
	w.expect(c.call("send", args{"id": id, "action": "apply", "branch": "native"}), "native", "!Error")
	w.expect(w.Git("show", "native:made.txt"), "new")

	// Undo takes back what the shell wrote too, and leaves the user's file.
	inPlace := w.childIn(c.call("delegate", args{"task": w.on("in-place", scripted.Shell("echo x > by-shell.txt"), scripted.Say("wrote"))}))
	w.expect(act(inPlace, "diff"), "by-shell.txt", "!mine.txt")
	w.expect(act(inPlace, "undo"), "by-shell.txt")
	if w.Exists("by-shell.txt") || !w.Exists("mine.txt") {
		t.Errorf("after undo the project holds:\n%s", w.Git("status", "--short"))
	}

	w.WriteFile(filepath.Join(w.Paths.Config, "flows", "relay.js"), "return (await delegate(args.task, {agent: args.agent})).text")
	flow := func(agent string) string {
		return c.call("delegate", args{"flow": "relay", "task": w.on("from-a-flow", scripted.Say("flowed")), "args": args{"agent": agent}})
	}
	w.expect(flow("api"), " done ", "flowed")
	w.expect(flow("dsh"), " failed ", "name another", "!flowed")

	// The first answer fails the check, and the repair passes it.
	w.on("test -f passes.txt", scripted.Write("passes.txt", "x"), scripted.Say("repaired"))
	w.expect(c.call("delegate", args{"check": "test -f passes.txt", "task": w.on("claim-success", scripted.Say("all good"))}), " done ", "repaired")
	w.expect(c.call("delegate", args{"check": "false", "task": "never passes"}), "CHECK_FAILED")
	w.expect(c.call("delegate", args{"task": w.on("give-up", scripted.Say("FAILED: no way"))}), "TASK_FAILED")

	write := w.on("write-outside", scripted.Shell("echo x >"+extra+"/out.txt"), scripted.Echo)
	w.expect(c.call("delegate", args{"writable": []string{extra}, "task": write}), "writable do not apply")
	w.expect(c.call("delegate", args{"agent": "api", "writable": []string{extra}, "task": write}), " done ", "!notice")
	w.expect(w.ReadFile(filepath.Join(extra, "out.txt")), "x")
}
