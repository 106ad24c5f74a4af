package grant

import (
	"cmp"

	"legate/internal/api"
	"legate/internal/store"
)

// Source is a child to fork.
type Source struct {
	*store.Child
	// History holds its ended turns, and Answered says that its latest is done.
	History  []api.Exchange
	Answered bool
}

// setFork reads the conversation to start from, whose role and folder become the defaults.
func (d *Draft) setFork() error {
	request, source := &d.Request, d.Request.Source
	switch {
	case request.Fork == "":
		return nil
	case source == nil && request.Caller.Host == "" && request.History == nil:
		return api.Errorf(api.InvalidInput, `only DeepSeek Harness can fork its own conversation ("parent"): name a child, or put the context in the task`)
	case source == nil:
		d.Fork = &store.Fork{Source: api.ForkParent, Conversation: api.ForkParent, History: request.History}
		return nil
	}
	if len(source.History) == 0 {
		return api.Errorf(api.InvalidInput, "child %s has ended no turn to fork from: wait for it, or start a new child", source.ID)
	}
	d.Fork = &store.Fork{Source: source.ID, Turns: source.Turns, History: source.History}
	if source.Answered {
		d.Fork.Conversation = source.Binding().Conversation
	}
	if source.WorktreePath != "" {
		d.note(api.NoticeNotApplied, "the fork does not see the unapplied changes in the worktree of %s: apply them first if it should", source.ID)
	}
	request.Role, request.Cwd = cmp.Or(request.Role, source.Role), cmp.Or(request.Cwd, source.Origin)
	return nil
}

// forksNatively reports whether the agent holds the source's conversation.
// Agents file conversations by folder, so that must be the same too.
func (d *Draft) forksNatively(agent Agent) bool {
	source := d.Request.Source
	if source == nil {
		return agent.InHost
	}
	return agent.Forks && agent.Agent == source.Binding().Agent && source.Dir == d.Dir && !d.Request.Worktree
}
