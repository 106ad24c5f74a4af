package format_test

import (
	"flag"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/catalog/format"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func file(path, text string) format.File {
	return format.File{Path: path, Data: []byte(text), Include: func(name string) (format.File, error) {
		included, ok := map[string]string{"./p.txt": "Included.", "x.toml": `developer_instructions = "Included."`}[name]
		if !ok {
			return format.File{}, fs.ErrNotExist
		}
		return format.File{Path: name, Data: []byte(included)}, nil
	}}
}

// summary leaves out what a role does not set.
func summary(items []format.Item, err error) string {
	var parts []string
	for _, item := range items {
		role := item.Role
		parts = append(parts, item.Name+"|"+item.Description+"|"+item.Body)
		add := func(set bool, key string, value any) {
			if set {
				parts = append(parts, fmt.Sprint(key, "=", value))
			}
		}
		add(role.Tools != nil, "tools", role.Tools)
		add(role.DeniedTools != nil, "deny", role.DeniedTools)
		add(role.Permission != "", "permission", role.Permission)
		add(role.Agent+role.Model != "", "on", role.Agent+"/"+role.Model)
		add(len(role.Skills) > 0, "skills", role.Skills)
		add(role.Delegate, "delegate", true)
		for _, notice := range role.Notices {
			parts = append(parts, string(notice.Code))
		}
	}
	if err != nil {
		parts = append(parts, "error: "+err.Error())
	}
	return strings.Join(parts, " ")
}

func markdown(head string) string { return "---\n" + head + "\n---\nBody.\n" }

func TestToolListsInEverySpelling(t *testing.T) {
	for _, line := range []string{
		"tools: Read, Grep", `tools: ["Read", "Grep"]`, "tools: [Read, Grep]", "tools:\n  - Read\n  - Grep", "tools:\n- Read\n- Grep",
		"tools: Read Grep", "Tools: read_file, grep_search,", "tools:Read,Grep", "tools: [Read, Grep", "tools:\n\t- Read\n\t- Grep",
		"tools：Read, Grep", "tools:\u00a0Read, Grep", "tools = Read, Grep", `tools: "Read", "Grep"`, "tools: Read, Grep, TodoWrite # safe",
		"allowed-tools: Read Grep", "tools: {'*': false, read: true, grep: true}", "permission: {'*': deny, read: allow, grep: ask}",
	} {
		for _, description := range []string{"Plain", "Use when: it fails", `Like so:\n` + "\nuser: \"Hi\"\nassistant: Hello: there\n</example>"} {
			items, err := format.ForeignRole(file("a.md", markdown("name: a\ndescription: "+description+"\n"+line+"\nversion: 1")))
			if err != nil || !slices.Equal(items[0].Role.Tools, []string{"read", "grep"}) || !strings.HasPrefix(items[0].Description, description[:5]) {
				t.Errorf("%q after %q: %s", line, description, summary(items, err))
			}
		}
	}
}

