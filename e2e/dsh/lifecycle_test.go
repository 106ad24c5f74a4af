//go:build e2e

package dsh_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

func TestDSHBootsWhateverIsMissing(t *testing.T) {
	w := newWorld(t)
	program := filepath.Join(w.Root, "moved", "legate")
	w.check(os.MkdirAll(filepath.Dir(program), 0o700))
	w.Must("cp", harness.Binary(t), program)
	w.Must(program, "install", "dsh", "--orchestrator")

	patch := w.WriteFile(filepath.Join(w.dshHome, "cordis.patch.yml"),
		"[{id: skill, disabled: true}, {id: skill-filesystem, disabled: true}, {id: tool-skill, disabled: true}]")
	w.expect(w.headless("without-a-service").Stderr, "the skill catalog is off: this DSH has no skills service")
	w.expect(toolsOf(w.told("without-a-service")), " delegate ")
	w.check(os.Remove(patch))

	w.check(os.RemoveAll(w.Paths.State))
	w.WriteFile(w.Paths.State, "a file, where the daemon needs a folder")
	w.expect(w.headless(w.step(call("status", args{}))).Stdout, "Error", w.Paths.State)
	w.check(os.Remove(w.Paths.State))

	w.check(os.Remove(program))
	w.expect(w.headless("without-the-program").Stderr, "are off", "legate install dsh")
	w.expect(toolsOf(w.told("without-the-program")), " write ", "! delegate ")
	w.expect(toolsOf(w.told(w.startWeb().open().say("on-the-web"))), " write ", "! delegate ")
}

func TestUnloadingLeavesNothingAndLosesNoChild(t *testing.T) {
	w := newWorld(t)
	w.AddBuiltin("api")
	w.install("--prefer", "api")
	c := w.startWeb().open()

	c.call("status", args{})
	for _, process := range append(w.Running("legate mcp --host"), w.Running("dsh-bridge")...) {
		w.Kill(process.PID)
	}
	w.expect(c.call("delegate", args{"task": w.on("after-a-crash", scripted.Say("recovered"))}), "recovered")

	release := make(chan struct{})
	id := w.childIn(c.call("delegate", args{"agent": "api", "task": w.on("long-task", held(release, "still here")), "background": true}))
	patch := w.WriteFile(filepath.Join(w.dshHome, "profiles", "web", "cordis.patch.yml"), "- {id: legate, disabled: true}\n")
	w.Eventually("the plugin's processes to end", func() bool { return len(w.Running("legate mcp --host"))+len(w.Running("dsh-bridge")) == 0 })
	bare := w.told(c.say("unloaded"))
	w.expect(toolsOf(bare), "! delegate ", "! catalog ")
	w.expect(bare.Text(scripted.System), "!to api first")
	if _, kind := c.get("/legate/status", nil); strings.Contains(kind, "json") {
		t.Error("the route is still served")
	}

	close(release)
	w.WriteFile(patch, "[]\n")
	w.Eventually("the plugin to load again", func() bool { _, kind := c.get("/legate/status", nil); return strings.Contains(kind, "json") })
	w.expect(c.call("wait", args{"ids": []string{id}}), "still here")
}

// get returns the status and the content type of a page of DSH's.
func (d *web) get(path string, header map[string]string) (int, string) {
	d.t.Helper()
	request, err := http.NewRequest(http.MethodGet, d.url+path, nil)
	d.check(err)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = header["Host"]
	response, err := http.DefaultTransport.RoundTrip(request)
	d.check(err)
	_ = response.Body.Close()
	return response.StatusCode, response.Header.Get("Content-Type")
}

func TestSwitchingFromAnOldPluginAndBack(t *testing.T) {
	w := newWorld(t)
	old := filepath.Join(w.Root, "old")
	w.WriteFile(filepath.Join(old, "package.json"),
		`{"name": "dsh-plugin-product-subagents", "version": "1.0.0", "type": "module", "main": "index.js", "dsh": {"bundle": {"patch": "./cordis.patch.yml"}}}`)
	w.WriteFile(filepath.Join(old, "cordis.patch.yml"), "- insert: [{id: product-subagents, name: dsh-plugin-product-subagents}]\n")
	w.WriteFile(filepath.Join(old, "index.js"), "export function apply() { console.error('the old plugin ran') }\n")
	w.WriteFile(filepath.Join(w.dshHome, "dsh-paoding.config.yml"), "main_agent_display_name: Cook\n")
	w.Must(w.dsh(), "plugin", "--profile", "headless", "add", old, "--offline")
	w.expect(w.headless("before").Stderr, "the old plugin ran")
	profile := filepath.Join(w.dshHome, "profiles", "headless")
	files := func() string {
		return w.Must("sh", "-c", `cd "$0" && find . | sort && cat package.json cordis.patch.yml`, profile)
	}
	before := files()

	w.expect(w.Legate("install", "dsh", "--profile", "headless").Stderr, "dsh-plugin-product-subagents", "--replace", "--ecc")
	w.install("--profile", "headless", "--replace", "--orchestrator")
	w.expect(w.headless("switched").Stderr, "!the old plugin ran")
	w.expect(w.told("switched").Text(scripted.System), "You are Cook")

	w.Must("legate", "uninstall", "dsh")
	if after := files(); after != before {
		t.Errorf("the profile was:\n%s\nand is:\n%s", before, after)
	}
	w.expect(w.headless("back").Stderr, "the old plugin ran")
	w.expect(toolsOf(w.told("back")), "! delegate ")

	// DSH's own package manager keeps the plugin.
	w.install("--profile", "headless")
	w.Must(w.dsh(), "plugin", "--profile", "headless", "remove", "dsh-plugin-product-subagents")
	w.headless("after-pnpm")
	w.expect(toolsOf(w.told("after-pnpm")), " delegate ")
}
