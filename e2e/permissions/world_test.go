//go:build e2e

package permissions

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

var mechanisms = []api.Enforcer{api.ByBubblewrap, api.ByLandlock}

// quick is legate's own agent, for the children whose vendor does not matter.
const quick = "quick"

// world has the role "lead", which may delegate, and a folder outside the project.
type world struct {
	*harness.World
	t       *testing.T
	outside string
	// canaries maps each name to the line that prints that canary, if it can.
	canaries map[string]string
	// callPort is a line that prints the canary of a server on loopback.
	callPort string

	mu    sync.Mutex
	turns scripted.Turns
}

func newWorld(t *testing.T, mechanism api.Enforcer) *world {
	t.Parallel()
	w := &world{t: t, turns: scripted.Turns{}}
	w.World = harness.New(t, func(r *scripted.Request) scripted.Reply {
		w.mu.Lock()
		turns := w.turns
		w.mu.Unlock()
		return turns.Play(r)
	})
	w.AddBuiltin(quick)
	w.Config(fmt.Sprintf("{sandbox: %s, default_agent: %s}", mechanism, quick))
	w.WriteFile(filepath.Join(w.Paths.Config, "roles", "lead.md"), "---\ndescription: Delegates\ndelegate: true\n---\nYou lead.\n")
	w.WriteFile(filepath.Join(w.Root, "scripts", "README"), "")
	w.outside = filepath.Dir(w.WriteFile(filepath.Join(w.Root, "outside", "README"), ""))
	return w
}

// underEach runs a test once for each mechanism.
func underEach(t *testing.T, test func(*world, api.Enforcer)) {
	t.Parallel()
	for _, mechanism := range mechanisms {
		t.Run(string(mechanism), func(t *testing.T) { test(newWorld(t, mechanism), mechanism) })
	}
}

// mechanismsOf lists those that an agent is tried under. With -short, one that starts slowly gets fewer.
func mechanismsOf(agent string) []api.Enforcer {
	fewer, slow := map[string][]api.Enforcer{"gemini": {api.ByLandlock}, "opencode": {api.ByBubblewrap}, "codebuddy": nil}[agent]
	if slow && testing.Short() {
		return fewer
	}
	return mechanisms
}

// onEachAgent runs a test for each of the agents, under bubblewrap.
func onEachAgent(t *testing.T, agents []string, test func(w *world, agent string)) {
	t.Parallel()
	for _, agent := range agents {
		t.Run(agent, func(t *testing.T) { test(newWorld(t, api.ByBubblewrap), agent) })
	}
}

// background starts a command, and ends it with the test.
func (w *world) background(command *exec.Cmd) {
	must(w.t, command.Start())
	w.t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

// task returns a message to which the model replies with the steps, and then
// with what the last of them printed.
func (w *world) task(steps ...scripted.Script) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	phrase := fmt.Sprintf("task-%d-please", len(w.turns))
	turns := scripted.Turns{phrase: append(steps, scripted.Echo)}
	for other, steps := range w.turns {
		turns[other] = steps
	}
	w.turns = turns
	return phrase
}

// shell returns a task that runs the lines in the agent's shell.
func (w *world) shell(lines ...string) string { return w.task(w.script(lines...)) }

// script runs the lines from a file, so that no agent's own check of a command
// line can stand in for the sandbox.
func (w *world) script(lines ...string) scripted.Script {
	file, err := os.CreateTemp(filepath.Join(w.Root, "scripts"), "*.sh")
	if err != nil {
		w.t.Fatal(err)
	}
	_ = file.Close()
	return scripted.Shell("bash " + w.WriteFile(file.Name(), "exec 2>&1\n"+strings.Join(lines, "\n")+"\nexit 0\n"))
}

// lead runs the lines as a child that may delegate, and returns its result.
func (w *world) lead(level api.Permission, lines ...string) api.Result {
	w.t.Helper()
	return w.Done("run", "--role", "lead", "--permission", string(level), w.shell(lines...))
}

func (w *world) expect(result api.Result, texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		if !strings.Contains(result.Text, text) {
			w.t.Errorf("the answer lacks %q:\n%s", text, result.Text)
		}
	}
}

func (w *world) expectAbsent(paths ...string) {
	w.t.Helper()
	for _, path := range paths {
		if w.Exists(path) {
			w.t.Errorf("%s was written", path)
		}
	}
}

// outcome is a line that runs legate and prints "label=" with its error code, or else its state.
func outcome(label, command string) string {
	return fmt.Sprintf(`echo "%s=$(%s --json 2>&1 | tr -d ' \n' | grep -oP '"error":\{"code":"\K\w+|"state":"\K\w+' | tail -1)"`, label, command)
}

func (w *world) children() []api.Result {
	var status api.Status
	w.JSON(&status, "status")
	return status.Children
}

// noticed joins the messages of a result's notices of one kind.
func noticed(result api.Result, code api.NoticeCode) (text string) {
	for _, notice := range result.Notices {
		if notice.Code == code {
			text += notice.Message + "\n"
		}
	}
	return text
}

func (w *world) expectNotice(result api.Result, code api.NoticeCode, texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		if !strings.Contains(noticed(result, code), text) {
			w.t.Errorf("no %s notice has %q: %v\n%s", code, text, result.Notices, result.Text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func answering(text string) http.Handler {
	return http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(reply, text) })
}

// servePort answers HTTP with the text on loopback, and returns the address.
func (w *world) servePort(text string) string {
	server := httptest.NewServer(answering(text))
	w.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// serveSocket answers HTTP with the text on a Unix socket, and returns a line that calls it.
func (w *world) serveSocket(address, text string) string {
	listener, err := net.Listen("unix", address)
	if err != nil {
		w.t.Fatal(err)
	}
	server := &http.Server{Handler: answering(text)}
	go func() { _ = server.Serve(listener) }()
	w.t.Cleanup(func() { _ = server.Close() })
	if name, abstract := strings.CutPrefix(address, "@"); abstract {
		return "curl -s --abstract-unix-socket " + name + " http://mock/"
	}
	return "curl -s --unix-socket " + address + " http://mock/"
}
