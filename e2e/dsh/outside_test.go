//go:build e2e

package dsh_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

// recall answers with whether the conversation still holds the text.
func recall(text string) scripted.Script {
	return func(r *scripted.Request) scripted.Reply {
		return scripted.Reply{Text: fmt.Sprint("remembered: ", r.Said(scripted.Assistant, text))}
	}
}

// held answers once the channel is closed.
func held(release <-chan struct{}, text string) scripted.Script {
	return func(r *scripted.Request) scripted.Reply {
		r.Await(release)
		return scripted.Reply{Text: text}
	}
}

func TestRealAgentsOverlapAndOutliveDSHAndTheDaemon(t *testing.T) {
	w := newWorld(t)
	w.install()
	c := w.startWeb().open()

	// None is answered until all have asked.
	agents, all := []string{"claude", "codex", "codebuddy", "opencode"}, make(chan struct{})
	var calls []scripted.Call
	for _, agent := range agents {
		calls = append(calls, call("delegate", args{"agent": agent, "role": "implement", "task": w.on("task-for-"+agent, held(all, "answer-of-"+agent))}))
	}
	step := c.say(w.step(calls...))
	for _, agent := range agents {
		w.told("task-for-" + agent)
	}
	close(all)
	calls = nil
	for i, result := range w.results(step) {
		w.expect(result, " done ", agents[i], "answer-of-"+agents[i])
		calls = append(calls, call("send", args{"id": w.childIn(result), "message": w.on("again-"+agents[i], recall("answer-of-"+agents[i]))}))
	}
	w.expect(toolsOf(w.told("task-for-claude")), " WebSearch ", " Edit ", "! WebFetch ")
	if got := len(c.requests()); got != 2 {
		t.Errorf("DSH's model got %d requests, want the call and its results", got)
	}

	c.idle()
	c.end(syscall.SIGKILL)
	w.KillDaemon()
	c.web = w.startWeb()
	for _, result := range c.calls(calls...) {
		w.expect(result, "turn 2", "remembered: true")
	}
	w.expect(c.open().calls(calls[0])[0], "NOT_OWNER")

	// The idle agents would otherwise stay for longer than any wait here.
	agentProcesses := func() int {
		return len(w.Running("stream-json")) + len(w.Running("app-server")) + len(w.Running(" acp "))
	}
	if agentProcesses() < len(agents) {
		t.Error("the agents are not kept warm while DSH runs")
	}
	c.end(syscall.SIGTERM)
	w.Eventually("the idle agents to end with DSH", func() bool { return agentProcesses() == 0 })
}

func TestBackgroundChildrenReportOnce(t *testing.T) {
	w := newWorld(t)
	w.AddBuiltin("api")
	w.install()
	c := w.startWeb().open()
	w.on("Background child", scripted.Say("Noted."))

	// They end one by one, so DSH's own limit of three wakes would show.
	var calls []scripted.Call
	var releases []chan struct{}
	for i := range 5 {
		releases = append(releases, make(chan struct{}))
		task := w.on(fmt.Sprint("chore-", i), held(releases[i], fmt.Sprint("outcome-", i)))
		calls = append(calls, call("delegate", args{"agent": []string{"api", "dsh"}[i%2], "task": task, "background": true}))
	}
	for _, result := range c.calls(calls...) {
		w.expect(result, "It is job legate-")
	}
	for i, release := range releases {
		c.idle()
		close(release)
		w.told(fmt.Sprint("outcome-", i))
	}
	c.idle()
	if got := len(c.requests()); got != 7 {
		t.Errorf("DSH's model got %d requests, want 2 and one for each child", got)
	}
	if jobs := c.call("job_list", args{}); strings.Count(jobs, "[legate] completed") != 5 {
		t.Errorf("the jobs are:\n%s", jobs)
	}

	// An answer that the model fetches is not announced as well.
	for i, fetch := range []func(id string) scripted.Call{
		func(id string) scripted.Call { return call("wait", args{"ids": []string{id}}) },
		func(string) scripted.Call {
			return call("job_output", args{"job_id": "legate-7", "wait": true, "timeout_ms": 200000})
		},
	} {
		release, answer := make(chan struct{}), fmt.Sprint("outcome-", 5+i)
		id := w.childIn(c.call("delegate", args{"agent": "api", "task": w.on(fmt.Sprint("chore-", 5+i), held(release, answer)), "background": true}))
		step := c.say(w.step(fetch(id)))
		w.told(step)
		close(release)
		w.expect(w.results(step)[0], answer)
	}
	last := w.told(c.say("anything else?"))
	for i := range 7 {
		if got := strings.Count(last.Text(scripted.User)+last.Text(scripted.Tool), fmt.Sprint("outcome-", i)); got != 1 {
			t.Errorf("answer %d was given %d times", i, got)
		}
	}
	w.expect(last.Text(scripted.User), "!background job")
}

