package local

import (
	"crypto/subtle"
	"maps"
	"os"
	"slices"

	"legate/internal/api"
	"legate/internal/proc"
)

// Bearer returns the child whose token this is. The token counts only from a
// process in that child's own tree, so reading another's gains nothing; a
// host's native child has no tree, and its token counts from outside all. pid
// is zero where the system does not tell it.
func (r *Runner) Bearer(token string, pid int) (api.Caller, bool) {
	for _, s := range r.openSessions() {
		if subtle.ConstantTimeCompare([]byte(s.token), []byte(token)) == 1 && (pid == 0 || s.runs(pid) || s.traits.InHost && !r.Runs(pid)) {
			return api.Caller{Child: s.spec.Child, Dir: s.spec.Dir}, true
		}
	}
	return api.Caller{}, false
}

// Runs reports whether a process belongs to any child.
func (r *Runner) Runs(pid int) bool {
	return pid > 0 && proc.Descends(pid, os.Getpid()) && slices.ContainsFunc(r.openSessions(), func(s *session) bool { return s.runs(pid) })
}

func (r *Runner) openSessions() []*session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.sessions))
}

func (s *session) runs(pid int) bool {
	return slices.ContainsFunc(s.processes(), func(keeper proc.Process) bool {
		return !isClosed(keeper.Done()) && proc.Descends(pid, keeper.PID())
	})
}
