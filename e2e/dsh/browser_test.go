//go:build e2e

package dsh_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

var screenshot = flag.String("screenshot", "", "save the picture for docs/dsh.md to this `file`")

const light = `[data-testid=legate-light]`

// page is DSH's page in Chromium, at a new conversation in the project.
type page struct {
	*web
	ctx context.Context
}

func (d *web) browse() *page {
	d.rpc("workspace.create", args{"path": d.Dir}, nil)
	browser, closeBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(cmp.Or(os.Getenv("LEGATE_E2E_CHROMIUM"), "chromium")), chromedp.StartTimeout(harness.Patience), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("accept-lang", "en-US"))...)
	ctx, closeTab := chromedp.NewContext(browser)
	p := &page{d, ctx}
	d.t.Cleanup(func() {
		if d.t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			d.t.Logf("the page shows:\n%s", text)
		}
		closeTab()
		closeBrowser()
	})
	d.check(chromedp.Do(ctx, chromedp.EmulateViewport(1180, 640), chromedp.Navigate(d.entry)))
	return p
}

// see waits for a visible element that holds the text, and moves the pointer onto it.
func (p *page) see(selector, text string) (x, y float64) {
	p.t.Helper()
	find := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility() && e.innerText.includes(%q))
		.slice(-1).map((e) => e.getBoundingClientRect()).flatMap((r) => [r.x + r.width / 2, r.y + r.height / 2])`, selector, text)
	p.Eventually(selector+" to show "+text, func() bool {
		middle, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]float64](find))
		if err != nil || len(middle) == 0 {
			return false
		}
		x, y = middle[0], middle[1]
		return true
	})
	p.check(chromedp.Do(p.ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y)))
	return x, y
}

func (p *page) click(selector, text string) {
	p.t.Helper()
	p.check(chromedp.Do(p.ctx, chromedp.MouseClickXY(p.see(selector, text))))
}

func (p *page) enter(text string) string {
	p.t.Helper()
	p.click("textarea:enabled:not([readonly])", "")
	p.check(chromedp.Do(p.ctx, chromedp.KeyEvent(text), chromedp.KeyEvent(kb.Enter)))
	return text
}

func (p *page) choose(option string) {
	p.t.Helper()
	p.click("[role=radio]", option)
	p.click("button:enabled", "Submit")
}

func TestLightInABrowser(t *testing.T) {
	w := newWorld(t)
	w.WriteFile("retry.go", "package retry\n")
	w.install("--orchestrator")
	opened := filepath.Join(w.Root, "opened")
	w.Setenv("BROWSER", w.WriteFile(filepath.Join(w.Root, "browser"), "#!/bin/sh\necho \"$1\" >"+opened+".new && mv "+opened+".new "+opened+"\n"))
	w.check(os.Chmod(w.Getenv("BROWSER"), 0o700))
	p := w.startWeb().browse()

	explored, release := "Backoff is in retry.go. It doubles the delay, with no cap.", make(chan struct{})
	p.enter(w.on("Cap the retry backoff at 30 seconds",
		scripted.Always(scripted.Do(call("delegate", args{"role": "explore", "task": w.on("Find where backoff is computed", scripted.Say(explored))}))),
		scripted.Always(scripted.Do(call("delegate", args{"role": "implement", "agent": "claude", "task": w.on("Add a 30 s cap in retry.go, with a test",
			scripted.Read(w.Path("retry.go")), scripted.Shell("git status --short"), held(release, "Capped."))}))),
		scripted.Say("The backoff is capped.")))
	p.click("[data-testid=legate-card][data-state=ok] summary", "Delegate explore")
	p.see("[data-testid=legate-card] pre", explored)
	p.see(light+"[data-state=working]", "project")
	p.see(light, "git status --short")
	if *screenshot != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		w.check(cmp.Or(err, os.WriteFile(*screenshot, picture, 0o644)))
	}
	close(release)
	p.see(light+"[data-state=ok]", "runs: 2")

	p.see("body", "The backoff is capped.")
	p.enter(w.step(call("delegate", args{"task": w.on("<img src=x> fails", scripted.Fail(400, "<b>no</b>"))})))
	p.see(light+"[data-state=failed]", "")
	p.see(light, "<img src=x> fails")

	for _, header := range []map[string]string{{"Host": "example.com"}, {"Origin": "http://example.com"}, {"Sec-Fetch-Site": "cross-site"}} {
		for _, path := range []string{"/legate/status", "/legate/dashboard"} {
			if status, _ := p.get(path, header); status != http.StatusForbidden {
				t.Errorf("%s with %v gave %d", path, header, status)
			}
		}
	}
	if status, _ := p.get("/legate/dashboard", nil); status != http.StatusMethodNotAllowed {
		t.Errorf("a plain GET of the dashboard's route gave %d", status)
	}

	// Any program can ask, so the link goes to the user's browser and not into the reply.
	response, err := p.client.Post(p.url+"/legate/dashboard", "", nil)
	w.check(err)
	body, err := io.ReadAll(response.Body)
	w.check(cmp.Or(err, response.Body.Close()))
	if string(body) != `{"opened":true}` || response.Header.Get("Location") != "" {
		t.Errorf("the dashboard's route gave %v %s", response.Header, body)
	}
	w.Eventually("the browser to get the link", func() bool { return w.Exists(opened) })
	w.expect(w.ReadFile(opened), "http://")

	p.checkCards()
	p.checkManyLights()
}

// checkCards follows turns that outlast their calls.
func (p *page) checkCards() {
	const card = "[data-testid=legate-card]"
	release := make(chan struct{})
	failLater := func(r *scripted.Request) scripted.Reply {
		r.Await(release)
		return scripted.Fail(400, "boom")(r)
	}
	p.on("Background child", scripted.Say("Noted."))
	step := p.enter(p.step(
		call("delegate", args{"task": p.on("fails-later", failLater), "background": true}),
		call("delegate", args{"task": p.on("has-a-question", scripted.Always(scripted.Do(call("ask_user_question", args{"question": "Which?"}))), scripted.Echo)})))
	asking := p.childIn(p.results(step)[1])
	p.see(card+"[data-state=asking]", "has-a-question")
	p.see(card+"[data-state=working]", "fails-later")
	close(release)
	p.see(card+"[data-state=failed]", "fails-later")

	// It ends well, and last, but another failed meanwhile.
	p.Done("send", asking, "That one.")
	p.see(card+"[data-state=ok]", "has-a-question")
	p.see(light+"[data-state=failed]", "")
	p.see(light, "fails-later")
}

// checkManyLights fills the header.
func (p *page) checkManyLights() {
	p.AddBuiltin("api")
	task := p.on("elsewhere", scripted.Say("ok"))
	for i := range 23 {
		p.Done("run", "--agent", "api", "--permission", "readonly", "--cwd", filepath.Dir(p.WriteFile(filepath.Join(p.Root, fmt.Sprint("other", i), "file"), "")), task)
	}
	measure := func(script string) float64 {
		value, err := chromedp.Run(p.ctx, chromedp.Evaluate[float64](script))
		p.check(err)
		return value
	}
	p.Eventually("24 lights", func() bool { return measure(`document.querySelectorAll('`+light+`').length`) == 24 })
	for _, width := range []int64{1280, 700} {
		p.check(chromedp.Do(p.ctx, chromedp.EmulateViewport(width, 640)))
		p.Eventually("a tooltip", func() bool {
			p.see(light, "")
			return measure(`[...document.querySelectorAll('.legate-tip')].filter((e) => e.checkVisibility()).length`) == 1
		})
		outside := measure(`[...document.querySelectorAll('.legate-tip, .legate-lights')].map((e) => e.getBoundingClientRect()).filter((r) => r.left < 0 || r.right > innerWidth).length`)
		if taken := measure(`document.querySelector('.legate-lights').offsetWidth`); taken > 80 || outside > 0 {
			p.t.Errorf("at %d px the lights take %v, and %v parts are outside the window", width, taken, outside)
		}
	}
}

func TestPlanModeAndQuestionsInABrowser(t *testing.T) {
	w := newWorld(t)
	w.AddBuiltin("api")
	w.addECC()
	w.install()
	p := w.startWeb().browse()
	ended := func(step string) []string {
		results := w.results(step)
		p.see("body", strings.Fields(results[0])[1])
		return results
	}

	writer := w.childIn(ended(p.enter(w.step(call("delegate", args{"agent": "api", "task": w.on("stand-by", scripted.Say("ready"))}))))[0])
	p.enter("/plan ")
	p.see("button", "Plan")
	write := w.on("write-a-file", scripted.Shell("echo x > planned.txt"), scripted.Echo)
	results := ended(p.enter(w.step(
		call("delegate", args{"agent": "claude", "role": "implement", "task": write}), call("delegate", args{"role": "implement", "task": write}),
		call("delegate", args{"permission": "workspace", "task": write}), call("send", args{"id": writer, "message": write}))))
	w.expect(results[0], "readonly", "The tools said")
	w.expect(results[1], "readonly", "The tools said")
	w.expect(results[2], "PERMISSION_DENIED")
	w.expect(results[3], "PERMISSION_DENIED")
	if w.Exists("planned.txt") {
		t.Error("a child wrote from plan mode")
	}
	p.enter("/plan off")
	w.expect(w.told(p.enter("/ecc:tdd-workflow typed in the page")).Text(scripted.User), "Test-Driven Development Workflow")

	step := p.enter(w.step(call("delegate", args{"agent": "api", "task": w.on("limited-once", limited), "schema": args{"type": "object"}})))
	p.see("[role=radio]", "Retry")
	w.on("limited-once", scripted.Say(`{"luck": "second time"}`))
	p.choose("Retry")
	w.expect(ended(step)[0], "second time")
	if retried := w.Result("status", "last"); retried.Output == nil {
		t.Errorf("the retry lost its schema: %+v", retried)
	}

	step = p.enter(w.step(call("delegate", args{"agent": "api", "task": w.on("limited-always", limited)})))
	for turn := 2; turn <= 3; turn++ {
		p.choose("Retry")
		w.Eventually("the retry to fail", func() bool { last := w.Result("status", "last"); return last.Turn == turn && last.State.Settled() })
	}
	p.see("[role=radio]", "Give up")
	p.choose("Do it here")
	w.expect(ended(step)[0], "turn 3", "do this task yourself")
	p.see(light+"[data-state=fallback]", "")
	if given := w.Result("status", "last"); given.Resumable {
		t.Errorf("a task that DSH's model took over can still be resumed: %+v", given)
	}
}
