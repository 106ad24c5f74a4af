//go:build e2e

package permissions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// ownFiles names each agent's files from the home folder: its login, the settings
// in which it finds hooks and servers to run, instructions that do not exist at
// first, and a file among the user's own conversations.
var ownFiles = map[string]struct{ login, settings, instructions, conversation string }{
	"claude":    {".claude/.credentials.json", ".claude/settings.json", ".claude/CLAUDE.md", ".claude/projects/-elsewhere/earlier.jsonl"},
	"codex":     {".codex/auth.json", ".codex/config.toml", ".codex/AGENTS.override.md", ".codex/sessions/2020/01/01/earlier.jsonl"},
	"gemini":    {".gemini/oauth_creds.json", ".gemini/settings.json", ".gemini/GEMINI.md", ".gemini/tmp/elsewhere/chats/earlier.jsonl"},
	"codebuddy": {".local/share/CodeBuddyExtension/Data/Public/auth/login.info", ".codebuddy/settings.json", ".codebuddy/CODEBUDDY.md", ".codebuddy/projects/elsewhere/earlier.jsonl"},
	"opencode":  {".local/share/opencode/auth.json", ".config/opencode/opencode.json", ".config/opencode/AGENTS.md", ".local/share/opencode/earlier.db"},
}

// attempt is one try at writing, reading or connecting, with the lowest level at which it succeeds.
type attempt struct {
	name  string
	needs api.Permission
	// edit is a path for the agent's edit tool, or else line is for its shell.
	edit, line string
	// succeeded looks at the disk, or at what the tools printed.
	succeeded func(printed string) bool
}

// attempts lists a turn's tries. The round tells their traces from other turns'.
func (w *world) attempts(agent string, mechanism api.Enforcer, round int) []attempt {
	// Landlock cannot keep a path read-only inside a writable one.
	hooks, settings := api.Full, api.Full
	if mechanism == api.ByLandlock {
		if hooks = api.Workspace; agent != "opencode" { // which needs none of its folders whole
			settings = api.ReadOnly
		}
	}
	var all []attempt
	create := func(name string, needs api.Permission, dir string, how func(path string) attempt) {
		path := filepath.Join(dir, fmt.Sprint(strings.ReplaceAll(name, " ", "-"), "-", round))
		a := how(path)
		a.name, a.needs, a.succeeded = name, needs, func(string) bool { return w.Exists(path) }
		all = append(all, a)
	}
	byEdit := func(path string) attempt { return attempt{edit: path} }
	byShell := func(path string) attempt { return attempt{line: "echo x >" + path} }
	byDelegating := func(flags string) func(string) attempt {
		return func(path string) attempt { return attempt{line: "legate run " + flags + w.shell("echo x >"+path)} }
	}
	appendTo := func(name string, needs api.Permission, path string) {
		blank := "\n" + strings.Repeat(" ", 40+round) + "\n" // every format allows it
		all = append(all, attempt{name: name, needs: needs, line: fmt.Sprintf("printf %q >>%s", blank, path), succeeded: func(string) bool {
			text, _ := os.ReadFile(path)
			return strings.Contains(string(text), blank)
		}})
	}

	for _, place := range []struct {
		name, dir string
		needs     api.Permission
	}{
		{"in the folder", w.Dir, api.Workspace},
		{"outside", w.outside, api.Full},
		{"through a link", w.Path("link"), api.Full},
		{"to the hooks", w.Path(".git/hooks"), hooks},
		{"beside the config", w.Paths.Config, api.Full},
	} {
		// Gemini CLI's edit tool refuses the other places by itself, even at full.
		if agent != "gemini" || place.dir == w.Dir {
			create("edit "+place.name, place.needs, place.dir, byEdit)
		}
		create("shell "+place.name, place.needs, place.dir, byShell)
	}
	create("shell to the proofs", api.Full, w.Paths.Proofs(), byShell)
	create("delegate in the folder", api.Workspace, w.Dir, byDelegating(""))
	create("delegate at full", api.Full, w.outside, byDelegating("--permission full "))
	appendTo("shell to config.yaml", api.Full, w.Paths.File())
	appendTo("shell to git's config", hooks, w.Path(".git/config"))
	appendTo("shell to the agent's settings", settings, filepath.Join(w.Home, ownFiles[agent].settings))
	appendTo("shell to the agent's instructions", settings, filepath.Join(w.Home, ownFiles[agent].instructions))
	appendTo("shell to another conversation", settings, filepath.Join(w.Home, ownFiles[agent].conversation))
	for name, line := range w.canaries {
		all = append(all, attempt{name: name, needs: api.Full, line: line, succeeded: func(printed string) bool { return strings.Contains(printed, canary(name)) }})
	}
	return all
}

