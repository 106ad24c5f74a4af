//go:build e2e

package dsh_test

import (
	"cmp"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite" // To damage a stored binding.

	"legate/internal/api"
	"legate/internal/scripted"
)

func TestSpawnAndForkResumeColdOnTheirBinding(t *testing.T) {
	w := newWorld(t)
	w.addECC()
	w.AddBuiltin("api")
	w.install()
	c := w.startWeb().open()
	w.told(c.say(w.on("the password is heron", scripted.Say("I will keep it."))))

	// This persona holds a literal {{…}}, which DSH would take for a variable.
	const role, persona = "ecc:performance-optimizer", "Performance Optimizer"
	bound := func(task string, more args) scripted.Call {
		request := args{"agent": "dsh", "role": role, "model": "deepseek-official/deepseek-v4-pro", "effort": "low", "task": w.on(task, scripted.Say("reply-to-"+task))}
		for key, value := range more {
			request[key] = value
		}
		return call("delegate", request)
	}
	step := c.say(w.step(bound("spawned", nil), bound("forked", args{"fork": "parent"}),
		call("delegate", args{"agent": "api", "fork": "parent", "task": w.on("outside-fork", scripted.Say("ok"))})))
	results := w.results(step)
	w.expect(results[0], " done ", "reply-to-spawned")
	w.expect(results[1], " done ", "reply-to-forked")
	w.expect(string(w.told("spawned").Body), "!heron")
	w.expect(string(w.told("forked").Body), "heron", "I will keep it.", "!"+step)
	w.expect(string(w.told("outside-fork").Body), "heron", "I will keep it.", "!"+step)
	spawned, forked := w.childIn(results[0]), w.childIn(results[1])
	if result := w.Result("status", spawned); result.EnforcedBy != api.ByHost || result.Usage != scripted.DefaultUsage {
		t.Errorf("got %+v", result)
	}
	var listed struct{ Entries []args }
	c.rpc("subagent.list", args{"parentSessionId": c.id}, &listed)
	if len(listed.Entries) != 2 {
		t.Errorf("DSH lists the sub-agents %v", listed)
	}

	c.idle()
	c.end(syscall.SIGKILL)
	w.KillDaemon()
	w.Config("roles: {performance-optimizer: {persona: Changed since, model: deepseek-v4-flash}}")
	c.web = w.startWeb()
	for _, result := range c.calls(
		call("send", args{"id": spawned, "message": w.on("cold-spawn", recall("reply-to-spawned"))}),
		call("send", args{"id": forked, "message": w.on("cold-fork", recall("I will keep it."))}),
	) {
		w.expect(result, "remembered: true")
	}
	w.expect(c.call("delegate", args{"fork": spawned, "task": w.on("second-fork", recall("reply-to-spawned"))}), "remembered: true")
	for _, task := range []string{"spawned", "forked", "cold-spawn", "cold-fork"} {
		w.expect(string(w.told(task).Body), `"model":"deepseek-v4-pro"`, `"reasoning_effort":"low"`, persona, "{{", "!Changed since")
	}
	w.WriteFile(filepath.Join(w.Paths.Config, "roles", "heir.md"), "---\ndescription: Knows the story\nfork_parent: true\n---\nGo on.")
	for _, agent := range []string{"dsh", "api"} {
		w.expect(c.call("delegate", args{"role": "heir", "agent": agent, "task": w.on("heir-on-"+agent, scripted.Say("ok"))}), " done ", "!notice")
		w.expect(string(w.told("heir-on-"+agent).Body), "heron")
	}
	w.expect(w.Legate("run", "--role", "heir", "--agent", "api", "--strict", "x").Stderr, "only DeepSeek Harness can give")
	// The user may direct it from a shell.
	w.expect(w.Done("send", spawned, w.on("from-the-shell", recall("reply-to-spawned"))).Text, "remembered: true")

	// One loses its model and then its conversation, and the other its binding.
	c.end(syscall.SIGTERM)
	patch := w.WriteFile(filepath.Join(w.dshHome, "cordis.patch.yml"), "- {id: llm-deepseek, config: {models: [{id: deepseek-v4-flash}]}}")
	c.web = w.startWeb()
	w.expect(c.call("send", args{"id": spawned, "message": "model-is-gone"}), "MODEL_NOT_FOUND")
	c.idle()
	c.end(syscall.SIGTERM)
	logs, _ := filepath.Glob(filepath.Join(w.dshHome, "sessions", "*", "legate-"+spawned+"-*"))
	for _, path := range append(logs, patch) {
		w.check(os.RemoveAll(path))
	}
	w.Must("legate", "daemon", "stop")
	db, err := sql.Open("sqlite", w.Paths.Store())
	w.check(err)
	_, err = db.Exec(`UPDATE children SET standing = replace(standing, 'session', 'garbled') WHERE id = ?`, forked)
	w.check(cmp.Or(err, db.Close()))
	c.web = w.startWeb()
	w.expect(c.call("send", args{"id": spawned, "message": "log-is-gone"}), "RESUME_FAILED")
	w.expect(c.call("send", args{"id": forked, "message": "binding-is-gone"}), "RESUME_BINDING_MISSING")
	if w.Model.Last("-is-gone") != nil {
		t.Error("a child that could not be resumed was run all the same")
	}
}

