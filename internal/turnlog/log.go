// Package turnlog writes one turn's events to the store without their secrets,
// adds them up to the turn's progress, and retells them to a new conversation.
package turnlog

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/policy"
	"legate/internal/store"
)

// maxDetail bounds an error's or a notice's message.
const maxDetail = 4 << 10

// Options say where a log is kept.
type Options struct {
	Store *store.Store
	// Key is the child's in the store, and Folder holds its long texts.
	Key     int64
	Folder  string
	Secrets policy.Secrets
	// Failed is told of a text that could not be saved.
	Failed func(error)
}

// Log is safe for concurrent use. It calls nothing but the store and Failed.
type Log struct {
	options Options
	turn    int

	// writing orders the events, and is taken before mu.
	writing sync.Mutex
	secrets policy.Secrets
	// held is the end of the last piece of text, which may be the start of a secret.
	held api.Event
	// acted is set once a tool call has followed the latest message.
	acted bool

	// mu is never held across a write, so reading the progress never waits for the disk.
	mu       sync.Mutex
	progress progress
}

// New returns the log of a turn, given its result as it was accepted.
func New(options Options, accepted api.Result) *Log {
	return &Log{options: options, turn: accepted.Turn, secrets: options.Secrets, progress: progress{notices: slices.Clone(accepted.Notices)}}
}

// Replay takes in the events that an earlier daemon stored. It returns the time
// of the first, and how far they reach into workers' logs.
func (l *Log) Replay() (began time.Time, relayed uint64, err error) {
	err = l.options.Store.Events(l.options.Key, l.turn, 0, func(event api.Event) error {
		l.apply(event)
		began, relayed = cmp.Or(began, event.Time), max(relayed, event.Relayed)
		return nil
	})
	return began, relayed, err
}

// Hide adds secrets.
func (l *Log) Hide(secrets ...string) {
	l.writing.Lock()
	defer l.writing.Unlock()
	for _, secret := range secrets {
		if !slices.Contains(l.secrets, secret) {
			l.secrets = append(slices.Clip(l.secrets), secret)
		}
	}
}

// Redact replaces the turn's secrets in a text.
func (l *Log) Redact(text string) string {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.secrets.Redact(text)
}

// RedactError returns a copy that is safe to store, or nil for nil.
func (l *Log) RedactError(failure *api.Error) *api.Error {
	if failure == nil {
		return nil
	}
	safe := *failure
	safe.Message = api.Cut(l.Redact(safe.Message), maxDetail)
	return &safe
}

// Record appends an event. It returns the event as it was stored, and whether
// the progress changed in a way that a watcher would see.
func (l *Log) Record(event api.Event) (stored api.Event, visible bool) {
	event.Error = l.RedactError(event.Error)
	if notice := event.Notice; notice != nil {
		event.Notice = &api.Notice{Code: notice.Code, Message: api.Cut(l.Redact(notice.Message), maxDetail)}
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if event.Kind != l.held.Kind {
		l.writeHeld()
	}
	if event.Kind != api.EventText && event.Kind != api.EventThought {
		event.Text, event.Tool = l.secrets.Redact(event.Text), api.Line(l.secrets.Redact(event.Tool), 200)
		return l.write(event)
	}
	l.held.Kind = event.Kind
	if event.Text, l.held.Text = l.secrets.RedactPiece(l.held.Text + event.Text); event.Text == "" {
		return event, l.apply(event)
	}
	return l.write(event)
}

// EndWith records the turn's end event again if a full disk lost it.
func (l *Log) EndWith(end api.Event) error {
	ended := false
	err := l.options.Store.Events(l.options.Key, l.turn, 0, func(event api.Event) error {
		ended = ended || event.Kind == api.EventEnd
		return nil
	})
	if err == nil && !ended {
		l.Record(end)
	}
	return err
}

// Flush ends a stream of text: what was held back cannot become a secret any more.
func (l *Log) Flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.writeHeld()
}

func (l *Log) writeHeld() {
	if l.held.Text != "" {
		l.write(l.held)
		l.held.Text = ""
	}
}

func (l *Log) write(event api.Event) (stored api.Event, visible bool) {
	event.Turn, event.Time = l.turn, time.Now().UTC()
	if len(event.Text) > api.MaxEvent {
		var err error
		if event.TextPath, err = l.Save(event.Text, fmt.Sprintf("%s-%.8s", event.Kind, rand.Text())); err != nil {
			l.options.Failed(err)
		}
		event.Text = api.Cut(event.Text, api.MaxEvent)
	}
	l.options.Store.Append(l.options.Key, event)
	l.syncFirstCall(event)
	return event, l.apply(event)
}

// syncFirstCall puts the first tool call after a message on disk before anyone sees it.
// If a crash took that event, resume would repeat a message that the agent has acted on.
func (l *Log) syncFirstCall(event api.Event) {
	switch {
	case event.Kind == api.EventMessage:
		l.acted = false
	case event.Kind == api.EventToolCall && event.Tool != api.ToolSetup && !l.acted:
		l.acted = true
		l.options.Store.Flush()
	}
}

// Save writes a text to a file of this turn's, and returns its path.
func (l *Log) Save(text, name string) (string, error) {
	path := filepath.Join(l.options.Folder, fmt.Sprintf("turn-%d-%s.txt", l.turn, name))
	if err := writeText(path, text); err != nil {
		return "", err
	}
	return path, nil
}

// writeText is os.WriteFile without a copy of what may be a huge text.
func writeText(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
