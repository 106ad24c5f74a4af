package agents

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/config"
)

func write(t *testing.T, path, text string, mode os.FileMode) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

// machine returns a home folder, and an environment whose PATH has only the programs.
func machine(t *testing.T, programs ...string) (home string, env []string) {
	home = t.TempDir()
	for _, program := range programs {
		if runtime.GOOS == "windows" {
			program += ".exe"
		}
		write(t, filepath.Join(home, "bin", program), "", 0o755)
	}
	return home, []string{"HOME=" + home, "USERPROFILE=" + home, "PATH=" + filepath.Join(home, "bin")}
}

func declaring(agents map[string]config.Agent) *config.Config { return &config.Config{Agents: agents} }

func TestFirstFollowsTheDocumentedOrder(t *testing.T) {
	order := []string{"claude", "codex", "gemini", "opencode", "codebuddy", "mine"}
	cfg := declaring(map[string]config.Agent{"mine": {Type: "acp", Command: []string{"mine"}}})
	for i, want := range append(order, "deepseek") {
		_, env := machine(t, order[i:]...)
		env = append(env, "OPENAI_API_KEY=k", "DEEPSEEK_API_KEY=k")
		if agent, err := First(cfg, env); err != nil || agent.Name != want {
			t.Errorf("First gave %q, %v, want %s", agent.Name, err, want)
		}
		for _, info := range List(cfg, env) {
			if info.Default != (info.Name == want) || info.Available == (info.Problem != "") {
				t.Errorf("with %s first, List has %+v", want, info)
			}
		}
	}
	if _, err := First(cfg, nil); !api.Is(err, api.AgentUnavailable) || !strings.Contains(err.Error(), "npm install") {
		t.Errorf("with nothing installed: %v", err)
	}
}

func TestLaterAgentsNeverTakeAnothersPlace(t *testing.T) {
	_, env := machine(t, "copilot", "goose", "mine")
	picks := func(want string, cfg *config.Config, env []string) {
		t.Helper()
		if agent, _ := First(cfg, env); agent.Name != want {
			t.Errorf("First gave %q, want %q", agent.Name, want)
		}
	}
	picks("copilot", &config.Config{}, env)
	picks("deepseek", &config.Config{}, append(env, "DEEPSEEK_API_KEY=k"))
	picks("goose", declaring(map[string]config.Agent{"goose": {Model: "m"}}), append(env, "DEEPSEEK_API_KEY=k"))
	_, onlyGoose := machine(t, "goose") // It may as well be the tool for database migrations.
	picks("", &config.Config{}, onlyGoose)

	if agent, err := Find("droid", declaring(map[string]config.Agent{"droid": {Command: []string{"mine"}}}), env); err != nil || agent.Driver.Traits().Product != "" {
		t.Errorf("the user's own program under a preset's name gave %+v, %v", agent, err)
	}
	for _, info := range List(&config.Config{}, env) {
		if info.Name == "kimi" {
			t.Error("List has a later agent that is not installed")
		}
	}
	if _, err := Find("kimi", &config.Config{}, env); !api.Is(err, api.AgentUnavailable) || !strings.Contains(err.Error(), "install it from https://") {
		t.Errorf("Find gave %v", err)
	}
}

func TestFindTakesAliasesAndConfig(t *testing.T) {
	_, env := machine(t, "claude", "codex", "gemini", "other")
	cfg := declaring(map[string]config.Agent{
		"claude-code": {Model: "opus", Effort: "low"},
		"codex":       {Type: "acp", Command: []string{"other"}},
		"work":        {Type: "codex", Env: map[string]string{"CODEX_HOME": "/second-account"}, Writable: []string{"/extra"}},
		"second":      {Type: "acp", Command: []string{"gemini", "--acp"}},
	})
	find := func(name string) Agent {
		agent, err := Find(name, cfg, env)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		return agent
	}
	for _, name := range []string{"claude", "Claude", " claude-code ", "Claude_Code"} {
		if agent := find(name); agent.Name != "claude" || agent.Model != "opus" || agent.Effort != "low" {
			t.Errorf("%q gave %+v", name, agent)
		}
	}
	if agent := find("codex"); agent.Type != "acp" || agent.Driver.Traits().SelfEnforced {
		t.Errorf("another type did not replace the preset: %+v", agent)
	}
	if writable := find("work").Driver.Traits().Writable; !slices.Equal(writable, []string{filepath.FromSlash("/second-account/"), "/extra"}) {
		t.Errorf("a second Codex may write %q", writable)
	}
	if !find("second").Driver.Traits().SelfEnforced {
		t.Error("Gemini CLI under another name lost its preset")
	}
}

