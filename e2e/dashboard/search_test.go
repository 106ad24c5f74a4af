//go:build e2e

package dashboard_test

import (
	"os"
	"slices"
	"testing"
)

func (p *page) lists(titles ...string) {
	p.t.Helper()
	p.until("these rows alone", func() bool { return slices.Equal(p.texts(".row .title"), titles) })
}

func TestAnyChildCanBeFound(t *testing.T) {
	w := newWorld(t)
	storeChildren(t, w, 60)
	w.Done("run", "--name", "billing", "You are working in our billing service. Please read the CONTRIBUTING file first and follow its style rules. Then fix the kangaroo VAT bug !say Fixed the wombat too")
	w.Result("run", "--background", "--name", "asker", "!ask Which database?")
	p := open(t, newLink(w))
	p.see(".row", "Stored task 59")
	p.click("button", "Show older")
	p.see(".row", "Stored task 0")
	p.gone(".more")

	p.fill("[type=search]", "kangaroo WOMBAT")
	p.lists("billing")
	p.click(".row", "billing")
	p.see(".markdown", "wombat")
	eval[bool](p, "history.back(), true")
	p.holds("[type=search]", "kangaroo WOMBAT")
	p.lists("billing")

	// A project's link needs no folder, and its page still shows every question.
	check(t, os.Remove(w.Path("../project7")))
	p.visit("#/")
	p.click(".project h2 a", "project7")
	p.lists("Stored task 47", "Stored task 27", "Stored task 7")
	p.see("#asking-count", "1")
	p.see(".question", "Which database?")

	p.click(".crumbs a", "All projects")
	p.click(".project h2 a", "project8")
	p.lists("Stored task 48", "Stored task 28", "Stored task 8")
	p.click("#new-task", "")
	p.press("!write made-here.txt hi")
	p.click("dialog button", "Start")
	p.see(".turn.done", "made-here.txt")
	if !w.Exists("../project8/made-here.txt") {
		t.Error("the task ran in another project")
	}
}

func TestAnOldChildThatFailsComesToTheTop(t *testing.T) {
	w := newWorld(t)
	w.Done("run", "--name", "nightly", "Start")
	w.Must("legate", "daemon", "stop")
	storeChildren(t, w, 60)
	p := open(t, newLink(w))
	p.see(".row", "Stored task 59")
	eval[bool](p, "[...document.querySelectorAll('a.row')].at(-2).focus(), true")
	focused := p.texts(".row:focus .title")
	w.Result("send", "nightly", "!error 400 It broke")
	p.see(".row.failed", "It broke")
	if now := p.texts(".row:focus .title"); len(now) != 1 || !slices.Equal(now, focused) {
		t.Errorf("when the projects changed places, the focus went from %q to %q", focused, now)
	}
	p.see(".figures", "1 failed")
	p.see(".needs", "It broke")
	p.click(".needs button", "Dismiss")
	p.gone(".needs")
	p.fill(".search select", "Failed")
	p.lists("nightly")

	w.Must("legate", "prune", "--older-than", "0s")
	p.visit("#/")
	p.see(".empty", "No children here")
	p.see(".figures", "618K")
}
