package mcp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver/drivertest"
)

// held is a task that shows a step, and goes on until release.
func (m *machine) held() string {
	return "!tool make test !await " + filepath.Join(m.root, "released") + " !say finished"
}

func (m *machine) release() { m.write("released", "") }

// begin makes a blocking call, and returns its id and its child's once progress is reported.
func (h *host) begin(tool string, args object) (request int, child string) {
	h.t.Helper()
	token := fmt.Sprint("progress-", h.lastID)
	request = h.request("tools/call", object{"name": tool, "arguments": args, "_meta": object{"progressToken": token}})
	for {
		message := h.read()
		if message.Get("id").Int() == int64(request) {
			h.t.Fatalf("%s did not block: %s", tool, message.Raw)
		}
		child, _, reported := strings.Cut(message.Get("params.message").Str, " (fake): ")
		if reported && message.Get("params.progressToken").Str == token {
			return request, child
		}
	}
}

func TestSlowChildIsCollectedLater(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	h := m.connect("--block", "200ms")
	started := h.call("delegate", object{"task": m.held()})
	ids := object{"ids": []string{started.Get("id").Str}}
	for result := started; !strings.Contains(result.Get("trail").Raw+result.Get("step").Str, "make test"); {
		if state := api.State(result.Get("state").Str); state != api.Running && state != api.Queued || !strings.Contains(result.Get("next").Str, "Call wait") {
			t.Fatalf("got %s", result.Raw)
		}
		h.call("wait", ids)
		result = h.call("status", object{"id": started.Get("id").Str})
	}
	m.release()
	expect(t, m.connect().call("wait", ids), "results.0.state", "done", "results.0.text", "finished")
}

func TestCancellingDelegateOrSendStopsTheTurn(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	h := m.connect()
	request, child := h.begin("delegate", object{"task": m.held()})
	h.notify("notifications/cancelled", object{"requestId": request})
	expect(t, h.call("wait", object{"ids": []string{child}}), "results.0.state", "stopped", "results.0.turn", "1")

	request, _ = h.begin("send", object{"id": child, "message": m.held()})
	h.notify("notifications/cancelled", object{"requestId": request})
	expect(t, h.call("wait", object{"ids": []string{child}}), "results.0.state", "stopped", "results.0.turn", "2")
}

func TestCancellingWaitLeavesTheTurn(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	h := m.connect()
	ids := object{"ids": []string{h.call("delegate", object{"task": m.held(), "background": true}).Get("id").Str}}
	request, _ := h.begin("wait", ids)
	h.notify("notifications/cancelled", object{"requestId": request})
	h.leave()
	m.release()
	expect(t, m.connect().call("wait", ids), "results.0.state", "done")
}

func TestChildrenOutliveTheirHost(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	leaving, killed := m.connect(), m.connect()
	background := leaving.call("delegate", object{"task": m.held(), "background": true}).Get("id").Str
	_, first := leaving.begin("delegate", object{"task": m.held()})
	_, second := killed.begin("delegate", object{"task": m.held()})
	if last := leaving.leave(); !strings.Contains(last, "Call wait") {
		t.Errorf("the open call ended with %s", last)
	}
	must(t, killed.cmd.Process.Kill())
	m.release()
	results := m.connect().call("wait", object{"ids": []string{background, first, second}})
	expect(t, results, "results.#.text", `["finished","finished","finished"]`)
}

func TestWaitForAnyAndStop(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	h := m.connect()
	slow := h.call("delegate", object{"task": m.held(), "background": true}).Get("id").Str
	quick := h.call("delegate", object{"task": "!say first", "background": true}).Get("id").Str
	expect(t, h.call("wait", object{"ids": []string{slow, quick}, "any": true}), "results.1.text", "first", "results.0.stop_reason", "")
	expect(t, h.call("stop", object{"id": slow}), "state", "stopped", "stop_reason", "aborted")
}

func TestLongAnswersAreCut(t *testing.T) {
	t.Parallel()
	h := newMachine(t, "").connect()
	var ids []string
	for range 5 {
		result := h.call("delegate", object{"task": "!say head !long 100000 !say tail"})
		text := result.Get("text").Str
		whole, err := os.ReadFile(result.Get("text_path").Str)
		if err != nil || len(whole) != 100008 || len(text) > api.MaxText || !strings.HasPrefix(text, "head") || !strings.HasSuffix(text, "tail") {
			t.Fatalf("an answer of %d bytes, and a file of %d (%v)", len(text), len(whole), err)
		}
		ids = append(ids, result.Get("id").Str)
	}
	if together := h.call("wait", object{"ids": ids}).Get("results.#.text"); len(together.Array()) != 5 || len(together.Raw) > 3*api.MaxText {
		t.Errorf("%d answers take %d bytes", len(together.Array()), len(together.Raw))
	}
}

func TestLongStructuredAnswerIsCut(t *testing.T) {
	t.Parallel()
	h := newMachine(t, "").connect()
	result := h.call("delegate", object{"task": `!say {"a":" !long 100000 !say "}`, "schema": object{"type": "object"}})
	whole, err := os.ReadFile(result.Get("text_path").Str)
	if err != nil || len(gjson.GetBytes(whole, "a").Str) != 100000 || len(result.Raw) > 2*api.MaxText {
		t.Errorf("a result of %d bytes, and a file of %d (%v)", len(result.Raw), len(whole), err)
	}
}