func TestParsers(t *testing.T) {
	foreign, own := format.ForeignRole, format.OwnRole
	for _, test := range []struct {
		parse            format.Parser
		path, text, want string
	}{
		{foreign, "f.md", markdown("name: a.b\ndescription: >-\n  One\n  two\nmodel: opus\nagent: codex\npermission: full\npermissionMode: bypassPermissions"), "a.b|One two|Body. delegate=true"},
		{foreign, "f.md", markdown("description: D\ntools: []"), "f|D|Body. tools=[]"},
		{foreign, "f.md", markdown("description: D\ntools:\nskills: a, b\npermissionMode: plan"), "f|D|Body. permission=readonly skills=[a b] delegate=true"},
		{foreign, "f.md", markdown("description: D\ntools: MultiEdit, Agent, mcp__git, mcp_db_run_query, web_*"), "f|D|Body. tools=[edit mcp__git__* mcp__db__run_query web_search web_fetch] delegate=true"},
		{foreign, "f.md", markdown("description: D\ntools: Bash(git diff:*, git log:*), Magic"), "f|D|Body. tools=[bash] permission=readonly NOT_APPLIED UNKNOWN_TOOL PERMISSION_LOWERED"},
		{foreign, "f.md", markdown("description: D\ntools: Task"), "f|D|Body. tools=[mcp__legate__*] delegate=true"},
		{foreign, "f.md", markdown("description: D\ntools: *\ndisallowedTools: Write, Task"), "f|D|Body. deny=[write]"},
		{foreign, "f.md", markdown("description: D\ntools: {write: false, bash: true}"), "f|D|Body. deny=[write] delegate=true"},
		{foreign, "f.md", markdown("description: D\npermission:\n  edit: deny\n  bash: {'*': deny, 'git diff': allow}"), "f|D|Body. deny=[edit write bash] delegate=true NOT_APPLIED"},
		{foreign, "f.md", markdown("description: D\nhooks: {a: b}\nmcpServers: {x: {command: y}}"), "f|D|Body. delegate=true NOT_APPLIED NOT_APPLIED"},
		{foreign, "f.md", markdown("description: \"D\ntools: Read\ncolor: red\""), `f|"D|Body. tools=[read]`},
		{foreign, "f.md", markdown("description: D\n  tools: Read"), "f|D|Body. tools=[read]"},
		{foreign, "f.md", markdown("description: D\ndisable: true"), ""},
		{own, "f.md", markdown("description: D\ndisabled: true"), ""},
		{own, "f.json", `{"description": "D", "disabled": true}`, ""},
		{own, "f.md", markdown("description: D\nread_only: true"), "f|D|Body. permission=readonly delegate=true"},
		{foreign, "f.md", markdown("description: Use when: x\nreadonly: true"), "f|Use when: x|Body. permission=readonly delegate=true"},
		{foreign, "f.md", "# The Planner\n\nPlan {{it}}.", "f|The Planner|# The Planner\n\nPlan {{it}}. delegate=true"},
		{foreign, "Readme.zh.md", markdown("name: a"), ""},
		{foreign, "CONTRIBUTING.md", "# How to help", ""},
		{foreign, "f.toml", "name = 'n'\ndescription = 'D'\ndeveloper_instructions = 'P'\nmodel = 'm'\nsandbox_mode = 'read-only'\n[tools]\nweb_search = true", "n|D|P permission=readonly delegate=true"},
		{own, "f.md", markdown("description: D\nagent: Codex\nmodel: m\npermission: Full\ntools: bash\ndelegate: no"), "f|D|Body. tools=[bash] permission=full on=codex/m"},
		{own, "f.md", markdown("description: D\nmodel: sonnet\npermision: readonly"), "f|D|Body. permission=readonly delegate=true MODEL_DROPPED NOT_APPLIED PERMISSION_LOWERED"},
		{own, "f.json", `{"id": "x", "description": "审查", "provider": "claude-code", "permissionMode": "readonly", "allowDelegation": false, "instructions": "P"}`, "f|审查|P permission=readonly on=claude/"},
		{own, "f.json", `{"description": "D", "provider": "", "permissionMode": "other", "instructions": "P" /* note */}`, "f|D|P permission=workspace delegate=true"},
		{format.OpenCodeConfig, "opencode.json", `{"agent": {"build": {"model": "m"}, "a": {"prompt": "{file:./p.txt}", "tools": {"bash": false}}, "b": {"prompt": "{file:gone}"}}}`,
			`a|Included.|Included. deny=[bash] delegate=true error: agent "b": file does not exist`},
		{format.OpenCodeConfig, "opencode.json", `{"agents": {"a": {"system": "P", "permissions": [{"action": "edit", "resource": "*", "effect": "deny"}]}, "b": {"system": "P", "disabled": true}}}`,
			"a|P|P deny=[edit write] delegate=true"},
		{foreign, "api.agent.md", markdown("description: D\ntools: ['read', 'edit', 'search/codebase', 'github/*', 'db/query', 'todo']"), "api|D|Body. tools=[read edit glob grep mcp__github__* mcp__db__query write]"},
		{foreign, "f.md", markdown("description: D\ntools: read-only"), "f|D|Body. tools=[read glob grep]"},
		{foreign, "f.yaml", markdown("description: D\ntools: read_files, run_commands"), "f|D|Body. tools=[read bash]"},
		{foreign, "openai.yaml", "interface: {display_name: A}", ""},
		{foreign, "f.toml", "description = 'D'\ndefault_permissions = ':read-only'\nweb_search = 'disabled'\nfeatures.shell_tool = false", "f|D| deny=[web_search bash] permission=readonly delegate=true"},
		{format.CodexConfig, "config.toml", "[agents]\nmax_threads = 4\n[agents.n]\ndescription = 'D'\nconfig_file = 'x.toml'", "n|D|Included. delegate=true"},
		{format.Skill, "dir/SKILL.md", markdown("description: Use when: x\nallowed-tools: Read Bash(python:*)"), "dir|Use when: x|Body."},
		{format.Skill, "dir/notes.md", "Notes.", ""},
	} {
		if got := summary(test.parse(file(test.path, test.text))); got != test.want {
			t.Errorf("%q\n got %q\nwant %q", test.text, got, test.want)
		}
	}
}

