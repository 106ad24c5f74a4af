//go:build e2e

package dashboard_test

import (
	"fmt"
	"strings"
	"testing"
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
	id := w.Result("run", "--timeout", "1s", "!sleep 10m").ID
	p := open(t, newLink(w, id))
	p.see(".callout.failed", "TIMEOUT")
	p.click(".ending button", "more time")
	p.fill("dialog [name=timeout]", "30m")
	p.fill("dialog [name=message]", "!sleep 1500ms !say in time")
	p.click("dialog button", "Send")
	p.see(".markdown", "in time")
}
