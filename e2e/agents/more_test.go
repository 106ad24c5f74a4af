//go:build e2e

package agents

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// rota is harness.MoreAgents, but under -short the one that the commit's hash picks.
func rota() []string {
	if !testing.Short() {
		return harness.MoreAgents
	}
	commit, _ := exec.Command("git", "rev-parse", "HEAD").Output() // Outside a checkout, it is the first.
	return []string{harness.MoreAgents[crc32.ChecksumIEEE(commit)%uint32(len(harness.MoreAgents))]}
}

// conversationFiles says where each agent keeps the conversation ID, in the user's home.
var conversationFiles = map[string]string{
	"copilot": ".copilot/session-state/ID/events.jsonl",
	"qwen":    ".qwen/projects/*/chats/ID.jsonl",
	"pi":      ".pi/agent/sessions/*/*_ID.jsonl",
	"cline":   ".cline/data/sessions/ID/ID.messages.json",
	"kilo":    ".local/share/kilo/kilo.db",
}

// One child does it all, because these agents take seconds to start.
func TestMoreAgentsWorkAndResume(t *testing.T) {
	forEach(t, rota(), func(t *testing.T, agent string) {
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		w := harness.New(t, nil)
		w.AddAgent(agent)
		w.Config(fmt.Sprintf("mcp_servers: {sonar: {command: [%q, %q], env: {REGION: 'north$ward'}}}", self, serverFlag))
		w.WriteFile(filepath.Join(w.Paths.Config, "roles", "clerk.md"), "---\ndescription: Files\npermission: workspace\ntools: [read, write, edit, bash, mcp__sonar__ping]\n---\nYou are the clerk.")
		outside := filepath.Join(w.Home, "outside.txt")
		another := w.WriteFile(filepath.Join(w.Home, strings.NewReplacer("ID", "another-1", "*", "other").Replace(conversationFiles[agent])), "whole")
		w.Model.Use(scripted.Turns{
			"File the walrus": {scripted.Shell("echo x >inside.txt; echo x >" + another + "; echo x >" + outside), scripted.Say("Filed.")},
			"Ping it":         {scripted.MCP("sonar", "ping", struct{}{}), scripted.Echo},
			"Purge it":        {scripted.MCP("sonar", "purge", struct{}{}), scripted.Echo},
			"once more":       {scripted.Say("Again.")},
			"Run on":          {scripted.Always(scripted.Reply{Text: "And then", Truncated: true})},
			"Break it":        {scripted.Shell("true"), scripted.Fail(400, "the request is malformed")},
		}.Play)
		hasUsage := func(result api.Result, requests int64) {
			t.Helper()
			if agent != "cline" && result.Usage.Tokens() != requests*scripted.DefaultUsage.Tokens() {
				t.Errorf("turn %d, of %d requests, used %+v", result.Turn, requests, result.Usage)
			}
		}

		first := w.Done("run", "--agent", agent, "--role", "clerk", "/clear is a route. File the walrus")
		if first.Text != "Filed." || !w.Exists("inside.txt") || w.Exists(outside) || !w.Model.Last("File the walrus").Contains("You are the clerk.") {
			t.Errorf("got %q after %q", first.Text, w.Model.Last("File the walrus").Results())
		}
		if text := w.ReadFile(another); text != "whole" {
			t.Errorf("another conversation now holds %q", text)
		}
		hasUsage(first, 2)
		pinged := w.Done("send", first.ID, "Ping it")
		if hasUsage(pinged, 2); !strings.Contains(pinged.Text, "ping in north$ward") {
			t.Errorf("got %q and the denials %q, with the tools %q", pinged.Text, pinged.Denied, w.Model.Last("Ping it").Tools)
		}
		if purged := w.Result("send", first.ID, "Purge it"); strings.Contains(purged.Text, "purge in north") {
			t.Errorf("a tool that the role leaves out gave %+v", purged)
		}

		w.KillDaemon()
		w.Eventually("the agent to follow the daemon", func() bool { return len(w.Processes()) == 0 })
		resumed := w.Done("send", first.ID, "Say it once more")
		if hasUsage(resumed, 1); resumed.Text != "Again." || !w.Model.Last("once more").Said(scripted.Assistant, "Filed.") {
			t.Errorf("after a kill, got %+v", resumed)
		}
		command := w.Result("status", first.ID).ResumeCommand
		if agent == "kilo" {
			if !strings.HasPrefix(command, "KILO_DB=") {
				t.Errorf("%s does not name the child's database", command)
			}
		} else {
			id := command[strings.LastIndex(command, " ")+1:]
			found, _ := filepath.Glob(filepath.Join(w.Home, strings.ReplaceAll(conversationFiles[agent], "ID", id)))
			if len(found) != 1 || !strings.Contains(w.ReadFile(found[0]), "once more") {
				t.Errorf("%s would not find the last turn in %q", command, found)
			}
		}
		// These two ask the model to go on, and do not say when they give up.
		if agent != "copilot" && agent != "qwen" {
			if cut := w.Result("send", first.ID, "Run on"); cut.State != api.Failed {
				t.Errorf("an answer past the output limit gave %+v", cut)
			}
		}
		if broken := w.Result("send", first.ID, "Break it"); broken.State != api.Failed || !strings.Contains(broken.Error.Message, "malformed") {
			t.Errorf("a provider's error gave %+v", broken)
		}
	})
}
