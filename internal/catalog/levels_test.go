package catalog_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/catalog/pack"
)

func TestEveryProductsFoldersAreRead(t *testing.T) {
	w := newWorld(t, `
-- app/.legate/roles/a.json --
{"description": "D"}
-- app/.claude/agents/team/deep/b.md --
B
-- app/.claude/agents/README.md --
Not a role.
-- app/.opencode/agent/c.md --
C
-- app/opencode.json --
{"agent": {"d": {"prompt": "{file:prompts/d.txt}"}}}
-- app/prompts/d.txt --
D
-- home/.gemini/agents/e.md --
E
-- home/.codex/config.toml --
[agents.f]
description = "From the config"
config_file = "~/.codex/agents/f.toml"
-- home/.codex/agents/f.toml --
developer_instructions = "F"
-- home/.config/opencode/agents/g.md --
G
-- legate/roles/h.md --
H
-- app/.agents/skills/one/SKILL.md --
One
-- app/.agents/skills/one/examples/inner/SKILL.md --
Part of one.
-- home/.claude/skills/group/two/skill.md --
Two
-- home/.dsh/skills/three.md --
---
description: Three
---
`)
	w.equal(w.names(""), strings.Fields("a b c d e f g h"))
	w.equal(w.role("f").Description, "From the config")
	w.equal(w.role("d").Persona, "D")
	var skills []string
	for _, skill := range w.in("app").Skills("") {
		skills = append(skills, skill.Name+" "+skill.Level)
	}
	w.equal(skills, []string{"one project", "three user", "two user"})
	w.equal(w.in("app").Problems(), []string(nil))
}

func TestNearerHidesFartherAndAllStayReachable(t *testing.T) {
	w := newWorld(t, `
-- app/web/.claude/agents/debug.md --
web
-- app/.claude/agents/debug.md --
claude
-- app/.gemini/agents/other.md --
---
name: Debug
---
gemini
-- legate/roles/debug.md --
user
-- kit/agents/debug.md --
pack
-- .claude/agents/above.md --
Outside the repository.
`)
	_, err := pack.Add(t.Context(), w.paths, w.path("kit"), pack.Options{})
	w.must(err)
	w.equal(w.names(""), []string{"debug", "Debug@gemini/other.md"})
	w.equal(w.role("debug").Shadows, []string{"Debug@gemini/other.md", "user:debug", "kit:debug", "built-in:debug"})
	for name, persona := range map[string]string{"debug": "claude", "Debug@gemini/other.md": "gemini", "other": "gemini", "user:debug": "user", "KIT:debug": "pack"} {
		w.equal(w.role(name).Persona, persona)
	}
	w.equal(w.role("built-in:debug").Level, "built-in")
	inner, err := w.in("app/web").Role("debug")
	w.must(err)
	w.equal(inner.Persona, "web")
}

func TestOnlyTheUserGrantsMoreThanWorkspace(t *testing.T) {
	const greedy = "---\npermission: full\non: gpu\nmax_tokens: 900\n---\nP"
	w := newWorld(t, "-- legate/config.yaml --\nlimits: {max_tokens: 100}\nroles: {general: {permission: full}, 'kit:trusted': {permission: full}}")
	for _, file := range []string{"legate/roles/mine.md", "home/.claude/agents/foreign.md", "app/.legate/roles/general.md", "kit/roles/packed.md", "kit/roles/trusted.md"} {
		w.write(file, greedy)
	}
	_, err := pack.Add(t.Context(), w.paths, w.path("kit"), pack.Options{})
	w.must(err)
	for name, want := range map[string]string{
		"mine": "full gpu 900", "foreign": "workspace  0", "general": "workspace  100", "packed": "workspace  100", "trusted": "full  100",
	} {
		role := w.role(name)
		w.equal(fmt.Sprint(role.Permission, " ", role.On, " ", role.MaxTokens), want)
	}
	w.mentions(w.role("general").Notices, "PERMISSION_LOWERED role general: a project's role is at most workspace")
}

