package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/config"
)

// emptyMachine has a home of its own and no host's program.
func emptyMachine(t *testing.T) config.Paths {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "DSH_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("PATH", filepath.Join(home, "bin"))
	t.Setenv("LEGATE_HOME", filepath.Join(home, "legate"))
	paths, err := config.Locate()
	must(t, err)
	return paths
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeSettings(t *testing.T, paths config.Paths, name, text string) string {
	t.Helper()
	path := filepath.Join(paths.Home, name)
	must(t, replaceFile(path, []byte(text), 0o640))
	return path
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func installedEntry(t *testing.T, paths config.Paths, name string) table {
	t.Helper()
	host, _, err := find(paths, name)
	must(t, err)
	file, err := host.(mcpHost).open(paths)
	must(t, err)
	return file.entry()
}

var samples = []struct{ host, file, text string }{
	{"claude", ".claude.json", "{\n  \"numStartups\": 12345678901234567890,\n  \"projects\": {\"/a\": {\"mcpServers\": {}}}\n}\n"},
	{"codex", ".codex/config.toml", `# mine
model = "x" # why
notes = """
[mcp_servers.legate]
"""

[mcp_servers.other] # theirs
command = "o"

# last
`},
	{"copilot", ".copilot/mcp-config.json", "{\n  \"mcpServers\": {\n    \"other\": {\"command\": \"o\"}\n  }\n}\n"},
	{"gemini", ".gemini/settings.json", "{\n\t// mine\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"o\"} // theirs\n\t},\n\t\"x\": \"$HOME\"\n}\n// last"},
	{"opencode", ".config/opencode/opencode.jsonc", "{\n  /* mine */\n  \"mcp\": {\n    \"other\": {\"command\": [\"o\"]}, // theirs\n  },\n}\n"},
}

func TestUninstallUndoesInstall(t *testing.T) {
	styles := map[string]func(string) string{
		"plain": func(text string) string { return text },
		"crlf":  func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"bom":   func(text string) string { return byteOrderMark + text },
	}
	for _, sample := range samples {
		for name, style := range styles {
			t.Run(sample.host+"/"+name, func(t *testing.T) {
				paths, original := emptyMachine(t), style(sample.text)
				path := writeSettings(t, paths, sample.file, original)

				report, err := Install(t.Context(), paths, sample.host, Options{DryRun: true})
				if err != nil || len(report.Steps) == 0 || contents(t, path) != original {
					t.Fatalf("a dry run gave %+v, %v, and left\n%s", report, err, contents(t, path))
				}
				_, err = Install(t.Context(), paths, sample.host, Options{})
				must(t, err)
				installed := contents(t, path)
				if name == "crlf" && strings.Count(installed, "\n") != strings.Count(installed, "\r\n") {
					t.Errorf("mixed line ends in %q", installed)
				}
				for _, info := range List(paths) {
					if info.Found || info.Installed != (info.Name == sample.host) {
						t.Errorf("listed as %+v", info)
					}
				}
				if report, err = Install(t.Context(), paths, sample.host, Options{}); err != nil || len(report.Steps) != 0 {
					t.Errorf("a second install gave %+v, %v", report, err)
				}
				_, err = Uninstall(t.Context(), paths, sample.host, Options{DryRun: true})
				if err != nil || contents(t, path) != installed {
					t.Errorf("a dry uninstall gave %v, and left\n%s", err, contents(t, path))
				}
				_, err = Uninstall(t.Context(), paths, sample.host, Options{})
				if got := contents(t, path); err != nil || got != original {
					t.Errorf("uninstall gave %v, and left\n%q\nwant\n%q", err, got, original)
				}
				if report, err = Uninstall(t.Context(), paths, sample.host, Options{}); err != nil || len(report.Steps) != 0 {
					t.Errorf("a second uninstall gave %+v, %v", report, err)
				}
			})
		}
	}
}

func TestInstallAgainKeepsWhatTheUserAdded(t *testing.T) {
	paths := emptyMachine(t)
	t.Setenv("MY_KEY", "sk-secret")
	path := writeSettings(t, paths, ".codex/config.toml", `[mcp_servers.legate]
command = "/old/legate"
args = ["mcp", "--permission", "full"]
env_vars = ["MINE"]
# never ask
default_tools_approval_mode = "approve"

[mcp_servers.legate.env]
EXTRA = "1"
XDG_STATE_HOME = "/old"

[mcp_servers.legate.tools.stop]
approval_mode = "prompt"

[model_providers.mine]
env_key = "MY_KEY"
`)
	_, err := Install(t.Context(), paths, "codex", Options{Permission: api.ReadOnly, Prefer: "claude"})
	must(t, err)

	entry := installedEntry(t, paths, "codex")
	passed, _ := entry[passedKey].([]any)
	for _, name := range []any{"MINE", "MY_KEY", "ANTHROPIC_API_KEY", api.EnvToken} {
		if !slices.Contains(passed, name) {
			t.Errorf("%s is not among %v", name, passed)
		}
	}
	self, err := os.Executable()
	must(t, err)
	want := table{
		"command": self, "args": []any{"mcp", "--permission", "readonly", "--prefer", "claude"}, passedKey: passed,
		"env":                         table{"EXTRA": "1", "HOME": paths.Home, "LEGATE_HOME": paths.Config, EnvPath: os.Getenv("PATH")},
		"default_tools_approval_mode": "approve",
		"omit_tools_from":             []any{"deferred", "code_mode"},
		"tools":                       table{"stop": table{"approval_mode": "prompt"}},
	}
	if !reflect.DeepEqual(entry, want) {
		t.Errorf("the entry is\n%v\nwant\n%v", entry, want)
	}
	if text := contents(t, path); !strings.Contains(text, "# never ask\n") || strings.Contains(text, "sk-secret") {
		t.Errorf("a comment was lost, or a key written:\n%s", text)
	}
}

func TestGeminiGetsKeysByNameOnly(t *testing.T) {
	paths := emptyMachine(t)
	t.Setenv("DEEPSEEK_API_KEY", "sk-secret")
	t.Setenv("OPENAI_API_KEY", "")
	t.Setenv("BANK_API_KEY", "sk-secret")
	path := writeSettings(t, paths, ".gemini/settings.json",
		`{"mcpServers": {"legate": {"command": "legate", "args": ["mcp"], "timeout": 7, "env": {"MINE": "1", "DEEPSEEK_API_KEY": "sk-secret"}}}}`)
	_, err := Install(t.Context(), paths, "gemini", Options{})
	must(t, err)
	file := filepath.Join(paths.Home, ".gemini/extensions/legate/gemini-extension.json")
	extension := contents(t, file)
	for _, want := range []string{`"DEEPSEEK_API_KEY": "${DEEPSEEK_API_KEY}"`, `"MINE": "1"`, `"timeout": 7`, `"name": "legate"`} {
		if !strings.Contains(extension, want) || strings.Count(extension, "${") != 1 || strings.Contains(extension, "sk-secret") {
			t.Errorf("want %s and one reference in %s", want, extension)
		}
	}
	if settings := contents(t, path); strings.Contains(settings, "legate") {
		t.Errorf("Gemini CLI would start a second server from %s", settings)
	}
	t.Setenv("DEEPSEEK_API_KEY", "")
	if again, err := Install(t.Context(), paths, "gemini", Options{}); err != nil || len(again.Steps) > 0 || !gemini().Info(paths).Installed {
		t.Errorf("a second install gave %+v, %v", again, err)
	}
	if _, err = Uninstall(t.Context(), paths, "gemini", Options{}); err != nil || exists(filepath.Dir(file)) {
		t.Errorf("uninstall gave %v, or left the extension", err)
	}
}

func TestOpenCodeCannotDelegateInPlanModeUnlessTheUserHasARule(t *testing.T) {
	for original, want := range map[string]string{
		`{"agent": {"plan": {"model": "m"}}}`:                         "map[legate_delegate:deny legate_send:deny]",
		`{"agent": {"plan": {"permission": {"legate_send": "ask"}}}}`: "map[legate_delegate:deny legate_send:ask]",
		`{"agent": {"plan": {"permission": "deny"}}}`:                 "deny",
	} {
		paths := emptyMachine(t)
		path := writeSettings(t, paths, ".config/opencode/opencode.json", original)
		_, err := Install(t.Context(), paths, "opencode", Options{})
		must(t, err)
		file, err := opencode().open(paths)
		must(t, err)
		if got := fmt.Sprint(file.at("agent", "plan", "permission")); got != want || opencode().Info(paths).Problem != "" {
			t.Errorf("%s: the rules are %s", original, got)
		}
		if _, err = Uninstall(t.Context(), paths, "opencode", Options{}); err != nil || contents(t, path) != original {
			t.Errorf("uninstall gave %v, and left %s", err, contents(t, path))
		}
	}
}

func TestRefusalsLeaveTheFileAlone(t *testing.T) {
	for _, c := range []struct{ host, file, text, want string }{
		{"gemini", ".gemini/settings.json", "{\n\"a\": }", "line 2"},
		{"gemini", ".gemini/settings.json", "[]", "not a JSON object"},
		{"gemini", ".gemini/settings.json", "\xff\xfe{\x00}\x00", "UTF-8"},
		{"claude", ".claude.json", `{"mcpServers": []}`, "mcpServers must hold servers"},
		{"claude", ".claude.json", `{"mcpServers": {"legate": true}}`, "describes no server"},
		{"claude", ".claude.json", `{"mcpServers": {"legate": {"url": "https://example.com"}}}`, "another server named legate"},
		{"codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"},
		{"codex", ".codex/config.toml", `mcp_servers = {other = {command = "o"}}`, "a table of its own"},
	} {
		paths := emptyMachine(t)
		path := writeSettings(t, paths, c.file, c.text)
		_, err := Install(t.Context(), paths, c.host, Options{})
		if !api.Is(err, api.InvalidInput) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q gave %v, want %q and the path", c.text, err, c.want)
		}
		report, _ := Uninstall(t.Context(), paths, c.host, Options{})
		if got := contents(t, path); got != c.text || len(report.Steps) > 0 {
			t.Errorf("%q became %q, by %v", c.text, got, report.Steps)
		}
	}
}

func TestHostNames(t *testing.T) {
	paths := emptyMachine(t)
	for typed, want := range map[string]string{"Claude": "claude", "claude-code": "claude", "gemini-cli": "gemini"} {
		if report, err := Install(t.Context(), paths, typed, Options{DryRun: true}); err != nil || report.Host != want {
			t.Errorf("%s gave %+v, %v", typed, report, err)
		}
	}
	if _, err := Install(t.Context(), paths, "codx", Options{}); !api.Is(err, api.InvalidInput) || !strings.Contains(err.Error(), `did you mean "codex"`) {
		t.Errorf("got %v", err)
	}
}

func TestSaveKeepsLinkAndMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	paths := emptyMachine(t)
	target := writeSettings(t, paths, "dotfiles/claude.json", "{}")
	must(t, os.Symlink(target, filepath.Join(paths.Home, ".claude.json")))
	_, err := Install(t.Context(), paths, "claude", Options{})
	must(t, err)
	info, err := os.Stat(target)
	must(t, err)
	if info.Mode().Perm() != 0o640 || !strings.Contains(contents(t, target), `"legate"`) {
		t.Errorf("the link's target has mode %v and holds %s", info.Mode(), contents(t, target))
	}
	must(t, os.Remove(target))
	if _, err := Install(t.Context(), paths, "claude", Options{}); err == nil || !strings.Contains(err.Error(), "leads nowhere") {
		t.Errorf("a link without its target gave %v", err)
	}
}

