//go:build e2e

// Package dashboard_test drives the dashboard in Chromium, against a real
// daemon and the fake ACP agent.
package dashboard_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"legate/e2e/harness"
)

// patience bounds each wait for the page.
const patience = time.Minute

// page is a tab of the browser that all tests share. Its methods act as a user
// does, and fail the test, as does any exception or broken content policy in the page.
type page struct {
	t   testing.TB
	ctx context.Context
}

var closeBrowser = func() {}

func TestMain(m *testing.M) {
	defer func() { closeBrowser() }()
	m.Run()
}

// browser starts Chromium. Each daemon has a port of its own, so no test sees another's storage.
var browser = sync.OnceValues(func() (context.Context, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("LEGATE_E2E_CHROMIUM"), "chromium"))
	if err != nil {
		return nil, fmt.Errorf("%w: install chromium, or name it in LEGATE_E2E_CHROMIUM", err)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WindowSize(1280, 900), chromedp.StartTimeout(harness.Patience), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("force-prefers-reduced-motion", true), chromedp.Flag("hide-scrollbars", true))...)
	ctx, closeFirstTab := chromedp.NewContext(allocator)
	closeBrowser = func() { closeFirstTab(); stop() }
	return ctx, chromedp.Do(ctx)
})

// open opens a tab in front of the others.
func open(t testing.TB, url string) *page {
	t.Helper()
	shared, err := browser()
	check(t, err)
	ctx, closeTab := chromedp.NewContext(shared, chromedp.WithNewWindow(false))
	p := &page{t, ctx}
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	console, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("in the page: %v", message)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-ended })
	p.do(chromedp.Navigate(url))
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatalf("%v\nThe page shows:\n%s", err, p.texts("body"))
	}
}

// eval returns the value of an expression, in which each %s is an argument as JSON.
func eval[T any](p *page, expression string, args ...any) T {
	p.t.Helper()
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

const visible = `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility())`

// texts returns what each visible match of the selector says.
func (p *page) texts(selector string) []string {
	p.t.Helper()
	return eval[[]string](p, visible+`.map((e) => e.innerText || e.value || '')`, selector)
}

func (p *page) until(what string, condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("waited for %s. The page shows:\n%s", what, p.texts("body"))
		}
	}
}

// see waits for a visible match of the selector that holds the text, and returns its place among the matches.
func (p *page) see(selector, text string) (index int) {
	p.t.Helper()
	p.until(fmt.Sprintf("%q in %s", text, selector), func() bool {
		index = slices.IndexFunc(p.texts(selector), func(shown string) bool { return strings.Contains(shown, text) })
		return index >= 0
	})
	return index
}

func (p *page) gone(selector string) {
	p.t.Helper()
	p.until(selector+" to go", func() bool { return len(p.texts(selector)) == 0 })
}

// aim finds the middle of an element that can be clicked. Until a click lands
// on it, window.aimed is set, and a click on anything else is swallowed.
const aim = `((e) => {
	if (!e || e.disabled || e.closest('.changes[aria-busy]')) return []
	e.scrollIntoView({block: 'center'})
	const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2
	if (!e.contains(document.elementFromPoint(x, y))) return []
	window.aimed = e
	window.guard ??= (event) => {
		if (window.aimed?.contains(event.target)) window.aimed = undefined
		else if (window.aimed) event.preventDefault(), event.stopImmediatePropagation()
	}
	addEventListener('click', window.guard, true)
	return [x, y]
})`

// click presses the mouse on the match that holds the text, once it is enabled and nothing covers it.
// It tries again if the page moved under the mouse, as it does while it loads.
func (p *page) click(selector, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf("%q in %s to be clickable", text, selector), func() bool {
		point := eval[[]float64](p, aim+`(`+visible+`.find((e) => e.innerText.includes(%s)))`, selector, text)
		if len(point) == 0 {
			return false
		}
		p.do(chromedp.MouseClickXY(point[0], point[1]))
		return eval[bool](p, `!window.aimed`)
	})
}

// fill types the text in place of what a field holds. In a list, typing picks.
func (p *page) fill(selector, text string) {
	p.t.Helper()
	p.see(selector, "")
	eval[bool](p, `((e) => (e.focus(), e.select?.(), true))(`+visible+`[0])`, selector)
	p.press(text)
}

// choose picks the option with this value, once the list has it.
func (p *page) choose(selector, value string) {
	p.t.Helper()
	p.until(fmt.Sprintf("the option %q in %s", value, selector), func() bool {
		return eval[bool](p, `((e, value) => [...e?.options ?? []].some((option) => option.value === value) &&
			(e.value = value, ['input', 'change'].every((type) => e.dispatchEvent(new Event(type, {bubbles: true})))))(`+visible+`[0], %s)`, selector, value)
	})
}

func (p *page) press(keys string, options ...chromedp.KeyOption) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys, options...))
}

// shortcut presses a key as one event, so that the page can keep it from being typed.
func (p *page) shortcut(key string) {
	p.t.Helper()
	text := strings.Replace(key, "Enter", "\r", 1)
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: text})
	check(p.t, err)
}

// holds waits until a field has exactly this value.
func (p *page) holds(selector, value string) {
	p.t.Helper()
	p.until(fmt.Sprintf("%q as the value of %s", value, selector), func() bool {
		return eval[bool](p, visible+`.some((e) => e.value === %s)`, selector, value)
	})
}

// visit goes to another page of the dashboard.
func (p *page) visit(hash string) {
	p.t.Helper()
	eval[string](p, "location.hash = %s", hash)
}

func (p *page) toFront() {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, cdppage.BringToFront, cdp.Empty{})
	check(p.t, err)
}

// leavingAsks reports whether the browser would ask before it closed the tab.
func (p *page) leavingAsks() bool {
	return eval[bool](p, `!dispatchEvent(new Event('beforeunload', {cancelable: true}))`)
}

// childID returns the id in the address of a child's page.
func (p *page) childID() string {
	p.t.Helper()
	p.see(".child", "")
	return strings.TrimPrefix(eval[string](p, "location.hash"), "#/children/")
}
