package engine

import (
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/store"
)

// CanFallBack implements Turn.
func (t *turn) CanFallBack() bool { return t.nextBinding() != nil }

// choices returns the child's agent and its fallbacks, but not an agent that the caller has moved it away from.
func (t *turn) choices() []store.Choice {
	all, current := t.child.Choices, t.Binding().Agent
	if slices.ContainsFunc(all, func(c store.Choice) bool { return c.Agent == current }) {
		return all
	}
	return all[min(1, len(all)):]
}

// nextBinding returns the first of the child's other agents that could take over now, if any.
func (t *turn) nextBinding() *store.Binding {
	current := t.Binding().Agent
	for _, choice := range t.choices() {
		if choice.Agent == current || slices.Contains(t.tried, choice.Agent) || !t.engine.limitedUntil(t.limitKey(choice.Agent)).IsZero() {
			continue
		}
		job := t.job()
		job.Bindings, job.Fork = append(job.Bindings, store.Binding{Choice: choice}), ""
		checked, err := t.child.runner.Check(t.ctx, job)
		if err == nil {
			return &store.Binding{Choice: choice, EnforcedBy: checked.EnforcedBy}
		}
		t.Notify(api.Noticef(api.NoticeFallback, "%s could not take over: %v", choice.Agent, err))
	}
	return nil
}

// fallBack binds the child to its next agent, and reports whether there was one.
func (t *turn) fallBack(reason string) bool {
	from, next := t.Binding().Agent, t.nextBinding()
	if next != nil {
		t.tried = append(t.tried, from)
		t.rebind(*next)
		t.Notify(api.Noticef(api.NoticeFallback, "%s took over from %s (%s)", next.Agent, from, reason))
	}
	return next != nil
}

// passOverLimited falls back at once if the child's agent is known to be at its limit.
func (t *turn) passOverLimited() {
	if until := t.engine.limitedUntil(t.limitKey(t.Binding().Agent)); !until.IsZero() {
		t.fallBack("it is rate limited until " + until.UTC().Format(time.RFC3339))
	}
}