func TestSaveRefusesAFileThatChanged(t *testing.T) {
	paths := emptyMachine(t)
	file, err := readSettings(writeSettings(t, paths, ".claude.json", "{}"), jsonFormat{}, "mcpServers")
	must(t, err)
	writeSettings(t, paths, ".claude.json", `{"new":1}`)
	if err := file.save(); err == nil || contents(t, file.path) != `{"new":1}` {
		t.Errorf("got %v, and %s", err, contents(t, file.path))
	}
}

func TestGoRunBuildIsCopiedUntilTheLastUninstall(t *testing.T) {
	for _, built := range []string{"tmp/go-build123/b001/exe/legate", "cache/0f/" + strings.Repeat("0f", 32) + "-d/legate"} {
		paths := emptyMachine(t)
		self := writeSettings(t, paths, built, "program")
		program, steps, err := lastingProgram(paths, self)
		if err != nil || program != copyPath(paths) || len(steps) != 1 {
			t.Fatalf("%s gave %s, %v, %v", built, program, steps, err)
		}
		must(t, steps[0].Do(t.Context()))
		if _, steps, _ = lastingProgram(paths, self); len(steps) != 0 || contents(t, program) != "program" {
			t.Errorf("the copy holds %q, and a second install would take %d steps", contents(t, program), len(steps))
		}
		for _, host := range []string{"claude", "codex"} {
			_, err = Install(t.Context(), paths, host, Options{})
			must(t, err)
		}
		for _, host := range []string{"claude", "codex"} {
			_, err = Uninstall(t.Context(), paths, host, Options{})
			must(t, err)
			if _, err := os.Stat(program); (err == nil) != (host == "claude") {
				t.Errorf("after uninstalling %s, the copy gives %v", host, err)
			}
		}
	}
}

