package engine

import (
	"context"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/grant"
	"legate/internal/store"
)

const (
	// maxFlowTree bounds the tree of a flow that the user started.
	maxFlowTree = 10_000
	// maxShellOutput is how much of the end of a command's output a flow gets.
	maxShellOutput = 1 << 20
)

// flowTask is the first message of a child. A flow needs no task, and without one is given its name.
func flowTask(request api.RunRequest) string {
	if request.Flow != "" && strings.TrimSpace(request.Task) == "" {
		return request.Flow
	}
	return request.Task
}

// saveFlowInput keeps what a new flow's script is given. Its task includes the attached files.
func (e *Engine) saveFlowInput(d *grant.Draft, m Message) error {
	task := m.Input.Text
	if strings.TrimSpace(d.Request.Task) == "" {
		task = strings.TrimSpace(strings.TrimPrefix(task, d.Request.Flow))
	}
	if task != "" {
		d.FlowInput.Args["task"] = task
	}
	return d.FlowInput.Save(e.Paths.Records(d.ID))
}

// checkTreeSize holds a tree to limits.children_per_tree. Below flows that the
// user started, that limit applies to each child's own subtree instead.
func (e *Engine) checkTreeSize(who *caller, d *grant.Draft) error {
	size, err := e.store.TreeSize(d.Root())
	if err != nil {
		return err
	}
	limit, fromRoot := d.Config.Limits.ChildrenPerTree, slices.Clone(who.Chain)
	slices.Reverse(fromRoot)
	top := slices.IndexFunc(fromRoot, func(g *store.Grant) bool { return g.Flow == nil || !g.Flow.ByUser })
	switch most := max(limit, maxFlowTree); {
	case top != 0 && size > most:
		return api.Errorf(api.LimitExceeded, "this flow already has %d children: split the work among several runs", most)
	case top < 0:
		return nil
	case top > 0:
		below, err := e.store.Below(d.Root(), d.Lineage[top])
		if size = len(below) + 1; err != nil {
			return err
		}
	}
	if size >= limit {
		return api.Errorf(api.LimitExceeded, "this tree already has %d children (limits.children_per_tree): send to one of them, or do the work yourself", limit)
	}
	return nil
}

// workOnFlow runs a flow's script, and then its check on the work that the script returned.
func (t *turn) workOnFlow() Outcome {
	e, c := t.engine, t.child
	outcome := t.attempt(t.job())
	if !outcome.Finished() || t.ctx.Err() != nil {
		return outcome
	}
	work, err := t.adoptWork(outcome.WorkOf)
	if err != nil {
		outcome.Failure = api.AsError(err, api.Internal)
		return outcome
	}
	check := t.job()
	rule := check.Check
	switch check.CheckOnly = true; {
	case rule.Command == "":
		return outcome
	case work == nil:
		if _, changed := t.Tree(); rule.IfChanged && !changed && !rule.Owed {
			return outcome
		}
	case work.Check.Command == rule.Command && work.Check.Passed != "" && work.Check.Passed == e.openWork(work, c, t.Env).TreeID(t.ctx):
		outcome.Check = &api.Check{Command: rule.Command, Passed: true}
		return outcome
	default:
		check.CheckIn = new(e.newJob(work, t.Message, t.number))
	}
	checked := t.attempt(check)
	outcome.Check, outcome.Failure = checked.Check, checked.Failure
	return outcome
}

func errTakesNoMessage(c *child) error {
	return api.Errorf(api.InvalidInput, "%s is a flow, which has no conversation: resume runs its script again, and to change its work you can start a child in it", c.ID)
}

// Shell runs a flow's command in its own folder and sandbox, or in one of its descendants'.
func (e *Engine) Shell(ctx context.Context, claimed api.Caller, ref string, request api.ShellRequest) (result api.ShellResult, err error) {
	if err := e.begin(); err != nil {
		return result, err
	}
	defer e.work.Done()
	who, err := e.recognise(claimed)
	if err != nil {
		return result, err
	}
	defer e.release(who.self)
	if err := e.mayRunShell(who); err != nil {
		return result, err
	}
	c := who.self
	if ref != c.ID {
		if c, err = e.find(who, ref); err != nil {
			return result, err
		}
		defer e.release(c)
		if c, err = e.holdWorkOwner(c); err != nil {
			return result, err
		}
		defer e.release(c)
	}
	if c.Dir == c.Origin {
		e.noteFlowWrites(who)
	}
	cfg, err := e.settings(c)
	if err != nil {
		return result, err
	}
	if err := e.checkNotDiscarded(c); err != nil {
		return result, err
	}
	var m Message
	m.runIn(cfg, e.environment(who, nil))
	result.Code, result.Output, err = e.Local.Shell(ctx, e.newJob(e.snapshot(c), m, 0), request.Command)
	if result.Output = m.Secrets.Redact(result.Output); len(result.Output) >= maxShellOutput {
		result.Output, result.Cut = api.Tail(result.Output, maxShellOutput-1), true
	}
	return result, err
}

func (e *Engine) mayRunShell(who *caller) error {
	if who.self == nil || who.self.Flow == nil {
		return api.Errorf(api.PermissionDenied, "only a flow runs commands through legate: use your own shell")
	}
	if !who.Authority.Tools.Has(api.ToolBash) {
		return api.Errorf(api.PermissionDenied, "sh is a shell, and the flow's caller has no bash: have a child do it, or use another flow")
	}
	flow := e.snapshot(who.self)
	if flow.Binding().EnforcedBy == api.ByAgent && flow.Permission != api.Full && (flow.Sandbox != "off" || !flow.Flow.ByUser) {
		return api.Errorf(api.SandboxUnavailable, "no OS sandbox holds this flow to %s, so it cannot use sh: see `legate doctor`, or run it at full", flow.Permission)
	}
	return nil
}