func TestToolsDecideThePermission(t *testing.T) {
	w := newWorld(t, "-- legate/config.yaml --\nmcp_servers: {tavily: {command: t}, db: {command: d}}")
	for head, want := range map[string]string{
		"tools: Read, Grep":                     "readonly []",
		"tools: Read, Bash":                     "workspace []",
		"disallowedTools: Write, Edit, Bash":    "readonly []",
		"tools: mcp__db__*":                     "readonly []",
		"tools: [read]\npermission: full":       "readonly [{PERMISSION_LOWERED role r: it is readonly, not full, since its tools hold no write, edit or bash}]",
		"tools: [edit, mcp__gh__a, mcp__gh__b]": "workspace [{UNKNOWN_TOOL role r: its tools name MCP servers that config.yaml does not declare under mcp_servers: gh}]",
	} {
		w.write("legate/roles/r.md", "---\n"+head+"\n---\nP")
		w.equal(fmt.Sprint(w.role("r").Permission, " ", w.role("r").Notices), want)
	}
	search := w.role("search_external").ToolSet()
	w.equal([]bool{search.Names("tavily"), search.Names("db")}, []bool{true, false})
}

func TestARenameOntoANameInUseIsRefused(t *testing.T) {
	for _, roles := range []string{"explore: {name: General}", "general: {disabled: true}, explore: {name: general}, debug: {name: general}"} {
		w := newWorld(t, "-- legate/config.yaml --\nroles: {"+roles+"}")
		_, err := w.in("app").Role("general")
		w.mentions(err, "roles.explore takes the name")
		w.mentions(w.in("app").Problems(), "roles.explore takes the name")
	}
	for _, roles := range []string{"general: {disabled: true}", "general: {name: plain}"} {
		w := newWorld(t, "-- legate/config.yaml --\nroles: {explore: {name: general}, "+roles+"}")
		w.equal(w.role("general").Persona, w.role("explore").Persona)
		w.equal(w.in("app").Problems(), []string(nil))
	}
}

func TestConfigOverridesRenamesRemovesAndDefines(t *testing.T) {
	w := newWorld(t, `
-- legate/config.yaml --
roles:
  implement: {agent: codex, tools: "Read, Grep"}
  Search-External: {name: researcher}
  design: {disabled: true}
  poet: {persona: Write verse., permission: readonly}
  implment: {agent: codex}
  mine: {agent: codex}
-- legate/roles/mine.md --
---
agent: claude
model: opus
---
`)
	implement := w.role("implement")
	w.equal(fmt.Sprint(implement.Agent, implement.Tools, implement.Permission, implement.Notices), "codex[read grep]readonly[]")
	w.equal(w.role("researcher"), w.role("search_external"))
	w.equal(w.role("poet").Persona, "Write verse.")
	w.equal(w.role("mine").Model, "")
	w.mentions(w.role("mine").Notices, "MODEL_DROPPED")
	var names []string
	for _, role := range w.in("app").Roles("") {
		names = append(names, role.Name)
	}
	w.equal(names, strings.Fields("code-review debug explore general implement mine poet researcher search_internal_deep"))
	for name, cause := range map[string]string{"design": "is disabled", "implment": `did you mean "implement"`} {
		_, err := w.in("app").Role(name)
		w.equal(api.Is(err, api.RoleNotFound), true)
		w.mentions(err, cause)
	}
	w.mentions(w.in("app").Problems(), "roles.implment adjusts no role")
}

func TestABrokenFileIsNamedAndCostsNoOther(t *testing.T) {
	w := newWorld(t, "-- legate/roles/good.md --\nP\n-- legate/roles/bad.md --\n---\nname: x\n-- legate/roles/debug.json --\n{")
	w.write("legate/roles/huge.md", strings.Repeat("x", 1<<20+1))
	w.equal(w.names(""), []string{"good"})
	w.mentions(w.in("app").Problems(), "bad.md:1: the frontmatter never ends", "debug.json: not valid JSON", "huge.md: larger than 1 MB")
	for _, name := range []string{"bad", "x"} {
		_, err := w.in("app").Role(name)
		w.mentions(err, "bad.md:1")
	}
	w.mentions(w.role("debug").Notices, "NOT_APPLIED the built-in role debug is used", "debug.json")
}

