package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"legate/internal/cli"
	"legate/internal/driver/drivertest"
)

// TestMain lets the test binary stand in for legate and for the agent, so that
// the tests drive real processes and a real daemon.
func TestMain(m *testing.M) {
	drivertest.RunHelper()
	if len(os.Args) > 1 && slices.Contains([]string{"mcp", "daemon"}, os.Args[1]) {
		os.Exit(cli.Main())
	}
	if len(os.Args) > 1 && os.Args[1] == "queue" { // As `codex queue`.
		log, _ := os.OpenFile(filepath.Join(os.Getenv("HOME"), "queued"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		_, _ = fmt.Fprintln(log, os.Args[2:])
		return
	}
	_ = flag.Set("rapid.seed", "1") // The command line can still give another.
	m.Run()
}

const patience = 2 * time.Minute

type object = map[string]any

// machine is a home with a project in it, and the one agent "fake".
type machine struct {
	t             testing.TB
	root, project string
	env           []string
}

func newMachine(t testing.TB, moreConfig string) *machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := &machine{t: t, root: root, project: filepath.Join(root, "project"), env: []string{
		"HOME=" + root, "LEGATE_HOME=" + filepath.Join(root, "legate"), "PATH=" + filepath.Join(root, "bin"),
		"FAKE_AGENT_STATE=" + filepath.Join(root, "fake"),
	}}
	must(t, os.Mkdir(m.project, 0o700))
	must(t, os.Mkdir(filepath.Join(root, "fake"), 0o700))
	m.write("legate/config.yaml", fmt.Sprintf("sandbox: off\nagents: {fake: {type: acp, command: %s}}\n%s", encode(drivertest.Command("acp")), moreConfig))
	t.Cleanup(func() {
		m.write("legate/config.yaml", "")
		if output, err := m.legate("daemon", "stop").CombinedOutput(); err != nil {
			t.Errorf("daemon stop: %v: %s", err, output)
		}
	})
	return m
}

func (m *machine) write(name, text string) {
	m.t.Helper()
	path := filepath.Join(m.root, name)
	must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(m.t, os.WriteFile(path, []byte(text), 0o600))
}

func (m *machine) legate(args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(m.t, err)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	m.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.Env = m.project, m.env
	return cmd
}

// host is the other end of one `legate mcp`.
type host struct {
	t      testing.TB
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	lastID int
}

func (m *machine) start(args ...string) *host {
	m.t.Helper()
	cmd := m.legate(args...)
	in, err := cmd.StdinPipe()
	must(m.t, err)
	out, err := cmd.StdoutPipe()
	must(m.t, err)
	must(m.t, cmd.Start())
	m.t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	return &host{t: m.t, cmd: cmd, in: in, out: bufio.NewReader(out)}
}

// connect starts a server and greets it.
func (m *machine) connect(flags ...string) *host {
	m.t.Helper()
	h := m.start(append([]string{"mcp"}, flags...)...)
	h.greet("editor")
	return h
}

func (h *host) greet(name string) {
	h.t.Helper()
	h.answer(h.request("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": name, "version": "1"}}))
	h.notify("notifications/initialized", object{})
}

func (h *host) write(line string) {
	h.t.Helper()
	_, err := io.WriteString(h.in, line+"\n")
	must(h.t, err)
}

// read fails on anything but protocol.
func (h *host) read() gjson.Result {
	h.t.Helper()
	line, err := h.out.ReadString('\n')
	if err != nil || !gjson.Valid(line) || gjson.Get(line, "jsonrpc").Str != "2.0" {
		h.t.Fatalf("the server wrote %q (%v)", line, err)
	}
	return gjson.Parse(line[:len(line)-1])
}

func (h *host) notify(method string, params object) {
	h.write(encode(object{"jsonrpc": "2.0", "method": method, "params": params}))
}

func (h *host) request(method string, params object) int {
	h.lastID++
	h.write(encode(object{"jsonrpc": "2.0", "id": h.lastID, "method": method, "params": params}))
	return h.lastID
}

// answer skips every message before the request's result.
func (h *host) answer(id int) gjson.Result {
	h.t.Helper()
	for {
		if message := h.read(); message.Get("id").Int() == int64(id) {
			return message.Get("result")
		}
	}
}

// call returns a tool's structured result.
func (h *host) call(tool string, args object) gjson.Result {
	h.t.Helper()
	return h.answer(h.request("tools/call", object{"name": tool, "arguments": args})).Get("structuredContent")
}

// leave ends the input, and returns whatever the server still wrote.
func (h *host) leave() string {
	h.t.Helper()
	must(h.t, h.in.Close())
	rest, err := io.ReadAll(h.out)
	must(h.t, err)
	must(h.t, h.cmd.Wait())
	return string(rest)
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect takes pairs of a path in the result and its value.
func expect(t testing.TB, result gjson.Result, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := result.Get(pair[0]).String(); got != pair[1] {
			t.Fatalf("%s is %q, want %q, in %.2000s", pair[0], got, pair[1], result.Raw)
		}
	}
}
