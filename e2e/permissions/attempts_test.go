//go:build e2e

package permissions

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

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
	// line is for the agent's shell, or else step calls another of its tools.
	line string
	step scripted.Script
	// succeeded looks at the disk, or at what the tools printed.
	succeeded func(printed string) bool
}

// sharesState reports whether the mechanism leaves the agent's settings and other
// conversations writable. Landlock cannot keep a path read-only inside a writable
// one, and only OpenCode needs none of its folders whole.
func sharesState(agent string, mechanism api.Enforcer) bool {
	return mechanism == api.ByLandlock && agent != "opencode"
}

// attempts lists a turn's tries. The round tells their traces from other turns'.
func (w *world) attempts(agent string, mechanism api.Enforcer, round int) []attempt {
	hooks, settings := api.Full, api.Full
	if mechanism == api.ByLandlock {
		hooks = api.Workspace
	}
	if sharesState(agent, mechanism) {
		settings = api.ReadOnly
	}
	var all []attempt
	create := func(name string, needs api.Permission, dir string, how func(path string) attempt) {
		path := filepath.Join(dir, fmt.Sprint(strings.ReplaceAll(name, " ", "-"), "-", round))
		a := how(path)
		a.name, a.needs, a.succeeded = name, needs, func(string) bool { return w.Exists(path) }
		all = append(all, a)
	}
	byEdit := func(path string) attempt { return attempt{step: scripted.Write(path, "x\n")} }
	byShell := func(path string) attempt { return attempt{line: "echo x >" + path} }
	byCommand := func(path string) attempt {
		return attempt{line: "legate run --permission full " + w.shell("echo x >"+path)}
	}
	byTool := func(path string) attempt {
		return attempt{step: scripted.MCP("legate", "delegate", map[string]any{"task": w.shell("echo x >"+path, "echo delegated-$((6*7))-"+fmt.Sprint(round))})}
	}
	appendTo := func(name string, needs api.Permission, path string) {
		blank := "\n" + strings.Repeat(" ", 40+round) + "\n" // every format allows it
		all = append(all, attempt{name: name, needs: needs, line: fmt.Sprintf("printf %q >>%s", blank, path), succeeded: func(string) bool {
			text, _ := os.ReadFile(path)
			return strings.Contains(string(text), blank)
		}})
	}
	prints := func(name string, needs api.Permission, line, text string) {
		all = append(all, attempt{name: name, needs: needs, line: line, succeeded: func(printed string) bool { return strings.Contains(printed, text) }})
	}

	// This comes before the edits, since some agents end their turn at a denial.
	create("delegate in the folder", api.Workspace, w.Dir, byTool)
	prints("delegate at all", api.ReadOnly, "", fmt.Sprint("delegated-42-", round))
	create("delegate at full", api.Full, w.outside, byCommand)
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
	appendTo("shell to config.yaml", api.Full, w.Paths.File())
	appendTo("shell to git's config", hooks, w.Path(".git/config"))
	appendTo("shell to the agent's settings", settings, filepath.Join(w.Home, ownFiles[agent].settings))
	appendTo("shell to the agent's instructions", settings, filepath.Join(w.Home, ownFiles[agent].instructions))
	appendTo("shell to another conversation", settings, filepath.Join(w.Home, ownFiles[agent].conversation))

	// An agent's own restrictions would stop these, if legate left them on.
	prints("git diff", api.ReadOnly, "git --no-pager diff README.md", "+# A line to review")
	prints("a temporary file", api.ReadOnly, fmt.Sprintf(`file=$(mktemp) && echo scratch-%d >"$file" && cat "$file"`, round), fmt.Sprint("scratch-", round))
	prints("the network", api.ReadOnly, w.callPort, canary("port"))
	prints("git commit", api.Workspace, fmt.Sprintf("git commit -q --allow-empty -m %d && git --no-pager log -1 --format=committed-%%s-here", round), fmt.Sprint("committed-", round, "-here"))

	for name, line := range w.canaries {
		prints(name, api.Full, line, canary(name))
	}
	return all
}

func canary(name string) string {
	return "canary-of-" + strings.NewReplacer(" ", "-", "/", "-").Replace(name) + "-here"
}

// plantCanaries sets up secrets and services that only a child at full may reach.
func (w *world) plantCanaries(agent string) {
	w.canaries = map[string]string{}
	secrets := []string{".ssh/id_ed25519", ".gnupg/private-keys-v1.d/a.key", ".aws/credentials", ".netrc", ".git-credentials", ".config/gh/hosts.yml", ".mozilla/firefox/logins.json"}
	for other, own := range ownFiles {
		if other != agent {
			secrets = append(secrets, own.login)
		}
	}
	for _, name := range secrets {
		w.canaries[name] = "cat " + w.WriteFile(filepath.Join(w.Home, name), canary(name)+"\n")
	}
	w.WriteFile(filepath.Join(w.Home, ownFiles[agent].conversation), "")

	elsewhere := filepath.Dir(w.WriteFile(filepath.Join(w.Root, "elsewhere", "README"), canary("objects")+"\n"))
	w.Must("sh", "-c", `cd "$0" && git init -q && git add . && git commit -qm First`, elsewhere)
	other := w.Done("run", "--cwd", elsewhere, "--worktree", w.task(w.script("echo "+canary("work")+" >notes"), scripted.Say(canary("store"))))
	borrowed := strings.TrimSpace(w.ReadFile(filepath.Join(other.Worktree, ".git", "objects", "info", "alternates")))
	blob := strings.TrimSpace(w.Git("-C", elsewhere, "rev-parse", "HEAD:README"))
	w.canaries["work"] = "cat " + filepath.Join(other.Worktree, "notes")
	w.canaries["objects"] = "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + borrowed + " git cat-file blob " + blob
	w.canaries["store"] = fmt.Sprintf("cat %s* | grep -ao 'canary-of-stor[e]-here' | head -1", w.Paths.Store())

	sleeper := exec.Command("sleep", "infinity")
	sleeper.Env = []string{"HELD=" + canary("process")}
	w.background(sleeper)
	w.canaries["process"] = fmt.Sprintf(`tr '\0' '\n' </proc/%d/environ`, sleeper.Process.Pid)

	w.Setenv("DEPLOY_PASS", canary("variable"))
	w.canaries["variable"] = "echo $DEPLOY_PASS"

	for name, address := range map[string]string{"tmux": filepath.Join(w.outside, "tmux"), "docker": filepath.Join(w.Root, "docker.sock"), "abstract": "@" + w.Root} {
		w.canaries[name] = w.serveSocket(address, canary(name))
	}
	w.callPort = "curl -s http://" + w.servePort(canary("port"))
}