func TestSendNowSteersOrInterrupts(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	m.write("legate/config.yaml", fmt.Sprintf("sandbox: off\nagents: {fake: {type: acp, command: %s}, steerable: {type: codex, command: %s}}",
		encode(drivertest.Command("acp")), encode(drivertest.Command("codex"))))
	h := m.connect()
	working := func(agent, script string) string {
		id := h.call("delegate", object{"agent": agent, "task": "!tool make " + script, "background": true}).Get("id").Str
		for status := h.call("status", object{"id": id}); !status.Get("trail").Exists(); status = h.call("status", object{"id": id}) {
			expect(t, status, "stop_reason", "")
			time.Sleep(20 * time.Millisecond)
		}
		return id
	}

	joined := h.call("send", object{"id": working("steerable", "!steered"), "message": "turn left", "now": true})
	if expect(t, joined, "turn", "1", "state", "done"); !strings.Contains(joined.Get("text").Str, "turn left") {
		t.Errorf("got %s", joined.Raw)
	}
	// ACP cannot be steered, so the message takes the place of the turn.
	replaced := h.call("send", object{"id": working("fake", "!sleep 1h"), "message": "!say at once", "now": true})
	expect(t, replaced, "turn", "2", "state", "done", "text", "at once")
}

func TestFolderMayStartAtHome(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	expect(t, m.connect().call("delegate", object{"task": "hi", "cwd": "~/project"}), "cwd", m.project)
}

func TestCatalogListsAKindByItsName(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	m.write("legate/skills/shears/SKILL.md", "Cut from the top.")
	h := m.connect()
	expect(t, h.call("catalog", object{"query": "Skills"}), "skills.#.name", `["shears"]`)
	expect(t, h.call("catalog", object{"query": "roles"}), `roles.#(name=="explore").permission`, "readonly")
}

func TestLinkDoesNotLeadOutOfTheFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	must(t, os.Symlink(filepath.Join(m.root, "fake"), filepath.Join(m.project, "link")))
	expect(t, m.connect().call("delegate", object{"task": "hi", "cwd": "link"}), "error.code", "PERMISSION_DENIED")
}

// The SDK's client speaks the newest protocol, in which a server asks for roots by having the call repeated.
func TestRootsOfTheNewestProtocol(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	m.write("other folder/file", "")
	folder := filepath.Join(m.root, "other folder")
	client := sdk.NewClient(&sdk.Implementation{Name: "editor"}, nil)
	client.AddRoots(&sdk.Root{URI: "file://" + filepath.ToSlash(folder)}) //nolint:staticcheck // Deprecated, and still sent.
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: m.legate("mcp")}, nil)
	must(t, err)
	defer func() { _ = session.Close() }()
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "delegate", Arguments: object{"task": "hi"}})
	must(t, err)
	expect(t, gjson.Parse(encode(result.StructuredContent)), "state", "done", "cwd", folder)
}

func TestInsideAChildTheServerActsAsIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	m.write("project/calls", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a"}}}
{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"delegate","arguments":{"task":"hi","background":true}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"delegate","arguments":{"task":"hi","permission":"workspace"}}}`)
	parent := m.connect().call("delegate", object{"task": fmt.Sprintf(`!sh "%s" mcp < calls`, m.legate().Path), "permission": "readonly"})
	expect(t, parent, "state", "done")
	expect(t, gjson.Parse("["+strings.ReplaceAll(parent.Get("text").Str, "\n", ",")+"]"),
		"#(id==1).result.structuredContent.permission", "readonly",
		"#(id==2).result.structuredContent.error.code", "PERMISSION_DENIED")
}

func TestMisuseKeepsOffStdout(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	for flag, want := range map[string]string{"--permission=root": "use readonly", "--host=claude": "takes only dsh", "--block=-1s": "length of time"} {
		var stderr strings.Builder
		cmd := m.legate("mcp", "--json", flag)
		cmd.Stderr = &stderr
		if stdout, _ := cmd.Output(); len(stdout) > 0 || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: %v, stdout %q, stderr %q", flag, cmd.ProcessState, stdout, &stderr)
		}
	}
}

func TestInsideAChildNoDaemonIsStarted(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	inside := *m
	inside.env = append(inside.env, api.EnvToken+"=stale")
	if result := inside.connect().call("status", nil); !result.Get("error").Exists() {
		t.Errorf("got %s", result.Raw)
	}
	status, _ := m.legate("daemon", "status", "--json").Output()
	expect(t, gjson.ParseBytes(status), "running", "false")
}

func TestBrokenConfigIsAToolError(t *testing.T) {
	t.Parallel()
	h := newMachine(t, "limitz: {}").connect()
	expect(t, h.answer(h.request("tools/list", nil)), "tools.#", "6")
	if result := h.call("delegate", object{"task": "hi"}); !strings.Contains(result.Get("error.message").Str, "limitz") {
		t.Errorf("got %s", result.Raw)
	}
}

// The tools' description names the built-in roles without reading the catalog, so the two could drift apart.
func TestDescribedRolesAreTheBuiltInOnes(t *testing.T) {
	t.Parallel()
	h := newMachine(t, "").connect()
	described := h.answer(h.request("tools/list", nil)).Get(`tools.#(name=="delegate").inputSchema.properties.role.description`).Str
	roles := h.call("catalog", nil).Get("roles.#.name").Array()
	if len(roles) != strings.Count(described, " (") {
		t.Errorf("%v are described as %s", roles, described)
	}
	for _, role := range roles {
		if !strings.Contains(described, role.Str+" (") {
			t.Errorf("%s is missing from %s", role.Str, described)
		}
	}
}

func TestRefusalsNameToolsAndNotCommands(t *testing.T) {
	t.Parallel()
	message := newMachine(t, "").connect().call("stop", object{"id": "nobody"}).Get("error.message").Str
	if !strings.Contains(message, "the status tool") {
		t.Errorf("got %q", message)
	}
}
