//go:build e2e && linux

package chaos

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	turns = flag.Int64("turns", 300, "the chaos run goes on until this many turns are acknowledged")
	seed  = flag.Uint64("seed", 1, "chooses the jobs and the faults")
	// A story costs far more than a message to a readonly child.
	storyEvery = flag.Int("story-every", 16, "one job in this many is a story; faults come as often, for each story, at any value")
)

const callers = 12

// storm is one chaos run.
type storm struct {
	*world
	stateDisk, projectDisk disk
	// projects has one for each caller's work in place, and last the one that they all share.
	projects []*project
	// fresh is what a daemon holds after one turn.
	fresh holdings

	// serial numbers the messages and the lines, so that each is unique.
	serial, acknowledged atomic.Int64
	// full is set while a disk is, and refused counts the refusals since.
	full    atomic.Bool
	refused atomic.Int64
	// release lets each stalled reader go.
	release []func()

	mu      sync.Mutex
	heard   []report
	stories []*story
	counts  map[string]int
}

func newStorm(t *testing.T) *storm {
	s := &storm{world: newWorld(t), counts: map[string]int{}}
	s.projectDisk = s.mount(filepath.Join(s.Root, "projects"), fmt.Sprintf("size=%dm", 16+*turns/100))
	s.stateDisk = s.mountState(fmt.Sprintf("size=%dm", 128+*turns/25))
	s.Config(fmt.Sprintf("limits: {warm: %d, idle_timeout: 3s}", 2*callers))
	for i := range callers + 1 {
		s.projects = append(s.projects, s.newProject(fmt.Sprint("app-", i)))
	}
	s.Done("run", "A daemon at rest, after one turn, is the measure for leaks.")
	s.fresh = s.atRest()
	s.fresh.goroutines = s.dumpGoroutines()
	return s
}

func (s *storm) shared() *project { return s.projects[callers] }

func TestChaos(t *testing.T) {
	s := newStorm(t)
	s.blow()

	if leaks(s.fresh, s.holdings()) == nil {
		t.Error("the stalled readers do not show as a leak, so no leak would")
	}
	for _, release := range s.release {
		release()
	}
	s.resumeAll()
	used := s.atRest()
	used.goroutines = s.dumpGoroutines()
	record := s.record()
	for _, violation := range s.violations(used, record) {
		t.Error(violation)
	}

	for _, turn := range record.stored {
		s.count("stored: " + outcome(turn))
		if mark := markers.FindString(turn.Message); mark != "" && !record.arrived(mark) && record.inDoubt(turn) {
			s.count("messages that a kill kept from the agent, and the next send only named")
		}
	}
	t.Logf("%6d turns acknowledged", s.acknowledged.Load())
	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%6d %s", s.counts[name], name)
	}
	if t.Failed() {
		return // The run ends at its first failure.
	}
	for _, name := range []string{
		"killed: agents", "killed: commands", killedAtRandom, killedWriting, "refused for a full disk",
		"stored: failed INTERRUPTED", "stored: failed AGENT_EXITED", "user: commits", "user: saves, as legate wrote",
	} {
		if !s.happened(name) {
			t.Errorf("the run proves too little: it has no %q", name)
		}
	}
	if done := s.counts["stored: done"]; int64(done) < *turns/3 {
		t.Errorf("only %d of %d turns were done", done, *turns)
	}
}

// violations is the checker. It looks at a world that has come to rest.
func (s *storm) violations(used holdings, record record) []string {
	found := slices.Concat(leaks(s.fresh, used), record.audit(), s.orphanCheckouts(record))
	for _, project := range s.projects {
		found = append(found, project.losses()...)
	}
	for _, story := range s.stories {
		if losses := story.losses(); len(losses) > 0 {
			found = append(found, story.explain(losses...))
		}
	}
	return found
}

// resumeAll goes on with the conversations that a fault left unfinished. Stories finish their own.
func (s *storm) resumeAll() {
	s.Eventually("nothing to be left to resume", func() bool {
		s.awaitTurns()
		return s.Must("legate", "resume", "--all") == ""
	})
}

func (s *storm) happened(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[name] > 0
}

func (s *storm) count(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[name]++
}
