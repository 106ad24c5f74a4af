package local

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/engine"
	"legate/internal/policy"
	"legate/internal/store"
	"legate/internal/turnlog"
)

// run is one call of Runner.Run.
type run struct {
	engine.Turn
	runner *Runner
	job    engine.Job
	// session is nil until one is needed.
	session *session
	// attempts counts the messages that the agent was given.
	attempts int
	// restarted is set once a conversation that could not be resumed was replaced.
	restarted bool
	// delivered is set once an agent may have read a message.
	delivered bool

	// mu guards what the driver's events change.
	mu sync.Mutex
	// retries counts legate's and the agent's own, and streak the agent's since it last made progress.
	retries int
	streak  policy.Streak
	// usedTools covers the whole run, and messageUsedTools the latest message.
	usedTools, messageUsedTools bool
}

// Run implements engine.Runner.
func (r *Runner) Run(ctx context.Context, job engine.Job, turn engine.Turn) engine.Outcome {
	work := &run{Turn: turn, runner: r, job: job, session: r.take(job.ID)}
	defer func() { r.putBack(work.session, job.Config.Limits) }()
	if job.CheckOnly {
		return work.verify(ctx, answer.Outcome{Outcome: driver.Outcome{StopReason: api.EndTurn}})
	}
	if err := work.setUp(ctx); err != nil {
		return engine.Outcome{Outcome: answer.Outcome{Failure: api.AsError(err, api.Internal)}, Undelivered: true}
	}
	if job.Flow != nil {
		return work.runScript(ctx)
	}
	outcome := work.verify(ctx, work.answer(ctx, driver.Input{Text: job.Instead}))
	outcome.Undelivered = !work.delivered && job.Round == 0
	if job.Budgeted && outcome.Finished() && work.progress().Usage.Tokens() == 0 {
		turn.Notify(api.Noticef(api.NoticeNotApplied, "%s reported no tokens, so the budget cannot hold it: give it a timeout", turn.Binding().Agent))
	}
	return outcome
}

// progress returns what the turn's log adds up to.
func (r *run) progress() (result api.Result) {
	r.Log().Describe(&result)
	return result
}

// answer gets the agent's answer. If the job has a schema, one that does not fit gets one repair.
// Here and below, a message without text stands for the job's own.
func (r *run) answer(ctx context.Context, message driver.Input) answer.Outcome {
	for repaired := false; ; repaired = true {
		outcome := r.deliverAll(ctx, message)
		outcome.Judge(r.Binding().Agent, r.usedTools || r.job.Instead != "", r.progress().Denied)
		if ctx.Err() != nil || !outcome.Finished() || r.job.Schema == nil {
			return outcome
		}
		var err error
		if outcome.Output, err = r.job.Schema.Check(r.Log().Redact(outcome.LastPart())); err == nil {
			return outcome
		}
		problem := api.Line(err.Error(), 1000)
		if repaired {
			outcome.Failure = api.Errorf(api.OutputInvalid, "the answer does not fit the schema, even after a repair: %s", problem)
			return outcome
		}
		message = driver.Input{Text: "Your answer was not accepted: " + problem + "\nAnswer again, corrected."}
	}
}

// deliverAll delivers a message, and then any steers that the agent finished without reading.
func (r *run) deliverAll(ctx context.Context, message driver.Input) answer.Outcome {
	outcome := r.deliverWithRetries(ctx, message)
	for outcome.Finished() && len(outcome.Unread) > 0 && ctx.Err() == nil {
		outcome = r.deliverWithRetries(ctx, driver.Input{}.Join(outcome.Unread...)).After(outcome.Text)
	}
	return outcome
}

// deliverWithRetries tries again after a failure that may pass.
func (r *run) deliverWithRetries(ctx context.Context, message driver.Input) answer.Outcome {
	for {
		outcome := r.deliver(ctx, message)
		r.attempts++
		if ctx.Err() != nil || outcome.Failure == nil {
			return outcome
		}
		if outcome.Failure.Code == api.ResumeFailed && !r.Binding().Completed && !r.restarted {
			r.restarted, r.job.Fork = true, ""
			r.SaveBinding(func(b *store.Binding) { b.Conversation, b.ResumeCommand = "", "" })
		} else if !r.awaitRetry(ctx, outcome.Failure) {
			return outcome
		} else if r.messageUsedTools {
			message = driver.Input{Text: engine.Continue}
		}
		if message.Text == "" {
			message = r.job.Input
		}
		message = message.Join(outcome.Unread...)
	}
}

