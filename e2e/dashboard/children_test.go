//go:build e2e

package dashboard_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

func TestStartSendForkAndStop(t *testing.T) {
	w := newWorld(t)
	w.Setenv("GREETING", "from the shell")
	p := open(t, newLink(w))
	p.see(".empty", "No children yet")

	p.click(".empty button", "New task")
	p.fill("dialog [name=task]", "Greet !tool ls -l !env GREETING")
	p.fill("dialog [name=permission]", "readonly")
	p.fill("dialog [name=cwd]", "/no/such/folder")
	p.click("dialog button", "Start")
	p.see("dialog .problem", "/no/such/folder")
	p.fill("dialog [name=cwd]", w.Dir)
	p.click("dialog button", "Start")
	p.see(".markdown", "from the shell")
	first := w.Result("status", p.childID())
	if first.Permission != api.ReadOnly || first.Cwd != w.Dir {
		t.Errorf("the form started %+v", first)
	}

	if shown := p.texts(".call"); len(shown) > 0 {
		t.Errorf("tool calls are not folded: %q", shown)
	}
	p.click(".fold summary", "1 tool call")
	p.click(".call summary", "ls -l")
	p.see(".call pre", "output of ls -l")

	p.fill(".composer textarea", "!say **second** turn")
	p.press(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl))
	p.see(".markdown strong", "second")

	p.click("button", "Fork")
	p.holds("dialog [name=permission]", "readonly")
	p.fill("dialog [name=task]", "Branch off !message")
	p.click("dialog button", "Fork")
	p.see("h1", "Branch off")
	p.see(".markdown", "from the shell") // the fork was told the conversation so far
	fork := p.childID()
	p.see(".child", "Forked from "+first.ID)

	p.fill(".composer textarea", "!tool sleep 600 !sleep 10m")
	p.click(".composer button", "Send")
	p.see(".turn.running", "1 tool call")
	p.click("button", "Stop")
	p.see(".turn.stopped", "Stopped")
	if stopped := w.Result("status", fork); fork == first.ID || stopped.State != api.Stopped {
		t.Errorf("after Stop, the fork is %+v", stopped)
	}
}

func TestSteerAndQueue(t *testing.T) {
	w := newWorld(t)
	id := w.Result("run", "--background", "!tool wait !await "+w.Path("go")).ID
	p := open(t, newLink(w, id))
	p.see(".turn.running", "1 tool call")
	p.fill(".composer textarea", "!say queued reply !next sleep 10m")
	p.click(".composer button", "Send")
	p.see(".turn.queued", "queued reply")
	w.WriteFile("go", "")
	p.see(".markdown", "queued reply")

	w.Result("send", "--background", id, "From a terminal")
	p.see(".turn.running", "From a terminal")
	p.fill(".composer textarea", "!say new direction")
	p.click(".composer .check", "Steer")
	p.click(".composer button", "Send")
	p.see(".markdown", "new direction")
}

func TestASteerDoesNotHideTheAnswerBeforeIt(t *testing.T) {
	asked, steered := make(chan struct{}), make(chan struct{})
	var requests atomic.Int32
	w := harness.New(t, func(*scripted.Request) scripted.Reply {
		if requests.Add(1) > 1 {
			return scripted.Reply{Text: "second bit"}
		}
		close(asked)
		<-steered
		return scripted.Reply{Text: "all the findings"}
	})
	w.AddBuiltin("lean")
	p := open(t, newLink(w, w.Result("run", "--background", "--agent", "lean", "Report").ID))
	<-asked
	p.fill(".composer textarea", "Also this")
	p.click(".composer .check", "Steer")
	p.click(".composer button", "Send")
	p.holds(".composer textarea", "")
	close(steered)
	p.see(".turn.done .markdown", "second bit")
	p.see(".turn.done", "Also this")
	if shown := strings.Join(p.texts(".turn"), ""); strings.Count(shown, "all the findings") != 1 || strings.Count(shown, "second bit") != 1 {
		t.Errorf("the turn shows:\n%s", shown)
	}
}

