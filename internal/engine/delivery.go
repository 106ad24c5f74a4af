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

// The store holds a message without its secrets, and only the start of a long
// one. So the whole is kept in a private file until the agent has it. After a
// crash, the file also tells that the agent never got it.

type keptMessage struct {
	Input driver.Input `json:"input"`
}

func (e *Engine) keptPath(id string, turn int) string {
	return filepath.Join(e.Paths.Records(id), fmt.Sprintf("turn-%d-message.json", turn))
}

// keep writes a turn's message. If the store has all of it, the file need not outlast a power cut, and is not synced.
func (e *Engine) keep(id string, turn int, input driver.Input, inStore bool) error {
	path := e.keptPath(id, turn)
	data, err := json.Marshal(keptMessage{input})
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

// kept reads a stored turn's message, from its file if that is there and else from the store.
func (e *Engine) kept(c *child, turn api.Turn) (m Message, inFile bool, err error) {
	kept := keptMessage{driver.Input{Text: turn.Message}}
	data, err := os.ReadFile(e.keptPath(c.ID, turn.Turn))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, false, err
	}
	inFile = json.Unmarshal(data, &kept) == nil
	terms, err := e.store.Terms(c.Key, turn.Turn)
	if err != nil {
		return m, false, err
	}
	m, err = messageOf(kept.Input, terms)
	return m, inFile, err
}

func (e *Engine) forget(id string, turn int) {
	if err := os.Remove(e.keptPath(id, turn)); !errors.Is(err, fs.ErrNotExist) {
		e.report("remove message", id, err)
	}
}

// accept numbers the message as the child's latest turn, keeps it, and returns the record to store.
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
	return record, e.keep(c.ID, c.Turns, m.Input, record.Message == m.Input.Text && m.Input.Images == nil)
}

// Take implements Turn. A detached turn keeps its file, for the next daemon to follow it.
func (t *turn) Take() driver.Input {
	t.delivery.Lock()
	defer t.delivery.Unlock()
	if !t.taken && !t.child.runner.Detached() {
		t.engine.forget(t.child.ID, t.number)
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
	input := joinInputs(t.input, m.Input)
	if err := t.engine.keep(t.child.ID, t.number, input, false); err != nil {
		return false, err
	}
	t.input = input
	return true, nil
}

func joinInputs(first driver.Input, later ...driver.Input) driver.Input {
	for _, input := range later {
		first.Text, first.Images = first.Text+"\n\n"+input.Text, slices.Concat(first.Images, input.Images)
	}
	return first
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
		return new(joinInputs(outcome.Unread[0], outcome.Unread[1:]...)), false
	}
	return nil, false
}

func droppedNotice(turn int, text string) api.Notice {
	return api.Noticef(api.NoticeMessageDropped, "a message of turn %d never reached the agent, and was dropped: %s", turn, api.Line(text, 200))
}