func TestNoRestrictionIsLost(t *testing.T) {
	rules := func(rules ...string) string {
		text := "permissions:"
		for _, rule := range rules {
			words := strings.SplitN(rule, " ", 3)
			text += fmt.Sprintf("\n- action: %q\n  resource: %q\n  effect: %s", words[1], words[2], words[0])
		}
		return text
	}
	const lowered = "permission=readonly delegate=true PERMISSION_LOWERED"
	for head, want := range map[string]string{
		rules("deny shell *", "deny edit *"):                      "deny=[bash edit write] delegate=true",
		rules("allow edit *", "deny * *", "allow read *"):         "tools=[read]",
		rules("deny shell *", "allow shell git diff *"):           "deny=[bash] delegate=true NOT_APPLIED",
		rules("allow shell *", "deny shell git push *"):           "deny=[bash] delegate=true NOT_APPLIED",
		rules("deny shell git push *", "allow shell *"):           "delegate=true NOT_APPLIED",
		rules("deny subagent *", "deny external_directory /a"):    "",
		rules("ask * *", "allow read *"):                          lowered,
		rules("ask * *", "allow edit *"):                          "delegate=true",
		"permission: {edit: ask, bash: ask}":                      lowered,
		"permission: {bash: {'git push': deny, '*': allow}}":      "deny=[bash] delegate=true NOT_APPLIED",
		"permissions: {allow: [Bash], deny: [Write, Bash(rm:*)]}": "deny=[write bash] delegate=true NOT_APPLIED NOT_APPLIED",
		"permissions: [look]":                                     lowered,
		"permissions: read-only":                                  "permission=readonly delegate=true",
		"permission: ask":                                         lowered,
		"approvalMode: plan":                                      "permission=readonly delegate=true",
		"permissionMode: restricted":                              lowered,
		"permissionMode: auto-accept":                             "delegate=true",
		"tool: Read":                                              lowered,
		"available_tools: [Read]":                                 lowered,
		"sandbox: {writes: none}":                                 lowered,
		"color: red\ngoals: [speed]\nmcp_tools: [a]\ntags: [b]":   "delegate=true",
		"subagents: [explore]":                                    "",
		"excludeTools: [write_file]":                              "deny=[write] delegate=true",
		"disallowedTools: [WriteAnyFile]":                         "permission=readonly delegate=true UNKNOWN_TOOL PERMISSION_LOWERED",
		"tools: Read, Edit(docs/**)":                              "tools=[read edit] permission=readonly NOT_APPLIED PERMISSION_LOWERED",
		"tools: Write, Bash(npm test)":                            "tools=[write bash] NOT_APPLIED",
	} {
		for _, description := range []string{"D", "Use when: x"} {
			got := summary(format.ForeignRole(file("f.md", markdown("description: "+description+"\n"+head))))
			if got != strings.TrimSpace("f|"+description+"|Body. "+want) {
				t.Errorf("%s\n got %s\nwant %s", head, got, want)
			}
		}
	}
}

