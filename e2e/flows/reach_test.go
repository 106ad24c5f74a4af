//go:build e2e

package flows

import (
	"path/filepath"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/scripted"
)

func TestAFlowHasTheReachOfAChild(t *testing.T) {
	w := newWorld(t, "solo")
	w.Setenv("DEPLOY_TOKEN", "token-0123456789")
	outside := filepath.Join(w.Home, "outside.txt")
	w.WriteFile(".legate/flows/reach.js", `
		const writes = async (path, options) => (await sh("echo x > " + path, options)).code === 0
		const reader = await delegate("Look.", {permission: "readonly"})
		const above = await delegate("Look.", {permission: "full"}).catch((error) => error.code)
		return [await writes("inside.txt"), await writes(args.outside), await writes("other.txt", {in: reader.id}), above, (await sh("echo $DEPLOY_TOKEN")).output].join()`)
	for permission, want := range map[string]string{"workspace": "true,false,false,PERMISSION_DENIED,\n", "readonly": "false,false,false,PERMISSION_DENIED,\n"} {
		if got := w.Done("run", "--flow", "reach", "--permission", permission, "--arg", "outside="+outside).Text; got != want || w.Exists(outside) {
			t.Errorf("at %s: %q", permission, got)
		}
	}
}

func TestAModelsFlowKeepsItsCallersLimits(t *testing.T) {
	w := newWorld(t, "solo")
	w.Config("{limits: {children_per_tree: 4}, roles: {boss: {persona: You direct., tools: [read, write], delegate: true}}}")
	w.WriteFile(filepath.Join(w.Home, "private.js"), "return 'read it'")
	w.WriteFile("shell.js", "return await sh('true')")
	flow := func(name string) scripted.Script {
		return scripted.MCP("legate", "delegate", map[string]any{"flow": name, "task": "Item {item}", "args": map[string]any{"items": []int{1, 2, 3}, "concurrency": 1}})
	}
	boss := scripted.Turns{"boss-task": {flow(filepath.Join(w.Home, "private.js")), flow("shell.js"), flow("each"), scripted.Echo}}
	w.Model.Use(func(r *scripted.Request) scripted.Reply {
		if r.Said(scripted.User, "boss-task") {
			return boss.Play(r)
		}
		return team(r)
	})
	w.Done("run", "--role", "boss", "boss-task")
	contains(t, w.Model.Last("boss-task").Text(scripted.Tool), "lies outside your folders", "caller has no bash", "2 of 3 items failed", "children_per_tree")
}

func TestTheDefaultTimeoutCountsOnlyTheScriptsOwnTime(t *testing.T) {
	w := newWorld(t, "solo")
	w.Config("limits: {timeout: 5s}")
	w.Model.Use(scripted.Always(scripted.Reply{Text: "At last.", Delay: 6 * time.Second}))
	w.WriteFile("slow.js", "log((await delegate('Think.', {timeout: '2m'})).text); for (;;) {}")
	fails(t, w.Result("run", "--flow", "slow.js"), api.Timeout, "last step: At last.")
}

func TestAStoppedFlowStopsItsChildrenAndResumesThem(t *testing.T) {
	w := newWorld(t, "solo")
	w.Model.Use(scripted.Hang)
	w.WriteFile(filepath.Join(w.Root, "kit", "flows", "pair.js"), "return (await Promise.all(['a', 'b'].map((task) => delegate(task)))).map((r) => r.text).join()")
	contains(t, w.Must("legate", "pack", "add", filepath.Join(w.Root, "kit")), "1 flow")
	flow := w.Result("run", "--background", "--flow", "kit:pair")
	w.Eventually("both children to ask the model", func() bool { return len(w.Model.Requests()) == 2 })
	w.Must("legate", "stop", flow.ID)
	for _, child := range childrenOf(w, flow.ID) {
		if child.State != api.Stopped {
			t.Errorf("a child is %s", child.State)
		}
	}
	w.Model.Use(team)
	if text := w.Done("resume", flow.ID).Text; text != "Did it.,Did it." || len(childrenOf(w, flow.ID)) != 2 {
		t.Errorf("got %q from %+v", text, childrenOf(w, flow.ID))
	}
}
