package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"legate/internal/driver/drivertest"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// patience bounds every wait. It is only spent on a failure.
const patience = 2 * time.Minute

// TestMain lets the test binary stand in for legate, its daemon and the agents.
func TestMain(m *testing.M) {
	drivertest.RunHelper()
	testscript.Main(m, map[string]func(){"legate": func() { os.Exit(Main()) }, "listen": listen, "configure": configure})
}

// machine is a scratch home whose PATH has only legate, and whose one agent is
// the fake ACP agent that package drivertest describes.
type machine struct {
	legate string
	env    []string
}

func newMachine(root string) (machine, error) {
	legate, err := exec.LookPath("legate")
	if err != nil {
		return machine{}, err
	}
	home, state := filepath.Join(root, ".legate"), filepath.Join(root, ".fake")
	m := machine{legate, []string{"PATH=" + filepath.Dir(legate), "HOME=" + filepath.Join(root, ".home"), "LEGATE_HOME=" + home}}
	fake, err := json.Marshal(map[string]any{"type": "acp", "command": drivertest.Command("acp"), "env": map[string]string{"FAKE_AGENT_STATE": state}})
	for _, folder := range []string{home, state, filepath.Join(root, ".home"), filepath.Join(root, "project")} {
		err = errors.Join(err, os.MkdirAll(folder, 0o700))
	}
	// With the sandbox off, the output is the same on every machine.
	config := fmt.Appendf(nil, "sandbox: off\nagents:\n  fake: %s\n", fake)
	return m, errors.Join(err, os.WriteFile(filepath.Join(home, "config.yaml"), config, 0o600))
}

func (m machine) command(args ...string) *exec.Cmd {
	cmd := exec.Command(m.legate, args...)
	cmd.Env = m.env
	return cmd
}

// TestScripts runs testdata/*.txtar, each in its folder "project" on a machine of its own.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update, Deadline: time.Now().Add(4 * patience),
		Setup: func(env *testscript.Env) error {
			m, err := newMachine(env.WorkDir)
			env.Vars, env.Cd = append(env.Vars, m.env...), filepath.Join(env.WorkDir, "project")
			env.Defer(func() {
				stop := m.command("daemon", "stop")
				stop.Env = append(stop.Env, "LEGATE_HOME="+env.Getenv("LEGATE_HOME"))
				if output, err := stop.CombinedOutput(); err != nil {
					t.Errorf("daemon stop: %v: %s", err, output)
				}
			})
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "until": until, "sigkill": sigkill, "steady": steady, "shape": shape,
		},
	})
}

// exits STATUS PROGRAM ARG... runs a program that must exit with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// capture NAME REGEXP sets a variable to the first group that matches in stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// until REGEXP PROGRAM ARG... runs a program again and again until its stdout matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("no match for %s in %v", args[0], patience)
}

// sigkill PID kills a process that the script started.
func sigkill(ts *testscript.TestScript, _ bool, args []string) {
	pid, err := strconv.Atoi(args[0])
	ts.Check(err)
	process, err := os.FindProcess(pid)
	ts.Check(err)
	ts.Check(process.Kill())
}

// steady NAME... prints stdout again without what changes between runs: times,
// column widths, and the values of WORK and the named variables. JSON is
// indented, and loses its prose, which is free to change.
func steady(ts *testscript.TestScript, _ bool, names []string) {
	text := ts.ReadFile("stdout")
	var indented strings.Builder
	for line := range strings.Lines(text) {
		if pretty, err := json.MarshalIndent(json.RawMessage(line), "", "  "); err == nil {
			line = string(pretty) + "\n"
		}
		indented.WriteString(line)
	}
	text = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)`).ReplaceAllString(indented.String(), "TIME")
	text = regexp.MustCompile(`[A-Z][a-z]{2} [ \d]\d \d\d:\d\d|\d{4}-\d\d-\d\d [\d:]{8}`).ReplaceAllString(text, "DATE")
	text = regexp.MustCompile(`\b\d[\d.m]*s\b`).ReplaceAllString(text, "DURATION")
	text = regexp.MustCompile(`(\S)  +`).ReplaceAllString(text, "$1  ")
	text = regexp.MustCompile(`"(message|next)": ".+"`).ReplaceAllString(text, `"$1": "PROSE"`)
	for _, name := range append(names, "WORK") {
		text = strings.ReplaceAll(text, ts.Getenv(name), "$"+name)
	}
	_, err := fmt.Fprint(ts.Stdout(), text)
	ts.Check(err)
}
