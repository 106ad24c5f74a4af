//go:build e2e && linux

package chaos

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
)

// maxTries bounds what a story repeats for any reason but a fault.
const maxTries = 25

// story is one piece of work, from its task to where it ends up. Its caller
// tries again after each fault, so there is only one right ending.
type story struct {
	*caller
	project *project
	// name is that of the child, of its file, and of its line, which goes at place.
	name, place string
	// hopeless is set if the check can never pass.
	hopeless bool
	// transcript holds each command and its answer, for a failure's report.
	transcript []string

	// These say where the work must be: in the user's files, on a branch, in a checkout.
	landed           landing
	branch, checkout string
}

type landing int

const (
	notLanded landing = iota
	landed
	// wholeOrNot follows an apply that a fault struck, and that nobody repeated.
	wholeOrNot
)

// abandoned is the panic with which a story gives up.
type abandoned string

// tell plays a plot, and leaves the story for the checker.
func (c *caller) tell(plot plot) *story {
	s := &story{caller: c, project: c.shared(), name: fmt.Sprint("work-", c.serial.Add(1)), place: fmt.Sprint("lane-", c.lane)}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abandoned:
			c.t.Error(s.explain(string(cause)))
		default:
			panic(cause)
		}
	}()
	plot.play(s)
	c.count("stories: " + plot.name)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stories = append(c.stories, s)
	return s
}

func (s *story) fail(format string, args ...any) { panic(abandoned(fmt.Sprintf(format, args...))) }

func (s *story) explain(violations ...string) string {
	return fmt.Sprintf("%s: %s\n\t%s", s.name, strings.Join(violations, "; "), strings.Join(slices.Compact(s.transcript), "\n\t"))
}

func (s *story) work() string { return fmt.Sprintf("!sh sh work.sh %s %s", s.name, s.place) }

func (s *story) check() string {
	if s.hopeless {
		return fmt.Sprintf("sh check.sh %s %s; false", s.name, s.place)
	}
	return fmt.Sprintf("sh check.sh %s %s", s.name, s.place)
}

// try runs a command once.
func (s *story) try(killAfter time.Duration, args ...string) report {
	said := s.legate(s.project.dir, killAfter, args...)
	s.transcript = append(s.transcript, fmt.Sprintf("%s: %v", api.Line(strings.Join(args, " "), 150), said))
	if said.struck() {
		s.awaitRoom()
	}
	return said
}

// awaitRoom keeps the tries on a full disk few, and reports whether one was full.
func (s *story) awaitRoom() (full bool) {
	full = s.full.Load()
	for deadline := time.Now().Add(3 * time.Second); s.full.Load() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	return full
}

// despiteFaults repeats a try until no fault strikes it, and reports whether one had.
func (s *story) despiteFaults(try func() report) (said report, struck bool) {
	deadline := time.Now().Add(harness.Patience)
	for said = try(); said.struck(); said = try() {
		if struck = true; time.Now().After(deadline) {
			s.fail("the fault does not pass")
		}
	}
	return said, struck
}

// attempt runs a command on the child, despite faults.
func (s *story) attempt(command string, flags ...string) (said report, struck bool) {
	s.count("commands: " + command)
	return s.despiteFaults(func() report { return s.try(s.fuse(10), append([]string{command, s.name}, flags...)...) })
}

// do is attempt for a command that must succeed. A try that was struck may have done the job, and the next is then refused.
func (s *story) do(command string, flags ...string) report {
	said, struck := s.attempt(command, flags...)
	// The user may just have saved or committed, or be between `git add` and `git commit`.
	for tries := 0; (said.says(api.Conflict, "try again") || said.says(api.Conflict, "staged changes")) && tries < maxTries; tries++ {
		s.commitDrafts()
		again, struckAgain := s.attempt(command, flags...)
		said, struck = again, struck || struckAgain
	}
	if said.ID == "" && (!struck || !said.says(api.InvalidInput, "")) {
		s.fail("%s was refused", command)
	}
	return said
}

// start makes the child, and sees its work through. args gives those of run, anew for each try.
func (s *story) start(args func() []string) report {
	said, struck := s.despiteFaults(func() report {
		return s.give(s.fuse(10), append([]string{"run", "--name", s.name, "--agent", s.anyAgent()}, args()...)...)
	})
	if struck && said.says(api.InvalidInput, s.name) { // An earlier try was stored, and has the name.
		said = s.do("wait")
	}
	return s.finish(said)
}

// run starts a child whose task is the work, or else nothing, so that the check has it repair.
func (s *story) run(flags ...string) report {
	task := s.work()
	if s.oneIn(4) {
		task = "Do nothing."
	} else if s.oneIn(2) && slices.Contains(flags, "--worktree") {
		task += " && git add --all && git -c maintenance.auto=false commit --quiet --message " + s.name
	}
	return s.start(func() []string { return append(flags, "--check", s.check(), s.marked(task)) })
}

// send gives the child a message, and sees its work through.
func (s *story) send(message string) report {
	return s.finish(s.give(0, "send", s.name, s.marked(message)))
}

func (s *story) marked(message string) string { return message + " !say " + s.newMarker() }

// give runs a command that starts a turn. A message is its last argument.
func (s *story) give(killAfter time.Duration, args ...string) report {
	said := s.try(killAfter, args...)
	s.hear(markers.FindString(args[len(args)-1]), said)
	return said
}

// finish goes on from a turn's report until the child is done, or its hopeless check has failed on whole work.
// Faults may strike a long flow many times in a row.
func (s *story) finish(said report) report {
	for tries, deadline := 0, time.Now().Add(5*harness.Patience); tries < maxTries && time.Now().Before(deadline); {
		switch {
		case said.struck():
			said = s.do("wait")
		case said.ID == "":
			s.fail("the turn was refused")
		case said.State == api.Done:
			s.noteCheckout(said)
			if violation := s.falseDone(); violation != "" {
				s.fail("%s", violation)
			}
			return said
		case said.Error.Code == api.CheckFailed && s.hopeless && s.Exists(filepath.Join(filepath.Dir(s.ledger), s.name)):
			s.noteCheckout(said)
			return said
		default:
			if !s.awaitRoom() && said.Error.Code != api.Interrupted {
				tries++
			}
			if said.Resumable || said.Flow != "" {
				s.count("commands: resume")
				said = s.give(0, "resume", s.name)
			} else { // A full disk kept the child from its work, or the work from its landing.
				said = s.give(0, "send", s.name, s.marked(s.work()))
			}
		}
	}
	s.fail("the child never finishes: %s", api.Tail(s.Legate("logs", said.ID).Stdout, 4000))
	return said
}

// noteCheckout finds where the work is, which for a flow is with the child that it returned.
func (s *story) noteCheckout(said report) {
	if said.Worktree == "" && said.WorkOf != "" {
		id := said.WorkOf
		said, _ = s.despiteFaults(func() report { return s.try(0, "status", id) })
	}
	s.checkout = said.Worktree
}
