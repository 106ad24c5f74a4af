package fleet

import (
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/engine"
)

// Steer adds a message to the running turn.
func (a *Attempt) Steer(ctx context.Context, input driver.Input) error {
	if len(input.Images) > 0 || a.control(ctx, Control{Steer: true, Message: input.Text}) != nil {
		return driver.ErrCannotSteer
	}
	return nil
}

// Answer gives the turn's question its answer, trying until ctx ends.
func (a *Attempt) Answer(ctx context.Context, answer string) error {
	return a.log.link.persist(ctx, func() error { return a.control(ctx, Control{Message: answer}) })
}

func (a *Attempt) control(ctx context.Context, control Control) error {
	claimant := a.claimant.Load()
	if claimant == nil {
		return ErrUnclaimed
	}
	control.Attempt = a.log.attempt
	message, err := a.log.link.seal(ctx, control)
	if err != nil {
		return err
	}
	reply, err := within(ctx, func(ctx context.Context) (*nats.Msg, error) {
		return a.log.link.conn.RequestWithContext(ctx, controlSubjects+claimant.ID, message)
	})
	if err == nil && len(reply.Data) > 0 {
		err = api.Errorf(api.AgentError, "%s", reply.Data)
	}
	return err
}

// check asks a worker what it would refuse or give notice of. A silent worker refuses nothing.
func (l *Link) check(ctx context.Context, worker string, job Job) (engine.Checked, error) {
	message, err := l.seal(ctx, job)
	if err != nil {
		return engine.Checked{}, err
	}
	said := verdict{EnforcedBy: api.ByNone}
	ctx, cancel := context.WithTimeout(ctx, Heartbeat)
	defer cancel()
	if reply, err := l.conn.RequestWithContext(ctx, checkSubjects+worker, message); err == nil && json.Unmarshal(reply.Data, &said) == nil && said.Refusal != nil {
		return engine.Checked{}, said.Refusal
	}
	return engine.Checked{EnforcedBy: said.EnforcedBy, Notices: said.Notices}, nil
}

// HandleControls passes a worker each Control for it, until the link closes.
func (l *Link) HandleControls(ctx context.Context, worker string, handle func(Control) error) error {
	return serve(ctx, l, controlSubjects+worker, func(control Control) []byte {
		if err := handle(control); err != nil {
			return []byte(err.Error())
		}
		return nil
	})
}

// HandleChecks passes a worker each Job that it is asked to check, until the link closes.
func (l *Link) HandleChecks(ctx context.Context, worker string, check func(Job) (engine.Checked, error)) error {
	return serve(ctx, l, checkSubjects+worker, func(job Job) []byte {
		checked, err := check(job)
		reply, _ := json.Marshal(verdict{checked.EnforcedBy, checked.Notices, api.AsError(err, api.AgentUnavailable)}) // plain data cannot fail
		return reply
	})
}

// serve answers the requests on a subject. The caller of one that cannot be read or answered times out.
func serve[T any](ctx context.Context, l *Link, subject string, reply func(T) []byte) error {
	_, err := l.conn.Subscribe(subject, func(message *nats.Msg) {
		go func() {
			var request T
			if l.unseal(ctx, message.Data, &request) == nil {
				_ = message.Respond(reply(request))
			}
		}()
	})
	return err
}
