package agent

import (
	"legate/internal/agent/model"
	"legate/internal/api"
)

// steer adds a message to the running turn, and reports whether it did. A
// command is not for the model, and needs a turn of its own.
func (s *session) steer(message model.Message) bool {
	if _, isCommand := compactCommand(message.Text); isCommand {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.steerable {
		message.Text = s.secrets.Redact(message.Text)
		s.steered = append(s.steered, message)
	}
	return s.steerable
}

func (s *session) appendSteered() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.steered) > 0; s.steered = s.steered[1:] {
		if err := s.history.Append(s.steered[0]); err != nil {
			return err
		}
		s.client.emit(api.Event{Kind: api.EventMessage})
	}
	return nil
}

// finish stops accepting steered messages, and reports whether none is waiting.
func (s *session) finish() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steerable = len(s.steered) > 0
	return !s.steerable
}

func (s *session) setSteerable(steerable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steerable = steerable
}
