//go:build e2e

package dashboard_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

func TestResumeAndMove(t *testing.T) {
	w := newWorld(t)
	w.Config(fmt.Sprintf("agents: {other: %s}", fakeAgent(t)))
	w.Config("agents: {fake: {env: {SPENT: yes}}}")
	limited := w.Result("run", "Rename the module !if SPENT limit 2h").ID
	w.Result("run", "--background", "--agent", "other", "--name", "cut-short", "!next say carried on !tool work !sleep 10m")
	w.Eventually("the child to work", func() bool { return strings.Contains(w.Result("status", "cut-short").Step, "work") })
	w.KillDaemon()

	p := open(t, newLink(w))
	p.click(".needs li:first-child button", "Resume")
	p.see(".row.done", "cut-short")

	p.visit("#/children/" + limited)
	p.see(".callout.failed", "The limit lifts at")
	p.click(".ending button", "Move to another agent")
	p.see("dialog [name=agent]", "other")
	p.fill("dialog [name=agent]", "other")
	p.fill("dialog [name=message]", "!say taken over")
	p.click("dialog button", "Send")
	p.see(".markdown", "taken over")
	p.see(".facts", "other")
}

func TestATurnThatTimedOutGetsMoreTime(t *testing.T) {
	w := newWorld(t)
	id := w.Done("run", "Start").ID
	w.Result("send", "--timeout", "1s", id, "!await "+w.Path("go"))
	w.WriteFile("go", "")
	p := open(t, newLink(w, id))
	p.see(".callout.failed", "more than 1s")
	if shown := strings.Join(p.texts(".child"), ""); strings.Contains(shown, "--timeout") {
		t.Errorf("the page advises a flag:\n%s", shown)
	}
	p.click(".ending button", "more time")
	p.fill("dialog [name=timeout]", "2s")
	p.fill("dialog [name=message]", "!sleep 10m")
	p.click("dialog button", "Send")
	p.see(".callout.failed", "more than 2s")
}

func TestASteerBeforeStopReachesTheModelOrSaysThatItDidNot(t *testing.T) {
	w := harness.New(t, func(r *scripted.Request) scripted.Reply {
		if !r.Contains("Go on now") {
			return scripted.Reply{Calls: []scripted.Call{r.Shell("touch started; tail -f /dev/null")}}
		}
		return scripted.Reply{Text: fmt.Sprint("heard: ", r.Contains("PANGOLIN"))}
	})
	w.AddBuiltin("lean")
	for _, agent := range []string{"lean", "claude"} {
		p := open(t, newLink(w, w.Result("run", "--background", "--agent", agent, "Work").ID))
		w.Eventually("the tool call", func() bool { return os.Remove(w.Path("started")) == nil })
		p.fill(".composer textarea", "Spare the PANGOLIN table")
		p.click(".composer .check", "Steer")
		p.click(".composer button", "Send")
		p.holds(".composer textarea", "")
		p.click(".composer button", "Stop")
		p.see(".ending button", "Resume")
		dropped := strings.Contains(p.texts(".turn.stopped")[0], "was dropped: Spare the PANGOLIN table")
		p.fill(".composer textarea", "Go on now")
		p.click(".composer button", "Send")
		p.see(".turn.done .markdown", "heard: ")
		if answer := p.texts(".turn.done .markdown")[0]; strings.Contains(answer, "true") == dropped {
			t.Errorf("%s: the page says dropped: %v, and the model %s", agent, dropped, answer)
		}
	}
}

func TestAForkGetsTheWholeConversationAndNoMorePermission(t *testing.T) {
	w := newWorld(t)
	w.Config(fmt.Sprintf("agents: {other: %s}", fakeAgent(t)))
	w.Config("agents: {fake: {env: {SPENT: yes}}}")
	id := w.Result("run", "--background", "--worktree", "--permission", "readonly", "!if SPENT ask Which database?").ID
	p := open(t, newLink(w, id))
	p.fill(".question textarea", "Use COCKROACH\r")
	p.see(".turn.done", "")
	w.Result("send", id, "Now rename the WOMBAT module !if SPENT limit 2h")
	w.Must("legate", "discard", id)
	p.see(".child .callout", "A fork can go on")

	p.click("button", "Fork")
	p.fill("dialog [name=role]", "debug")
	p.choose("dialog [name=agent]", "other")
	p.fill("dialog [name=task]", "!message")
	p.click("dialog button", "Fork")
	p.see(".child", "Forked from "+id)
	p.see(".turn.done .markdown", "Use COCKROACH")
	p.see(".turn.done .markdown", "Now rename the WOMBAT module")
	p.see(".facts .tag", "readonly")
}
