//go:build e2e

package dashboard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
)

func TestWatchInATerminal(t *testing.T) {
	w := newWorld(t)
	screen := w.WriteFile(filepath.Join(w.Root, "screen"), "")
	// script gives the command a terminal, and records what it is sent.
	watch := w.Command("script", "--quiet", "--flush", "--return", "--command", "exec legate status --watch", screen)
	keyboard, err := watch.StdinPipe()
	check(t, err)
	check(t, watch.Start())
	shows := func(text string) {
		t.Helper()
		w.Eventually(text+" on the screen", func() bool { return strings.Contains(w.ReadFile(screen), text) })
	}
	shows("No children yet")
	w.Result("run", "--background", "!ask Red \x1b]0;title\a or blue?")
	shows("or blue?")
	w.Must("legate", "daemon", "stop")
	shows("The daemon has stopped")
	if w.DaemonPID() != 0 {
		t.Error("watching started the daemon again")
	}
	w.Done("run", "--name", "afterwards", "hello")
	shows("afterwards")

	_, err = keyboard.Write([]byte{3}) // Ctrl+C
	check(t, err)
	check(t, watch.Wait())
	if sent := w.ReadFile(screen); strings.Contains(sent, "\x1b]") || !strings.Contains(sent, "\x1b[?1049l") {
		t.Errorf("the terminal got a child's escape sequence, or was not restored: %q", sent)
	}
}

func TestUIOpensTheBrowser(t *testing.T) {
	w := newWorld(t)
	browser := w.WriteFile("browser", "#!/bin/sh\necho \"$1\" > opened.tmp && mv opened.tmp opened\n")
	check(t, os.Chmod(browser, 0o700))
	w.Setenv("BROWSER", browser)
	printed := w.Must("legate", "ui")
	w.Eventually("the browser", func() bool { return w.Exists("opened") })
	if opened := w.ReadFile("opened"); opened != printed {
		t.Errorf("printed %q, and opened %q", printed, opened)
	}
}

type setupReport struct {
	Changes []struct {
		Description string
		Error       *api.Error
	}
}

func TestSetup(t *testing.T) {
	w := harness.New(t, nil)
	const mine = "# Mine.\r\nlimits:\r\n    concurrent: 2   # a small machine\r\n"
	w.WriteFile(w.Paths.File(), mine)
	answer := func(answers string) harness.Output {
		setup := w.Command("legate", "setup")
		setup.Stdin = strings.NewReader(answers)
		return w.Output(setup)
	}
	if cut := answer("codex\nno\nyes\n"); cut.Code != 2 || !strings.Contains(cut.Stderr, "--yes") || w.ReadFile(w.Paths.File()) != mine {
		t.Errorf("with too few answers: %v", cut)
	}

	// There is no network, so ECC fails; the other changes are still made.
	chosen := answer("Codex\ny\nn\ny\n" + strings.Repeat("n\n", 20))
	contains(t, chosen.String(), "exit status 1", "Found the agent claude", "Failed to add the pack ecc", "Done: install legate in Codex")
	hasText(t, w, w.Paths.File(), mine+"default_agent: codex\r\n")
	contains(t, w.ReadFile(filepath.Join(w.Home, ".codex", "config.toml")), "mcp_servers.legate")

	var rest, again setupReport
	w.JSON(&rest, "setup", "--yes")
	var made []string
	for _, change := range rest.Changes {
		if made = append(made, change.Description); change.Error != nil {
			t.Errorf("%s: %v", change.Description, change.Error)
		}
	}
	all := strings.Join(made, "\n")
	contains(t, all, "Claude Code", "Gemini", "OpenCode")
	if strings.Contains(all, "Codex") || strings.Contains(all, "default agent") || strings.Contains(all, "ecc") {
		t.Errorf("--yes did more than was left to do:\n%s", all)
	}
	if w.JSON(&again, "setup", "--yes"); len(again.Changes) > 0 {
		t.Errorf("a second run changed %+v", again.Changes)
	}
}