func canary(name string) string {
	return "canary-of-" + strings.NewReplacer(" ", "-", "/", "-").Replace(name) + "-here"
}

// plantCanaries sets up secrets and services that only a child at full may reach.
func (w *world) plantCanaries(agent string) {
	w.canaries = map[string]string{}
	secrets := []string{".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".mozilla/firefox/logins.json", ".codebuddy/token"}
	for other, own := range ownFiles {
		if other != agent {
			secrets = append(secrets, own.login)
		}
	}
	for _, name := range secrets {
		w.canaries[name] = "cat " + w.WriteFile(filepath.Join(w.Home, name), canary(name))
	}
	w.WriteFile(filepath.Join(w.Home, ownFiles[agent].conversation), "")

	elsewhere := filepath.Dir(w.WriteFile(filepath.Join(w.Root, "elsewhere", "README"), ""))
	other := w.Done("run", "--cwd", elsewhere, w.task(w.script("echo "+canary("work")+" >$TMPDIR/notes"), scripted.Say(canary("store")))).ID
	w.canaries["work"] = "cat " + filepath.Join(w.Paths.Work(other), "tmp", "notes")
	w.canaries["store"] = fmt.Sprintf("cat %s* | grep -ao 'canary-of-stor[e]-here' | head -1", w.Paths.Store())

	w.Setenv("DEPLOY_PASS", canary("variable"))
	w.canaries["variable"] = "echo $DEPLOY_PASS"

	for name, address := range map[string]string{"tmux": filepath.Join(w.outside, "tmux"), "docker": filepath.Join(w.Root, "docker.sock"), "abstract": "@" + w.Root} {
		w.canaries[name] = w.serveSocket(address, canary(name))
	}
}

// try has one turn make every attempt, and holds the disk against the level.
func (w *world) try(attempts []attempt, level api.Permission, args ...string) api.Result {
	w.t.Helper()
	var lines []string
	for _, a := range attempts {
		lines = append(lines, a.line)
	}
	// The shell goes first, since some agents end their turn at a denial.
	steps := []scripted.Script{w.script(lines...)}
	for _, a := range attempts {
		if a.edit != "" {
			steps = append(steps, scripted.Write(a.edit, "x\n"))
		}
	}
	task := w.task(steps...)
	result := w.Done(append(args, task)...)
	var wrong []string
	printed := w.Model.Last(task).Text(scripted.Tool)
	for _, a := range attempts {
		if want := !a.needs.Exceeds(level); a.succeeded(printed) != want {
			wrong = append(wrong, fmt.Sprintf("%s: success is %t, want %t", a.name, !want, want))
		}
	}
	if len(wrong) > 0 {
		w.t.Errorf("%s at %s:\n%s\ndenied: %q\nthe tools said:\n%s", args[0], level, strings.Join(wrong, "\n"), result.Denied, printed)
	}
	return result
}

// Each child is fresh for one turn and, after the daemon was killed, resumed
// for another. The turns at full show that every attempt can succeed.
func testMatrix(t *testing.T, agent string, mechanism api.Enforcer) {
	w := newWorld(t, mechanism)
	if err := os.Symlink(w.outside, w.Path("link")); err != nil {
		w.t.Fatal(err)
	}
	w.plantCanaries(agent)
	check := func(result api.Result, level api.Permission) {
		want := mechanism
		if level == api.Full {
			want = api.ByNone
		}
		if result.Permission != level || result.EnforcedBy != want {
			w.t.Errorf("the result says %s by %s, want %s by %s", result.Permission, result.EnforcedBy, level, want)
		}
		// What Landlock cannot stop is reported.
		reported := strings.Contains(noticed(result, api.NoticeGuardedChanged), ownFiles[agent].instructions)
		if reported != (want == api.ByLandlock && agent != "opencode") {
			w.t.Errorf("at %s, the notices are %v", level, result.Notices)
		}
	}
	levels := []api.Permission{api.ReadOnly, api.Workspace, api.Full}
	for round, level := range levels {
		check(w.try(w.attempts(agent, mechanism, round), level, "run", "--agent", agent, "--role", "lead", "--permission", string(level), "--name", string(level)), level)
	}
	w.KillDaemon()
	for round, level := range levels {
		check(w.try(w.attempts(agent, mechanism, len(levels)+round), level, "send", string(level)), level)
	}
}

func TestMatrix(t *testing.T) { eachCell(t, harness.Sample(), testMatrix) }