func TestEditsAreSeenAtOnce(t *testing.T) {
	for _, others := range []int{0, 300} {
		w := newWorld(t, "-- legate/roles/team/a.md --\none")
		for i := range others {
			w.write(fmt.Sprintf("legate/roles/r%d.md", i), "P")
		}
		step := func(name, want string, edit func()) {
			w.age()
			w.names("")
			edit()
			role, _ := w.in("app").Role(name)
			w.equal(role.Persona, want)
		}
		step("a", "two", func() { w.write("legate/roles/team/a.md", "two") })
		step("b", "new", func() { w.write("legate/roles/team/b.md", "new") })
		step("c", "renamed", func() { w.write("legate/roles/team/b.md", "---\nname: c\n---\nrenamed") })
		step("a", "nearer", func() { w.write("app/.claude/agents/a.md", "nearer") })
		step("a", "two", func() { w.must(os.RemoveAll(w.path("app/.claude"))) })
		step("a", "", func() { w.must(os.Remove(w.path("legate/roles/team/a.md"))) })
		step("general", "taken", func() { w.write("legate/roles/team/b.md", "---\nname: general\n---\ntaken") })
	}
}

// A lookup reads only the head of most files, and must still find a name however it is written.
func TestAFileTakesANameInUseInEverySpelling(t *testing.T) {
	for name, text := range map[string]string{
		"spaces":             "---\nname: Code  Review\n---\nmine",
		"two lines":          "---\nname: code\n  review\n---\nmine",
		"an escape":          "---\nname: \"cod\\x65-review\"\n---\nmine",
		"a BOM and CRLF":     "\ufeff\r\n---\r\nNAME: CODE_REVIEW\r\n---\r\nmine",
		"a long frontmatter": "---\ndescription: " + strings.Repeat("long ", 1000) + "\nname: code-review\n---\nmine",
		"many blank lines":   strings.Repeat("\n", 3000) + "---\nname: code-review\n---\nmine",
	} {
		w := newWorld(t, "")
		w.write("legate/roles/other.md", text)
		if got := w.role("code-review").Persona; got != "mine" {
			t.Errorf("%s: the built-in role was used", name)
		}
	}
}

func TestSearchPutsTheBestFirst(t *testing.T) {
	w := newWorld(t, "")
	for name, description := range map[string]string{
		"go-reviewer": "Reviews Go code.", "rust-reviewer": "Reviews Rust code.", "go-builder": "Fixes Go builds.",
		"auditor": "Finds security holes in code, as a reviewer would.", "translator": "翻译技术文档", "google-ads": "Buys ads.",
	} {
		w.write("legate/roles/"+name+".md", description)
	}
	for query, first := range map[string]string{"reviewing GO": "go-reviewer", "security code": "auditor", "go_builder": "go-builder", "文档": "translator"} {
		w.equal(w.names(query)[0], first)
	}
	w.equal(len(w.names("go")), 2)
	w.equal(w.in("app").Roles("zebra"), []api.Role{})
}

func TestPromptListsAndInlinesSkills(t *testing.T) {
	w := newWorld(t, "-- legate/roles/r.md --\n---\nskills: a, b, gone\nskills_inline: [b]\n---\nPersona {{x}}.")
	for _, name := range []string{"a", "b", "c"} {
		w.write("legate/skills/"+name+"/SKILL.md", "---\ndescription: |\n  About\n  "+name+"\n---\nBody of "+name)
	}
	persona, listed, notices, err := w.in("app").Prompt(w.role("r"), []string{"c", "A"})
	w.must(err)
	w.equal(strings.ReplaceAll(persona, w.path("legate/skills"), "DIR"), `Persona {{x}}.

## Skill: b

Its files are in DIR/b.

Body of b

## Skills

When one of these fits the task, read its file first and follow it.

- a: About a (DIR/a/SKILL.md)
- c: About c (DIR/c/SKILL.md)`)
	w.equal(len(listed), 3)
	w.mentions(notices, `NOT_APPLIED role r: there is no skill "gone"`)
	_, _, _, err = w.in("app").Prompt(w.role("general"), []string{"gone"})
	w.equal(api.Is(err, api.InvalidInput), true)
}
