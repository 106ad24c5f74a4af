package claude

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/driver"
)

func TestCommandLine(t *testing.T) {
	claude, buddy := &agent{}, &agent{codeBuddy: true}
	for name, tc := range map[string]struct {
		agent      *agent
		spec       driver.Spec
		has, lacks string
	}{
		"readonly by its own flags":     {claude, driver.Spec{Permission: api.ReadOnly}, "--tools AskUserQuestion,Read,Glob,Grep,WebSearch,WebFetch,Skill ", "acceptEdits"},
		"without the project's hooks":   {claude, driver.Spec{Permission: api.ReadOnly}, "--setting-sources user", "--resume"},
		"readonly in a sandbox":         {claude, driver.Spec{Permission: api.ReadOnly, Confined: true}, "--permission-mode default", "Bash"},
		"full, which root may use":      {claude, driver.Spec{Permission: api.Full}, "acceptEdits", "bypass"},
		"a denied tool":                 {claude, driver.Spec{Permission: api.Full, Tools: api.ToolSet{Deny: []string{"web_*"}}}, " WebSearch WebFetch ", "--tools"},
		"a resumed fork":                {claude, driver.Spec{Resume: "new", Fork: "old"}, "--resume new", "old"},
		"an object's schema":            {claude, driver.Spec{Schema: []byte(`{"type":"object"}`)}, "--json-schema", "--resume"},
		"an array's schema":             {claude, driver.Spec{Schema: []byte(`{"type":"array"}`)}, "-p", "--json-schema"},
		"CodeBuddy stays in its folder": {buddy, driver.Spec{Permission: api.Full}, " LeaveWorktree ", "--permission-prompt-tool"},
		"CodeBuddy asks to edit":        {buddy, driver.Spec{Permission: api.Workspace}, "--permission-mode default", "--allowedTools"},
		"CodeBuddy at readonly":         {buddy, driver.Spec{Permission: api.ReadOnly}, "--tools AskUserQuestion,Read,Glob,Grep,", ",Bash"},
	} {
		tc.spec.Settings = t.TempDir()
		command, err := tc.agent.command(tc.spec)
		line := strings.ReplaceAll(strings.Join(command.Argv, " "), tc.spec.Settings, "")
		if err != nil || !strings.Contains(line, tc.has) || strings.Contains(line, tc.lacks) {
			t.Errorf("%s: got %s, %v", name, line, err)
		}
	}
	if _, err := claude.command(driver.Spec{Model: "--dangerously-skip-permissions"}); !api.Is(err, api.InvalidInput) {
		t.Errorf("a flag as the model gave %v", err)
	}
}

func TestAnAdministratorsServersReplaceTheRoles(t *testing.T) {
	usual := managedFolder
	t.Cleanup(func() { managedFolder = usual })
	managedFolder = t.TempDir()
	if err := os.WriteFile(filepath.Join(managedFolder, "managed-mcp.json"), []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	spec := driver.Spec{Settings: t.TempDir(), MCPServers: []driver.MCPServer{{Name: "sonar", Command: []string{"sonar"}}}}
	command, err := (&agent{}).command(spec)
	if line := strings.Join(command.Argv, " "); err != nil || strings.Contains(line, "mcp-config") || !strings.Contains(line, " mcp__* ") {
		t.Errorf("got %s, %v", line, err)
	}
	if notices, _ := (&agent{}).Check(t.Context(), spec); len(notices) != 1 || notices[0].Code != api.NoticeNotApplied {
		t.Errorf("the notices are %v", notices)
	}
}
