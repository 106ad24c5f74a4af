package migrate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/catalog/migrate"
	"legate/internal/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newHome lays out a home folder, which also holds legate's config.
func newHome(t testing.TB, files string) config.Paths {
	home := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(files)), home); err != nil {
		t.Fatal(err)
	}
	return config.Paths{Home: home, Config: home, State: filepath.Join(home, "state")}
}

// importOnly imports the one file that Find finds, and checks that a dry run
// before and a second run after change nothing.
func importOnly(t *testing.T, paths config.Paths, mentions ...string) {
	t.Helper()
	t.Setenv("DSH_HOME", "")
	t.Setenv("DSH_PAODING_CONFIG", "")
	found := migrate.Find(paths)
	if len(found) != 1 {
		t.Fatalf("found %v", found)
	}
	dry := must(migrate.Import(paths, found[0], migrate.Options{DryRun: true}))
	report := must(migrate.Import(paths, found[0], migrate.Options{}))
	again := must(migrate.Import(paths, found[0], migrate.Options{}))
	if !cmp.Equal(dry.Imported, report.Imported) || len(again.Imported) > 0 || !cmp.Equal(again.NotCarried, report.NotCarried) {
		t.Errorf("dry:\n%s\nreal:\n%s\nagain:\n%s", dry, report, again)
	}
	for _, text := range mentions {
		if !strings.Contains(report.String(), text) || strings.Contains(report.String(), "secret") {
			t.Errorf("%q is missing, or a secret shows, in:\n%s", text, report)
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPaoding(t *testing.T) {
	paths := newHome(t, `
-- .dsh/dsh-paoding.config.yml --
profile: web
roles:
  design: {name: UI 设计, model: v4, provider: deepseek, tools: [read, write], background_mode: continuable}
  code_checker: {persona: Check., tools: [read, todo_write, memory_search], provider: lonely}
roles_remove: [implement]
skills: {ppt: [design, code_checker], lost: [nobody]}
main_agent_remove: [get_goal]
main_agent_persona_extra: Stay in {{cwd}}.
main_agent_display_name: Chef
workspaces:
  ~/app: {main_agent_skills: [terse]}
`)
	importOnly(t, paths, "profile:", "roles.design.background_mode", `"memory_search" matches nothing`, "code_checker.provider", "no role nobody", "Now different")

	cfg := must(config.Load(paths, ""))
	equal(t, cfg.Roles, map[string]config.Role{
		"design":       {Name: "UI 设计", Agent: "dsh", Model: "deepseek/v4", Tools: []string{"read", "write"}, Skills: []string{"ppt"}},
		"code_checker": {Persona: "Check.", Tools: []string{"read"}, Skills: []string{"ppt"}},
		"implement":    {Disabled: true},
	})
	equal(t, cfg.Orchestrator, config.Orchestrator{Name: "Chef", ToolsRemove: []string{"get_goal"}, PersonaExtra: "Stay in {{cwd}}."})

	// The workspace was a whole config, so none of the above holds in it.
	app := must(config.Load(paths, filepath.Join(paths.Home, "app")))
	equal(t, app.Orchestrator, config.Orchestrator{Skills: []string{"terse"}, ToolsRemove: []string{}})
	roles := func(cfg *config.Config) (list []api.Role) {
		for _, role := range catalog.New(paths).In("", cfg).Roles("") {
			role.Hash, role.Skills = "", append([]string{}, role.Skills...)
			list = append(list, role)
		}
		return list
	}
	equal(t, roles(app), roles(&config.Config{}))
}

func TestPaodingRolesThatFork(t *testing.T) {
	paths := newHome(t, `
-- .dsh/dsh-paoding.config.yml --
main_agent_name: Cook
roles: {design: {start_mode: fork, model: unused}, implement: {start_mode: fresh}}
`)
	importOnly(t, paths, "design.model: the plugin ignored it")
	cfg := must(config.Load(paths, ""))
	view := catalog.New(paths).In("", cfg)
	design := must(view.Role("design"))
	equal(t, []any{design.ForkParent, design.Model, must(view.Role("implement")).ForkParent, cfg.Orchestrator.Name}, []any{true, "", false, "Cook"})
}

func TestProductSubagents(t *testing.T) {
	paths := newHome(t, `
-- config.yaml --
# Mine.
limits: {concurrent: 2}
-- .dsh/cordis.patch.yml --
- {id: other, disabled: true}
-- .dsh/profiles/web/cordis.patch.yml --
- insert:
    - {id: product-subagents, name: dsh-plugin-product-subagents, config: {idleTimeoutMs: 1}}
- id: product-subagents
  config:
    idleTimeoutMs: 90000
    maxConcurrentChildren: 4
    rolesDir: ~/old
    registryPath: ~/registry.json
    providers:
      cursor: {command: agent, args: [acp], env: {KEY: secret, OTHER: !!js process.env.X}, timeoutMs: 5}
      claude-code: {command: /opt/claude}
      odd: {type: acp., command: odd}
-- old/writer.json --
{"provider": "acp", "permissionMode": "full", "instructions": "Write."}
-- old/broken.json --
{
`)
	importOnly(t, paths, "limits.concurrent: config.yaml has another value", "registryPath", "cursor.timeoutMs", "OTHER, on line 10", "broken.json", `its type "acp."`, "writer keeps permission full")
	cfg := must(config.Load(paths, ""))
	equal(t, cfg.Agents, map[string]config.Agent{
		"cursor": {Type: "acp", Command: []string{"agent", "acp"}, Env: map[string]string{"KEY": "secret"}},
		"claude": {Type: "claude", Command: []string{"/opt/claude"}},
		"acp":    {Type: "acp", Command: []string{"opencode", "acp"}},
	})
	equal(t, []any{cfg.Limits.Concurrent, cfg.Limits.IdleTimeout.String()}, []any{2, "1m30s"})
	equal(t, must(catalog.New(paths).In("", cfg).Role("writer")).Persona, "Write.")
	equal(t, strings.HasPrefix(string(must(os.ReadFile(paths.File()))), "# Mine.\n"), true)
}

func TestProductSubagentsKeepsItsStockRoles(t *testing.T) {
	const installed = "-- .dsh/profiles/web/node_modules/dsh-plugin-product-subagents/"
	const row = "- insert: [{id: product-subagents, name: dsh-plugin-product-subagents}]\n"
	for name, files := range map[string]string{
		"never configured": installed + "cordis.patch.yml --\n" + row +
			installed + "roles/general.json --\n" + `{"permissionMode": "full", "provider": ""}` + "\n" +
			installed + "roles/explore.json --\n" + `{"permissionMode": "readonly", "provider": "claude-code", "allowDelegation": false}` + "\n" +
			installed + "roles/debug.json --\n" + `{"permissionMode": "default", "provider": "codex"}`,
		"installed elsewhere": "-- .dsh/cordis.patch.yml --\n" + row,
	} {
		t.Run(name, func(t *testing.T) {
			paths := newHome(t, files)
			importOnly(t, paths, "general role may write its workspace only")
			view := catalog.New(paths).In("", must(config.Load(paths, "")))
			for name, want := range map[string][]any{"general": {"", api.Workspace, true}, "explore": {"claude", api.ReadOnly, false}, "debug": {"codex", api.Workspace, true}} {
				role := must(view.Role(name))
				equal(t, []any{role.Agent, role.Permission, role.Delegate}, want)
			}
		})
	}
}

func TestTheReportOnAnImportedGeneralRoleSaysOneThing(t *testing.T) {
	paths := newHome(t, "-- old.yml --\nrolesDir: old\n-- old/general.json --\n"+`{"permissionMode": "full"}`)
	report := must(migrate.Import(paths, filepath.Join(paths.Home, "old.yml"), migrate.Options{})).String()
	if !strings.Contains(report, "general keeps permission full") || strings.Contains(report, "workspace only") {
		t.Error(report)
	}
}

func FuzzImport(f *testing.F) {
	for _, text := range []string{"roles: [a]", "other: 1", "roles: {a: {tools: {b: c}}}", "providers: {a: {type: other, command: b}}", "- {id: product-subagents}", "roles: {design: }"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		paths := newHome(t, "")
		file := filepath.Join(paths.Home, "old.yml")
		_ = os.WriteFile(file, []byte(text), 0o600)
		_, err := migrate.Import(paths, file, migrate.Options{})
		_, loadErr := config.Load(paths, "")
		if _, statErr := os.Stat(paths.File()); loadErr != nil || err != nil && (statErr == nil || !api.Is(err, api.InvalidInput)) {
			t.Fatalf("import: %v; load: %v; config.yaml: %v", err, loadErr, statErr)
		}
	})
}
