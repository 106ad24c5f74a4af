package flow

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/policy"
)

// stopped is the code on the error of a turn that was stopped. Only scripts see it.
const stopped api.Code = "STOPPED"

// cutShort reports whether a crash, a stop, a limit or an outage caused a failure.
// Such a call is not stored, and the next run goes on with it.
func cutShort(failure *api.Error) bool {
	return failure != nil && (failure.Retryable || slices.Contains([]api.Code{
		stopped, api.RateLimited, api.BudgetExceeded, api.LimitExceeded, api.AgentUnavailable, api.Auth, api.Internal,
	}, failure.Code))
}

// failureOf is nil for a turn that is done, or not settled.
func failureOf(turn api.Result) *api.Error {
	if turn.State == api.Stopped {
		return api.Errorf(stopped, "it was stopped")
	}
	return turn.Error
}

// delegate starts a child. If the call failed before, the child that it had then goes on where it can, with its work.
func (a actor) delegate(ctx context.Context, run api.RunRequest, earlier api.TurnRef) (any, error) {
	again := api.SendRequest{Message: run.Task, Schema: run.Schema, Timeout: run.Timeout, Key: run.Key, Queue: true}
	if earlier.ID != "" {
		turn, err := a.daemon.Child(ctx, earlier)
		if err != nil {
			return nil, err
		}
		if canGoOn(turn) {
			return a.tryAgain(ctx, turn, again)
		}
		if turn.Work != api.WorkDiscarded {
			run.Name = "" // The earlier child has it.
		}
	}
	accepted, err := a.daemon.Run(ctx, run)
	return a.finishTurn(ctx, accepted, err, again)
}

func (a actor) send(ctx context.Context, id string, request api.SendRequest, earlier api.TurnRef) (any, error) {
	if earlier.ID != "" {
		turn, err := a.daemon.Child(ctx, earlier)
		if err != nil {
			return nil, err
		}
		if canGoOn(turn) {
			return a.tryAgain(ctx, turn, request)
		}
	}
	accepted, err := a.daemon.Send(ctx, id, request)
	return a.finishTurn(ctx, accepted, err, request)
}

// canGoOn reports whether a turn failed so that the same conversation may still succeed.
func canGoOn(turn api.Result) bool {
	failure := failureOf(turn)
	if failure == nil || turn.Work == api.WorkDiscarded {
		return false
	}
	return turn.Flow != "" || turn.StopReason != api.Refused && !slices.Contains([]api.Code{
		api.ContextFull, api.ResumeFailed, api.ResumeBindingMissing, api.ModelNotFound, api.EffortUnsupported,
	}, failure.Code)
}

// tryAgain gives the message of a failed turn to its child once more. A flow is resumed instead.
func (a actor) tryAgain(ctx context.Context, failed api.Result, again api.SendRequest) (any, error) {
	if failed.Flow != "" {
		latest, err := a.daemon.Child(ctx, api.TurnRef{ID: failed.ID})
		if err == nil && latest.Turn == failed.Turn {
			latest, err = a.daemon.Resume(ctx, failed.ID, api.ResumeRequest{})
		}
		return a.finishTurn(ctx, latest, err, again)
	}
	if !failed.Undelivered {
		again.Message = fmt.Sprintf("An earlier turn failed: %s\nThe cause may be gone now. Keep what is done, and finish this:\n\n%s",
			api.Line(failureOf(failed).Message, 500), again.Message)
	}
	accepted, err := a.daemon.Send(ctx, failed.ID, again)
	return a.finishTurn(ctx, accepted, err, again)
}

// finishTurn waits for an accepted turn, and returns it with its whole text.
// If an earlier run began it and it was cut short, it is continued.
func (a actor) finishTurn(ctx context.Context, turn api.Result, err error, again api.SendRequest) (any, error) {
	if err == nil && a.resumed && cutShort(failureOf(turn)) {
		turn, err = a.continueTurn(ctx, turn.ID, again)
	}
	for err == nil && !turn.State.Settled() {
		var results []api.Result
		if results, err = a.daemon.Wait(ctx, api.WaitRequest{Turns: []api.TurnRef{turn.Ref()}}, nil); err != nil {
			break
		}
		if results[0].State == api.Asking {
			err = a.relayQuestion(ctx, results[0])
		} else {
			turn = results[0]
		}
	}
	if err != nil {
		return nil, err
	}
	if turn.TextPath != "" {
		whole, err := os.ReadFile(turn.TextPath)
		if err != nil {
			return nil, api.Errorf(api.Internal, "the answer of child %s cannot be read: %v", turn.ID, err)
		}
		turn.Text, turn.TextPath = string(whole), ""
	}
	if failure := failureOf(turn); failure != nil {
		return turn, failure
	}
	return turn, nil
}

// continueTurn returns the turn that goes on with a child's work. An earlier
// run, or the user, may have begun that one already.
func (a actor) continueTurn(ctx context.Context, id string, again api.SendRequest) (api.Result, error) {
	latest, err := a.daemon.Child(ctx, api.TurnRef{ID: id})
	switch {
	case err != nil || !cutShort(failureOf(latest)):
		return latest, err
	case latest.Resumable || latest.Flow != "" || policy.Unfinished(latest) && !latest.Undelivered:
		return a.daemon.Resume(ctx, id, api.ResumeRequest{})
	}
	// A stop has dropped a message that the agent never got.
	again.Key = ""
	return a.daemon.Send(ctx, id, again)
}

// questionPoll is how often a child is checked for an answer that it got directly.
const questionPoll = 250 * time.Millisecond

// relayQuestion puts a child's question to the flow's caller, until either of the two gets the answer.
func (a actor) relayQuestion(ctx context.Context, asking api.Result) error {
	open, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go func() {
		defer withdraw()
		for tick := time.Tick(questionPoll); open.Err() == nil; <-tick {
			if now, err := a.daemon.Child(open, asking.Ref()); err != nil || now.State != api.Asking || now.QuestionID != asking.QuestionID {
				return
			}
		}
	}()
	answer, ok := a.ask(open, fmt.Sprintf("Child %s (%s) asks: %s", asking.ID, asking.Agent, asking.Question))
	if !ok {
		<-open.Done()
		return ctx.Err()
	}
	_, err := a.daemon.Send(ctx, asking.ID, api.SendRequest{Message: answer, Answers: asking.QuestionID})
	if api.Is(err, api.Conflict) { // It got another answer just now.
		return nil
	}
	return err
}
