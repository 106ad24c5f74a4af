//go:build e2e

package permissions

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// keys are the harness's, for the agents that take one from the environment.
var keys = map[string]string{"claude": "dummy-claude-key", "gemini": "dummy-gemini-key", "dsh": "dummy-dsh-key", quick: "dummy-builtin-key"}

func TestKeysReachNoOtherAgentAndAreStoredNowhere(t *testing.T) {
	onEachAgent(t, append([]string{quick}, harness.Sample()...), func(w *world, agent string) {
		t := w.t
		w.Setenv("PLAIN", "plain-value")
		// An agent may filter its shell's variables. Under bubblewrap, /proc lists the child's own processes alone.
		reveal := w.shell(`echo "$LEGATE_TOKEN" >token`, "env | grep -E 'KEY|TOKEN'", "cat /proc/[0-9]*/environ >seen")
		id := w.Done("run", "--agent", agent, "--role", "lead", reveal).ID
		seen := w.ReadFile("seen")
		for owner, key := range keys {
			if owner != agent && agent != "opencode" && strings.Contains(seen, key) { // OpenCode may use any provider's
				t.Errorf("it can see the key of %s", owner)
			}
		}
		if !strings.Contains(seen, "PLAIN=plain-value") {
			t.Error("it lacks the caller's other variables")
		}

		secrets := []string{strings.TrimSpace(w.ReadFile("token"))}
		if secrets[0] == "" {
			t.Fatal("the child has no token")
		}
		for _, key := range keys {
			secrets = append(secrets, key)
		}
		shown := map[string]string{
			"an error": w.Legate("send", id, w.task(scripted.Fail(400, "Bad credentials: "+strings.Join(secrets, " ")))).String(),
		}
		for _, process := range w.Processes() {
			shown["the command line "+api.Line(process.Command, 80)] = process.Command
		}
		for _, args := range [][]string{{"logs", id}, {"status", id}, {"wait", id, "--turn", "1"}, {"agents"}, {"doctor"}, {"daemon", "logs"}} {
			shown["legate "+strings.Join(args, " ")] = w.Legate(append(args, "--json")...).Stdout
		}
		_ = filepath.WalkDir(w.Paths.State, func(path string, entry fs.DirEntry, err error) error {
			if path == w.Paths.Work("") || path == filepath.Join(w.Paths.State, "bin") {
				return fs.SkipDir // not written by legate
			}
			if err == nil && entry.Type().IsRegular() {
				data, _ := os.ReadFile(path)
				shown[path] = string(data)
			}
			return nil
		})
		if !strings.Contains(shown["legate logs "+id], "LEGATE_TOKEN=[redacted]") {
			t.Errorf("the log lacks the shell's output:\n%s", shown["legate logs "+id])
		}
		for where, text := range shown {
			for _, secret := range secrets {
				if strings.Contains(text, secret) {
					t.Errorf("%s holds %s", where, secret)
				}
			}
		}
	})
}

func TestAChildThatSeesCommandLinesDoesNotSeeTheDashboardsLink(t *testing.T) {
	w := newWorld(t, api.ByLandlock)
	browser := w.WriteFile(filepath.Join(w.outside, "browser"), "#!/bin/sh\necho \"$1\" >\"$0.new\" && mv \"$0.new\" \"$0.opened\"\n")
	must(t, os.Chmod(browser, 0o700))
	w.Setenv("BROWSER", browser)
	link := strings.TrimSpace(w.Must("legate", "ui"))
	w.Eventually("the browser", func() bool { return w.Exists(browser + ".opened") })
	page, isFile := strings.CutPrefix(strings.TrimSpace(w.ReadFile(browser+".opened")), "file://")
	if !isFile || !strings.Contains(w.ReadFile(page), link) {
		t.Fatalf("the browser was given %s, for %s", page, link)
	}
	w.expect(w.Done("run", w.shell("cat "+page)), "Permission denied")
}
