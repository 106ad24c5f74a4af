//go:build e2e

// Package dsh_test runs the plugin in real DeepSeek Harness, against a scripted model.
package dsh_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

// versionVariable names a version of DSH to run in place of the pinned one. e2e/install installs it.
const versionVariable = "LEGATE_E2E_DSH"

// TestMain keeps the worlds out of /tmp, which DSH's sandbox hides from a shell and lets its file tools write.
func TestMain(m *testing.M) {
	if err := os.Setenv("TMPDIR", "/var/tmp"); err != nil {
		panic(err)
	}
	m.Run()
}

type args = map[string]any

// world is a machine with DSH, and a script that grows as the test goes.
type world struct {
	*harness.World
	t       *testing.T
	dshHome string

	mu    sync.Mutex
	turns scripted.Turns
	steps int
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, turns: scripted.Turns{}}
	w.World = harness.New(t, func(r *scripted.Request) scripted.Reply {
		if len(r.Tools) == 0 {
			return scripted.Reply{Text: "Retry backoff"} // A title, or a summary.
		}
		w.mu.Lock()
		turns := maps.Clone(w.turns)
		w.mu.Unlock()
		return turns.Play(r)
	})
	// DSH boots some thirty times in this package, and compiles the same modules each time.
	w.Setenv("NODE_COMPILE_CACHE", filepath.Join(filepath.Dir(harness.Binary(t)), "node-cache"))
	w.dshHome = w.Getenv("DSH_HOME")
	w.WriteFile(filepath.Join(w.dshHome, "settings.yaml"), "ui-onboarding: {welcomeNoticeVersion: 2026-08-13.1}\n")
	return w
}

func (w *world) install(flags ...string) {
	w.Must("legate", append([]string{"install", "dsh"}, flags...)...)
}

func (w *world) addECC() {
	w.Must("legate", "pack", "add", harness.Tool(w.t, "ecc/ecc.tgz"), "--name", "ecc")
}

// on scripts the replies of whichever agent is told the phrase, and returns the phrase.
func (w *world) on(phrase string, replies ...scripted.Script) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.turns[phrase] = replies
	return phrase
}

// step makes a message on which the model makes the calls together, and then repeats their results.
func (w *world) step(calls ...scripted.Call) string {
	w.steps++
	return w.on(fmt.Sprintf("step-%d.", w.steps), scripted.Always(scripted.Do(calls...)), scripted.Echo)
}

// request waits for a model request that fits, and returns the first.
func (w *world) request(what string, fits func(*scripted.Request) bool) (found *scripted.Request) {
	w.t.Helper()
	w.Eventually(what, func() bool {
		requests := w.Model.Requests()
		i := slices.IndexFunc(requests, func(r *scripted.Request) bool { return len(r.Tools) > 0 && fits(r) })
		if i >= 0 {
			found = requests[i]
		}
		return i >= 0
	})
	return found
}

// told returns the first request of an agent that was told the phrase.
func (w *world) told(phrase string) *scripted.Request {
	w.t.Helper()
	return w.request("a model to be told "+phrase, func(r *scripted.Request) bool { return r.Said(scripted.User, phrase) })
}

// results waits for the results of the calls that a step made.
func (w *world) results(step string) []string {
	w.t.Helper()
	return w.request("the results of "+step, func(r *scripted.Request) bool {
		return r.Said(scripted.User, step) && len(r.Results()) > 0 && len(r.Messages) > len(w.told(step).Messages)
	}).Results()
}

// dsh is the path of the program.
func (w *world) dsh() string {
	if version := os.Getenv(versionVariable); version != "" {
		return harness.Tool(w.t, "dsh-"+version+"/node_modules/.bin/dsh")
	}
	return harness.Tool(w.t, "bin/dsh")
}

// dshEnviron is DSH's environment, which loads the test's stand-in if it has one.
func (w *world) dshEnviron() []string {
	version := standInOf(w.t)
	if version == "" {
		return w.Environ()
	}
	loader, err := filepath.Abs("standin/register.js")
	w.check(err)
	return append(w.Environ(), "DSH_STAND_IN="+version, fmt.Sprintf("NODE_OPTIONS=--import=%q", loader))
}

func (w *world) headless(task string) harness.Output {
	w.t.Helper()
	cmd := w.Command(w.dsh(), "--profile", "headless", task)
	cmd.Env = w.dshEnviron()
	output := w.Output(cmd)
	if output.Code != 0 {
		w.t.Fatalf("dsh: %v", output)
	}
	return output
}

func call(name string, arguments args) scripted.Call {
	return scripted.Call{Name: name, Args: arguments}
}

// web is a running `dsh web`.
type web struct {
	*world
	cmd      *exec.Cmd
	url, log string
	// entry is the address that DSH prints. A version with a login puts a token in it, which client has used.
	entry  string
	client *http.Client
}