func TestOverviewIsLiveAndQuestionsComeFirst(t *testing.T) {
	w := newWorld(t)
	p := open(t, newLink(w))
	asker := w.Result("run", "--background", "--name", "asker", "!ask Which database? !next ask Which port?")
	w.Done("run", "--name", "finished", "--role", "explore", "!usage 1000 2000 500 0.25")
	w.Result("run", "--background", "--name", "busy", "!await "+w.Path("go")+" !tool go vet !ask Shall I?")
	p.see(".row.running", "busy")
	p.see(".question", "Which database?")
	if order := p.texts(".row .title"); !slices.Equal(order, []string{"asker", "busy", "finished"}) {
		t.Errorf("the rows are in the order %q", order)
	}
	p.see(".row.done", "3.5K tok")
	p.see(".figures", "$0.25")
	p.see(".chart .lane", "explore\n3.5K")
	p.see(".timeline", "at once")
	p.see(".timeline .lane", "busy")

	// What is half typed survives the updates that arrive meanwhile.
	p.fill(".question textarea", "Post")
	w.WriteFile("go", "")
	p.see(".question", "Shall I?")
	if title := eval[string](p, "document.title"); title != "(2) legate" {
		t.Errorf("the tab is titled %q", title)
	}
	p.press("gres" + kb.Enter)
	p.see(".row.done", "asker")
	if answered := w.Done("wait", asker.ID); answered.Text != "answer: Postgres" {
		t.Errorf("the child got %q", answered.Text)
	}

	// By keyboard alone: filter, move to the row, open it, and answer there.
	w.Result("send", "--background", asker.ID, "Go on")
	p.see(".question:focus-within .said", "Which port?")
	p.press(kb.Escape)
	p.shortcut("/")
	p.press("asker" + kb.Tab + kb.Tab)
	p.until("one row", func() bool { return len(p.texts(".row")) == 1 })
	p.shortcut("j")
	p.press(kb.Enter)
	p.see(".child .question", "Which port?")
	p.fill(".question textarea", "5432"+kb.Enter)
	p.see(".markdown", "answer: 5432")
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script><b id=made>`
	w := newWorld(t)
	id := w.Done("run", markup+" !think "+markup+" !tool "+markup+" !say "+markup+` ![pixel](http://127.0.0.1:9/p) [run](javascript:alert(1))`).ID
	w.Result("send", id, "!error 400 "+markup)
	w.Result("send", id, "!long 20000")
	w.Result("send", "--background", id, "!ask "+markup)
	p := open(t, newLink(w))
	inert := func() {
		t.Helper()
		if made := eval[int](p, `document.querySelectorAll('main :is(img, script, #made, [href^=javascript])').length`); made > 0 {
			t.Errorf("the text made %d elements", made)
		}
	}
	p.see(".question", markup)
	p.see(".row .title", markup[:30])
	inert()

	p.click(".row", "")
	p.see(".markdown p", markup)
	p.see(".markdown a", "image: pixel")
	p.see(".callout.failed", markup)
	p.see(".question", markup)
	p.click(".fold summary", "")
	p.see(".thought", markup)
	p.see(".call summary", markup)
	inert()

	p.click(".outcome button", "This answer is cut")
	p.see(".outcome pre", strings.Repeat("x", 20000))
}

func TestTheEndOfAConversationStaysInView(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat(`## Part\n\nText.\n\n`, 60)
	id := w.Result("run", "--background", "!tool wait !await "+w.Path("go")+" !say "+long+"[The end](docs/end.md)").ID
	p := open(t, newLink(w, id))
	p.see(".turn.running", "1 tool call")
	w.WriteFile("go", "")
	p.see(".markdown:not(.plain)", "The end (docs/end.md)")
	p.until("the end above the message box", func() bool {
		return eval[bool](p, `((end) => end > 0 && end <= document.querySelector('.composer').getBoundingClientRect().top)(
			document.querySelector('.turn > footer').getBoundingClientRect().bottom)`)
	})
	if repeated := p.texts(".writing"); len(repeated) > 0 {
		t.Errorf("the answer shows twice: %q", repeated)
	}
}
