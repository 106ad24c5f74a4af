package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/files"
	"legate/internal/store"
)

// The store holds a message without its secrets or images, and only the start of
// a long one. So the whole is saved in a private file, whose name says how far it got.
type messageState string

const (
	// unsent has not been given to an agent, so a crash leaves it held.
	unsent messageState = "message"
	// sent was given to an agent that may not have read it, so resume may have to repeat it.
	sent messageState = "sent"
	// unsaved has no file.
	unsaved messageState = ""
)

type savedMessage struct {
	Input driver.Input `json:"input"`
}

func (e *Engine) messagePath(id string, turn int, state messageState) string {
	return filepath.Join(e.Paths.Records(id), fmt.Sprintf("turn-%d-%s.json", turn, state))
}

// saveMessage writes an unsent message. If the store has all of it, the file need not outlast a power cut, and is not synced.
func (e *Engine) saveMessage(id string, turn int, input driver.Input, inStore bool) error {
	path := e.messagePath(id, turn, unsent)
	data, err := api.Encode(savedMessage{input})
	switch {
	case err != nil:
	case inStore:
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
	default:
		err = files.Replace(path, data, 0o600)
	}
	if err != nil {
		return api.Errorf(api.Internal, "cannot keep the message: %v; check whether the disk is full, and free some space", err)
	}
	return nil
}

// loadMessage reads a stored turn's message from its file, or else from the store.
func (e *Engine) loadMessage(c *child, turn api.Turn) (m Message, state messageState, err error) {
	saved := savedMessage{driver.Input{Text: turn.Message}}
	for _, candidate := range []messageState{unsent, sent} {
		data, err := os.ReadFile(e.messagePath(c.ID, turn.Turn, candidate))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return m, unsaved, err
		}
		if json.Unmarshal(data, &saved) == nil {
			state = candidate
			break
		}
	}
	terms, err := e.store.Terms(c.Key, turn.Turn)
	if err != nil {
		return m, unsaved, err
	}
	m, err = messageOf(saved.Input, terms)
	return m, state, err
}

func (e *Engine) removeMessage(id string, turn int) {
	for _, state := range []messageState{unsent, sent} {
		if err := os.Remove(e.messagePath(id, turn, state)); !errors.Is(err, fs.ErrNotExist) {
			e.report("remove message", id, err)
		}
	}
}

// accept numbers the message as the child's latest turn, saves it, and returns the record to store.
func (e *Engine) accept(c *store.Child, m Message, notices []api.Notice) (store.NewTurn, error) {
	c.Turns++
	record := store.NewTurn{Terms: m.terms(), Request: m.request}
	record.Message = api.Cut(m.Secrets.Redact(m.Input.Text), api.MaxEvent)
	record.Result = api.Result{Turn: c.Turns, State: api.Queued, Accepted: time.Now().UTC()}
	for _, notice := range notices {
		if notice.Message = m.Secrets.Redact(notice.Message); !slices.Contains(record.Notices, notice) {
			record.Notices = append(record.Notices, notice)
		}
	}
	describe(&record.Result, c)
	return record, e.saveMessage(c.ID, c.Turns, m.Input, record.Message == m.Input.Text && m.Input.Images == nil)
}

// Take implements Turn. A detached turn's file stays as it is, for the next daemon to follow the turn.
func (t *turn) Take() driver.Input {
	t.delivery.Lock()
	defer t.delivery.Unlock()
	if e, id := t.engine, t.child.ID; !t.taken && !t.child.runner.Detached() {
		if os.Rename(e.messagePath(id, t.number, unsent), e.messagePath(id, t.number, sent)) != nil {
			e.removeMessage(id, t.number) // or a crash would deliver it twice
		}
	}
	t.taken = true
	return t.input
}

// extend adds a message to one that no runner has taken, and reports whether it did.
func (t *turn) extend(m Message) (bool, error) {
	t.delivery.Lock()
	defer t.delivery.Unlock()
	if t.taken || t.ctx.Err() != nil {
		return false, nil
	}
	input := t.input.Join(m.Input)
	if err := t.engine.saveMessage(t.child.ID, t.number, input, false); err != nil {
		return false, err
	}
	t.input = input
	return true, nil
}

// unread returns what the agent never got of an ended turn, and whether that is all of it.
func (t *turn) unread(outcome Outcome) (input *driver.Input, all bool) {
	t.delivery.Lock()
	defer t.delivery.Unlock()
	switch {
	case t.CheckOnly:
	case !t.taken || outcome.Undelivered && !t.log.Heard():
		return new(t.input), true
	case len(outcome.Unread) > 0:
		return new(driver.Input{}.Join(outcome.Unread...)), false
	}
	return nil, false
}

func droppedNotice(turn int, text string) api.Notice {
	return api.Noticef(api.NoticeMessageDropped, "a message of turn %d never reached the agent, and was dropped: %s", turn, api.Line(text, 200))
}
