package agent

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"legate/internal/agent/model"
	"legate/internal/api"
	"legate/internal/policy"
)

const nudge = "Your reply was empty. Go on with the task, or give your answer."

// run takes one turn. When ctx ends it returns api.Aborted, and the history stays valid.
func (s *session) run(ctx context.Context, message model.Message) (api.StopReason, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	for _, missing := range s.missingServers {
		s.notice("%s", missing)
	}
	stop, err := s.respond(ctx, message)
	s.setSteerable(false)
	// A message that was accepted during a turn that then failed is kept for the next.
	err = cmp.Or(err, s.history.AnswerOpenCalls(), s.appendSteered())
	switch {
	case ctx.Err() != nil:
		return api.Aborted, nil
	case err != nil:
		return api.StopOnError, s.explain(err)
	case stop == api.EndTurn:
		err = s.history.EndTurn()
	}
	return stop, err
}

func (s *session) respond(ctx context.Context, message model.Message) (api.StopReason, error) {
	// A conversation's first message is a task, whatever it starts with.
	focus, compacts := compactCommand(message.Text)
	compacts = compacts && len(s.history.Messages()) > 0
	s.setSteerable(!compacts)
	s.client.emit(api.Event{Kind: api.EventMessage})
	if compacts {
		return api.EndTurn, s.compactOnDemand(ctx, focus)
	}
	// A message that is sent again after a failure is already there, unanswered.
	message.Text = s.secrets.Redact(message.Text)
	if past := s.history.Messages(); len(past) == 0 || !reflect.DeepEqual(past[len(past)-1], message) {
		if err := s.history.Append(message); err != nil {
			return "", err
		}
	}
	s.progress = progress{}
	for nudged := false; ; {
		reply, err := s.step(ctx)
		if err != nil {
			return "", err
		}
		switch empty := isEmpty(reply.Message); {
		case reply.Stop != api.EndTurn:
			return reply.Stop, nil
		case empty && nudged:
			return "", api.Errorf(api.AgentError, "the model %s gave an empty reply twice", s.model.Name)
		case empty:
			err = s.history.Append(model.Message{Role: model.User, Text: nudge})
		case len(reply.Calls) > 0:
			err = s.runCalls(ctx, reply.Calls)
		case s.finish():
			return api.EndTurn, nil
		}
		if nudged = isEmpty(reply.Message); err != nil {
			return "", err
		}
	}
}

func isEmpty(m model.Message) bool { return len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" }

// step gets the model's next reply and stores it, compacting first if the history needs it.
func (s *session) step(ctx context.Context) (model.Reply, error) {
	if err := s.appendSteered(); err != nil {
		return model.Reply{}, err
	}
	if err := s.compactAtThreshold(ctx); err != nil {
		return model.Reply{}, err
	}
	for compactions := 0; ; {
		request := s.preamble
		request.Messages = s.history.Messages()
		s.client.newMessage()
		reply, err := s.request(ctx, request, func(kind api.EventKind, piece string) { s.client.emit(api.Event{Kind: kind, Text: piece}) })
		switch remedy := model.RemedyFor(err); {
		case remedy == model.Shorten:
			err = s.compactToFit(ctx, err, compactions)
			compactions++
		case remedy == model.DropImages && slices.ContainsFunc(request.Messages, func(m model.Message) bool { return len(m.Images) > 0 }):
			s.notice("%s did not accept an image, so it goes on without: %v", s.model.Name, s.explain(err))
			err = s.history.DropImages()
		case err == nil && !isEmpty(reply.Message):
			return reply, s.history.Append(reply.Message)
		default:
			return reply, err
		}
		if err != nil {
			return model.Reply{}, err
		}
	}
}

// request asks the model, and repeats the request while that may soon help.
func (s *session) request(ctx context.Context, request model.Request, listen model.Listener) (model.Reply, error) {
	for retries := 0; ; retries++ {
		reply, err := s.model.Stream(ctx, request, listen)
		if reply.Usage != (api.Usage{}) {
			s.client.emit(api.Event{Kind: api.EventUsage, Usage: &reply.Usage})
		}
		if model.RemedyFor(err) != model.TryAgain {
			return reply, err
		}
		cause := s.explain(err)
		wait, allowed := policy.Backoff(cause, retries, time.Now())
		if !allowed {
			return reply, err
		}
		s.client.emit(api.Event{Kind: api.EventRetry, Error: cause})
		s.client.newMessage()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return reply, ctx.Err()
		}
	}
}

// explain adds the provider's address to an error, and redacts it: providers quote a key that they refuse.
func (s *session) explain(err error) *api.Error {
	failure := *api.AsError(err, api.Internal)
	if _, fromProvider := errors.AsType[*model.Failure](err); fromProvider {
		failure.Message = s.model.BaseURL + ": " + failure.Message
	}
	failure.Message = s.secrets.Redact(failure.Message)
	return &failure
}