func TestAmbiguousFilesNameTheCause(t *testing.T) {
	for _, test := range [][3]string{
		{"f.md", "---\nname: a\ntools: Read\nBody.", "line 1: the frontmatter never ends"},
		{"f.md", "# Title\n" + markdown("name: a\ntools: Read"), "line 3: settings are read only from frontmatter"},
		{"f.md", "```md\n" + markdown("tools: Read") + "```", "line 3: settings are read only from frontmatter"},
		{"f.md", markdown("tools: Read\ntools: Bash"), "line 3: tools is set twice"},
		{"f.md", markdown("tools: [[Read]]"), "line 2: a tool list must hold names"},
		{"f.md", markdown("name: a\n\x1b[32mtools: Read"), "line 3: the frontmatter holds a control character"},
		{"f.md", markdown("permission: root"), `line 2: unknown permission "root"`},
		{"f.md", markdown("model: --dangerous"), "line 2: model must be one word"},
		{"f.md", markdown("description: " + strings.Repeat("long\n", 20_000)), "longer than 64 KB"},
		{"f.md", markdown("description: " + strings.Repeat("long", 20_000)), "longer than 64 KB"},
		{"f.md", markdown("a: &a " + strings.Repeat("x ", 15_000) + "\ntools: [" + strings.Repeat("*a,", 400) + "]"), "line 3: a list holds more than"},
		{"f.md", "a\x00b", "not a text file"},
		{"f.md", "\n", "the file is empty"},
		{"f.json", `{"key": secret}`, "not valid JSON at line 1, column 9"},
		{"f.json", strings.Repeat("[", 1<<20), "nest more than"},
		{"f.toml", "\nname = ", "line 2: not valid TOML"},
		{"f.toml", "a = " + strings.Repeat("[", 1<<20), "nest more than"},
	} {
		items, err := format.OwnRole(file(test[0], test[1]))
		if got := summary(items, err); len(items) > 0 || !strings.Contains(got, test[2]) || strings.Contains(got, "secret") {
			t.Errorf("%.60q: got %.200q, want %q", test[1], got, test[2])
		}
	}
}

func TestEncodingsReadAlike(t *testing.T) {
	clean := markdown("name: a\ndescription: Café: open\ntools: Read")
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\ufeff" + clean, utf16, "\n\n" + clean, strings.ReplaceAll(clean, "\n", " \r\n\r\n"), strings.ReplaceAll(clean, "\n", "\r")} {
		if got := summary(format.ForeignRole(file("f.md", text))); got != "a|Café: open|Body. tools=[read]" {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestNoDescriptionCostsARoleItsTools(t *testing.T) {
	pieces := []string{"Use", " ", ": ", `"`, "'", "[", "]", "{", "}", "#", "|", ">", "*", "&", `\n`, "\n", "\n  ", "\t", "user:", "- ", "`", "? ", "!", ","}
	rapid.Check(t, func(t *rapid.T) {
		description := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "description"), "")
		lines := rapid.Permutation([]string{"name: a", "description: " + description, "model: 'opus'", `tools: ["Read"]`}).Draw(t, "lines")
		items, err := format.ForeignRole(file("f.md", markdown(strings.Join(lines, "\n"))))
		if err != nil || !slices.Equal(items[0].Role.Tools, []string{api.ToolRead}) {
			t.Fatal(summary(items, err))
		}
	})
}

func FuzzRoles(f *testing.F) {
	f.Add(markdown("description: a: b\ntools: Read, Bash(a, b)\npermission: {bash: {'*': ask}}"))
	f.Add(`{"permissionMode": "full", "agent": {"a": {"prompt": "{file:./p.txt}"}}}`)
	f.Add("description = 'D'\n[agents.a]\nconfig_file = 'x.toml'")
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range []string{"f.md", "f.json", "f.toml"} {
			for i, parse := range []format.Parser{format.OwnRole, format.ForeignRole, format.OpenCodeConfig, format.CodexConfig, format.Skill} {
				items, _ := parse(file(path, text))
				for _, item := range items {
					role, foreign := item.Role, i > 0
					if item.Name == "" || api.Printable(item.Name) != item.Name || foreign && (role.Permission.Exceeds(api.ReadOnly) || role.Agent+role.Model+role.On != "") {
						t.Fatalf("parser %d, %s: %+v", i, path, item)
					}
				}
			}
		}
	})
}