func TestFindNamesTheFix(t *testing.T) {
	_, env := machine(t)
	cfg := declaring(map[string]config.Agent{
		"gone": {Type: "acp", Command: []string{"gone"}}, "bare": {Type: "acp"},
		"gemni": {Model: "pro"}, "claude": {BaseURL: "http://proxy"}, "openai": {Command: []string{"codex"}},
	})
	for name, want := range map[string]string{
		"claud":     `AGENT_NOT_FOUND unknown agent "claud" (did you mean "claude"?)`,
		"codex":     "AGENT_UNAVAILABLE codex is not on PATH: install it with `npm install -g @openai/codex`",
		"gone":      `AGENT_UNAVAILABLE the program "gone"`,
		"bare":      "AGENT_UNAVAILABLE agent bare has no command",
		"gemni":     `AGENT_UNAVAILABLE agent gemni has no command (did you mean "gemini"?)`,
		"claude":    "INVALID_INPUT agents.claude.base_url in config.yaml has no effect",
		"openai":    "INVALID_INPUT agents.openai.command in config.yaml has no effect",
		"codebuddy": `AGENT_UNAVAILABLE CODEBUDDY_BIN names "/no/where"`,
	} {
		_, err := Find(name, cfg, append(env, "CODEBUDDY_BIN=/no/where"))
		if failure := api.AsError(err, api.Internal); err == nil || !strings.HasPrefix(string(failure.Code)+" "+failure.Message, want) {
			t.Errorf("%s gave %v, want %s", name, err, want)
		}
	}
}

func TestCodeBuddyIsFoundOffThePath(t *testing.T) {
	home, env := machine(t, "node")
	install := func(prefix string) string {
		return write(t, filepath.Join(prefix, "lib/node_modules/@tencent-ai/codebuddy-code/bin/codebuddy"), "", 0o644)
	}
	buddy, _ := lookUp(known(&config.Config{}), "cbc")
	finds := func(want string, env []string) {
		t.Helper()
		if command, _, err := buddy.locate(env); err != nil || len(command) != 2 || programName(command[0]) != "node" || command[1] != want {
			t.Errorf("got %q, %v, want node and %s", command, err, want)
		}
	}
	finds(install(home), env)
	write(t, filepath.Join(home, ".npmrc"), "\ufeffprefix = ~/global\r\n", 0o644)
	finds(install(filepath.Join(home, "global")), env)
	finds(install(filepath.Join(home, "set")), append(env, "npm_config_prefix="+filepath.Join(home, "set")))
	script := write(t, filepath.Join(home, "buddy.js"), "", 0o644)
	finds(script, append(env, "CODEBUDDY_BIN="+script))
}

func TestKeysCoverEveryKnownAgent(t *testing.T) {
	keys := declaring(map[string]config.Agent{"mine": {Type: "openai", APIKeyEnv: "MY_KEY"}}).KeyVariables()
	for _, want := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "CODEBUDDY_API_KEY", "DEEPSEEK_API_KEY", "MY_KEY"} {
		if !slices.Contains(keys, want) || slices.Contains(keys, "") {
			t.Errorf("%q lacks %s", keys, want)
		}
	}
}

func TestCodexKeepsTheKeyOfItsProvider(t *testing.T) {
	home, env := machine(t, "codex")
	write(t, filepath.Join(home, ".codex", "config.toml"), "\ufeff[model_providers.d]\r\nenv_key = \"DEEPSEEK_API_KEY\"\r\n", 0o644)
	if agent, err := Find("codex", &config.Config{}, env); err != nil || !slices.Contains(agent.Driver.Traits().Keys, "DEEPSEEK_API_KEY") {
		t.Errorf("got %+v, %v", agent, err)
	}
}
