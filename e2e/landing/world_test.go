//go:build e2e

// Package landing tests how a child's work reaches its caller, and how it is taken back.
package landing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
)

// world has the fake agent as its default, and app.txt with nine numbered lines in its commit.
type world struct {
	*harness.World
	t      *testing.T
	config string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{World: harness.New(t, nil), t: t}
	w.config = fmt.Sprintf("default_agent: fake\nagents: {fake: {type: acp, command: [%q, acp]}}\n",
		harness.Build(t, "legate/internal/driver/drivertest/cmd/fakeagent"))
	w.Config(w.config)
	w.WriteFile("app.txt", app())
	w.WriteFile(".gitignore", ".env\ndeps/\n")
	w.Commit()
	return w
}

// app returns the text of app.txt with some lines replaced, given as old and new in turn.
func app(replacements ...string) string {
	return strings.NewReplacer(replacements...).Replace("1\n2\n3\n4\n5\n6\n7\n8\n9\n")
}

// sh runs a script in the project.
func (w *world) sh(script string) string {
	w.t.Helper()
	return w.Must("sh", "-ec", script)
}

func (w *world) changes(args ...string) (changes api.Changes) {
	w.t.Helper()
	w.JSON(&changes, args...)
	return changes
}

// equal compares values as fmt.Sprint gives them.
func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (w *world) contains(what string, got any, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			w.t.Errorf("%s: %q lacks %q", what, fmt.Sprint(got), part)
		}
	}
}

// refused runs a command that must be refused with the code, in words that hold the parts.
func (w *world) refused(command string, code api.Code, parts ...string) {
	w.t.Helper()
	refusal := w.Refusal(strings.Fields(command)...)
	w.equal(command, refusal.Code, code)
	w.contains(command, refusal.Message, parts...)
}

func (w *world) failed(result api.Result, code api.Code, parts ...string) {
	w.t.Helper()
	if result.State != api.Failed || result.Error.Code != code {
		w.t.Fatalf("got %+v with %#v, want %s", result, result.Error, code)
	}
	w.contains("the error", result.Error.Message, parts...)
}

func (w *world) work(id string) api.Work {
	w.t.Helper()
	return w.Result("status", id).Work
}

// crashInGit runs a command, and kills the daemon when that starts a git for which the shell condition holds.
func (w *world) crashInGit(condition string, args ...string) {
	w.t.Helper()
	still := filepath.Join(w.Root, "still")
	git := w.WriteFile(filepath.Join(w.Root, "slow", "git"), fmt.Sprintf(`#!/bin/sh
if [ ! -e %[1]s ] && %[2]s; then touch %[1]s; while kill -0 $PPID; do sleep 0.1; done; exit 1; fi
PATH=${PATH#*:} exec git "$@"`, still, condition))
	w.equal("chmod", os.Chmod(git, 0o700), nil)
	command := w.Command("legate", args...)
	command.Env = append(command.Env, "PATH="+filepath.Dir(git)+":"+w.Getenv("PATH"))
	w.equal("start", command.Start(), nil)
	w.Eventually("git to stand still", func() bool { return w.Exists(still) })
	w.KillDaemon()
	w.equal("the command succeeded", command.Wait() == nil, false)
}

// paused starts a child that does the task, and then waits for resume, which returns its result.
func (w *world) paused(task string, args ...string) (child api.Result, resume func() api.Result) {
	w.t.Helper()
	child = w.Result(append([]string{"run", "--background", task + " !tool pausing !await .git/resume"}, args...)...)
	w.Eventually("the child to pause", func() bool { return strings.Contains(fmt.Sprint(w.Result("status", child.ID).Trail), "pausing") })
	return child, func() api.Result {
		w.WriteFile(child.Cwd+"/.git/resume", "")
		defer func() { w.sh("rm " + child.Cwd + "/.git/resume") }()
		return w.Result("wait", child.ID)
	}
}
