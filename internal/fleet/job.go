package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/engine"
	"legate/internal/store"
)

// Run implements engine.Runner. The attempt's name comes from what is stored,
// so a daemon that restarts finds the same attempt again.
func (r *Runner) Run(ctx context.Context, job engine.Job, turn engine.Turn) (outcome engine.Outcome) {
	end, err := r.follow(ctx, &job, turn)
	if end != nil {
		outcome.Outcome, err = adopt(ctx, &job, turn, end)
	}
	// A worker that had the conversation is gone, or has deleted it.
	outcome.Lost = job.Binding().Placement.Child != "" && (errors.Is(err, ErrUnclaimed) || outcome.Failure != nil && outcome.Failure.Code == api.ChildNotFound)
	outcome.Undelivered = job.Round == 0 && (errors.Is(err, ErrUnclaimed) || end != nil && end.Result.Undelivered)
	switch {
	case errors.Is(err, ErrLost):
		outcome.Lost = job.Remote.Movable
		outcome.Failure = api.Errorf(api.Interrupted, "the worker %s was lost during this turn, and its last changes with it: send to continue", turn.Binding().Placement.Machine)
	case errors.Is(err, ErrUnclaimed):
		outcome.Failure = api.Errorf(api.AgentUnavailable, "no worker for %q is left to take this turn: start one, then send again", job.Remote.Label)
		outcome.Failure.Retryable = true
	case err != nil:
		outcome.Failure = api.AsError(err, api.AgentUnavailable)
	}
	return outcome
}

// follow relays one attempt until it ends, and stops it when ctx does.
func (r *Runner) follow(ctx context.Context, job *engine.Job, turn engine.Turn) (*End, error) {
	link, err := r.link(ctx, job.Config.NATS)
	for job.Reattached && api.Is(err, api.AgentUnavailable) && engine.Sleep(ctx, Heartbeat) == nil {
		link, err = r.link(ctx, job.Config.NATS) // the work may well be going on
	}
	if err != nil {
		return nil, err
	}
	relay := &relay{Turn: turn, ctx: ctx, relayed: job.Relayed}
	relay.attempt = link.Attempt(attemptName(job), wantOf(job), job.Binding().Placement.Worker, relay.take)
	defer relay.dropQuestion()

	end, err := relay.attempt.Run(ctx, func() (Job, error) { return r.describe(ctx, link, job, turn) })
	if end == nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), engine.ErrDetached) {
		var told bool
		if end, told = relay.attempt.Stop(context.WithoutCancel(ctx)); !told {
			turn.Notify(api.Noticef(api.NoticeNotApplied, "the NATS server is out of reach, so the worker may go on until it is back"))
		}
	}
	return end, err
}

func attemptName(job *engine.Job) string {
	name := fmt.Sprintf("%s-%d-%d", job.Remote.Key, job.Turn, len(job.Bindings))
	if job.Round > 0 {
		name += "-" + strconv.Itoa(job.Round)
	}
	return name
}

// describe tells a worker the turn, and for a new conversation the whole child.
func (r *Runner) describe(ctx context.Context, link *Link, job *engine.Job, turn engine.Turn) (sent Job, err error) {
	binding := job.Binding()
	sent = Job{
		Parcels: true, Project: ProjectKey(job.Project), Input: turn.Take(), Timeout: cmp.Or(api.Duration(job.TurnTimeout), job.Timeout),
		Child: binding.Placement.Child, Model: binding.Model, Effort: binding.Effort, Check: job.Check.CheckRule, CheckOnly: job.CheckOnly,
	}
	// The worker may not know of changes that a lost turn made.
	sent.Check.IfChanged = sent.Check.IfChanged && !job.Check.Owed
	if sent.Child != "" {
		if job.Instead != "" {
			sent.Input = driver.Input{Text: job.Instead, Schema: sent.Input.Schema}
		}
		sent.Parcel, err = turn.Checkout().Export(ctx)
		return sent, err
	}
	sent.NewChild = newChild(job)
	if sent.NewChild.History, err = turn.History(); err != nil {
		return sent, api.AsError(err, api.Internal)
	}
	if sent.NewChild.Skills, err = PackSkills(job.Skills); err != nil {
		return sent, err
	}
	index := filepath.Join(r.paths.State, "sent", sent.Project+".json")
	sent.NewChild.Snapshot, sent.NewChild.Packs, err = link.Ship(ctx, turn.Checkout(), index)
	return sent, err
}

// newChild returns the child's grant, without its files and skills.
func newChild(job *engine.Job) *NewChild {
	binding := job.Binding()
	return &NewChild{Setup: job.Setup, Trusted: job.Trusted, NoAsk: job.NoAsk, Strict: job.Strict && len(job.Bindings) == 1, Role: api.Role{
		Name: job.Role, Persona: job.Persona, Permission: job.Permission, Tools: job.Tools.Allow, DeniedTools: job.Tools.Deny,
		Agent: binding.Agent, Model: binding.Model, Effort: binding.Effort, MaxTokens: job.Budget, NeedsSearch: job.NeedsSearch,
	}}
}

// adopt takes over a worker's result, and brings its changes into the child's worktree.
func adopt(ctx context.Context, job *engine.Job, turn engine.Turn, end *End) (answer.Outcome, error) {
	result := end.Result
	outcome := answer.Outcome{Outcome: driver.Outcome{Text: result.Text, StopReason: result.StopReason}, Output: result.Output, Check: result.Check}
	if result.StopReason == api.StopOnError {
		outcome.Failure = result.Error
	}
	turn.Notify(result.Notices...)
	turn.UpdateBinding(func(b *store.Binding) { b.Reported = result.Model })
	if end.Patched {
		return outcome, api.Errorf(api.AgentUnavailable, "the worker runs an older release, whose changes this one cannot read: upgrade it, and they come with the next turn")
	}
	if end.Parcel == nil {
		return outcome, nil
	}
	notices, err := turn.Checkout().Import(context.WithoutCancel(ctx), end.Parcel)
	if turn.Notify(notices...); err != nil {
		err = api.Errorf(api.Internal, "the worker's changes could not be written to %s (%v): they are still on the worker, and come with the next turn", job.WorktreePath, err)
	}
	return outcome, err
}
