package local

import (
	"strings"

	"legate/internal/api"
	"legate/internal/sandbox"
)

// sandboxed returns the session's newest process, or nil if no OS sandbox holds it.
func (s *session) sandboxed() *sandbox.Confined {
	var newest *sandbox.Confined
	for _, process := range s.processes() {
		newest, _ = process.(*sandbox.Confined)
	}
	return newest
}

// sandboxOutdated reports whether the session needs a new sandbox, and then tells the caller.
// A file that it cannot read counts only if a new process could resume the conversation.
func (r *run) sandboxOutdated() bool {
	process := r.session.sandboxed()
	if process == nil {
		return false
	}
	paths := process.Lapsed()
	if len(paths) == 0 && r.Binding().Conversation != "" {
		paths = process.Unreadable()
		for _, id := range r.runner.unseen(&r.job) {
			paths = append(paths, "the work of child "+id)
		}
	}
	if len(paths) > 0 {
		r.Notify(api.Noticef(api.NoticeAgent, "the agent was restarted, which ended any background process of its own, because its sandbox did not cover %s", paths[0]))
	}
	return len(paths) > 0
}

// watchSandbox begins one message's watch. The function that it returns gives
// the caller what the sandbox has to say, and the user the conversation.
func (r *run) watchSandbox() (watch *sandbox.Turn, end func(answer string, failure *api.Error)) {
	s := r.session
	if process := s.sandboxed(); process != nil {
		watch = process.BeginTurn(s.withheld)
	}
	return watch, func(answer string, failure *api.Error) {
		if watch == nil {
			return
		}
		if failure != nil {
			watch.Read(failure.Message)
			r.Notify(s.withheldNotices(failure)...)
		}
		r.Notify(watch.End(r.job.Input.Text, answer)...)
		if err := s.state.Publish(r.Binding().Conversation); err != nil {
			r.Notify(api.Noticef(api.NoticeAgent, "the conversation is kept, but %s's own resume command will not find it: %v", s.agent.Name, err))
		}
	}
}

// withheldNotices names the withheld variables after an agent failed to log in,
// if legate does not know which of them holds its key.
func (c confinement) withheldNotices(err error) []api.Notice {
	if !api.Is(err, api.Auth) || len(c.withheld) == 0 || c.state.Product.Name != "" && !c.state.Product.AnyKey {
		return nil
	}
	return []api.Notice{api.Noticef(api.NoticeBlocked, "the child did not get the variables %s: if its agent needs one, add it to `pass_env` in config.yaml",
		api.Line(strings.Join(c.withheld, ", "), 300))}
}
