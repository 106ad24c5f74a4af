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
const Continue = "Your work was interrupted, through no fault of yours. Continue where you left off, without repeating what is done."

// afterUndo is what it is told instead if that work has been taken back.
const afterUndo = "Your work was interrupted, and your changes to the files have been undone since. Do the task again, from the files as they are now."

// repeatMark goes before a message that the agent may get for the second time.
const repeatMark = "This may not have reached you before an interruption. If it did, it is the same request, not a new one:"

// Resume continues a child's unfinished turn and delivers its held messages,
// each as a new turn. It returns the last.
func (e *Engine) Resume(ctx context.Context, claimed api.Caller, ref string, request api.ResumeRequest) (api.Result, error) {
	if err := e.begin(); err != nil {
		return api.Result{}, err
	}
	defer e.work.Done()
	return withChild(e, claimed, ref, func(who *caller, c *child) (api.Result, error) {
		var terms Message
		notices, err := e.prepareMessage(ctx, who, c, &terms, api.SendRequest{Agent: request.Agent, Model: request.Model, Effort: request.Effort, Env: request.Env})
		if err != nil {
			return api.Result{}, err
		}
		return e.addTurns(who, c, terms, false, func(pending []store.Pending) (messages []Message, _ []api.Notice, err error) {
			if len(pending) == 0 {
				if pending, err = e.unfinished(c); err != nil {
					return nil, nil, err
				}
			}
			for _, turn := range pending {
				m, err := e.resumeMessage(c, turn)
				if err != nil {
					return nil, nil, err
				}
				messages = append(messages, m)
			}
			return messages, notices, nil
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

// unfinished returns the last turn that the agent got, if it can be continued
// although it is not pending, as after a stop or a timeout. A dropped message stays dropped.
func (e *Engine) unfinished(c *child) ([]store.Pending, error) {
	latest, err := e.result(c, 0)
	if err == nil && !latest.State.Settled() {
		return nil, api.Errorf(api.InvalidInput, "child %s is still %s, so there is nothing to resume: wait for it", c.ID, latest.State)
	}
	last := latest
	for err == nil && last.Undelivered && last.Turn > 1 && c.Flow == nil {
		last, err = e.result(c, last.Turn-1)
	}
	switch {
	case err != nil:
		return nil, err
	case c.Flow != nil || policy.Unfinished(last) && !last.Undelivered:
		return []store.Pending{{Number: last.Turn, Cut: true}}, nil
	case latest.Undelivered:
		return nil, api.Errorf(api.InvalidInput, "a stop dropped the last message to child %s, so there is nothing to resume: send it again", c.ID)
	}
	return nil, api.Errorf(api.InvalidInput, "child %s gave its answer, so there is nothing to resume: send it a message", c.ID)
}

// afterPending plans a send: the child's held messages, and then m. Work that was cut off is not continued.
func (e *Engine) afterPending(c *child, pending []store.Pending, m Message) (messages []Message, notices []api.Notice, err error) {
	for _, p := range pending {
		turn, err := e.store.Turn(c.Key, p.Number)
		if err != nil {
			return nil, nil, err
		}
		saved, state, err := e.loadMessage(c, turn)
		switch {
		case err != nil:
			return nil, nil, err
		case saved.Input.Text == m.Input.Text && len(saved.Input.Images) <= len(m.Input.Images):
			// A caller who says it again does not mean it twice.
		case p.Held:
			if !turn.Undelivered {
				saved.check, saved.move = nil, nil // the turn has applied them
			}
			messages = append(messages, saved)
		case state == sent && (turn.Error.Code == api.Interrupted || turn.Error.Code == api.AgentExited):
			notices = append(notices, api.Noticef(api.NoticeMessageDropped, "turn %d was cut off before the agent reacted, so it may lack that message, which is not repeated: %s",
				p.Number, api.Line(turn.Message, 200)))
		}
	}
	if len(messages) > 0 {
		notices = append(notices, api.Noticef(api.NoticeHeldDelivered, "the child's held messages go first, from turn %d", e.snapshot(c).Turns+1))
	}
	return append(messages, m), notices, nil
}

// resumeMessage returns the message that continues a cut turn, that it holds, or both in one.
func (e *Engine) resumeMessage(c *child, pending store.Pending) (Message, error) {
	turn, err := e.store.Turn(c.Key, pending.Number)
	if err != nil {
		return Message{}, err
	}
	m, state, err := e.loadMessage(c, turn)
	if err != nil || turn.Undelivered && pending.Held {
		return m, err
	}
	m.check, m.move = nil, nil // the turn has applied them
	switch {
	case c.Flow != nil:
		m.Input = driver.Input{Text: "Run the script again."}
		return m, nil
	case !pending.Cut:
		return m, nil
	}
	unanswered, reacted, err := turnlog.Unanswered(e.store, c.Key, turn)
	resumed := driver.Input{Schema: m.Input.Schema}
	if reacted && e.snapshot(c).Work == api.WorkUndone {
		resumed.Text = afterUndo
	} else if reacted {
		resumed.Text = Continue
	}
	if pending.Held && reacted {
		m.Input = resumed.Join(m.Input)
		return m, err
	}
	if len(unanswered) > 0 {
		resumed = resumed.Join(driver.Input{Text: repeatMark})
	}
	// The log's copies lack secrets and images, so the file's stands in for all that it holds.
	inFile := state != unsaved && !reacted && !pending.Held
	for i, text := range unanswered {
		if inFile && i == 0 {
			resumed = resumed.Join(m.Input)
		} else if !inFile || !strings.Contains(m.Input.Text, text) {
			resumed = resumed.Join(driver.Input{Text: text})
		}
	}
	m.Input = resumed
	return m, err
}

// dropPending gives up a stopped child's numbered pending turn, or with 0 all, and names the messages that it drops.
func (e *Engine) dropPending(c *child, number int) (notices []api.Notice, err error) {
	c.queue.Lock()
	defer c.queue.Unlock()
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
		e.removeMessage(c.ID, dropped.Number)
	}
	return notices, nil
}