func TestWhatStopsAChildAndWhatDoesNot(t *testing.T) {
	w := newWorld(t)
	w.AddBuiltin("api")
	w.install()
	c := w.startWeb().open()
	state := func(id string) api.State { return w.Result("status", id).State }

	for _, agent := range []string{"api", "dsh"} {
		c.say(w.step(call("delegate", args{"agent": agent, "task": w.on("endless-"+agent, scripted.Hang)})))
		w.told("endless-" + agent)
		c.rpc("session.cancel", args{"sessionId": c.id}, nil)
		w.Eventually("a cancelled call to stop its turn", func() bool { return state("last") == api.Stopped })
	}

	killed := w.childIn(c.call("delegate", args{"agent": "api", "task": w.on("to-be-killed", scripted.Hang), "background": true}))
	c.call("job_kill", args{"job_id": "legate-1"})
	w.Eventually("job_kill to stop the child", func() bool { return state(killed) == api.Stopped })

	release := make(chan struct{})
	background := w.childIn(c.call("delegate", args{"agent": "api", "task": w.on("in-the-background", held(release, "fine")), "background": true}))
	native := w.childIn(c.call("delegate", args{"task": w.on("inside-dsh", scripted.Hang), "background": true}))
	w.told("inside-dsh")
	c.say(w.step(call("delegate", args{"agent": "api", "task": w.on("being-waited-for", held(release, "fine"))})))
	w.told("being-waited-for")
	c.end(syscall.SIGTERM)
	if left := append(w.Running("legate mcp --host"), w.Running("dsh-bridge")...); len(left) > 0 {
		t.Errorf("DSH left %v", left)
	}
	close(release)
	w.Done("wait", background)
	w.Done("wait", "last")
	if ended := w.Result("wait", native); ended.Error == nil || ended.Error.Code != api.AgentExited {
		t.Errorf("a native child whose DSH exited: %+v", ended)
	}
	w.expect(w.Legate("send", native, "go on", "--json").Stdout, "AGENT_UNAVAILABLE", `"retryable":true`)

	w.on("inside-dsh", scripted.Say("went on"))
	w.on("was cut off", scripted.Say("went on"))
	c.web = w.startWeb()
	w.expect(c.call("send", args{"id": native, "action": "resume"}), " done ", "went on")
}

func TestHeadlessDelegatesAndAsksNobody(t *testing.T) {
	w := newWorld(t)
	w.AddBuiltin("api")
	w.Config("prefer: api")
	w.WriteFile(filepath.Join(w.Paths.Config, "roles", "auditor.json"),
		`{"id": "auditor", "description": "Audits", "provider": "api", "permissionMode": "readonly", "allowDelegation": false, "instructions": "Count twice."}`)
	w.install("--profile", "headless")
	step := w.step(
		call("delegate", args{"task": w.on("a-native-task", scripted.Say("native-answer"))}),
		call("delegate", args{"agent": "api", "task": w.on("over-the-limit", limited)}),
		call("delegate", args{"agent": "api", "permission": "full", "task": "too much"}),
		call("delegate", args{"tsak": "misspelt"}),
		call("delegate", args{"role": "auditor", "task": w.on("an-audit", scripted.Say("audited"))}),
		call("delegate", args{"role": "implment", "task": w.on("no-such-role", scripted.Say("looked"))}),
	)
	output := w.headless(step)
	w.expect(output.Stdout, "native-answer", "RATE_LIMITED", "PERMISSION_DENIED", `did you mean "task"`)
	w.expect(output.Stderr, "!legate:")
	w.expect(w.results(step)[4], " done ", "api", "role auditor, readonly")
	w.expect(string(w.told("an-audit").Body), "Count twice.", `!"name":"delegate"`)
	w.expect(w.results(step)[5], " done ", "role general, readonly", "implement")
	w.expect(w.told(step).Text(scripted.System), "to api first")
	w.expect(w.told("a-native-task").Text(scripted.System), "!to api first")

	w.Setenv("DSH_PERMISSION_MODE", "read-only")
	w.expect(w.headless(w.step(call("delegate", args{"permission": "workspace", "task": "write"}))).Stdout, "PERMISSION_DENIED")
}

// limited is a rate limit that lifts too late for legate to wait.
var limited = scripted.Always(scripted.Reply{Status: 429, Text: "slow down", Header: map[string]string{"Retry-After": "3600"}})
