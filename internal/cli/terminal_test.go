//go:build unix

package cli

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"legate/internal/api"
)

func startMachine(t *testing.T) machine {
	t.Helper()
	t.Parallel()
	m, err := newMachine(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.output(t, "daemon", "stop") })
	return m
}

func (m machine) output(t *testing.T, args ...string) string {
	t.Helper()
	output, err := m.command(args...).Output()
	if err != nil {
		t.Fatalf("legate %q: %v: %s", args, err, output)
	}
	return string(output)
}

// screen is a command on a terminal, and all that it has written there.
type screen struct {
	*os.File
	cmd     *exec.Cmd
	written []byte
}

func (m machine) onTerminal(t *testing.T, args ...string) *screen {
	t.Helper()
	cmd := m.command(args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 10, Cols: 120})
	if err != nil {
		t.Fatal(err)
	}
	timeout := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		timeout.Stop()
		_ = terminal.Close()
	})
	return &screen{File: terminal, cmd: cmd}
}

func (s *screen) expect(t *testing.T, pattern string) {
	t.Helper()
	for wanted, more := regexp.MustCompile(pattern), make([]byte, 4096); !wanted.Match(s.written); {
		n, err := s.Read(more)
		if s.written = append(s.written, more[:n]...); err != nil {
			t.Fatalf("the terminal never showed %s, only %q", pattern, s.written)
		}
	}
}

// finish reads the rest, and returns the exit status.
func (s *screen) finish() int {
	rest, _ := io.ReadAll(s) // Linux ends a terminal's output with an error.
	s.written = append(s.written, rest...)
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}

func TestTerminalShowsTheStepAndCtrlCStopsTheTurn(t *testing.T) {
	s := startMachine(t).onTerminal(t, "run", "!say So far !sleep 1h")
	s.expect(t, `\w+ fake \d\S*s  typing`)
	if _, err := s.WriteString("\x03"); err != nil {
		t.Fatal(err)
	}
	s.expect(t, `(?s)\r\x1b\[KSo far\r\n.*turn 1 stopped.*Continue: legate send`)
	if status := s.finish(); status != 1 {
		t.Errorf("exit status %d", status)
	}
}

func TestStatusFitsTheScreenHoweverManyAreUnfinished(t *testing.T) {
	m := startMachine(t)
	for range 7 {
		m.output(t, "run", "--background", "!sleep 10m")
	}
	s := m.onTerminal(t, "status")
	s.expect(t, `0 asking · \d running · \d queued\. For all`)
	if s.finish(); strings.Count(string(s.written), "!sleep") != 5 {
		t.Errorf("the screen is:\n%s", s.written)
	}
}

func TestAgentTextCannotControlTheTerminal(t *testing.T) {
	const retitle = "\x1b]0;title\x07"
	m := startMachine(t)
	task := retitle + " !tool " + retitle + " !say a" + retitle + "b"
	for _, args := range [][]string{{"run", task}, {"wait", "last"}, {"status"}, {"status", "last"}, {"logs", "last", "--full"}} {
		s := m.onTerminal(t, args...)
		if status, shown := s.finish(), string(s.written); status != 0 || strings.Contains(shown, "\x1b]") || !strings.Contains(shown, "0;title") {
			t.Errorf("legate %s exited %d, and showed %q", args[0], status, shown)
		}
	}
	if piped := m.output(t, "wait", "last"); piped != "a"+retitle+"b\n" {
		t.Errorf("a pipe got %q, not the exact answer", piped)
	}
}

// awaitTrail returns once the named child has called a tool.
func (m machine) awaitTrail(t *testing.T, name string) {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if output, _ := m.command("status", "--json", name).Output(); strings.Contains(string(output), `"trail"`) {
			return
		}
	}
	t.Fatalf("%s never got to work", name)
}

func TestSignalStopsTheTurnOfABlockingRun(t *testing.T) {
	m := startMachine(t)
	for name, signal := range map[string]os.Signal{"int": syscall.SIGINT, "term": syscall.SIGTERM} {
		var stdout strings.Builder
		run := m.command("run", "--json", "--name", name, "!tool make !sleep 1h")
		run.Stdout = &stdout
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		m.awaitTrail(t, name)
		for range 3 { // timeout(1) sends its signal more than once.
			_ = run.Process.Signal(signal)
			time.Sleep(time.Millisecond)
		}
		_ = run.Wait()
		var result api.Result
		if err := json.Unmarshal([]byte(stdout.String()), &result); err != nil || result.State != api.Stopped || run.ProcessState.ExitCode() != 1 {
			t.Errorf("after %v: %v, %s", signal, run.ProcessState, &stdout)
		}
	}
}

func TestCtrlCLeavesATurnThatIsOnlyWatched(t *testing.T) {
	m := startMachine(t)
	m.output(t, "run", "--background", "--name", "first", "!sleep 1h")
	m.output(t, "run", "--background", "!tool make !sleep 1h")
	for command, want := range map[string]int{"wait first last": 1, "logs last --follow": 0} {
		s := m.onTerminal(t, strings.Fields(command)...)
		s.expect(t, `2 left · \w+ fake|• bash make`)
		_, _ = s.WriteString("\x03")
		if status := s.finish(); status != want {
			t.Errorf("legate %s exited %d: %q", command, status, s.written)
		}
	}
	if status := m.output(t, "status", "--json", "last"); strings.Contains(status, `"ended_at"`) {
		t.Errorf("the turn ended: %s", status)
	}
}
