package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"legate/internal/api"
	"legate/internal/engine"
	"legate/internal/fleet"
	"legate/internal/grant"
	"legate/internal/landing"
	"legate/internal/worktree"
)

// These keep an entry of events, and the end of a failed attempt, small enough for one message.
const maxBatch, maxFailedText = 64 << 10, 8 << 10

// attempt is a claimed job, and the turn that runs it here.
type attempt struct {
	*worker
	job fleet.Job
	log *fleet.Log
	// turn is set once accepted is closed.
	turn     api.TurnRef
	accepted chan struct{}
	// merged tells of conflicts with the changes that came with the job.
	merged []api.Notice

	batch     []api.Event
	batchSize int
	checked   time.Time
}

// run does a job to its end, in a slot that it gives back. Its turn is stopped
// if the caller has given the attempt up.
func (w *worker) run(life, accepting context.Context, delivery *fleet.Delivery) {
	job, log, err := delivery.Claim(accepting, w.offer.Identity)
	a := &attempt{worker: w, job: job, log: log, accepted: make(chan struct{})}
	var end fleet.End
	if err == nil {
		end, err = a.finish(life)
	}
	w.slots.give()
	switch {
	case err == nil || log == nil: // the job ended, or was not claimed and will be redelivered
	case errors.Is(err, fleet.ErrFenced) && a.turn.ID == "": // another worker claimed it
	case errors.Is(err, fleet.ErrFenced):
		w.Log.Warn("a turn's result was not taken", "child", a.turn.ID, "error", err)
	default:
		// The caller waits for as long as this worker lives, so it must get some end.
		w.Log.Warn("the server did not store a turn", "child", a.turn.ID, "error", err)
		log.Insist(life, accepting.Done(), w.offer.Identity, failed(end, api.AsError(err, api.AgentUnavailable)))
	}
}

// finish works, and appends the end. The error is that of appending.
func (a *attempt) finish(ctx context.Context) (fleet.End, error) {
	a.running.Store(a.job.Attempt, a)
	defer a.running.Delete(a.job.Attempt)
	end, err := a.work(ctx)
	if err != nil && a.turn.ID != "" {
		_, _ = a.engine.Stop(ctx, api.Caller{}, a.turn) // it fails only if the turn is gone
	}
	if err != nil {
		end = failed(end, api.AsError(err, api.AgentUnavailable))
		end.Result.Undelivered = a.turn.ID == ""
	}
	return end, a.log.Append(ctx, fleet.Entry{End: &end})
}

// failed returns a small end, which keeps the start of any answer and no changes.
func failed(end fleet.End, failure *api.Error) fleet.End {
	return fleet.End{Result: api.Result{
		State: api.Failed, StopReason: api.StopOnError, Error: failure, Model: end.Result.Model, Text: api.Cut(end.Result.Text, maxFailedText),
	}}
}

func (a *attempt) work(ctx context.Context) (end fleet.End, err error) {
	accepted, err := a.start(ctx)
	if err != nil {
		return end, err
	}
	a.turn = accepted.Result.Ref()
	close(a.accepted)
	if err := a.log.Append(ctx, fleet.Entry{Accepted: &accepted}); err != nil {
		return end, err
	}
	err = a.engine.Events(ctx, api.Caller{}, a.turn.ID, engine.Reading{Turn: a.turn.Turn, Follow: true},
		func(event api.Event) error { return a.relay(ctx, event) }, func() error { return a.flush(ctx) })
	if err == nil && len(a.batch) > 0 {
		err = a.flush(ctx)
	}
	if err != nil {
		return end, err
	}
	return a.collect(ctx)
}

