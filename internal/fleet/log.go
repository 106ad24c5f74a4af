package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// entryHeader lets a writer know its own entry, when the server's answer was lost.
const entryHeader = "Legate-Entry"

// ErrFenced means that someone else has written to an attempt's log.
var ErrFenced = errors.New("the attempt belongs to another worker, or its caller has ended it")

// Log is one party's place in an attempt's log. It is not safe for concurrent use.
type Log struct {
	link            *Link
	attempt, writer string
	// last is the stream's number for the latest entry written or read.
	last uint64
}

func (l *Log) subject() string { return logSubjects + l.attempt }

// Append adds an entry exactly once, unless the log has moved on. It outlasts the server's absence.
func (l *Log) Append(ctx context.Context, entry Entry) error {
	return l.link.persist(ctx, func() error { return l.tryAppend(ctx, entry) })
}

// Insist is for a small End that the server may have no room for. Until it is
// stored, or quit is closed, it is also told to the caller directly.
func (l *Log) Insist(ctx context.Context, quit <-chan struct{}, worker Identity, end End) {
	word, _ := json.Marshal(unstoredEnd{worker, end}) // plain data cannot fail
	for {
		if err := l.tryAppend(ctx, Entry{End: &end}); err == nil || errors.Is(err, ErrFenced) {
			return
		}
		_ = l.link.conn.Publish(nudgeSubjects+l.attempt, word) // it is repeated
		select {
		case <-quit:
			return
		case <-time.After(Heartbeat):
		}
	}
}

func (l *Log) tryAppend(ctx context.Context, entry Entry) error {
	data, err := l.link.seal(ctx, entry)
	if err != nil {
		return err
	}
	mark := l.writer + "-" + digest(data)
	message := &nats.Msg{Subject: l.subject(), Data: data, Header: nats.Header{entryHeader: {mark}}}
	ack, err := within(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
		return l.link.js.PublishMsg(ctx, message, jetstream.WithExpectLastSequencePerSubject(l.last))
	})
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == writeInFlight) {
		next, err := l.following(ctx)
		switch {
		case err != nil:
			return err
		case next == nil && refusal.ErrorCode == writeInFlight:
			return refusal // The other write may be this writer's own, so it is tried again.
		case next == nil || !strings.HasPrefix(next.Header.Get(entryHeader), l.writer+"-"):
			return ErrFenced
		case next.Header.Get(entryHeader) != mark: // an earlier entry, which was given up for lost
			l.last = next.Sequence
			return l.tryAppend(ctx, entry)
		}
		ack = &jetstream.PubAck{Sequence: next.Sequence}
	} else if err != nil {
		return err
	}
	l.last = ack.Sequence
	_ = l.link.conn.Publish(nudgeSubjects+l.attempt, nil) // its reader also looks unprompted
	return nil
}

// Fenced reports whether the log is known to have moved on.
func (l *Log) Fenced(ctx context.Context) bool {
	next, _ := l.following(ctx) // out of reach, nothing is known
	return next != nil
}

// read returns the next entry, or nil at the end.
func (l *Log) read(ctx context.Context) (*Entry, error) {
	next, err := l.following(ctx)
	if next == nil {
		return nil, err
	}
	var entry Entry
	if err := l.link.unseal(ctx, next.Data, &entry); err != nil {
		return nil, err
	}
	l.last = next.Sequence
	return &entry, nil
}

func (l *Log) following(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	next, err := within(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.link.log.GetMsg(ctx, l.last+1, jetstream.WithGetMsgSubject(l.subject()))
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return next, err
}
