package flows

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
)

// conversation takes one turn, in which the script runs once.
type conversation struct {
	*stdio.Link
	settings Settings
}

func start(launch proc.Launcher, dir string, settings Settings) (driver.Conversation, error) {
	link, err := stdio.Start(launch, proc.Command{Argv: []string{proc.Self(), "serve-flow"}, Dir: dir}, "the flow", "")
	if err != nil {
		return nil, err
	}
	return conversation{link, settings}, nil
}

// Run ignores the input: what a flow does is fixed by its script and its args.
func (c conversation) Run(ctx context.Context, _ driver.Input, observer driver.Observer) (driver.Outcome, error) {
	defer c.Close()
	open := questions{observer: observer, withdraw: map[string]context.CancelFunc{}}
	defer open.waiting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.ListenRPC(func(turn *stdio.Turn, in stdio.Incoming) {
		var event api.Event
		switch {
		case !turn.Running():
		case in.Method == MethodEvent && json.Unmarshal([]byte(in.Params.Raw), &event) == nil:
			turn.Emit(event)
		case in.Method == MethodAsk:
			open.ask(ctx, in)
		case in.Method == "$/cancel_request":
			open.cancel(in.Params.Get("requestId").Raw)
		}
	})
	var outcome Outcome
	ended, err := c.Link.Run(ctx, observer, func(turn *stdio.Turn) {
		c.Request(MethodRun, stdio.Object{"settings": c.settings}, func(reply stdio.Message, err error) {
			if err = errors.Join(err, json.Unmarshal([]byte(reply.Raw), &outcome)); err != nil {
				turn.Fail(err)
			} else if outcome.Error != nil {
				turn.Fail(outcome.Error)
			} else {
				turn.End(api.EndTurn)
			}
		})
	}, func(turn *stdio.Turn) { turn.End(api.Aborted) }) // The journal is always whole, so the process needs no warning.
	c.Do(func(*stdio.Turn) {
		ended.Text, ended.Returned, ended.WorkOf = outcome.Text, outcome.Output, outcome.Work
	})
	return ended, err
}

func (conversation) Steer(context.Context, driver.Input) error { return driver.ErrCannotSteer }

// questions are those that a flow passes on for its children. Its methods run under the link's lock.
type questions struct {
	observer driver.Observer
	withdraw map[string]context.CancelFunc
	waiting  sync.WaitGroup
}

func (q *questions) ask(ctx context.Context, in stdio.Incoming) {
	ctx, q.withdraw[in.ID()] = context.WithCancel(ctx)
	q.waiting.Go(func() {
		if answer, ok := q.observer.Ask(ctx, in.Params.Get("question").Str); ok {
			in.Reply(answer)
		} else {
			in.Reply(nil)
		}
	})
}

func (q *questions) cancel(id string) {
	if withdraw := q.withdraw[id]; withdraw != nil {
		withdraw()
	}
}
