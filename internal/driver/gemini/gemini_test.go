package gemini

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

func TestTheShellFollowsTheLevelAndTheTools(t *testing.T) {
	for _, tc := range []struct {
		spec driver.Spec
		want string
	}{
		{driver.Spec{Permission: api.ReadOnly}, "deny"},
		{driver.Spec{Permission: api.ReadOnly, Confined: true}, "ask_user"},
		{driver.Spec{Permission: api.Full, Tools: api.ToolSet{Allow: []string{api.ToolRead}}}, "deny"},
	} {
		var file struct{ Rule []rule }
		text, err := policy(tc.spec)
		if err != nil || toml.Unmarshal(text, &file) != nil {
			t.Fatalf("%s, %v", text, err)
		}
		shell := slices.IndexFunc(file.Rule, func(r rule) bool { return slices.Contains(r.Tools, "run_shell_command") })
		if got := file.Rule[shell].Decision; got != tc.want {
			t.Errorf("%+v gave %s, want %s", tc.spec, got, tc.want)
		}
	}
}

func TestToolsGetLegatesNames(t *testing.T) {
	spec := driver.Spec{MCPServers: []driver.MCPServer{{Name: "my"}, {Name: "my_db"}}}
	for id, want := range map[string]string{"write_file__1": "write", "mcp_my_db_get__1": "mcp__my_db__get", "write_todos__1": "", "1": ""} {
		if got := toolName(spec, gjson.Parse(`{"toolCallId":"`+id+`"}`)); got != want {
			t.Errorf("%s gave %q, want %q", id, got, want)
		}
	}
}

func TestWhatWouldBeIgnoredIsRefused(t *testing.T) {
	if _, err := New(stdio.Program{}).Check(t.Context(), driver.Spec{Effort: "high"}); !api.Is(err, api.EffortUnsupported) {
		t.Errorf("an effort gave %v", err)
	}
	if _, err := prepare(stdio.Program{}, driver.Spec{Settings: t.TempDir() + "/a,b"}); !api.Is(err, api.AgentUnavailable) {
		t.Errorf("a policy that it would not find gave %v", err)
	}
}

// Gemini CLI ignores --admin-policy if an administrator has any rule.
func TestTheRolesRulesGoBelowAnAdministrators(t *testing.T) {
	usual := systemPolicies
	t.Cleanup(func() { systemPolicies = usual })
	systemPolicies = t.TempDir()
	if err := os.WriteFile(filepath.Join(systemPolicies, "company.toml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	spec := driver.Spec{Settings: t.TempDir()}
	if launch, err := prepare(stdio.Program{}, spec); err != nil || !slices.Contains(launch.Args, "--policy="+filepath.Join(spec.Settings, "policy.toml")) {
		t.Errorf("got %v, %v", launch.Args, err)
	}
	if notices, _ := New(stdio.Program{}).Check(t.Context(), spec); len(notices) != 1 || notices[0].Code != api.NoticeNotApplied {
		t.Errorf("the notices are %v", notices)
	}
}
