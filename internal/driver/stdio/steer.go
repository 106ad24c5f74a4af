package stdio

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"legate/internal/driver"
)

// beginWait is how long Steer waits for a Run that was called just before it.
const beginWait = time.Second

// steer is a message that was sent into a running turn.
type steer struct {
	id    string
	input driver.Input
	// accepted is set once the agent has queued it, and read once its model has it.
	accepted, read bool
}

// Steer adds a message to the running turn, as driver.Conversation describes.
// Once the turn is Delivered, it calls send under the link's lock. send gives
// the message the id, and calls reply, now or later but also under the lock,
// with whether the agent accepted it.
func (l *Link) Steer(ctx context.Context, input driver.Input, send func(id string, reply func(accepted bool))) error {
	turn := l.runningTurn(ctx)
	if turn == nil {
		return driver.ErrCannotSteer
	}
	await := func(event <-chan struct{}) {
		select {
		case <-event:
		case <-turn.ended:
		case <-ctx.Done():
		}
	}
	await(turn.delivered)
	message, replied := &steer{id: uuid.NewString(), input: input}, make(chan struct{})
	l.Do(func(*Turn) {
		if !turn.Running() || turn.interrupted || ctx.Err() != nil {
			close(replied)
			return
		}
		turn.steers = append(turn.steers, message)
		send(message.id, func(accepted bool) {
			message.accepted = accepted && turn.Running()
			close(replied)
		})
	})
	await(replied)
	err := driver.ErrCannotSteer
	l.Do(func(*Turn) {
		if message.accepted || message.read {
			err = nil
			return
		}
		turn.steers = slices.DeleteFunc(turn.steers, func(s *steer) bool { return s == message })
	})
	return err
}

// runningTurn returns the turn that is running or about to, or nil.
func (l *Link) runningTurn(ctx context.Context) *Turn {
	for timeout := time.After(beginWait); ; {
		l.mu.Lock()
		turn, begun := l.turn, l.begun
		l.mu.Unlock()
		if turn.ended != nil {
			return turn
		}
		select {
		case <-begun:
		case <-timeout:
			return nil
		case <-l.done:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// Delivered notes that the agent has the turn's message, so that more may follow it.
func (t *Turn) Delivered() {
	if t.Running() && !t.IsDelivered() {
		close(t.delivered)
	}
}

// IsDelivered reports whether Delivered has been called.
func (t *Turn) IsDelivered() bool {
	select {
	case <-t.delivered:
		return true
	default:
		return false
	}
}

// SteerRead notes that a steer is now in the agent's conversation: the one with
// the id, or the oldest if id is empty. An answer that it follows is kept.
func (t *Turn) SteerRead(id string) {
	for _, s := range t.steers {
		if t.Running() && !s.read && (id == "" || id == s.id) {
			s.read = true
			t.KeepAnswer()
			return
		}
	}
}

// unreadSteers returns the messages that the agent accepted and never read.
func (t *Turn) unreadSteers() []driver.Input {
	var unread []driver.Input
	for _, s := range t.steers {
		if s.accepted && !s.read {
			unread = append(unread, s.input)
		}
	}
	return unread
}
