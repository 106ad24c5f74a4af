//go:build e2e

package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestRecoversFromADroppedConnection(t *testing.T) {
	w := newWorld(t)
	id := w.Result("run", "--background", "!tool before !await "+w.Path("go")+" !tool during !say all done").ID
	c := newCable(t, newLink(w, id))
	p := open(t, c.link)
	p.click(".fold summary", "1 tool call")
	p.fill(".composer textarea", "!say kept")

	c.set(drop)
	c.CloseClientConnections()
	p.see("#banner", "trying again")
	p.click(".composer button", "Send")
	p.see(".composer .problem", "does not answer")
	w.WriteFile("go", "")
	w.Done("wait", id)

	c.mend()
	p.gone("#banner")
	p.gone(".problem")
	p.see(".markdown", "all done")
	p.see(".call", "during")
	if calls := p.texts(".call summary span"); !slices.Equal(calls, []string{"before", "during"}) {
		t.Errorf("after the gap the page lists the calls %q", calls)
	}
	p.click(".composer button", "Send")
	p.see(".markdown", "kept")
}

func TestSaysWhatToDoAfterARestart(t *testing.T) {
	w := newWorld(t)
	w.Result("run", "--background", "--name", "cut-short", "!tool work !sleep 10m")
	p := open(t, newLink(w))
	p.click(".row.running", "cut-short")
	p.fill(".composer textarea", "Half a thought")
	w.Eventually("the draft's copy", func() bool {
		return w.Output(w.Command("grep", "-rq", "Half a thought", filepath.Join(w.Paths.State, "drafts"))).Code == 0
	})
	w.KillDaemon()
	p.see("#banner", "run legate ui for a new link")
	p.see(".turn > footer", "Last heard")

	p = open(t, newLink(w))
	p.click(".row.failed", "cut-short")
	p.holds(".composer textarea", "Half a thought")
	p.see(".callout.failed", "INTERRUPTED")

	// An open page does not hold up a daemon that is told to stop.
	w.Must("legate", "daemon", "stop")
	p.see("#banner", "run legate ui for a new link")
}

func TestOnlyTheLinkSignsIn(t *testing.T) {
	w := newWorld(t)
	w.Done("run", "a private task")
	link := strings.TrimSpace(w.Must("legate", "ui", "--no-open"))
	address, _, _ := strings.Cut(link, "/open")
	if !strings.HasPrefix(address, "http://127.0.0.1:") {
		t.Fatalf("legate ui printed %q", link)
	}
	p := open(t, address)
	p.see("#banner", "not signed in")
	p.do(chromedp.Navigate(link))
	p.see(".row", "a private task")
	if shown := eval[string](p, "location.href"); shown != address+"/" {
		t.Errorf("the address is %q", shown)
	}
	for target, want := range map[string]int{link: http.StatusForbidden, address + "/v1/children": http.StatusUnauthorized} {
		reply, err := http.Post(target, "", nil)
		check(t, err)
		check(t, reply.Body.Close())
		if reply.StatusCode != want {
			t.Errorf("without the key, %s gave %s", target, reply.Status)
		}
	}

	p.do(chromedp.Navigate(address + "/#/children/nobody"))
	p.see(".empty", `no child "nobody"`)
	p.click("nav a", "Agents")
	p.see(".agent", "fake")

	// A dev server on another port gets nothing from the browser.
	sent := make(chan string, 10)
	devServer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { sent <- r.Header.Get("Cookie") }))
	defer devServer.Close()
	p.do(chromedp.Navigate(devServer.URL))
	if got := <-sent + eval[string](p, "Object.keys(localStorage).join() + Object.keys(sessionStorage).join()"); got != "" {
		t.Errorf("another port got %q", got)
	}
}

func TestEachTabActsAsTheShellOfItsLink(t *testing.T) {
	w := newWorld(t)
	w.Setenv("WHO", "first")
	first := open(t, newLink(w))
	first.see("#connection", "Live")
	w.Setenv("WHO", "second")
	open(t, newLink(w)).see("#connection", "Live")
	first.toFront()
	first.click("#new-task", "")
	first.press("!env WHO")
	first.click("dialog button", "Start")
	first.see(".markdown", "first")
}

func TestLiveIsTrue(t *testing.T) {
	w := newWorld(t)
	id := w.Result("run", "--background", "!tool work !await "+w.Path("go")+" !say all done").ID
	c := newCable(t, newLink(w, id))
	p := open(t, c.link)
	p.see(".turn.running", "1 tool call")

	// The turn ends while the page cannot read it.
	var refused atomic.Int32
	c.on("GET", "/turns", func(http.ResponseWriter, *http.Request, http.Handler) {
		refused.Add(1)
		panic(http.ErrAbortHandler)
	})
	w.WriteFile("go", "")
	w.Done("wait", id)
	p.until("a refresh to fail", func() bool { return refused.Load() > 0 })
	c.mend()
	p.see(".turn.done", "all done")

	c.stalled.Store(true)
	c.set(stall)
	p.fill(".composer textarea", "!say kept")
	p.click(".composer button", "Send")
	p.see("#connection", "Offline")
	p.see(".composer .problem", "does not answer")
	p.holds(".composer textarea", "!say kept")
	c.stalled.Store(false)
	c.mend()
	c.CloseClientConnections()
	p.see("#connection", "Live")
}

// A browser opens six connections to a server, and a child's page holds two.
func TestManyTabs(t *testing.T) {
	w := newWorld(t)
	id := w.Result("run", "--background", "!tool work !sleep 10m").ID
	first := open(t, newLink(w, id))
	first.see(".fold", "1 tool call")
	last := first
	for range 4 {
		last = open(t, eval[string](first, "location.href"))
		last.see(".fold", "1 tool call")
	}
	last.click("button", "Stop")
	last.see(".turn.stopped", "Stopped")
	first.toFront()
	first.see(".turn.stopped", "Stopped")
}
