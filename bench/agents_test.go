//go:build e2e && linux

package bench

import (
	"fmt"
	"strings"
	"testing"

	"legate/internal/scripted"
)

// realAgent has the agent's own commands for a new conversation and for the
// next turn of its latest one. The message follows each.
type realAgent struct {
	name, oneShot, resume string
	rounds                int
}

var (
	claude   = realAgent{"claude", "-p", "--continue -p", 7}
	codex    = realAgent{"codex", "exec", "exec resume --last", 7}
	gemini   = realAgent{"gemini", "--skip-trust -p", "--skip-trust --resume latest -p", 3}
	opencode = realAgent{"opencode", "run", "run --continue", 3}
)

// measure has a conversation of two turns in each round, through legate and
// without it.
func (a realAgent) measure(b *testing.B) []row {
	ours, theirs := newRig(b), newRig(b)
	ours.Config("limits: {warm: 1}") // Or the finished children could fill the memory.
	var task string
	var round int
	followUp := func(r *rig, program string, args ...string) float64 {
		message := "After " + strings.ToUpper(task)
		took := r.timed(answer, program, append(args, message)...)
		if !r.Model.Last(message).Said(scripted.User, task) {
			b.Fatalf("%s %q did not continue the conversation", program, args)
		}
		r.settle()
		return took
	}
	times := inTurn(a.rounds,
		func() float64 {
			round++
			task = fmt.Sprint("Name bird ", round)
			defer ours.settle()
			return ours.timed(answer, "legate", "run", "--agent", a.name, "--permission", "readonly", task)
		},
		func() float64 { return theirs.timed(answer, a.name, append(strings.Fields(a.oneShot), task)...) },
		func() float64 { return followUp(ours, "legate", "send", "last") },
		func() float64 { return followUp(theirs, a.name, strings.Fields(a.resume)...) },
	)
	own := func(args string) string { return "`" + a.name + " " + args + "`" }
	return []row{
		comparison{"New `readonly` child", times[0], own(a.oneShot), times[1]}.ratio().atMost(1.1),
		comparison{"Follow-up", times[2], own(a.resume), times[3]}.speedup().atLeast(3),
	}
}
