//go:build e2e

package dsh_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

const orchestratorTools = " bash catalog create_goal delegate exit_plan_mode get_goal glob grep job_kill job_list job_output" +
	" read read_image send status stop todo_write update_goal wait "

// firstRequests returns the first request of a conversation in each profile.
func (w *world) firstRequests() map[string]*scripted.Request {
	w.headless("say hi")
	first := map[string]*scripted.Request{}
	for _, r := range w.Model.Requests() {
		if len(r.Tools) > 0 {
			first["headless"] = r
		}
	}
	c := w.startWeb().open()
	c.say("say hi")
	first["web"] = w.request("the web profile's request", func(r *scripted.Request) bool { return session(r) == c.id })
	c.end(syscall.SIGTERM)
	return first
}

func TestFirstRequestBudgets(t *testing.T) {
	w := newWorld(t)
	stock := w.firstRequests()
	skills := filepath.Join(w.dshHome, "skills")
	w.check(os.CopyFS(skills, os.DirFS(harness.Tool(t, "ecc/package/skills"))))
	stockECC := w.firstRequests()
	w.check(os.RemoveAll(skills))

	w.addECC()
	w.install()
	plain := w.firstRequests()
	w.install("--orchestrator")
	lean := w.firstRequests()

	for _, profile := range []string{"headless", "web"} {
		size := func(of map[string]*scripted.Request) int { return len(of[profile].Body) }
		t.Logf("%s, bytes: stock %d, stock with ECC %d, plugin with ECC %d (+%d), orchestrator with ECC %d",
			profile, size(stock), size(stockECC), size(plain), size(plain)-size(stock), size(lean))
		if size(plain)-size(stock) > 4500 || size(lean) > map[string]int{"headless": 12_000, "web": 14_500}[profile] {
			t.Errorf("%s is over budget", profile)
		}
		w.expect(toolsOf(plain[profile]), " delegate ", " write ")
		if got := strings.Replace(toolsOf(lean[profile]), " ask_user_question", "", 1); got != orchestratorTools {
			t.Errorf("%s has the tools%s", profile, got)
		}
		want := w.parameters(plain[profile])
		for name, got := range w.parameters(lean[profile]) {
			if !reflect.DeepEqual(got, want[name]) {
				t.Errorf("%s: the parameters of %s are %v, want %v", profile, name, got, want[name])
			}
		}
	}
	w.expect(toolsOf(lean["web"]), " ask_user_question ")
}

// parameters returns each tool's schema without its prose.
func (w *world) parameters(r *scripted.Request) map[string]any {
	var body struct {
		Tools []struct {
			Function struct {
				Name       string
				Parameters any
			}
		}
	}
	w.check(json.Unmarshal(r.Body, &body))
	var strip func(any)
	strip = func(value any) {
		fields, _ := value.(map[string]any)
		if _, isProse := fields["description"].(string); isProse {
			delete(fields, "description")
		}
		for _, field := range fields {
			strip(field)
		}
	}
	schemas := map[string]any{}
	for _, tool := range body.Tools {
		strip(tool.Function.Parameters)
		schemas[tool.Function.Name] = tool.Function.Parameters
	}
	return schemas
}

func TestOrchestratorMode(t *testing.T) {
	w := newWorld(t)
	w.WriteFile(filepath.Join(w.dshHome, "skills", "native", "SKILL.md"), "---\nname: native\ndescription: A skill of DSH's own\n---\nBody.")
	w.install("--orchestrator")
	d := w.startWeb()
	c := d.open()

	w.expect(c.call("write", args{"file_path": "direct.txt", "content": "x"}), "not available to the orchestrator")
	first := c.requests()[0]
	w.expect(string(first.Body), "You are an orchestrator", "- implement:", "refusal: do not retry", "!Use the write tool", "!ralph", "!A skill of DSH's own")
	c.call("delegate", args{"role": "implement", "task": w.on("write-it", scripted.Write("child.txt", "x"), scripted.Echo)})
	w.expect(w.told("write-it").Text(scripted.System), "!You are an orchestrator")
	if w.Exists("direct.txt") || !w.Exists("child.txt") {
		t.Errorf("the project holds:\n%s", w.Git("status", "--short"))
	}
	w.expect(toolsOf(w.told(d.open("standard").say("on-standard"))), " write ", " delegate ")

	for _, name := range []string{"listed", "inlined"} {
		w.WriteFile(filepath.Join(w.Paths.Config, "skills", name, "SKILL.md"), "---\nname: "+name+"\ndescription: About "+name+"\n---\nBody of "+name)
	}
	w.Config(`projects: {"` + w.Dir + `": {orchestrator: {name: Chief, tools_add: ["web_*"], tools_remove: [bash], persona_extra: "Mind {{cwd}} and {{this}}.",
  skills: [listed], skills_inline: [inlined]}}}`)
	w.expect(string(w.told(c.say("same-conversation")).Body), "!Chief", `"name":"bash"`)
	next := w.told(d.open().say("next-conversation"))
	w.expect(next.Text(scripted.System), "You are Chief", "Mind "+w.Dir+" and {{this}}.", "About listed", "!Body of listed", "Body of inlined")
	w.expect(toolsOf(next), " web_search ", "! bash ")

	// A filter that cannot be applied leaves every tool, and says so.
	for config, complaint := range map[string]string{`orchestrator: {tools_remove: ["*"]}`: "leaves no tool", "orchestratr: {}": "orchestratr"} {
		w.WriteFile(w.Paths.File(), config)
		w.expect(toolsOf(w.told(d.open().say("despite "+complaint))), " write ")
		w.expect(w.ReadFile(d.log), "orchestrator mode is off", complaint)
	}
}

