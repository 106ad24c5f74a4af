//go:build e2e && linux

package chaos

import (
	"fmt"
	"slices"

	"legate/internal/api"
)

// plot is what a caller does with one piece of work.
type plot struct {
	name string
	play func(*story)
}

var plots = []plot{
	{"apply", (*story).reviseAndApply},
	{"run --apply", (*story).runAndApply},
	{"conflict", (*story).resolveConflict},
	{"flow", (*story).runFlow},
	{"apply --commit", (*story).commit},
	{"in place", (*story).wreckAndUndo},
	{"apply --branch", (*story).makeBranch},
	{"failing check", (*story).failCheck},
}

func (s *story) reviseAndApply() {
	s.run("--worktree")
	if s.oneIn(2) {
		s.send("!sh touch broken-" + s.name) // The check has passed before, and must not now.
	}
	if s.oneIn(2) {
		s.do("sync")
	}
	if said := s.try(s.fuse(4), "apply", s.name); said.struck() {
		s.do("diff") // Any next command leaves the files whole.
		s.landed = wholeOrNot
		return
	}
	s.apply()
	s.secondThoughts()
}

func (s *story) runAndApply() {
	s.run("--apply")
	s.landed = landed
	s.secondThoughts()
}

// resolveConflict has the child write where the user does.
func (s *story) resolveConflict() {
	s.place = "end"
	s.run("--worktree")
	s.project.save(sharedFile)
	s.applyAfter(func() {
		s.attempt("sync") // It is refused while conflicts remain.
		s.send("!sh sh resolve.sh")
	})
	s.landed = landed
	s.tidy()
}

func (s *story) commit() {
	s.run("--worktree")
	s.apply("--commit")
	s.secondThoughts()
}

func (s *story) makeBranch() {
	s.run("--worktree")
	s.applyAfter(s.commitDrafts, "--branch", s.name)
	s.branch = s.name
	s.tidy()
}

func (s *story) failCheck() {
	s.hopeless = true
	s.run("--apply")
	s.tidy()
}

// wreckAndUndo has a child delete the user's draft, in a project in which nobody else works.
func (s *story) wreckAndUndo() {
	s.project = s.projects[s.lane]
	if s.oneIn(3) {
		_ = s.project.commit() // The draft may be tracked or not.
	}
	s.project.save("draft.txt")
	s.start(func() []string { return []string{"--check", s.check(), s.marked("!sh rm -f draft.txt " + s.work())} })
	s.project.save("later.txt")
	s.do("undo")
	if s.oneIn(3) {
		s.do("undo", "--redo")
		s.do("undo")
	}
}

// flowScript makes each kind of call that a resume must not make again.
const flowScript = `
async function checked(call) {
  try {
    return await call
  } catch (error) {
    if (error.code !== 'CHECK_FAILED') throw error
    return checked(send(error.result.id, 'The disk was full. Try again.'))
  }
}
const [work] = await Promise.all([
  checked(delegate(args.work, { worktree: true, check: args.test })),
  delegate(args.aside, { permission: 'readonly' }),
])
await delegate(args.review, { in: work.id, permission: 'readonly' })
return checked(send(work.id, args.revise))
`

func (s *story) runFlow() {
	applies := s.oneIn(2)
	s.start(func() []string {
		args := []string{"--arg", "test=" + s.check(), "--arg", "work=" + s.marked(s.work())}
		for _, call := range []string{"aside", "review", "revise"} {
			args = append(args, "--arg", call+"="+s.marked("!tool "+call))
		}
		if applies {
			args = append(args, "--apply")
		}
		return append(args, "--flow", "./flow.js")
	})
	if s.landed = landed; !applies {
		s.apply()
	}
	s.secondThoughts()
}

func (s *story) apply(flags ...string) {
	s.applyAfter(s.commitDrafts, flags...)
	s.landed = landed
}

// applyAfter applies the work, and calls mend after each conflict.
func (s *story) applyAfter(mend func(), flags ...string) {
	for tries := 0; tries < maxTries; {
		said, _ := s.attempt("apply", flags...)
		if said.ID != "" {
			return
		} else if !said.says(api.Conflict, "") {
			s.fail("apply was refused")
		} else if !s.awaitRoom() {
			tries++
		}
		s.count("conflicts")
		mend()
	}
	s.fail("the conflict does not pass")
}

// commitDrafts is the way out when the child's commit would take in the user's uncommitted lines.
func (s *story) commitDrafts() {
	if err := s.project.commit(); err != nil { // The disk may be full, or legate may hold the index.
		s.transcript = append(s.transcript, fmt.Sprint("the user's commit: ", err))
	}
}

// secondThoughts may take landed work back, and may then want it after all.
func (s *story) secondThoughts() {
	if s.oneIn(2) {
		s.do("undo")
		if s.landed = notLanded; s.oneIn(2) {
			s.do("undo", "--redo")
			s.landed = landed
		}
	}
	s.tidy()
}

// tidy mostly discards the checkout, which must name any work that it alone held.
func (s *story) tidy() {
	if s.oneIn(6) {
		return
	}
	said, struck := s.attempt("discard")
	if alone := s.landed == notLanded && s.branch == ""; !struck && (said.ID == "" || alone && !slices.Contains(said.ChangedFiles, "made/"+s.name)) {
		s.fail("discard does not say what it deleted")
	}
	if s.Exists(s.checkout) {
		s.fail("the checkout outlasts discard")
	}
	s.checkout = ""
}