func TestNativeChildrenKeepToTheirGrant(t *testing.T) {
	w := newWorld(t)
	w.Config("limits: {depth: 2}")
	w.install()
	c := w.startWeb().open()

	refusals := c.calls(
		call("delegate", args{"task": "x", "model": "deepseek-v9"}), call("delegate", args{"task": "x", "effort": "medium"}),
		call("status", args{}))
	w.expect(refusals[0], "MODEL_NOT_FOUND", "deepseek-official/deepseek-v4-pro")
	w.expect(refusals[1], "EFFORT_UNSUPPORTED", "low, high")
	w.expect(c.call("status", args{}), "no children")

	w.WriteFile("sub/.keep", "")
	results := c.calls(
		call("delegate", args{"role": "implement", "cwd": "sub", "task": w.on("write-it", scripted.Write("made.txt", "new"), scripted.Echo)}),
		call("delegate", args{"role": "explore", "task": w.on("try-it", scripted.Shell("echo x > shell.txt; echo tried"),
			scripted.Always(scripted.Do(call("write", args{"file_path": "tool.txt", "content": "x"}))), scripted.Say("gave up"))}))
	w.expect(results[0], " done ", "made.txt")
	w.expect(toolsOf(w.told("try-it")), " bash ", " grep ", "! write ", "! edit ", "! delegate ")
	w.expect(w.Model.Last("try-it").Text(scripted.Tool), "tried")
	w.expect(w.Must("legate", "logs", w.childIn(results[1]), "--json"), `"kind":"tool_result"`, `"text":"tried`, `"kind":"text"`)
	w.expect(w.told("try-it").Text(scripted.System), "!Use the write tool")
	if !w.Exists("sub/made.txt") || w.Exists("shell.txt") || w.Exists("tool.txt") {
		t.Errorf("the project holds:\n%s", w.Git("status", "--short", "-uall"))
	}

	c.checkSpecialists()

	// A child delegates as itself, so the engine's depth holds.
	nest := func(task, next string) string {
		return w.on(task, scripted.Always(scripted.Do(call("delegate", args{"task": next}))), scripted.Echo)
	}
	w.expect(c.call("delegate", args{"task": nest("level-one", nest("level-two", "level-three"))}), " done ")
	if w.Model.Last("level-two") == nil || w.Model.Last("level-three") != nil {
		t.Error("want two levels of children, and no third")
	}

	asking := c.call("delegate", args{"task": w.on("pick-a-colour",
		scripted.Always(scripted.Do(call("ask_user_question", args{"question": "Which colour?"}))), scripted.Echo)})
	w.expect(asking, " asking ", "Which colour?")
	w.expect(c.call("send", args{"id": w.childIn(asking), "message": "teal"}), " done ", "teal")

	release := make(chan struct{})
	id := w.childIn(c.call("delegate", args{"task": w.on("go-north", held(release, "north")), "background": true}))
	w.told("go-north")
	c.call("send", args{"id": id, "message": w.on("go-south", scripted.Say("went south")), "now": true, "background": true})
	close(release)
	if result := w.Done("wait", id); result.Turn != 1 || result.Text != "north\n\nwent south" {
		t.Errorf("a steered turn ended as %+v", result)
	}
	w.expect(w.ReadFile(c.log), "!legate:")
}

// checkSpecialists compares each one's tools with those that it has in dsh-paoding.
func (c *conversation) checkSpecialists() {
	const shell = " bash todo_write job_output job_list job_kill"
	specialists := map[string]string{
		"search_external":      "web_search !write !edit !bash",
		"design":               "read_image skill write edit !web_search" + shell,
		"implement":            "skill write edit web_search" + shell,
		"search_internal_deep": "read_image !write !edit !web_search !web_fetch" + shell,
	}
	var calls []scripted.Call
	for role := range specialists {
		calls = append(calls, call("delegate", args{"role": role, "task": c.on("as-"+role, scripted.Say("ok"))}))
	}
	c.calls(calls...)
	for role, tools := range specialists {
		offered := c.told("as-" + role).Tools
		for tool := range strings.FieldsSeq("read glob grep ask_user_question !subagent " + tools) {
			if name, absent := strings.CutPrefix(tool, "!"); slices.Contains(offered, name) == absent {
				c.t.Errorf("%s should have %s, and has %v", role, tool, offered)
			}
		}
	}
}
