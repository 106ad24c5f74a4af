//go:build e2e && linux

package bench

import (
	"fmt"
	"strings"
	"testing"
)

// againstPeer gives legate and acpx the same instant agent. Each keeps one
// process of it alive for the follow-ups.
func againstPeer(b *testing.B) []row {
	const rounds = 7
	ours, theirs := newRig(b), newRig(b)
	acpx := func(args ...string) []string {
		return append([]string{"--agent", theirs.fake, "--format", "quiet"}, args...)
	}
	theirs.Must("acpx", acpx("sessions", "new")...)
	defer theirs.Must("acpx", acpx("sessions", "close")...)
	pid := strings.TrimSpace(theirs.Must("acpx", acpx("prompt", "!pid")...))

	followUp := ours.followUps()
	writer, writes := ours.Done("run", answer), 0
	times := inTurn(rounds,
		followUp,
		func() float64 { defer theirs.settle(); return theirs.timed(pid, "acpx", acpx("prompt", "!pid")...) },
		func() float64 { defer ours.settle(); return ours.newChild() },
		func() float64 { return theirs.timed(answer, "acpx", acpx("exec", answer)...) },
		func() float64 {
			defer ours.settle()
			writes++
			return ours.timed("written.txt", "legate", "send", "--json", writer.ID, fmt.Sprint("!write written.txt ", writes))
		},
	)
	return []row{
		comparison{"Follow-up to a live `readonly` child", times[0], "`acpx prompt`", times[1]}.speedup().atLeast(100),
		comparison{"Follow-up that writes a file in place", times[4], "`acpx prompt`", times[1]}.speedup().atLeast(50),
		comparison{"New child, daemon running", times[2], "`acpx exec`", times[3]}.speedup().atLeast(10),
	}
}
