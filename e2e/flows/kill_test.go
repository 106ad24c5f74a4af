//go:build e2e

package flows

import (
	"flag"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/scripted"
)

var seed = flag.Uint64("seed", 1, "chooses the moments at which the daemon is killed")

const maxKills = 8

// The daemon is killed a random time after a random request to the model, again and again.
func TestNoFinishedCallRunsTwiceWhenTheDaemonIsKilled(t *testing.T) {
	for name, c := range map[string]struct {
		args []string
		// children and turns are what a run without a kill makes, and finishes.
		children, turns int
		file, text      string
	}{
		"review-loop": {[]string{"--check", fixCheck, fixTask}, 3, 4, "answer.txt", fixed},
		"best-of":     {[]string{"Sign it: run `echo best > word.txt`"}, 3, 3, "word.txt", "best\n"},
		"each":        {[]string{"--arg", "items=a,b,c,d,e,f", "--arg", "concurrency=2", "Do it: run `echo {item} > {item}.txt`"}, 6, 6, "f.txt", "f\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "ann", "bob")
			// The model answers while answers is above zero, so the flow cannot run ahead of the test.
			var answers atomic.Int64
			w.Model.Use(func(r *scripted.Request) scripted.Reply {
				if answers.Add(-1) < 0 {
					return scripted.Hang(r)
				}
				return team(r)
			})
			random, kills := rand.New(rand.NewPCG(*seed, uint64(len(name)))), 0
			flow := w.Result(append([]string{"run", "--background", "--flow", name}, c.args...)...)
			for ; kills < maxKills; kills++ {
				lowest := -random.Int64N(2) // Until the last answer has gone out, or the next request has come.
				w.Eventually("the model to be asked", func() bool {
					return answers.Load() <= lowest || w.Legate("wait", "--timeout", "200ms", flow.ID).Code != 3
				})
				time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
				w.KillDaemon()
				if flow = w.Result("status", flow.ID); flow.State == api.Done {
					break
				}
				fails(t, flow, api.Interrupted, "")
				if answers.Store(random.Int64N(4)); kills == maxKills-1 {
					answers.Store(math.MaxInt64)
				}
				w.Must("legate", "resume", "--all")
			}
			w.Done("wait", flow.ID)
			children, turns := childrenOf(w, flow.ID), 0
			for _, child := range children {
				turns += strings.Count(w.Must("legate", "logs", "--json", child.ID), `"kind":"end","text":"done"`)
			}
			w.Must("legate", "apply", flow.ID)
			if kills == 0 || len(children) != c.children || turns != c.turns || w.ReadFile(c.file) != c.text {
				t.Errorf("after %d kills, %d children finished %d turns, and the file is %q", kills, len(children), turns, w.ReadFile(c.file))
			}
			t.Logf("%d kills", kills)
		})
	}
}
