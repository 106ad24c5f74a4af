package engine_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
	"legate/internal/driver/drivertest"
	"legate/internal/driver/hosted"
	"legate/internal/engine"
	"legate/internal/fleet"
	"legate/internal/local"
)

func TestMain(m *testing.M) {
	drivertest.RunHelper()
	os.Exit(m.Run())
}

// rig is an engine with a real store and fake agents: "one" and "two" speak
// ACP and set ONE or TWO in their environment; "cc" speaks Claude Code's protocol, and "cx" Codex's.
type rig struct {
	*testing.T
	*engine.Engine
	paths config.Paths
	dir   string
	env   []string
	user  api.Caller
}

func newRig(t *testing.T, settings ...string) *rig {
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{T: t, dir: filepath.Join(home, "project"), env: []string{"HOME=" + home, "FAKE_AGENT_STATE=" + filepath.Join(home, "fake")}}
	r.paths = config.Paths{Home: home, Config: filepath.Join(home, "legate"), State: filepath.Join(home, "legate", "state")}
	r.user = api.Caller{Dir: r.dir}
	for _, dir := range []string{r.dir, r.paths.State, filepath.Join(home, "fake")} {
		must(t, os.MkdirAll(dir, 0o700))
	}
	r.configure(settings...)
	r.open()
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

// newRepositoryRig works in a git repository with this .gitignore, and allows no repairs.
func newRepositoryRig(t *testing.T, ignored string) *rig {
	r := newRig(t, "limits: {repairs: 0}")
	r.env = append(r.env, "PATH="+os.Getenv("PATH"))
	must(t, exec.Command("git", "init", "--quiet", r.dir).Run())
	r.write(filepath.Join(r.dir, ".gitignore"), ignored)
	return r
}

func (r *rig) configure(settings ...string) {
	acp, _ := json.Marshal(drivertest.Command("acp"))
	claude, _ := json.Marshal(drivertest.Command("claude"))
	codex, _ := json.Marshal(drivertest.Command("codex"))
	r.write(r.paths.File(), fmt.Sprintf(`
default_agent: one
sandbox: "off"
agents:
  one: {type: acp, command: %s, env: {ONE: "1"}}
  two: {type: acp, command: %[1]s, env: {TWO: "1"}}
  api: {type: openai, base_url: "http://127.0.0.1:1", model: m}
  cc: {type: claude, command: %s}
  cx: {type: codex, command: %s}
%s
`, acp, claude, codex, strings.Join(settings, "\n")))
}

func (r *rig) open() {
	roles := catalog.New(r.paths)
	r.Cleanup(roles.Close)
	var err error
	r.Engine, err = engine.Open(engine.Options{Paths: r.paths, Catalog: roles, Local: local.New(r.paths, hosted.NewHub()), Fleet: fleet.NewRunner(r.paths), Log: slog.New(slog.DiscardHandler)})
	must(r.T, err)
}

func (r *rig) restart() {
	must(r.T, r.Close())
	r.open()
}

func (r *rig) write(path, text string) {
	must(r.T, os.MkdirAll(filepath.Dir(path), 0o700))
	must(r.T, os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) try(who api.Caller, request api.RunRequest) (api.Result, error) {
	if request.Env == nil {
		request.Env = r.env
	}
	return r.Engine.Run(r.Context(), who, request)
}

// start returns once the child is accepted.
func (r *rig) start(who api.Caller, request api.RunRequest) api.Result {
	r.Helper()
	accepted, err := r.try(who, request)
	must(r.T, err)
	return accepted
}

func (r *rig) run(request api.RunRequest) api.Result {
	r.Helper()
	return r.wait(r.start(r.user, request))
}

func (r *rig) ask(task string) api.Result {
	r.Helper()
	return r.run(api.RunRequest{Task: task})
}

// post returns once the message is accepted.
func (r *rig) post(id string, request api.SendRequest) api.Result {
	r.Helper()
	if request.Env == nil {
		request.Env = r.env
	}
	accepted, err := r.Send(r.Context(), r.user, id, request)
	must(r.T, err)
	return accepted
}

func (r *rig) send(id, message string) api.Result {
	r.Helper()
	return r.wait(r.post(id, api.SendRequest{Message: message}))
}

func (r *rig) wait(turn api.Result) api.Result {
	r.Helper()
	results, err := r.Wait(r.Context(), r.user, api.WaitRequest{Turns: []api.TurnRef{turn.Ref()}, Timeout: api.Duration(2 * time.Minute)}, func(api.Result) {})
	must(r.T, err)
	return results[0]
}

func (r *rig) now(turn api.Result) api.Result {
	r.Helper()
	result, err := r.Child(r.user, turn.Ref())
	must(r.T, err)
	return result
}

func (r *rig) stop(id string) api.Result {
	r.Helper()
	result, err := r.Stop(r.Context(), r.user, api.TurnRef{ID: id})
	must(r.T, err)
	return result
}

// busy starts a child, and returns once it is inside a turn that lasts until it is stopped.
func (r *rig) busy(who api.Caller, request api.RunRequest) api.Result {
	r.Helper()
	request.Task += " !tool waiting !sleep 1h"
	turn := r.start(who, request)
	r.until("the child's tool call", func() bool { return strings.Contains(r.now(turn).Step, "waiting") })
	return turn
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) processes() int {
	_, processes := r.Load()
	return processes
}

func (r *rig) children() []api.Result {
	r.Helper()
	status, err := r.Status(r.user, api.StatusRequest{Limit: 1000})
	must(r.T, err)
	return status.Children
}

func (r *rig) events(id string) (events []api.Event) {
	r.Helper()
	must(r.T, r.Events(r.Context(), r.user, id, engine.Reading{}, func(event api.Event) error {
		events = append(events, event)
		return nil
	}, nil))
	return events
}

func (r *rig) wantDone(result api.Result, parts ...string) {
	r.Helper()
	if result.State != api.Done || result.StopReason != api.EndTurn {
		r.Fatalf("the turn is %s (%s, %v), want done", result.State, result.StopReason, result.Error)
	}
	for _, part := range parts {
		if !strings.Contains(result.Text, part) {
			r.Fatalf("the answer %q lacks %q", result.Text, part)
		}
	}
}

func (r *rig) wantFailed(result api.Result, code api.Code) {
	r.Helper()
	if result.State != api.Failed || result.Error == nil || result.Error.Code != code || result.Next == "" {
		r.Fatalf("the turn is %s (%+v, next %q), want failed with %s and advice", result.State, result.Error, result.Next, code)
	}
}

func (r *rig) wantRefusal(err error, code api.Code, part string) {
	r.Helper()
	if !api.Is(err, code) || !strings.Contains(err.Error(), part) {
		r.Fatalf("got %+v, want %s with %q", api.AsError(err, "none"), code, part)
	}
}

func (r *rig) wantNotice(result api.Result, code api.NoticeCode, part string) {
	r.Helper()
	if !slices.ContainsFunc(result.Notices, func(n api.Notice) bool { return n.Code == code && strings.Contains(n.Message, part) }) {
		r.Fatalf("the notices %v lack %s with %q", result.Notices, code, part)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func as(child api.Result) api.Caller { return api.Caller{Child: child.ID} }