func (w *world) startWeb() *web {
	w.t.Helper()
	log, err := os.CreateTemp(w.Root, "dsh-*.log")
	w.check(err)
	defer func() { _ = log.Close() }()
	// It lives as long as the test, which World.Command would not let it.
	d := &web{world: w, cmd: exec.Command(w.dsh(), "web", "--no-open", "--port", "0"), log: log.Name()}
	d.cmd.Dir, d.cmd.Env, d.cmd.Stdout, d.cmd.Stderr = w.Dir, w.dshEnviron(), log, log
	w.check(d.cmd.Start())
	w.t.Cleanup(func() {
		d.end(syscall.SIGTERM)
		if w.t.Failed() {
			w.t.Logf("DSH said:\n%s", w.ReadFile(d.log))
		}
	})
	ready := regexp.MustCompile(`((http://127\.0\.0\.1:\d+)\S*)\s`)
	w.Eventually("DSH to listen", func() bool { return ready.MatchString(w.ReadFile(d.log)) })
	match := ready.FindStringSubmatch(w.ReadFile(d.log))
	jar, err := cookiejar.New(nil)
	w.check(err)
	d.entry, d.url, d.client = match[1], match[2], &http.Client{Jar: jar}
	page, err := d.client.Get(d.entry)
	w.check(err)
	w.check(page.Body.Close())
	return d
}

func (d *web) end(signal syscall.Signal) {
	_ = d.cmd.Process.Signal(signal) // It may have ended already.
	_ = d.cmd.Wait()
}

// rpc calls DSH as its own page does.
func (d *web) rpc(method string, payload args, value any) {
	d.t.Helper()
	body, err := json.Marshal(args{"type": "client-request", "rpcId": "test", "method": method, "payload": payload})
	d.check(err)
	response, err := d.client.Post(d.url+"/api/"+method, "application/json", bytes.NewReader(body))
	d.check(err)
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Result struct {
			OK           bool
			Value, Error json.RawMessage
		}
	}
	d.check(json.NewDecoder(response.Body).Decode(&reply))
	if !reply.Result.OK {
		d.t.Fatalf("%s: %s", method, reply.Result.Error)
	}
	if value != nil {
		d.check(json.Unmarshal(reply.Result.Value, value))
	}
}

// conversation is a session of DSH's web profile.
type conversation struct {
	*web
	id string
}

// open starts a conversation, on the default preset unless one is named.
func (d *web) open(preset ...string) *conversation {
	d.t.Helper()
	request := args{"cwd": d.Dir}
	if len(preset) > 0 {
		request["agentPreset"] = preset[0]
	}
	var created struct{ SessionID string }
	d.rpc("session.create", request, &created)
	return &conversation{d, created.SessionID}
}

func (c *conversation) say(text string) string {
	c.t.Helper()
	c.rpc("session.prompt", args{"sessionId": c.id, "mode": "queue", "content": []args{{"type": "text", "text": text}}}, nil)
	return text
}

// calls has the conversation's model make the calls together, and returns their results.
func (c *conversation) calls(calls ...scripted.Call) []string {
	c.t.Helper()
	return c.results(c.say(c.step(calls...)))
}

func (c *conversation) call(name string, arguments args) string {
	c.t.Helper()
	return c.calls(call(name, arguments))[0]
}

// idle waits until the conversation's turn has ended.
func (c *conversation) idle() {
	c.t.Helper()
	c.Eventually("the conversation to idle", func() bool {
		var list struct {
			Items []struct {
				SessionID string
				Running   bool
			}
		}
		c.rpc("session.list", args{}, &list)
		for _, item := range list.Items {
			if item.SessionID == c.id {
				return !item.Running
			}
		}
		return false
	})
}

// requests returns those of the conversation's own model.
func (c *conversation) requests() []*scripted.Request {
	return slices.DeleteFunc(c.Model.Requests(), func(r *scripted.Request) bool { return len(r.Tools) == 0 || session(r) != c.id })
}

func session(r *scripted.Request) string { return r.Header.Get("x-deepseek-harness-session-id") }

// childIn returns the id of the child that a tool's result is about.
func (w *world) childIn(result string) string {
	w.t.Helper()
	match := regexp.MustCompile(`child (\w+) `).FindStringSubmatch(result)
	if match == nil {
		w.t.Fatalf("no child in: %s", result)
	}
	return match[1]
}

// expect fails unless the text holds each part, and none of those that start with "!".
func (w *world) expect(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(text, part) == absent {
			w.t.Fatalf("holding %q should be %v in:\n%.6000s", part, !absent, text)
		}
	}
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func toolsOf(r *scripted.Request) string {
	return " " + strings.Join(slices.Sorted(slices.Values(r.Tools)), " ") + " "
}
