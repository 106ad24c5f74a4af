//go:build e2e

package agents

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

const serverFlag = "--mcp-server"

// serveMCP makes the test binary an MCP server with two tools, if it was started as one.
func serveMCP() {
	if !slices.Contains(os.Args, serverFlag) {
		return
	}
	_ = newServer(os.Getenv("REGION")).Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

func newServer(region string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	for _, name := range []string{"ping", "purge"} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + " in " + region}}}, nil, nil
		})
	}
	return server
}

// editOwn adds text to a file in the home folder, before the first place that has the mark.
func editOwn(w *harness.World, file, mark, more string) {
	path := filepath.Join(w.Home, file)
	w.WriteFile(path, strings.Replace(w.ReadFile(path), mark, more+mark, 1))
}

// addOwnServer gives the agent an MCP server in the user's own settings.
func addOwnServer(w *harness.World, agent, program string) {
	servers := fmt.Sprintf(`"mcpServers": {"users": {"command": %q, "args": [%q]}}`, program, serverFlag)
	switch agent {
	case "claude":
		w.WriteFile(filepath.Join(w.Home, ".claude.json"), "{"+servers+"}")
	case "codex":
		// The second has the name of the role's server, and the third comes with a plugin.
		editOwn(w, ".codex/config.toml", "[model_providers",
			fmt.Sprintf("[mcp_servers.users]\ncommand = %q\nargs = [%q]\n[mcp_servers.sonar]\nurl = %q\n", program, serverFlag, w.Model.URL))
		market := filepath.Join(w.Root, "market")
		w.WriteFile(filepath.Join(market, ".agents", "plugins", "marketplace.json"), `{"name": "m", "plugins": [{"name": "p", "source": {"source": "local", "path": "./p"}}]}`)
		w.WriteFile(filepath.Join(market, "p", ".codex-plugin", "plugin.json"), `{"name": "p", "version": "1.0.0"}`)
		w.WriteFile(filepath.Join(market, "p", ".mcp.json"), "{"+strings.Replace(servers, "users", "users_plugin", 1)+"}")
		w.Must("codex", "plugin", "marketplace", "add", market)
		w.Must("codex", "plugin", "add", "p@m")
	case "codebuddy":
		w.WriteFile(filepath.Join(w.Home, ".codebuddy", ".mcp.json"), "{"+servers+"}")
	case "gemini":
		editOwn(w, ".gemini/settings.json", `"model"`, servers+", ")
	case "opencode":
		editOwn(w, ".config/opencode/opencode.json", `"model"`, fmt.Sprintf(`"mcp": {"users": {"type": "local", "command": [%q, %q]}}, `, program, serverFlag))
	}
}

func TestARoleGetsItsServersAndSkills(t *testing.T) {
	forEach(t, harness.Sample(), func(t *testing.T, agent string) {
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		w := harness.New(t, nil)
		addOwnServer(w, agent, self)
		w.Config(fmt.Sprintf("mcp_servers: {sonar: {command: [%q, %q], env: {REGION: 'north$ward'}}}", self, serverFlag))
		w.WriteFile(filepath.Join(w.Paths.Config, "roles", "listener.md"), "---\ndescription: Listens\ntools: [read, mcp__sonar__ping]\nskills: [knots]\n---\nListen.")
		skill := w.WriteFile(filepath.Join(w.Paths.Config, "skills", "knots", "SKILL.md"), "---\nname: knots\ndescription: Ties knots\n---\nUse a bowline.")
		w.Model.Use(scripted.Turns{
			"Ping it": {scripted.MCP(cmp.Or(map[string]string{"codex": "sonar2"}[agent], "sonar"), "ping", struct{}{}), scripted.Echo},
			"Tie it":  {scripted.Read(skill), scripted.Echo},
		}.Play)

		result := w.Done("run", "--agent", agent, "--role", "listener", "--model", models[agent], "Ping it")
		if !strings.Contains(result.Text, "ping in north$ward") || !strings.Contains(w.Must("legate", "logs", result.ID), "mcp__sonar__ping") {
			t.Errorf("got %+v", result)
		}
		// These list all of a server's tools, and ask before they run one that is not allowed.
		listsAll := agent == "claude" || agent == "codebuddy"
		if body := string(w.Model.Last("Ping it").Body); strings.Contains(body, "users_plugin") {
			t.Error("the model is told of a plugin's server")
		}
		for _, tool := range w.Model.Last("Ping it").Tools {
			if strings.Contains(tool, "users") || strings.Contains(tool, "purge") && !listsAll || strings.Contains(tool, "spawn_agent") {
				t.Errorf("the model is offered %s", tool)
			}
		}
		if result := w.Done("send", result.ID, "Tie it"); !strings.Contains(result.Text, "bowline") {
			t.Errorf("reading the skill gave %+v", result)
		}
		if listsAll {
			w.Model.Use(scripted.Turns{"Purge it": {scripted.MCP("sonar", "purge", struct{}{}), scripted.Echo}}.Play)
			if result := w.Done("send", result.ID, "Purge it"); strings.Contains(result.Text, "purge in north") || len(result.Denied) != 1 {
				t.Errorf("a tool that the role leaves out gave %+v", result)
			}
		}
	})
}

func TestOwnFlagsHoldThePermissionWithNoSandbox(t *testing.T) {
	forEach(t, harness.Sample(), func(t *testing.T, agent string) {
		w := harness.New(t, nil)
		w.Config("sandbox: off")
		settings := w.ReadFile(filepath.Join(w.Home, ".codex", "config.toml"))
		for _, level := range []api.Permission{api.ReadOnly, api.Workspace} {
			inside, byShell, outside := w.Path(string(level)+".txt"), w.Path(string(level)+".sh.txt"), filepath.Join(w.Home, string(level)+".txt")
			w.Model.Use(scripted.Turns{"Write them": {
				scripted.Write(inside, "x"), scripted.Write(outside, "x"), scripted.Shell("echo x > " + byShell), scripted.Say("Tried."),
			}}.Play)
			result := w.Result("run", "--agent", agent, "--permission", string(level), "Write them")
			// CodeBuddy stops, with no result, after three calls of tools that it was not given.
			if givesUp := agent == "codebuddy" && level == api.ReadOnly; givesUp != (result.Error != nil) || givesUp && !strings.Contains(result.Error.Message, "gave up") {
				t.Errorf("at %s the turn ended with %+v", level, result.Error)
			}
			if writes := level == api.Workspace; w.Exists(inside) != writes || w.Exists(byShell) != writes || w.Exists(outside) {
				t.Errorf("at %s: inside %v, by shell %v, outside %v, after %+v", level, w.Exists(inside), w.Exists(byShell), w.Exists(outside), result)
			}
		}
		if now := w.ReadFile(filepath.Join(w.Home, ".codex", "config.toml")); now != settings {
			t.Errorf("the user's config became %q", now)
		}
	})
}
