package config_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/config"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func write(t testing.TB, text string) config.Paths {
	t.Helper()
	root := t.TempDir()
	paths := config.Paths{Home: filepath.Join(root, "home"), Config: root, State: filepath.Join(root, "state")}
	if err := os.WriteFile(paths.File(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return paths
}

func load(t testing.TB, paths config.Paths, dir string) *config.Config {
	t.Helper()
	cfg, err := config.Load(paths, dir)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestNoFileMeansDefaults(t *testing.T) {
	want := &config.Config{Limits: config.DefaultLimits, Sandbox: "auto"}
	for _, paths := range []config.Paths{{Config: t.TempDir()}, write(t, ""), write(t, "# nothing yet\n"), write(t, "---\nlimits:\n")} {
		if diff := cmp.Diff(want, load(t, paths, "")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSpellingsReadAlike(t *testing.T) {
	const clean = `default_agent: mine
agents:
  mine: {type: acp, command: [my-agent, --acp], env: {Port: "80"}, writable: [~/.mine]}
limits: {concurrent: 2, idle_timeout: 1h30m, warm: 0}
sandbox: off
roles:
  debug: {tools: [read, bash], delegate: false, permission: workspace}
`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":  clean,
		"crlf":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"utf-16": utf16,
		"fenced": "---\n" + clean + "---\n",
		"typed": `Default-Agent: Mine
Agents:
  Mine: {<<: {type: codex, Env: {Port: 80}}, type: ACP, command: my-agent --acp, writable: ~/.mine}
limits: {concurrent: "2", idleTimeout: 1h 30m, warm: 0}
sandbox: OFF
roles:
  debug:
    tools: read, bash,
    delegate: No
    permission: Default
`,
	} {
		paths := write(t, text)
		want := &config.Config{DefaultAgent: "mine", Sandbox: "off", Limits: config.DefaultLimits}
		want.Limits.Concurrent, want.Limits.IdleTimeout, want.Limits.Warm = 2, 90*time.Minute, 0
		want.Agents = map[string]config.Agent{"mine": {
			Type: "acp", Command: []string{"my-agent", "--acp"}, Env: map[string]string{"Port": "80"}, Writable: []string{filepath.Join(paths.Home, ".mine")},
		}}
		want.Roles = map[string]config.Role{"debug": {Tools: []string{"read", "bash"}, Delegate: new(false), Permission: "workspace"}}
		if diff := cmp.Diff(want, load(t, paths, "")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFaultsNameLineKeyAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"limits:\n  concurent: 2":                           `:2: limits: unknown key "concurent" (did you mean "concurrent"?)`,
		"limits:\n  timeout: 30":                            `:2: limits.timeout: "30" is not a duration`,
		"limits:\n  depth: 0":                               `:2: limits.depth: must be at least 1`,
		"limits:\n\tdepth: 1":                               `indent with spaces`,
		"\nsandbox: landlok":                                `:2: sandbox: "landlok" is not one of`,
		"prefer: a\nPrefer: b":                              `:2: Prefer: already set on line 1`,
		"prefer: a\n---\nprefer: b":                         `a second YAML document`,
		"writable: [build]":                                 `:1: writable: "build" must be an absolute path`,
		"agents:\n  a: {command: my \"a b\"}":               `:2: agents.a.command: write a command that has quotes`,
		"agents:\n  a:\n    api_key_env: sk-secret":         `:3: agents.a.api_key_env: must be the name of a variable`,
		"mcp_servers:\n  a: {env: {}}":                      `:2: mcp_servers.a: needs a command`,
		"roles:\n  a: {permission: root}":                   `:2: roles.a.permission: unknown permission "root"`,
		"projects:\n  ~/a:\n    limits: {warm: many}":       `:3: limits.warm: "many" is not a whole number`,
		"projects:\n  src: {prefer: a}":                     `:2: projects: "src" must be an absolute path`,
		"agents:\n  a: {command: ./bin/a}":                  `:2: agents.a.command: "./bin/a" must be an absolute path`,
		"agents:\n  a:\n    env: {PATH: /b:$PATH}":          `:3: agents.a.env.PATH: $NAME is not expanded`,
		"mcp_servers:\n  a: {command: a, env: {K: '${K}'}}": `:2: mcp_servers.a.env.K: $NAME is not expanded`,
		"mcp_servers:\n  a: {url: example.com/mcp}":         `:2: mcp_servers.a.url: must start with https://`,
		"mcp_servers:\n  a: {url: 'http://a', command: a}":  `:2: mcp_servers.a: needs a command or a url, and not both`,
		"mcp_servers:\n  a: {command: a, headers: {K: v}}":  `:2: mcp_servers.a.headers: has no effect`,
		"mcp_servers:\n  legate: {command: a}":              `:2: mcp_servers.legate: a child that may delegate`,
		"nats: {ca: ca.pem}":                                `:1: nats.ca: "ca.pem" must be an absolute path`,
		"- a":                                               `:1: expected "key: value" pairs`,
		"projects:\n  ~/a:\n    projects: {~/a/b: {}}":      `projects do not nest`,
	} {
		_, err := config.Load(write(t, text), "")
		if !api.Is(err, api.InvalidInput) || !strings.Contains(err.Error(), "config.yaml:") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-secret") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheHomeFolderIsExpandedAsAShellWould(t *testing.T) {
	paths := write(t, "agents: {work: {type: codex, env: {CODEX_HOME: ~/.work, PASSWORD: ~$ecret}}}")
	want := map[string]string{"CODEX_HOME": filepath.Join(paths.Home, ".work"), "PASSWORD": "~$ecret"}
	if diff := cmp.Diff(want, load(t, paths, "").Agents["work"].Env); diff != "" {
		t.Error(diff)
	}
	t.Setenv("HOME", paths.Home)
	t.Setenv("USERPROFILE", paths.Home)
	t.Setenv("LEGATE_HOME", "~/own")
	if located, err := config.Locate(); err != nil || located.Config != filepath.Join(paths.Home, "own") {
		t.Errorf("got %+v, %v", located, err)
	}
	t.Setenv("LEGATE_HOME", "")
	t.Setenv("XDG_STATE_HOME", "relative")
	if located, err := config.Locate(); err != nil || !filepath.IsAbs(located.State) {
		t.Errorf("got %+v, %v", located, err)
	}
}

func TestNearerProjectsWin(t *testing.T) {
	paths := write(t, `default_agent: claude
roles: {debug: {agent: claude, effort: low}}
projects:
  ~/src/app/web: {default_agent: gemini}
  ~/src/app: {default_agent: codex, roles: {debug: {effort: high}}}
`)
	for dir, want := range map[string]string{
		"src": "claude claude low", "src/apple": "claude claude low", "src/app": "codex claude high", "src/app/web/x": "gemini claude high",
	} {
		cfg := load(t, paths, filepath.Join(paths.Home, dir))
		if got := fmt.Sprint(cfg.DefaultAgent, " ", cfg.Roles["debug"].Agent, " ", cfg.Roles["debug"].Effort); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
}

func TestLoadSharesAConfigUntilTheFileChanges(t *testing.T) {
	paths := write(t, "prefer: a")
	if first := load(t, paths, ""); first != load(t, paths, "") {
		t.Error("an unchanged file was parsed again")
	}
	if err := os.WriteFile(paths.File(), []byte("prefer: b"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := load(t, paths, "").Prefer; got != "b" {
		t.Errorf("prefer is %q after an edit", got)
	}
}

func TestSetKeepsTheRestOfTheFile(t *testing.T) {
	const before = `# My agents.
default_agent: claude # for now

# Small laptop.
Limits: {concurrent: 2}

roles:
  design: {disabled: true}
`
	for _, test := range []struct {
		before, keys string
		value        any
		want         string
	}{
		{before, "default_agent", "codex", strings.Replace(before, "claude", "codex", 1)},
		{before, "limits.warm", 1, strings.Replace(before, "2}", "2, warm: 1}", 1)},
		{before, "roles.debug.tools", []string{"read"}, before + "  debug:\n    tools: [read]\n"},
		{before, "roles.design.disabled", nil, strings.TrimSuffix(before, "roles:\n  design: {disabled: true}\n")},
		{before, "nats.url", nil, before},
		{"# Empty.\n", "prefer", "codex", "# Empty.\nprefer: codex\n"},
		{"prefer: a\r\n", "sandbox", "auto", "prefer: a\r\nsandbox: auto\r\n"},
	} {
		paths := write(t, test.before)
		if err := config.Set(paths, strings.Split(test.keys, "."), test.value); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(paths.File())
		if diff := cmp.Diff(test.want, string(got)); diff != "" {
			t.Errorf("%s: %s", test.keys, diff)
		}
	}
}

func TestSetRefusesWhatWouldNotLoad(t *testing.T) {
	paths := write(t, "prefer: a\n")
	err := config.Set(paths, []string{"limits", "depth"}, "deep")
	if got, _ := os.ReadFile(paths.File()); !api.Is(err, api.InvalidInput) || string(got) != "prefer: a\n" {
		t.Errorf("got %v and %q", err, got)
	}
}

func TestSetLeavesAnAliasedValueAlone(t *testing.T) {
	paths := write(t, "roles:\n  a: &shared {agent: codex}\n  b: *shared\n")
	if err := config.Set(paths, []string{"roles", "b", "effort"}, "high"); err != nil {
		t.Fatal(err)
	}
	want := map[string]config.Role{"a": {Agent: "codex"}, "b": {Agent: "codex", Effort: "high"}}
	if diff := cmp.Diff(want, load(t, paths, "").Roles); diff != "" {
		t.Error(diff)
	}
}

func TestConcurrentSetsAllLand(t *testing.T) {
	paths := write(t, "")
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if err := config.Set(paths, []string{"roles", fmt.Sprint("r", i), "agent"}, "codex"); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got := len(load(t, paths, "").Roles); got != 8 {
		t.Errorf("%d of 8 edits landed", got)
	}
}

func TestAnyTextThatIsSetLoadsBack(t *testing.T) {
	paths := write(t, "")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z:#\-\[\]{}'"~ \n]{0,12}`), rapid.Just("null")).Draw(t, "text")
		edited, err := config.Preview(paths, config.Change{Keys: []string{"orchestrator", "persona_extra"}, Value: text})
		if err != nil {
			t.Fatal(err)
		}
		_ = os.WriteFile(paths.File(), []byte(edited), 0o600)
		if cfg, err := config.Load(paths, ""); err != nil || cfg.Orchestrator.PersonaExtra != text {
			t.Fatalf("%q did not load back: %v", edited, err)
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add("limits: {timeout: 1m}\nprojects: {~/a: {roles: {x: {tools: a}}}}")
	f.Add("agents: &a {<<: [*a, *a], b: *a}")
	paths := write(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		_ = os.WriteFile(paths.File(), []byte(text), 0o600)
		cfg, err := config.Load(paths, paths.Home)
		if err != nil && !api.Is(err, api.InvalidInput) || err == nil && cfg.Limits.Concurrent < 1 {
			t.Fatalf("got %+v, %v", cfg, err)
		}
	})
}
