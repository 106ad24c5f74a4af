// Package history keeps a conversation in an append-only file of JSON lines.
// Whenever its process is killed, the file opens as a history that providers accept.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"legate/internal/agent/model"
)

const version = 1

// Interrupted is the result of a call that was running when the agent stopped.
const Interrupted = "The call was interrupted, and may have run in part or not at all."

// record is one line. Exactly one of its fields is set.
type record struct {
	Version    int            `json:"version,omitempty"`
	Message    *model.Message `json:"message,omitempty"`
	Compaction *compaction    `json:"compaction,omitempty"`
	DropImages bool           `json:"drop_images,omitempty"`
	EndTurn    bool           `json:"end_turn,omitempty"`
}

// compaction puts a summary in place of the first Replaces messages.
type compaction struct {
	Replaces int    `json:"replaces"`
	Summary  string `json:"summary"`
}

// History is an open conversation. It is not safe for concurrent use.
type History struct {
	file     *os.File
	size     int64
	messages []model.Message
}

// Create starts a conversation in a new file.
func Create(path string) (*History, error) {
	return create(path, fmt.Appendf(nil, "{\"version\":%d}\n", version))
}

// Fork starts a conversation in a new file from the completed turns of
// another, which may be in use.
func Fork(source, path string) (*History, error) {
	data, err := os.ReadFile(source)
	if err != nil {
		return nil, err
	}
	_, completed, err := replay(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return create(path, data[:completed])
}

func create(path string, data []byte) (*History, error) {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return nil, err
	}
	return Open(path)
}

// Open continues a conversation, and drops a last line that was not written whole.
func Open(path string) (*History, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	h := &History{size: int64(bytes.LastIndexByte(data, '\n') + 1)}
	if h.messages, _, err = replay(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if h.file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
		return nil, err
	}
	if err := errors.Join(h.file.Truncate(h.size), h.AnswerOpenCalls()); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// replay returns the messages of a file, and the length of its completed turns.
func replay(data []byte) (messages []model.Message, completed int, err error) {
	number, offset := 0, 0
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		number, offset = number+1, offset+len(line)
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, 0, fmt.Errorf("line %d is damaged: %w", number, err)
		}
		switch {
		case number == 1 && r.Version != version:
			return nil, 0, fmt.Errorf("its format is version %d, and this legate reads version %d", r.Version, version)
		case r.Compaction != nil && (r.Compaction.Replaces < 0 || r.Compaction.Replaces > len(messages)):
			return nil, 0, fmt.Errorf("line %d is damaged: it replaces messages that do not exist", number)
		case number == 1 || r.EndTurn:
			completed = offset
		}
		messages = r.apply(messages)
	}
	if number == 0 {
		return nil, 0, errors.New("the file is empty")
	}
	return messages, completed, nil
}

func (r record) apply(messages []model.Message) []model.Message {
	switch {
	case r.Message != nil:
		return append(messages, *r.Message)
	case r.Compaction != nil:
		messages = slices.Concat([]model.Message{{Role: model.User, Text: r.Compaction.Summary}}, messages[r.Compaction.Replaces:])
		for i := range messages {
			messages[i].Context = 0 // That count included the replaced messages.
		}
	case r.DropImages:
		for i := range messages {
			if m := &messages[i]; len(m.Images) > 0 {
				m.Images, m.Text = nil, m.Text+"\n[An image is left out here: the model did not accept it.]"
			}
		}
	}
	return messages
}

// write adds a line. What a failed write leaves behind has no newline, so it
// is overwritten by the next, or dropped by Open.
func (h *History) write(r record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// The record is applied as it reads back, so that a resume sends the same bytes.
	var stored record
	if err := json.Unmarshal(line, &stored); err != nil {
		return err
	}
	n, err := h.file.WriteAt(append(line, '\n'), h.size)
	if err != nil {
		return fmt.Errorf("saving the conversation: %w", err)
	}
	h.size += int64(n)
	h.messages = stored.apply(h.messages)
	return nil
}

// Messages returns the conversation as the model sees it. The caller must not change it.
func (h *History) Messages() []model.Message { return slices.Clip(h.messages) }

// Append adds a message.
func (h *History) Append(m model.Message) error { return h.write(record{Message: &m}) }

// Compact puts the summary in place of the first n messages.
func (h *History) Compact(n int, summary string) error {
	return h.write(record{Compaction: &compaction{Replaces: n, Summary: summary}})
}

// DropImages puts a note in place of every image so far.
func (h *History) DropImages() error { return h.write(record{DropImages: true}) }

// EndTurn marks everything so far as completed, for forks, and syncs it to disk.
func (h *History) EndTurn() error {
	if err := h.write(record{EndTurn: true}); err != nil {
		return err
	}
	return h.file.Sync()
}

// AnswerOpenCalls gives the result Interrupted to each call that has none.
// Results are appended in the order of their calls, so only the last can lack one.
func (h *History) AnswerOpenCalls() error {
	answered := 0
	for _, m := range slices.Backward(h.messages) {
		if m.Role == model.Tool {
			answered++
			continue
		}
		for _, call := range m.Calls[min(answered, len(m.Calls)):] {
			if err := h.Append(model.Message{Role: model.Tool, CallID: call.ID, Text: Interrupted, Failed: true}); err != nil {
				return err
			}
		}
		break
	}
	return nil
}

// Close releases the file.
func (h *History) Close() error { return h.file.Close() }
