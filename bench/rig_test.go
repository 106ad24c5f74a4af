//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

// answer is what the scripted model says, and what the fake agent is given to repeat.
const answer = "heron"

// rig is a world whose default agent answers at once.
type rig struct {
	*harness.World
	b *testing.B
	// fake is the command of that agent, which speaks ACP.
	fake string
}

func newRig(b *testing.B) *rig {
	r := &rig{harness.New(b, scripted.Say(answer)), b, harness.Build(b, "legate/internal/driver/drivertest/cmd/fakeagent")}
	r.Config(fmt.Sprintf("{default_agent: fake, agents: {fake: {type: acp, command: [%q]}}}", r.fake))
	return r
}

// timed returns the milliseconds from a program's start to its exit. It has to
// succeed, and to print the wanted text.
func (r *rig) timed(want, program string, args ...string) float64 {
	r.b.Helper()
	cmd := r.Command(program, args...)
	start := time.Now()
	output := r.Output(cmd)
	took := since(start)
	if output.Code != 0 || !strings.Contains(output.Stdout, want) {
		r.b.Fatalf("%s %q: want %q, got %v", program, args, want, output)
	}
	return took
}

// newChild times a whole `legate run`.
func (r *rig) newChild() float64 { return r.timed(answer, "legate", "run", answer) }

// followUps starts a readonly child, and returns a function that times a whole
// `legate send`. The same process has to answer each.
func (r *rig) followUps() func() float64 {
	child := r.Done("run", "--permission", "readonly", "!pid")
	r.settle()
	return func() float64 { return r.timed(child.Text, "legate", "send", child.ID, "!pid") }
}

// settle waits until the world's processes use under a sixth of a core, so that
// the next command competes with none. It returns the milliseconds for which they were busy.
func (r *rig) settle() float64 {
	const window, longest, tickMilliseconds = 200 * time.Millisecond, 8 * time.Second, 10
	start := time.Now()
	for before := r.ticks(); time.Since(start) < longest; {
		busy := since(start)
		time.Sleep(window)
		after := r.ticks()
		used := float64(after-before) * tickMilliseconds
		if used >= 0 && used < (since(start)-busy)/6 { // An exit lowers the sum.
			return busy
		}
		before = after
	}
	return since(start)
}

// ticks sums the processor time of the world's processes.
func (r *rig) ticks() (sum int) {
	for _, process := range r.Processes() {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.PID)) // The process may be gone.
		if fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:])); len(fields) > 12 {
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			sum += user + system
		}
	}
	return sum
}

func (r *rig) stopDaemon() {
	r.Must("legate", "daemon", "stop")
	r.Eventually("the daemon to go", func() bool { return len(r.Processes()) == 0 })
}

// daemonMemory reads "VmRSS", the resident size, or "VmHWM", its peak, in megabytes.
func (r *rig) daemonMemory(field string) float64 {
	return megabytes(r.b, fmt.Sprintf("%d/status", r.DaemonPID()), field)
}

// inTurn takes a reading from each function in each round, so that a drift of
// the machine touches all alike. One more round comes first, and is dropped.
func inTurn(rounds int, readings ...func() float64) []samples {
	series := make([]samples, len(readings))
	for round := range rounds + 1 {
		for i, read := range readings {
			if value := read(); round > 0 {
				series[i] = append(series[i], value)
			}
		}
	}
	return series
}

func since(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }

func procText(b *testing.B, file string) string {
	data, err := os.ReadFile("/proc/" + file)
	check(b, err)
	return string(data)
}

func procWords(b *testing.B, file string) []string { return strings.Fields(procText(b, file)) }

// procField reads from a file of "name: value" lines.
func procField(b *testing.B, file, name string) string {
	for line := range strings.Lines(procText(b, file)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return "unknown"
}

func megabytes(b *testing.B, file, name string) float64 {
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(procField(b, file, name), " kB"), 64)
	check(b, err)
	return kibibytes * 1024 / 1e6
}
