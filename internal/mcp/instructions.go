package mcp

import (
	"cmp"
	"strings"

	"legate/internal/api"
)

// usage tells a host's model when to delegate, and how to finish the work.
const usage = "legate hands tasks to other coding agents. Delegate self-contained work that is large, can run in parallel, " +
	"or gains from another model, such as a review; do small things yourself. " +
	"For edits, pass check (a test command that legate runs, so done means it passed) and worktree; " +
	"then read the change with send's action diff, and land it with apply."

// instructions is empty for a child, which is never told to pass its work on.
// DSH's plugin writes its own.
func (s *Server) instructions() string {
	if s.opts.InChild || s.opts.Host == HostDSH {
		return ""
	}
	return strings.TrimSpace(usage + " " + Preference(cmp.Or(s.opts.Prefer, s.opts.Config.Prefer)))
}

// Preference tells a host to hand implementation to the agent first. It is empty for no agent.
func Preference(agent string) string {
	if agent = api.Line(agent, maxName); agent == "" {
		return ""
	}
	return "Hand implementation work (writing code, fixing bugs, refactoring, running builds and tests) to " + agent +
		` first: call legate's delegate tool with agent "` + agent + `" and a self-contained task, then check what it changed.` +
		" Do the work yourself only if it is trivial, the user asks you to, or " + agent + " is unavailable or has failed twice."
}
