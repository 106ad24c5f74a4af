//go:build e2e

package dashboard_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"legate/e2e/harness"
	"legate/internal/api"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this folder")

// TestEveryPageFitsAndFollowsTheTheme also makes the manual's pictures: overview-light and child-light.
func TestEveryPageFitsAndFollowsTheTheme(t *testing.T) {
	w := newWorld(t)
	finished := stageWork(t, w)
	p := open(t, newLink(w))
	p.see(".tree .tree .row.running", "npm")

	longName := filepath.Dir(w.WriteFile("../"+strings.Repeat("very-long", 12)+"/file", ""))
	visit := func(hash string) func() { return func() { p.visit(hash) } }
	run := func(args ...string) func() {
		return func() { p.visit("#/children/" + w.Result(append([]string{"run"}, args...)...).ID) }
	}
	for _, view := range []struct {
		name           string
		open           func()
		selector, text string
	}{
		{"overview", visit("#/"), ".question", "retry"},
		{"child", visit("#/children/" + finished), ".file", "retry.go"},
		{"failed", run("--worktree", "--check", "echo 'FAIL: TestTitle'; false", "Retitle !write README.md "+strings.Repeat("A long title. ", 20)), ".file", "README.md"},
		{"branch", func() { p.click(".changes button", "Branch") }, "dialog", "Commit message"},
		{"flow", run("--flow", "each", "--worktree", "--arg", "items=cart,search", "Describe {item} !write {item}.md About {item}"), ".file", "cart.md"},
		{"project", func() { run("--cwd", longName, "Look")(); p.click(".crumbs a", "very-long") }, ".project h2", "very-long"},
		{"role", visit("#/roles/code-review"), ".preview", "bytes"},
		{"orchestrator", visit("#/orchestrator"), ".preview", "bytes"},
		{"agents", visit("#/agents"), ".agent", "codex"},
		{"task", func() { p.click("#new-task", ""); p.choose("dialog [name=flow]", "best-of") }, "dialog", "who picks"},
	} {
		p.press(kb.Escape)
		view.open()
		p.see(view.selector, view.text)
		for _, look := range []struct {
			name, scheme string
			width        int64
		}{{"light", "light", 1280}, {"dark", "dark", 1280}, {"narrow", "light", 380}, {"narrow-dark", "dark", 380}} {
			p.do(chromedp.EmulateViewport(look.width, 890, chromedp.EmulateScale(1.5)))
			_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			check(t, err)
			if width := eval[int64](p, "document.documentElement.scrollWidth"); width > look.width {
				t.Errorf("%s, %s: the page is %d pixels wide in a window of %d", view.name, look.name, width, look.width)
			}
			if red := eval[int](p, `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])`); red < 128 != (look.scheme == "dark") {
				t.Errorf("%s, %s: the background has %d of red", view.name, look.name, red)
			}
			p.picture(view.name + "-" + look.name)
		}
	}
}

// picture saves a screenshot, if they were asked for.
func (p *page) picture(name string) {
	if *screenshots != "" {
		png, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		check(p.t, err)
		check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o600))
	}
}

// stageWork fills two projects with children in each state, played by the fake
// agent under well-known names. It returns a child that has changes to show.
func stageWork(t *testing.T, w *harness.World) string {
	w.Config(fmt.Sprintf("default_agent: claude\nlimits: {repairs: 0}\nagents: {claude: %[1]s, codex: %[1]s, gemini: %[1]s}", fakeAgent(t)))
	// With the state folder below the home folder, every path on the page starts with "~".
	w.WriteFile(filepath.Join(w.Root, ".gitconfig"), w.ReadFile(filepath.Join(w.Home, ".gitconfig")))
	w.Setenv("HOME", w.Root)
	shop, docs := filepath.Join(w.Root, "src", "storefront"), filepath.Join(w.Root, "src", "handbook")
	for _, slow := range []string{"go", "npm"} {
		check(t, os.Chmod(w.WriteFile(filepath.Join(w.Root, "bin", slow), "#!/bin/sh\nexec sleep 600\n"), 0o700))
	}
	w.Setenv("PATH", filepath.Join(w.Root, "bin")+":"+w.Getenv("PATH"))
	w.WriteFile(filepath.Join(docs, "index.md"), "")
	w.WriteFile(filepath.Join(shop, "pay", "retry.go"), "package pay\n\nfunc delay(attempt int) time.Duration {\n\treturn time.Second\n}\n")
	check(t, os.Chmod(w.WriteFile(filepath.Join(w.Root, "bin", "make"), "#!/bin/sh\necho ok storefront/pay\n"), 0o700))
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "Start"}} {
		w.Git(append([]string{"-C", shop}, args...)...)
	}

	// run is the command line of a child. Its script is attached, to keep it out of the title.
	scripts := 0
	run := func(dir, agent, role, task, script string) string {
		scripts++
		file := w.WriteFile(filepath.Join(w.Root, fmt.Sprintf("notes-%d.md", scripts)), script+"\n")
		return fmt.Sprintf("legate run --background --cwd %s --agent %s --role %s --file %s '%s'", dir, agent, role, file, task)
	}
	start := func(command string) string { return strings.TrimSpace(w.Must("sh", "-c", command)) }

	start(run(docs, "gemini", "general", "Check every link in the handbook", "!usage 8200 0 450 !sleep 1s !error 401 The API key has expired"))
	start(run(docs, "gemini", "general", "Draft the release notes for 2.4", "!usage 31000 12000 5200 !sleep 3s"))
	finished := start(run(shop, "codex", "general", "Back off when the payment API is busy", `!think The delay is constant, so retries arrive together.
!tool rg -n "delay\(" pay !write pay/retry.go package pay\n\nfunc delay(attempt int) time.Duration {\n	base := time.Second << min(attempt, 5)\n	return base/2 + rand.N(base/2)\n}\n
!tool go test ./pay !usage 24000 118000 6100 !sleep 4s
!say Retries now back off **exponentially, with jitter**.\n\n- `+"`delay`"+` doubles up to 32 s\n- The tests in `+"`pay`"+` pass`) + " --worktree --check 'make test'")
	w.Done("wait", finished)
	start(run(shop, "claude", "general", "Move checkout to the new payments API", "!usage 46000 182000 7400 0.61\n!sleep 1s\n"+
		"!sh "+run(shop, "codex", "implement", "Update the checkout form", "!usage 19000 71000 4300 !sh npm test -- checkout")+"\n"+
		"!sh "+run(shop, "gemini", "explore", "Find every caller of chargeCard", "!usage 38000 22000 1900 !sleep 3s")+"\n"+
		"!sh go test ./checkout/..."))
	start(run(shop, "claude", "code-review", "Review the refund handler", "!usage 15000 64000 2100 0.19 !sleep 4s !ask Should a failed refund retry by itself, or go to the support queue?"))
	w.Eventually("the scene to settle", func() bool {
		var status api.Status
		w.JSON(&status, "status")
		count := map[api.State]int{}
		for _, child := range status.Children {
			count[child.State]++
		}
		return count[api.Done] == 3 && count[api.Asking] == 1
	})
	return finished
}
