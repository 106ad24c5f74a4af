package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/driver/flows"
	"legate/internal/policy"
)

// daemon is the part of client.Client that a flow uses.
type daemon interface {
	Run(context.Context, api.RunRequest) (api.Result, error)
	Send(ctx context.Context, id string, request api.SendRequest) (api.Result, error)
	Resume(ctx context.Context, id string, request api.ResumeRequest) (api.Result, error)
	Wait(context.Context, api.WaitRequest, func(api.Result)) ([]api.Result, error)
	Child(context.Context, api.TurnRef) (api.Result, error)
	Shell(ctx context.Context, id string, request api.ShellRequest) (api.ShellResult, error)
	Diff(ctx context.Context, id string, request api.DiffRequest) (api.Changes, error)
	Apply(ctx context.Context, id string, request api.ApplyRequest) (api.Changes, error)
	Discard(ctx context.Context, id string) (api.Changes, error)
	Agents(context.Context) ([]api.AgentInfo, error)
}

// host is the flow's own turn. It is safe for concurrent use.
type host interface {
	emit(api.Event)
	// ask blocks until the flow's caller answers, or ctx ends.
	ask(ctx context.Context, question string) (answer string, ok bool)
}

// actor carries out a script's calls. It is safe for concurrent use.
type actor struct {
	daemon daemon
	host
	self     string
	defaults flows.Defaults
	// resumed is set if an earlier run may have begun a call.
	resumed bool
}

// stopped is the code on the error of a turn that was stopped. Only scripts see it.
const stopped api.Code = "STOPPED"

// cutShort reports whether a crash, a stop, a limit or an outage caused a failure.
// Such a call is not stored, and the next run goes on with it.
func cutShort(failure *api.Error) bool {
	return failure != nil && (failure.Retryable || slices.Contains([]api.Code{
		stopped, api.RateLimited, api.BudgetExceeded, api.LimitExceeded, api.AgentUnavailable, api.Auth, api.Internal,
	}, failure.Code))
}

// perform returns a call's value. A turn that is not done has both a value and an error.
func (a actor) perform(ctx context.Context, r request, key string) (any, error) {
	switch r.Verb {
	case "delegate":
		return withOptions(r, func(run api.RunRequest) (any, error) {
			run.Task, run.Key = r.Text, key
			a.defaults.Fill(&run)
			accepted, err := a.daemon.Run(ctx, run)
			return a.finishTurn(ctx, accepted, err, api.SendRequest{Message: r.Text, Schema: run.Schema, Timeout: run.Timeout})
		})
	case "send":
		return withOptions(r, func(send api.SendRequest) (any, error) {
			send.Message, send.Key, send.Queue = r.Text, key, true
			accepted, err := a.daemon.Send(ctx, r.ID, send)
			return a.finishTurn(ctx, accepted, err, send)
		})
	case "sh":
		return withOptions(r, func(where struct{ In string }) (any, error) {
			return valueOf(a.daemon.Shell(ctx, cmp.Or(where.In, a.self), api.ShellRequest{Command: r.Text}))
		})
	case "diff":
		return withOptions(r, func(diff api.DiffRequest) (any, error) { return valueOf(a.daemon.Diff(ctx, r.ID, diff)) })
	case "apply":
		return withOptions(r, func(apply api.ApplyRequest) (any, error) { return valueOf(a.daemon.Apply(ctx, r.ID, apply)) })
	case "discard":
		return valueOf(a.daemon.Discard(ctx, r.ID))
	}
	return valueOf(a.agents(ctx))
}

// withOptions decodes a call's options as the request that they belong to.
func withOptions[T any](r request, use func(T) (any, error)) (any, error) {
	var options T
	encoded, err := json.Marshal(r.Options)
	if err == nil {
		err = json.Unmarshal(encoded, &options)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, api.Errorf(api.InvalidInput, "the option %s of %s cannot be a %s: see `legate flows --types`", wrong.Field, r.Verb, wrong.Value)
	} else if err != nil {
		return nil, api.Errorf(api.InvalidInput, "the options of %s cannot be read: %v", r.Verb, err)
	}
	return use(options)
}

func valueOf[T any](value T, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return value, nil
}

// finishTurn waits for an accepted turn. If an earlier run began it and it was cut short, it is continued.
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
	if failure := failureOf(turn); failure != nil {
		return turn, failure
	}
	return turn, nil
}

func failureOf(turn api.Result) *api.Error {
	if turn.State == api.Stopped {
		return api.Errorf(stopped, "it was stopped")
	}
	return turn.Error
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
	again.Key, again.Queue = "", true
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

// agents lists those that can work where the flow's children run, the preferred one first.
func (a actor) agents(ctx context.Context) ([]string, error) {
	all, err := a.daemon.Agents(ctx)
	names, preferred := []string{}, a.defaults.Agent
	for _, agent := range all {
		here := agent.Machine == ""
		if on := a.defaults.On; on != "" {
			here = !here && (on == "any" || slices.Contains(agent.Labels, on))
		}
		if here && agent.Available && !agent.LimitedUntil.After(time.Now()) && !slices.Contains(names, agent.Name) {
			if names = append(names, agent.Name); agent.Default {
				preferred = cmp.Or(preferred, agent.Name)
			}
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, preferred) }); i > 0 {
		names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return names, err
}

// report is a call's answer, as the flow's log shows it.
func report(value any, err error) string {
	switch value := value.(type) {
	case api.Result:
		if err == nil {
			return fmt.Sprintf("%s (%s) is done: %s", value.ID, value.Agent, api.Line(value.Text, 200))
		}
		return fmt.Sprintf("%s (%s): %v", value.ID, value.Agent, err)
	case api.ShellResult:
		return fmt.Sprintf("exit status %d\n%s", value.Code, value.Output)
	case api.Changes:
		return strings.Join(value.Files, "\n")
	case nil:
		return err.Error()
	}
	return fmt.Sprint(value)
}