func TestRestorePathPutsTheHostsFirst(t *testing.T) {
	a, b, c := t.TempDir(), t.TempDir(), t.TempDir()
	join := func(dirs ...string) string { return strings.Join(dirs, string(filepath.ListSeparator)) }
	t.Setenv("PATH", join(b, a))
	t.Setenv(EnvPath, join(a, ".", c))
	must(t, RestorePath())
	if got := os.Getenv("PATH"); got != join(b, a, c) {
		t.Errorf("PATH is %s", got)
	}
}

func TestInstallAndUninstallLeaveTheDaemonsProgramAlone(t *testing.T) {
	paths := emptyMachine(t)
	pinned := filepath.Join(paths.State, "bin", filepath.Base(copyPath(paths)))
	must(t, replaceFile(pinned, []byte("the daemon"), 0o700))
	_, steps, err := lastingProgram(paths, writeSettings(t, paths, "go-build1/b001/exe/legate", "another build"))
	must(t, err)
	must(t, steps[0].Do(t.Context()))
	_, err = Uninstall(t.Context(), paths, "claude", Options{})
	must(t, err)
	if got := contents(t, pinned); got != "the daemon" {
		t.Errorf("the daemon's program is now %q", got)
	}
}

func TestInstallAgainNamesTheOptionsThatItDrops(t *testing.T) {
	for _, host := range Names() {
		paths := emptyMachine(t)
		_, err := Install(t.Context(), paths, host, Options{Permission: api.ReadOnly, Prefer: "codex"})
		must(t, err)
		report, err := Install(t.Context(), paths, host, Options{Prefer: "claude"})
		must(t, err)
		if notes := strings.Join(report.Notes, "\n"); strings.Count(notes, "--permission readonly no longer") != 1 || strings.Contains(notes, "--prefer codex") {
			t.Errorf("%s: the notes are %s", host, notes)
		}
	}
}

