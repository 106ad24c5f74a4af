package local

import (
	"strings"
	"sync"
	"time"

	"legate/internal/agentstate"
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
	process := s.sandboxed()
	if process == nil {
		return nil, func(string, *api.Error) {}
	}
	watch = process.BeginTurn(s.withheld)
	watch.Looks(r.job.Input.Text)
	stopPublishing := r.publishSoon(s.state)
	return watch, func(answer string, failure *api.Error) {
		stopPublishing()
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

// publishInterval is how often a running turn looks for the transcript, which an agent begins in its own time.
const publishInterval = 500 * time.Millisecond

// publishSoon publishes a new conversation as soon as it is on disk, so that the
// agent's own command finds it even if the daemon dies during its first turn.
func (r *run) publishSoon(state agentstate.State) (stop func()) {
	if r.Binding().Completed {
		return func() {}
	}
	stopped := make(chan struct{})
	var looking sync.WaitGroup
	looking.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(publishInterval):
			}
			if conversation := r.Binding().Conversation; state.Begun(conversation) {
				_ = state.Publish(conversation) // the turn's end tries again, and reports
				return
			}
		}
	})
	return func() {
		close(stopped)
		looking.Wait()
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