func TestCompactionStartsNear118KTokens(t *testing.T) {
	w := newWorld(t)
	w.install("--orchestrator")
	d := w.startWeb()
	// DSH counts about four characters a token, on top of what the model last reported.
	grow := func(r *scripted.Request) scripted.Reply {
		reply := scripted.Do(r.Shell("echo FIRST; head -c 40000 /dev/zero | tr '\\0' x; echo LAST"))
		reply.Text, reply.Usage = strings.Repeat("word ", 4000), api.Usage{Input: int64(len(r.Body) / 4), Output: 5000}
		return reply
	}
	var replies []scripted.Script
	for range 9 {
		replies = append(replies, grow)
	}
	task := w.on("keep-growing", append(replies, scripted.Say("enough"))...)
	pruned := func(r *scripted.Request) bool { return strings.Contains(r.Text(scripted.Tool), "pruned") }
	largest := func(requests []*scripted.Request) (tokens int) {
		for _, r := range requests {
			tokens = max(tokens, len(r.Body)/4)
		}
		return tokens
	}

	w.headless(task)
	headless := w.Model.Requests()
	run := func(c *conversation) []*scripted.Request {
		c.say(task)
		w.Eventually("the last step", func() bool { return len(c.requests()) == 10 })
		return c.requests()
	}
	for name, requests := range map[string][]*scripted.Request{"headless": headless, "web": run(d.open())} {
		if tokens := largest(requests); tokens < 100_000 || tokens > 118_000 || !pruned(requests[len(requests)-1]) {
			t.Errorf("%s reached about %d tokens; pruned: %v", name, tokens, pruned(requests[len(requests)-1]))
		}
	}
	if tokens := largest(run(d.open("standard"))); tokens < 130_000 {
		t.Errorf("the standard preset reached only %d tokens", tokens)
	}

	// Pruning is not enough under a lower threshold, so a summary is written.
	w.Config("orchestrator: {compact_at: 30000}")
	c := d.open()
	c.say(task)
	w.request("a summary to replace the start", func(r *scripted.Request) bool { return session(r) == c.id && r.Contains("compacted-summary") })
}

func TestSkills(t *testing.T) {
	w := newWorld(t)
	w.addECC()
	skill := func(root, name, body string) {
		w.WriteFile(filepath.Join(root, "skills", name, "SKILL.md"), "---\nname: "+name+"\ndescription: About "+name+"\n---\n"+body)
	}
	skill(w.dshHome, "api-design", "DSH-OWN-BODY")
	skill(w.Paths.Config, "Not_Kebab", "x")
	w.install()
	d := w.startWeb()
	invoke := func(text string) string { return w.told(d.open().say(text)).Text(scripted.User) }

	w.expect(invoke("/tdd-workflow please"), "Test-Driven Development Workflow", "About api-design", "!`golang-patterns`")
	w.expect(invoke("/api-design please"), "DSH-OWN-BODY")
	w.expect(invoke("/ecc:api-design please"), "API Design Patterns", "!DSH-OWN-BODY")
	for _, body := range []string{"FIRST-DRAFT", "SECOND-DRAFT"} {
		skill(w.Paths.Config, "mine", body)
		w.expect(invoke("/mine "+strings.ToLower(body)), body)
	}
	if w.DaemonPID() != 0 {
		t.Error("skills alone started the daemon")
	}

	c := d.open()
	w.expect(c.call("catalog", args{"query": "golang testing"}), "skill golang-testing")
	load := scripted.Always(scripted.Do(call("skill", args{"name": "golang-testing"}), call("skill", args{"name": "api-design"})))
	c.call("delegate", args{"role": "implement", "task": w.on("load-skills", load, scripted.Say("loaded"))})
	w.expect(w.Model.Last("load-skills").Text(scripted.Tool), "Go Testing Patterns", "DSH-OWN-BODY")

	// A newer DSH has this setting, and the pinned one passes it through.
	w.WriteFile(filepath.Join(w.dshHome, "profiles", "headless", "cordis.patch.yml"), "- {id: tool-skill, config: {excludedSkills: [golang-testing]}}")
	w.headless(w.on("/ecc:golang-testing is-excluded", load, scripted.Say("tried")))
	w.expect(string(w.Model.Last("is-excluded").Body), "DSH-OWN-BODY", "!Go Testing Patterns")
}