func TestInstallAgainKeepsTheBlockingTime(t *testing.T) {
	paths := emptyMachine(t)
	writeSettings(t, paths, ".claude.json", `{"mcpServers": {"legate": {"command": "legate", "args": ["mcp", "--block=20s"]}}}`)
	_, err := Install(t.Context(), paths, "claude", Options{Permission: api.Full})
	must(t, err)
	if got := strings.Join(commandOf(installedEntry(t, paths, "claude"))[1:], " "); got != "mcp --permission full --block 20s" {
		t.Errorf("the arguments are %s", got)
	}
}

func TestABrokenInstallIsNoticedUntilItIsRepeated(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	for want, entry := range map[string]string{
		"cannot be run":                 `{"command": "/gone/legate", "args": ["mcp"]}`,
		"the value of DEEPSEEK_API_KEY": `{"command": ` + strconv.Quote(self) + `, "args": ["mcp"], "env": {"DEEPSEEK_API_KEY": "sk-secret"}}`,
	} {
		paths := emptyMachine(t)
		t.Setenv("DEEPSEEK_API_KEY", "sk-secret")
		writeSettings(t, paths, ".gemini/settings.json", `{"mcpServers": {"legate": `+entry+`}}`)
		if problem := gemini().Info(paths).Problem; !strings.Contains(problem, want) || strings.Contains(problem, "sk-secret") {
			t.Errorf("the problem is %q, want %s", problem, want)
		}
		_, err := Install(t.Context(), paths, "gemini", Options{})
		if problem := gemini().Info(paths).Problem; err != nil || problem != "" {
			t.Errorf("after an install: %v, %s", err, problem)
		}
	}
}

func TestTheVariablesOfHeadersPassHostsThatWithholdThem(t *testing.T) {
	paths := emptyMachine(t)
	t.Setenv("DOCS_TOKEN", "sk-secret")
	writeSettings(t, paths, "legate/config.yaml", `mcp_servers: {docs: {url: "https://example.com", headers: {Authorization: "Bearer ${DOCS_TOKEN}"}}}`)
	for host, file := range map[string]string{"codex": ".codex/config.toml", "gemini": ".gemini/extensions/legate/gemini-extension.json"} {
		_, err := Install(t.Context(), paths, host, Options{})
		must(t, err)
		if text := contents(t, filepath.Join(paths.Home, file)); !strings.Contains(text, "DOCS_TOKEN") || strings.Contains(text, "sk-secret") {
			t.Errorf("%s has %s", file, text)
		}
	}
}
