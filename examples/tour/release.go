package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
)

const (
	task = "Set the version in VERSION to 1.1.0. Change nothing else unless you are told to."
	// complaint is what the check prints until the changelog has the version too.
	complaint = "CHANGELOG must start with the line"
	branch    = "release-1.1.0"
)

var project = map[string]string{
	"VERSION":   "1.0.0\n",
	"CHANGELOG": "1.0.0\n",
	"check.sh": `read -r version <VERSION
read -r latest <CHANGELOG
[ "$latest" = "$version" ] || { echo "` + complaint + ` $version"; exit 1; }
`,
}

// release takes one task from its start to a branch.
func release(s *shell, agent string) error {
	hasGit, err := s.makeProject(project)
	if err != nil {
		return err
	}
	s.say("1. Delegate a task, with a check that legate runs itself.")
	run := []string{"run", "--agent", agent, "--name", "tour", "--background", "--no-ask", "--check", ". ./check.sh", task}
	if hasGit {
		run = append(run, "--worktree")
	}
	if err := s.show("legate", run...); err != nil {
		return err
	}
	repairing, err := awaitRepair(s)
	if err != nil {
		return err
	}
	if repairing {
		err = killAndResume(s)
	} else {
		s.say("The turn ended with no repair under way, so there is nothing to interrupt.")
		err = s.show("legate", "wait", "tour")
	}
	if err != nil {
		return err
	}
	if !hasGit {
		s.say("With git, legate would now make a branch of the work.")
		return nil
	}
	s.say("5. Land the work as a branch. The project's own files stay as they are.")
	if err := s.show("legate", "apply", "tour", "--branch", branch, "--message", "Release 1.1.0"); err != nil {
		return err
	}
	return s.show("git", "--no-pager", "show", "--stat", "--oneline", branch)
}

// awaitRepair waits until the agent has reacted to a failed check, and reports whether it did before the turn ended.
func awaitRepair(s *shell) (bool, error) {
	for ; s.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		var turn api.Result
		if err := s.query(&turn, "status", "tour"); err != nil || turn.State.Settled() {
			return false, err
		}
		checked := slices.IndexFunc(turn.Trail, func(step string) bool { return strings.HasPrefix(step, api.ToolChecking) })
		if checked >= 0 && checked < len(turn.Trail)-1 {
			return true, nil
		}
	}
	return false, s.ctx.Err()
}

func killAndResume(s *shell) error {
	var daemon struct{ PID int }
	if err := s.query(&daemon, "daemon", "status"); err != nil {
		return err
	}
	if daemon.PID == 0 {
		return errors.New("the daemon is not running")
	}
	s.say("2. The agent thought it was done, but the check fails, so it is told to repair.")
	if err := s.show("legate", "logs", "tour"); err != nil {
		return err
	}
	process, err := os.FindProcess(daemon.PID)
	if err != nil {
		return err
	}
	s.say("3. Kill the daemon in the middle of the repair. The agent's process goes with it.")
	s.prompt(fmt.Sprint("kill -9 ", daemon.PID))
	if err := process.Kill(); err != nil {
		return err
	}
	var turn api.Result
	for tries := 0; tries < 100 && !turn.State.Settled(); tries++ {
		err = s.query(&turn, "status", "tour") // the first may still reach the dying daemon
	}
	if err != nil || turn.State == api.Done {
		return err // a turn that is done was quicker than the kill
	}
	s.say("4. Resume. The same conversation goes on, and is done only once the check passes.")
	return s.show("legate", "resume", "tour")
}