func (a *attempt) start(ctx context.Context) (accepted fleet.Accepted, err error) {
	if !a.job.Parcels {
		return accepted, api.Errorf(api.AgentUnavailable, "this worker runs a newer release, whose changes yours cannot read: upgrade legate")
	}
	folder, err := a.project(a.job.Project)
	if err != nil {
		return accepted, err
	}
	caller, input, child := api.Caller{Ceiling: a.offer.Ceiling, Dir: folder}, a.job.Input, a.job.NewChild
	if child == nil {
		if a.job.Parcel != nil {
			if a.merged, err = a.engine.ImportGuest(ctx, a.job.Child, a.Env, a.job.Parcel); err != nil {
				return accepted, err
			}
		}
		accepted.Result, err = a.engine.SendGuest(ctx, caller, a.job.Child, api.SendRequest{
			Message: input.Text, Files: input.Images, Schema: input.Schema, Timeout: a.job.Timeout, Model: a.job.Model, Effort: a.job.Effort, Env: a.Env,
		}, a.job.Check, a.job.CheckOnly)
		return accepted, err
	}
	guest := engine.Guest{Guest: guestOf(child), Received: &landing.Received{Cache: worktree.Cache(filepath.Join(folder, "objects.git")), Manifest: child.Snapshot}}
	if err := a.link.Receive(ctx, child, guest.Received, a.Env); err != nil {
		return accepted, err
	}
	if guest.Skills, guest.Role.Persona, err = child.UnpackSkills(filepath.Join(folder, "skills")); err != nil {
		return accepted, err
	}
	guest.Check = a.job.Check
	accepted.Result, err = a.engine.RunGuest(ctx, caller, a.request(a.job), guest)
	return accepted, err
}

// check says what this worker would refuse of a new child, or give notice of.
func (w *worker) check(ctx context.Context, job fleet.Job) (engine.Checked, error) {
	folder, err := w.project(job.Project)
	if err != nil || job.NewChild == nil {
		return engine.Checked{}, err
	}
	return w.engine.CheckGuest(ctx, api.Caller{Ceiling: w.offer.Ceiling, Dir: folder}, w.request(job), guestOf(job.NewChild))
}

func (w *worker) request(job fleet.Job) api.RunRequest {
	request := api.RunRequest{
		Task: job.Input.Text, Files: job.Input.Images, Schema: job.Input.Schema, Timeout: job.Timeout,
		Permission: string(job.NewChild.Role.Permission), NoAsk: job.NewChild.NoAsk, Strict: job.NewChild.Strict, Env: w.Env,
	}
	if request.History = job.NewChild.History; request.History != nil {
		request.Fork = api.ForkParent
	}
	return request
}

// guestOf returns a child's role as a worker runs it: here, and with no children of its own.
func guestOf(child *fleet.NewChild) *grant.Guest {
	guest := &grant.Guest{Setup: child.Setup, Trusted: child.Trusted, Role: child.Role}
	guest.Role.Delegate, guest.Role.On = false, ""
	return guest
}

func (a *attempt) relay(ctx context.Context, event api.Event) error {
	a.batch = append(a.batch, event)
	if a.batchSize += len(event.Text) + 128; a.batchSize < maxBatch {
		return nil
	}
	return a.flush(ctx)
}

// flush sends the batch. A quiet turn has none, so it looks for a fence instead.
func (a *attempt) flush(ctx context.Context) error {
	if len(a.batch) > 0 {
		batch := a.batch
		a.batch, a.batchSize, a.checked = nil, 0, time.Now()
		return a.log.Append(ctx, fleet.Entry{Events: batch})
	}
	if time.Since(a.checked) > 2*fleet.Heartbeat {
		if a.checked = time.Now(); a.log.Fenced(ctx) {
			return fleet.ErrFenced
		}
	}
	return nil
}

// collect returns the settled turn with its whole answer, and the child's changes.
func (a *attempt) collect(ctx context.Context) (end fleet.End, err error) {
	if end.Result, err = a.engine.Child(api.Caller{}, a.turn); err != nil {
		return end, err
	}
	if info, err := os.Stat(end.Result.TextPath); err == nil && info.Size() <= api.MaxMessage {
		whole, err := os.ReadFile(end.Result.TextPath)
		if err != nil {
			return end, err
		}
		end.Result.Text = string(whole)
	}
	end.Result.Notices = append(end.Result.Notices, a.merged...)
	end.Parcel, err = a.engine.ExportGuest(ctx, a.turn.ID, a.Env)
	return end, err
}

// handleControl carries out a caller's request about a running attempt.
func (w *worker) handleControl(ctx context.Context, control fleet.Control) error {
	value, _ := w.running.Load(control.Attempt)
	a, running := value.(*attempt)
	if !running {
		return errors.New("the turn has ended")
	}
	select {
	case <-a.accepted:
	case <-time.After(fleet.Heartbeat):
		return errors.New("the turn is only starting")
	}
	if control.Stop {
		_, err := w.engine.Stop(ctx, api.Caller{}, a.turn)
		return err
	}
	return w.engine.Join(ctx, a.turn.ID, control.Message, control.Steer)
}
