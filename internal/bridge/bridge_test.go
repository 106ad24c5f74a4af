package bridge

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

// stock is DSH's tools, with legate's and one of an MCP server.
var stock = strings.Fields(`bash create_goal edit exit_plan_mode get_goal glob grep interrupt_agent job_kill job_list job_output
	list_agents ralph read read_image send_message skill str_replace_editor subagent subagent_fork todo_write update_goal web_search
	workflow write mcp__db__query delegate send wait status stop catalog`)

func TestChildTools(t *testing.T) {
	for name, c := range map[string]struct {
		spec       driver.Spec
		unconfined bool
		want       string
		notice     string
	}{
		"every tool": {
			spec: driver.Spec{Permission: api.Workspace, MCPServers: []driver.MCPServer{{Name: driver.DelegationServer}}},
			want: "bash edit glob grep job_kill job_list job_output read read_image skill str_replace_editor todo_write web_search write mcp__db__query delegate send wait status stop catalog",
		},
		"readonly": {
			spec: driver.Spec{Permission: api.ReadOnly},
			want: "bash glob grep job_kill job_list job_output read read_image skill todo_write web_search",
		},
		"globs, and a tool that is missing": {
			spec: driver.Spec{Permission: api.ReadOnly, Tools: api.ToolSet{Allow: []string{"read", "mcp__db__*", "web_fetch"}}},
			want: "read read_image mcp__db__query", notice: "web_fetch",
		},
		"an unconfined shell": {
			spec: driver.Spec{Permission: api.ReadOnly, Tools: api.ToolSet{Allow: []string{"grep", "bash"}, Deny: []string{"job_*"}}}, unconfined: true,
			want: "grep todo_write", notice: "does not confine",
		},
		"no tool": {spec: driver.Spec{Permission: api.Full, Tools: api.ToolSet{Allow: []string{}}}},
	} {
		got, _ := childTools(childRequest{Spec: c.spec, Available: stock, ShellConfined: !c.unconfined})
		if strings.Join(got.Tools, " ") != c.want || (c.notice == "") != (got.Notices == nil) || !strings.Contains(fmt.Sprint(got.Notices), c.notice) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestNoListGivesAReadOnlyChildAWayOut(t *testing.T) {
	patterns := rapid.SliceOf(rapid.SampledFrom(append([]string{"*", "s*", "*e*"}, stock...)))
	rapid.Check(t, func(t *rapid.T) {
		set := api.ToolSet{Allow: patterns.Draw(t, "allow"), Deny: patterns.Draw(t, "deny")}
		got, _ := childTools(childRequest{Spec: driver.Spec{Permission: api.ReadOnly, Tools: set}, Available: stock})
		for _, tool := range got.Tools {
			if slices.Contains([]string{"write", "edit", "str_replace_editor", "bash", "subagent", "workflow", "ralph", "delegate"}, tool) || !(api.ToolSet{Deny: set.Deny}).Has(tool) {
				t.Fatalf("%+v gives %s", set, tool)
			}
		}
	})
}

func TestToolsOfANewerDSHStayWithinTheRole(t *testing.T) {
	available := strings.Fields(`read apply_patch terminal_open a_later_tool mcp__db__query enter_worktree working_directory
		wait_agent team_task_create session_send_message schedule_create plugin_manager`)
	for want, set := range map[string]api.ToolSet{
		"read apply_patch terminal_open a_later_tool mcp__db__query": {},
		"read terminal_open":              {Deny: []string{"write", "edit"}},
		"read apply_patch":                {Deny: []string{"bash"}},
		"read apply_patch mcp__db__query": {Allow: []string{"*", "mcp__db__*"}, Deny: []string{"bash"}},
	} {
		got, _ := childTools(childRequest{Spec: driver.Spec{Permission: api.Workspace, Tools: set}, Available: available, ShellConfined: true})
		if strings.Join(got.Tools, " ") != want {
			t.Errorf("%+v gives %v, want %s", set, got.Tools, want)
		}
	}
}

func TestMainTools(t *testing.T) {
	got, err := mainTools(mainRequest{config.Orchestrator{ToolsAdd: []string{"mcp__*", "edit", "web_serch"}, ToolsRemove: []string{"*_goal", "edit"}}, stock})
	const want = "bash exit_plan_mode glob grep job_kill job_list job_output read read_image todo_write mcp__db__query delegate send wait status stop catalog"
	if err != nil || strings.Join(got.Tools, " ") != want || len(got.Notices) != 1 || !strings.Contains(got.Notices[0].Message, `did you mean "web_search"`) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := mainTools(mainRequest{config.Orchestrator{ToolsRemove: []string{"*"}}, stock}); !api.Is(err, api.InvalidInput) {
		t.Errorf("an empty list gave %v", err)
	}
}

func TestLights(t *testing.T) {
	now := time.Now()
	project := func(name string, state api.State, idle time.Duration) api.Project {
		return api.Project{Path: "/" + name, State: state, LastID: name, LastActive: now.Add(-idle)}
	}
	status := api.Status{
		Projects: []api.Project{
			project("a", api.Running, time.Hour), project("b", api.Done, 0), project("c", api.Failed, 0), project("d", api.Done, 0),
			project("e", api.Failed, 0), project("f", api.Stopped, 0), project("g", api.Done, 11*time.Minute),
		},
		Children: []api.Result{
			{ID: "a", Project: "/a", Owner: "dsh:c1", State: api.Running, Step: "bash: make", Trail: []string{"read: Makefile"}},
			{ID: "d", Project: "/d", State: api.Done, Notices: []api.Notice{{Code: api.NoticeFallback}}},
		},
	}
	lights := lightsOf(status, lightsRequest{TakenOver: []string{"e"}}, now)
	var got []string
	for _, l := range lights {
		got = append(got, l.Name+" "+l.State)
	}
	if want := "a working, b ok, c failed, d fallback, e fallback, f idle"; strings.Join(got, ", ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
	if detail := lights[0].Detail; !strings.Contains(detail, "read: Makefile") || !strings.Contains(detail, "now: bash: make") {
		t.Errorf("the tooltip is %q", detail)
	}

	for i := range 40 {
		status.Projects = append(status.Projects, project(fmt.Sprint("new", i), api.Done, time.Second))
	}
	if lights := lightsOf(status, lightsRequest{}, now); len(lights) != 24 || lights[0].State != "working" {
		t.Errorf("got %d lights, the first %+v", len(lights), lights[0])
	}
}

func TestALightHasTheWorstOutcomeOfWorkThatOverlapped(t *testing.T) {
	now := time.Now()
	child := func(id string, state api.State, from, to time.Duration) api.Result {
		return api.Result{ID: id, Project: "/p", Owner: "dsh:c1", State: state, Accepted: now.Add(from), Ended: now.Add(to)}
	}
	nested := child("nested", api.Failed, 11, 12)
	nested.Parent = "last"
	for name, c := range map[string]struct {
		others []api.Result
		want   string
	}{
		"a failure meanwhile":        {[]api.Result{child("x", api.Failed, 5, 15)}, "failed"},
		"a failure through a third":  {[]api.Result{child("x", api.Failed, 0, 3), child("y", api.Done, 2, 12)}, "failed"},
		"a stop meanwhile":           {[]api.Result{child("x", api.Stopped, 5, 15)}, "idle"},
		"a failure before the retry": {[]api.Result{child("x", api.Failed, 0, 9)}, "ok"},
		"a failure of its own child": {[]api.Result{nested}, "ok"},
	} {
		status := api.Status{
			Projects: []api.Project{{Path: "/p", State: api.Done, LastID: "last", LastActive: now}},
			Children: append(c.others, child("last", api.Done, 10, 20)),
		}
		got := lightsOf(status, lightsRequest{}, now)[0]
		if got.State != c.want || strings.Contains(got.Detail, ") failed") != (c.want == "failed") {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestOnlyASignedInPageSeesTasksFromOutsideDSH(t *testing.T) {
	status := api.Status{
		Projects: []api.Project{{Path: "/p", State: api.Asking}},
		Children: []api.Result{{Project: "/p", State: api.Asking, Title: "private", Step: "private", Trail: []string{"private"}, Question: "private"}},
	}
	for _, signedIn := range []bool{false, true} {
		if detail := lightsOf(status, lightsRequest{SignedIn: signedIn}, time.Now())[0].Detail; strings.Contains(detail, "private") != signedIn {
			t.Errorf("signed in %v: %s", signedIn, detail)
		}
	}
}

// ask sends one request to a bridge with these files, and returns its reply.
func ask(t *testing.T, files map[string]string, method, params string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	paths := config.Paths{Home: t.TempDir(), Config: root, State: filepath.Join(root, "state")}
	var out strings.Builder
	request := fmt.Sprintf(`{"id":1,"method":%q,"params":%s}`, method, params)
	if err := Serve(t.Context(), paths, api.Caller{Dir: t.TempDir()}, strings.NewReader(request), &out); err != nil || !json.Valid([]byte(out.String())) {
		t.Fatalf("%v: %s", err, out.String())
	}
	return out.String()
}

func TestBriefing(t *testing.T) {
	files := map[string]string{
		"config.yaml":           "prefer: codex\nroles: {design: {disabled: true}}\norchestrator: {name: Lead, skills: [brief, whole, lost], skills_inline: [whole]}",
		"roles/auditor.md":      "---\ndescription: Audits\n---\nAudit.",
		"skills/brief/SKILL.md": "---\nname: brief\ndescription: In a line\n---\nBRIEF BODY",
		"skills/whole/SKILL.md": "---\nname: whole\ndescription: Not listed\n---\nWHOLE BODY",
	}
	reply := ask(t, files, "briefing", `{"orchestrator":true}`)
	for text, want := range map[string]bool{
		"You are Lead": true, "to codex first": true, "- auditor: Audits": true, "- implement:": true, "- design:": false, "refusal: do not retry": true,
		"- brief: In a line": true, "BRIEF BODY": false, "WHOLE BODY": true, "Not listed": false, `\"lost\"`: true, `"compact_at":118000`: true,
	} {
		if strings.Contains(reply, text) != want {
			t.Errorf("holding %q is not %v: %s", text, want, reply)
		}
	}
}

func TestFaultsAreAnswered(t *testing.T) {
	broken := map[string]string{"config.yaml": "prefr: codex"}
	for method, want := range map[string]string{"skills": "prefr", "briefing": "prefr", "future": "legate install dsh"} {
		if reply := ask(t, broken, method, "{}"); !strings.Contains(reply, `"error"`) || !strings.Contains(reply, want) {
			t.Errorf("%s: %s", method, reply)
		}
	}
}

// The plugin starts a bridge again only once the old one has gone.
func TestASignalEndsTheBridge(t *testing.T) {
	in, open := io.Pipe()
	defer func() { _ = open.Close() }()
	ctx, signal := context.WithCancel(t.Context())
	signal()
	if err := Serve(ctx, config.Paths{Config: t.TempDir(), State: t.TempDir()}, api.Caller{}, in, io.Discard); err != nil {
		t.Error(err)
	}
}
