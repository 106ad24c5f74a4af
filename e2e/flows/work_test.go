//go:build e2e

package flows

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

func TestAFlowStandsForTheWorkThatItReturned(t *testing.T) {
	w := newWorld(t, "solo")
	w.WriteFile("one.js", "return await delegate(args.task, {worktree: true})")
	w.Commit()
	var saved sync.Once
	w.Model.Use(func(r *scripted.Request) scripted.Reply {
		saved.Do(func() { w.WriteFile("mine.txt", "saved meanwhile\n") })
		return team(r)
	})
	flow := w.Done("run", "--flow", "one.js", "--name", "one", fixTask)
	if spent := childrenOf(w, flow.ID)[0].TotalUsage; flow.Work != api.WorkUnapplied || !slices.Equal(flow.ChangedFiles, []string{"answer.txt"}) || flow.TreeUsage != spent {
		t.Errorf("its child spent %v, and the flow is %+v", spent, flow)
	}

	w.WriteFile("answer.txt", "41\n")
	contains(t, w.Must("legate", "sync", "--json", "one"), "conflicts")
	w.Done("run", "--in", "one", "Resolve it: run `echo 43 > answer.txt`")
	w.Must("legate", "apply", "one")
	if got := w.ReadFile("answer.txt"); got != "43\n" || w.Result("status", "one").Work != api.WorkApplied {
		t.Errorf("the file is %q, and the flow %+v", got, w.Result("status", "one"))
	}
	w.Must("legate", "discard", "one")
	if w.Must("legate", "undo", "one"); w.ReadFile("answer.txt") != "41\n" || !w.Exists("mine.txt") {
		t.Errorf("undo left %q", w.ReadFile("answer.txt"))
	}
	contains(t, w.Refusal("resume", "one").Message, "discarded")

	w.Done("run", "--flow", "one.js", "--name", "one", "--from", "HEAD", "Commit it: run `echo b > b.txt`")
	if w.Must("legate", "apply", "one", "--branch", "topic"); w.Git("diff", "--name-only", "HEAD", "topic") != "b.txt\n" {
		t.Errorf("the branch has %q", w.Git("diff", "--name-only", "HEAD", "topic"))
	}
}

func TestUndoTakesBackAllThatAFlowDidInPlace(t *testing.T) {
	w := newWorld(t, "solo")
	w.WriteFile("place.js", `await Promise.all(["a", "b"].map((name) => delegate(args.task.replace("NAME", name))))
		await sh("touch c.txt")
		return await delegate("Sum it up.", {permission: "readonly"})`)
	flow := w.Done("run", "--flow", "place.js", "Make it: run `touch NAME.txt`")
	if undone := w.Must("legate", "undo", flow.ID); undone != "a.txt\nb.txt\nc.txt\n" || w.Exists("a.txt") {
		t.Errorf("undo took back %q", undone)
	}
}

// The inner flow fails once, after a long answer.
func TestAFlowInAFlowGetsWholeAnswersAndIsResumed(t *testing.T) {
	w := newWorld(t, "solo")
	w.Model.Use(scripted.Always(scripted.Reply{Text: strings.Repeat("long ", 10_000) + "end"}))
	w.WriteFile("outer.js", `const {text} = await delegate("", {flow: "inner.js"}); return text.length + text.slice(-3)`)
	w.WriteFile("inner.js", `const {text} = await delegate("Talk."); if ((await sh("test -e ready")).code) throw "not ready"; return text`)
	flow := w.Result("run", "--flow", "outer.js")
	fails(t, flow, api.TaskFailed, "not ready")
	w.WriteFile("ready", "")
	if text := w.Done("resume", flow.ID).Text; text != "50003end" || len(w.Model.Requests()) != 1 {
		t.Errorf("got %q after %d requests", text, len(w.Model.Requests()))
	}
}
