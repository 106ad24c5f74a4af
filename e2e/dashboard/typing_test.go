//go:build e2e

package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"legate/internal/api"
)

func TestTheDialogKeepsItsTextAndStartsOnce(t *testing.T) {
	w := newWorld(t)
	c := newCable(t, newLink(w))
	p := open(t, c.link)
	p.see(".empty", "No children yet")

	// It opens before the agents are known.
	known := make(chan struct{})
	c.on("POST", "/agents", holdUntil(known))
	p.shortcut("n")
	p.press("Fix the login bug")
	close(known)
	p.fill("dialog [name=name]", "fix ")
	p.press(kb.Escape)
	p.gone("dialog")
	p.click("#new-task", "")
	p.holds("dialog [name=task]", "Fix the login bug")

	c.on("POST", "/children", dropReply)
	p.click("dialog button", "Start")
	p.see("dialog .problem", "does not answer")
	c.mend()
	p.click("dialog button", "Start")
	p.see("h1", "fix")
	var status api.Status
	if w.JSON(&status, "status"); len(status.Children) != 1 || p.leavingAsks() {
		t.Errorf("%d children started, or the draft was left", len(status.Children))
	}

	// A start that is slow, and whose dialog was closed, does not move the page.
	started := make(chan struct{})
	c.on("POST", "/children", holdUntil(started))
	p.click("#new-task", "")
	p.press("Another")
	p.click("dialog button", "Start")
	p.see("dialog button:disabled", "Cancel")
	p.press(kb.Escape)
	p.gone("dialog")
	close(started)
	p.see(".toast", "Started Another")
	p.see("h1", "fix")
}

func TestAnAnswerGoesToItsQuestionOrIsKept(t *testing.T) {
	w := newWorld(t)
	id := w.Result("run", "--background", "!ask Run the tests? !ask Drop the table? !ask Which port?").ID
	c := newCable(t, newLink(w))
	p := open(t, c.link)
	p.see(".question", "Run the tests?")
	p.fill(".question textarea", "yes")

	// The page does not learn that the question was answered elsewhere.
	c.on("GET", "/watch", drop)
	c.CloseClientConnections()
	p.see("#banner", "trying again")
	w.Result("send", "--background", id, "no")
	w.Eventually("the next question", func() bool { return w.Result("status", id).Question == "Drop the table?" })
	p.shortcut("Enter")
	p.see(".question .problem", "question")
	if asked := w.Result("status", id).Question; asked != "Drop the table?" {
		t.Errorf("the late answer left the child asking %q", asked)
	}
	c.mend()
	p.see(".question.closed", "your text was not sent")
	p.press(", not green")
	p.visit("#/agents")
	p.see("h1", "Agents")
	p.visit("#/")
	p.holds(".question.closed textarea", "yes, not green")
	p.click(".question button", "Dismiss")
	p.gone(".question.closed")

	// An answer can have several lines, and the focus goes on to the child's next question.
	p.fill(".question textarea", "one")
	p.press(kb.Enter, chromedp.KeyModifiers(kb.ModifierShift))
	p.press("two")
	p.shortcut("Enter")
	p.see(".question:focus-within .said", "Which port?")
	p.press("80" + kb.Enter)
	p.see(".row.done", "")
	contains(t, w.Done("wait", id).Text+w.Must("legate", "logs", id), "one\ntwo", "answer: 80")
}

func TestTheMessageBoxLosesNothing(t *testing.T) {
	w := newWorld(t)
	id := w.Result("run", "--background", "!tool wait !await "+w.Path("go")+" !ask Which database?").ID
	c := newCable(t, newLink(w, id))
	p := open(t, c.link)
	p.click(".composer .check", "Steer")
	if p.leavingAsks() {
		t.Error("a ticked box counts as unsent text")
	}
	p.click(".composer .check", "Steer")

	// A message that was typed before the question is no answer to it, and more can be typed while it is sent.
	p.fill(".composer textarea", "!say queued")
	w.WriteFile("go", "")
	p.see(".question", "Which database?")
	sent := make(chan struct{})
	c.on("POST", "/turns", holdUntil(sent))
	p.press(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl))
	p.press(" And then")
	close(sent)
	p.see(".turn.queued", "queued")
	p.holds(".composer textarea", "And then")
	p.fill(".question textarea", "Postgres"+kb.Enter)
	p.see(".markdown", "answer: Postgres")
	p.see(".markdown", "queued")

	p.visit("#/")
	p.click(".row", "")
	p.holds(".composer textarea", "And then")
}
