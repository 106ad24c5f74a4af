package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/policy"
	"legate/internal/store"
	"legate/internal/turnlog"
)

// resumeAge is how far back ResumeAll looks.
const resumeAge = 7 * 24 * time.Hour

// Continue is what an agent is told after its work on a message was cut off.
const Continue = "Your work was cut off by a passing fault. Continue where you left off, without repeating what is done."

// Resume continues a child's unfinished turn and delivers its held messages,
// each as a new turn. It returns the last.
func (e *Engine) Resume(ctx context.Context, claimed api.Caller, ref string, request api.ResumeRequest) (api.Result, error) {
	if err := e.begin(); err != nil {
		return api.Result{}, err
	}
	defer e.work.Done()
	return withChild(e, claimed, ref, func(who *caller, c *child) (api.Result, error) {
		var like Message
		notices, err := e.address(ctx, who, c, &like, api.SendRequest{Agent: request.Agent, Model: request.Model, Effort: request.Effort, Env: request.Env})
		if err != nil {
			return api.Result{}, err
		}
		return e.addTurns(who, c, like, false, notices, func(pending []store.Pending) (messages []Message, err error) {
			if len(pending) == 0 {
				if pending, err = e.unfinished(c); err != nil {
					return nil, err
				}
			}
			for _, turn := range pending {
				taken, err := e.takeUp(c, turn)
				if err != nil {
					return nil, err
				}
				messages = append(messages, taken)
			}
			return messages, nil
		})
	})
}

// ResumeAll resumes the caller's own recent children in its project that have a pending turn.
func (e *Engine) ResumeAll(ctx context.Context, claimed api.Caller, request api.ResumeRequest) (api.Resumed, error) {
	resumed := api.Resumed{Results: []api.Result{}, Refused: map[string]*api.Error{}}
	who, err := e.recognise(claimed)
	if err != nil {
		return resumed, err
	}
	defer e.release(who.self)
	ids, err := e.store.Resumable(who.Child, who.here(), time.Now().Add(-resumeAge))
	for _, id := range ids {
		if result, err := e.Resume(ctx, claimed, id, request); err != nil {
			resumed.Refused[id] = api.AsError(err, api.Internal)
		} else {
			resumed.Results = append(resumed.Results, result)
		}
	}
	return resumed, err
}

// unfinished returns the child's latest turn if it can be continued although it is not pending, as after a stop or a timeout.
func (e *Engine) unfinished(c *child) ([]store.Pending, error) {
	latest, err := e.result(c, 0)
	switch {
	case err != nil:
		return nil, err
	case !latest.State.Settled():
		return nil, api.Errorf(api.InvalidInput, "child %s is still %s, so there is nothing to resume: wait for it", c.ID, latest.State)
	case !policy.Unfinished(latest) && c.Flow == nil:
		return nil, api.Errorf(api.InvalidInput, "child %s gave its answer, so there is nothing to resume: send it a message", c.ID)
	}
	return []store.Pending{{Number: latest.Turn, Cut: true}}, nil
}

// heldMessages returns those of the pending turns that have one.
func (e *Engine) heldMessages(c *child, pending []store.Pending) (held []Message, err error) {
	for _, turn := range pending {
		if turn.Held {
			m, err := e.takeUp(c, store.Pending{Number: turn.Number, Held: true})
			if err != nil {
				return nil, err
			}
			held = append(held, m)
		}
	}
	return held, nil
}

// takeUp returns the message that continues a cut turn, that it holds, or both in one.
func (e *Engine) takeUp(c *child, pending store.Pending) (Message, error) {
	turn, err := e.store.Turn(c.Key, pending.Number)
	if err != nil {
		return Message{}, err
	}
	m, _, err := e.kept(c, turn)
	if err != nil || turn.Undelivered && pending.Held {
		return m, err
	}
	m.check, m.move = nil, nil // the turn has applied them
	if pending.Held {
		if pending.Cut {
			m.Input.Text = Continue + "\n\n" + m.Input.Text
		}
		return m, nil
	}
	if c.Flow != nil {
		m.Input = driver.Input{Text: "Run the script again."}
		return m, nil
	}
	unanswered, began, err := turnlog.Unanswered(e.store, c.Key, turn)
	var parts []string
	if began {
		parts = append(parts, Continue)
	}
	if len(unanswered) > 0 && !turn.Undelivered {
		parts = append(parts, "This may not have reached you before the fault. If it did, it is the same request, not a new one:")
	}
	m.Input = driver.Input{Text: strings.Join(append(parts, unanswered...), "\n\n"), Schema: m.Input.Schema}
	return m, err
}

// dropPending gives up a stopped child's numbered pending turn, or with 0 all, and names the messages that it drops.
func (e *Engine) dropPending(c *child, number int) (notices []api.Notice, err error) {
	c.line.Lock()
	defer c.line.Unlock()
	pending, err := e.store.Pending(c.Key)
	pending = slices.DeleteFunc(pending, func(p store.Pending) bool { return number != 0 && p.Number != number })
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	for _, dropped := range pending {
		if turn, err := e.store.Turn(c.Key, dropped.Number); err == nil && dropped.Held {
			notices = append(notices, droppedNotice(dropped.Number, turn.Message))
		}
	}
	if err := e.store.DropPending(c.Key, number); err != nil {
		return nil, err
	}
	for _, dropped := range pending {
		e.forget(c.ID, dropped.Number)
	}
	return notices, nil
}
