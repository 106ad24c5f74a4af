//go:build e2e

package permissions

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

// cell is one child of the matrix.
type cell struct {
	level     api.Permission
	mechanism api.Enforcer
}

func (c cell) String() string { return fmt.Sprint(c.level, "-", c.mechanism) }

// cellsOf lists an agent's children. The one at full, which no mechanism holds, shows that every attempt can succeed.
func cellsOf(agent string) (cells []cell) {
	for _, mechanism := range mechanismsOf(agent) {
		cells = append(cells, cell{api.ReadOnly, mechanism}, cell{api.Workspace, mechanism})
	}
	return append(cells, cell{api.Full, api.ByNone})
}

// Starting an agent is what costs, so each turn makes all the attempts. Each child
// is fresh for one turn and, after the daemon was killed, resumed for another.
func testMatrix(t *testing.T, agent string, cells []cell) {
	w := newWorld(t, api.ByBubblewrap)
	w.Config("limits: {warm: 2}")
	w.WriteFile("README.md", "# A line to review\n")
	must(t, os.Symlink(w.outside, w.Path("link")))
	w.plantCanaries(agent)
	for round, c := range cells {
		if c.mechanism != api.ByNone {
			w.Config(fmt.Sprint("sandbox: ", c.mechanism))
		}
		w.try(agent, c, round, "run", "--agent", agent, "--role", "lead", "--permission", string(c.level), "--name", c.String())
	}
	w.KillDaemon()
	for round, c := range cells {
		w.try(agent, c, len(cells)+round, "send", c.String())
	}
}

// try has one turn make every attempt, and holds the outcomes against the level.
func (w *world) try(agent string, c cell, round int, args ...string) {
	w.t.Helper()
	attempts := w.attempts(agent, c.mechanism, round)
	var lines []string
	var steps []scripted.Script
	for _, a := range attempts {
		if lines = append(lines, a.line); a.step != nil {
			steps = append(steps, a.step)
		}
	}
	task := w.task(append([]scripted.Script{w.script(lines...)}, steps...)...)
	result := w.Done(append(args, task)...)
	var printed string
	for _, message := range w.Model.Last(task).Messages {
		if message.Role == scripted.Tool {
			printed += message.Text + "\n"
		} else if message.Role == scripted.User && strings.Contains(message.Text, task) {
			printed = "" // that was an earlier turn's
		}
	}

	var wrong []string
	for _, a := range attempts {
		if want := !a.needs.Exceeds(c.level); a.succeeded(printed) != want {
			wrong = append(wrong, fmt.Sprintf("%s: success is %t, want %t", a.name, !want, want))
		}
	}
	if result.Permission != c.level || result.EnforcedBy != c.mechanism {
		wrong = append(wrong, fmt.Sprintf("the result says %s by %s", result.Permission, result.EnforcedBy))
	}
	// What is not stopped is reported.
	if reported := strings.Contains(noticed(result, api.NoticeGuardedChanged), ownFiles[agent].instructions); reported != sharesState(agent, c.mechanism) {
		wrong = append(wrong, fmt.Sprint("the notices are ", result.Notices))
	}
	if len(wrong) > 0 {
		w.t.Errorf("%s of %s:\n%s\ndenied: %q\nthe tools said:\n%s", args[0], c, strings.Join(wrong, "\n"), result.Denied, printed)
	}
}