// awaitRetry waits until the same agent may be tried again, and reports whether it should be.
func (r *run) awaitRetry(ctx context.Context, failure *api.Error) bool {
	wait, worthIt := policy.RetryAfter(failure, r.retries, time.Now())
	r.retries++
	// A host offers the last retry to its user.
	if !worthIt || r.job.Host != "" && r.retries == policy.MaxRetries || r.CanFallBack() {
		return false
	}
	r.Notify(api.Noticef(api.NoticeRetried, "attempt %d failed with %s, and was retried after %v", r.attempts, failure.Code, wait.Round(time.Second)))
	r.Record(api.Event{Kind: api.EventRetry, Error: failure})
	return engine.Sleep(ctx, wait) == nil
}

// deliver gives the agent one message, in a new process if the warm one has just died.
func (r *run) deliver(ctx context.Context, message driver.Input) (outcome answer.Outcome) {
	if err := r.ensureSession(ctx); err != nil {
		return answer.Outcome{Failure: api.AsError(err, api.AgentUnavailable)}
	}
	r.Working(r.session.conversation)
	defer r.Working(nil)
	r.job.Input = r.Take()
	input, err := r.compose(message)
	if err != nil {
		return answer.Outcome{Failure: api.AsError(err, api.Internal)}
	}
	attempt, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	r.streak, r.messageUsedTools = policy.Streak{}, false
	watch, endWatch := r.watchSandbox()
	outcome.Outcome, err = r.session.conversation.Run(attempt, input, &observer{run: r, abandon: abandon, watch: watch})
	r.Log().Flush()
	r.delivered = r.delivered || !errors.Is(err, driver.ErrUndelivered) && !api.Is(err, api.ResumeFailed)
	outcome.Failure = api.AsError(cmp.Or(context.Cause(attempt), err), api.AgentError)
	endWatch(outcome.Text, outcome.Failure)

	r.session.usedTools = r.session.usedTools || r.usedTools
	if err == nil && outcome.StopReason != api.Aborted {
		r.UpdateBinding(func(b *store.Binding) { b.Completed = true })
	}
	if attempt.Err() != nil || len(outcome.Unread) > 0 || outcome.Failure != nil && !isProviderFault(outcome.Failure) {
		r.closeSession()
	}
	if errors.Is(err, driver.ErrUndelivered) && attempt.Err() == nil {
		return r.deliver(ctx, message)
	}
	return outcome
}

// isProviderFault reports whether the agent's process is fit for another message after the failure.
func isProviderFault(failure *api.Error) bool {
	return slices.Contains([]api.Code{api.RateLimited, api.Network, api.AgentError}, failure.Code)
}

// ensureSession keeps the session if it can serve the job, and otherwise opens one.
func (r *run) ensureSession(ctx context.Context) error {
	if r.session == nil || !r.session.serves(&r.job) || r.sandboxOutdated() {
		if s := r.session; s != nil && s.usedTools && s.fingerprint != policy.Fingerprint(r.job.Env) {
			r.Notify(api.Noticef(api.NoticeRestarted, "the environment differs from the last turn's, so the agent was restarted, and what it had left running has ended"))
		}
		r.closeSession()
		*r.job.Binding() = r.Binding()
		l, err := r.runner.prepare(ctx, &r.job)
		if err != nil {
			return err
		}
		if err := r.runner.keepMentions(&r.job); err != nil {
			return err
		}
		if r.session, err = r.runner.open(ctx, l, r.Turn); err != nil {
			return err
		}
		r.SaveBinding(func(b *store.Binding) { b.EnforcedBy = l.enforcedBy })
	}
	r.Log().Hide(r.session.secrets...)
	r.Notify(r.session.notices...)
	return nil
}

func (r *run) closeSession() {
	r.session.close()
	r.session = nil
}

// compose adds to a message what this conversation lacks: a brief if it is
// new, and the schema if its agent takes none.
func (r *run) compose(input driver.Input) (driver.Input, error) {
	s := r.session
	if s.blank || input.Text == "" {
		input = r.job.Input
	}
	input.Schema = r.job.Input.Schema
	if s.blank {
		brief, err := r.brief()
		if err != nil {
			return input, err
		}
		input.Text = brief + input.Text
	}
	if r.Notify(s.imageNotices(input)...); !s.traits.Images {
		input.Images = nil
	}
	if r.job.Schema != nil && !s.traits.Schema {
		input.Text, input.Schema = input.Text+r.job.Schema.Instruction(), nil
	}
	s.blank = false
	return input, nil
}

// brief words the conversation so far, in as much of the prompt as the model has room for.
func (r *run) brief() (string, error) {
	history, err := r.History()
	if err != nil {
		return "", err
	}
	room := turnlog.MaxBrief
	if window := r.job.Config.Agents[r.session.agent.Name].ContextWindow; window > 0 {
		room = min(room, window) // a byte for each token, so about a quarter of it
	}
	brief, path, err := r.Log().Brief(history, room)
	if path != "" {
		r.Notify(api.Noticef(api.NoticeHistoryCut, "the earlier conversation is over %d KB, so %s got its start and end, and was told to read the rest in %s", room>>10, r.session.agent.Name, path))
	}
	return brief, err
}
