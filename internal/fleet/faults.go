package fleet

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"legate/internal/api"
)

// maxStall is how long a server that is connected may fail every request, as one whose disk is full does.
const maxStall = 30 * time.Second

// The server's codes for having no room.
const storeFailed, resourcesExceeded jetstream.ErrorCode = 10077, 10023

// writeInFlight is a cluster's answer while another write to the subject is not yet stored.
const writeInFlight = jetstream.JSErrCodeStreamWrongLastSequenceConstant

// within bounds one request.
func within[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return call(ctx)
}

// passing reports whether an error is the network's or the server's absence,
// rather than an answer that would be the same next time.
func passing(err error) bool {
	if _, ours := errors.AsType[*api.Error](err); ours || err == nil {
		return false
	}
	return !isRefusal(err) && !errors.Is(err, jetstream.ErrObjectNotFound) && !errors.Is(err, nats.ErrConnectionClosed) &&
		!errors.Is(err, ErrFenced) && !errors.Is(err, ErrLost) && !errors.Is(err, ErrUnclaimed)
}

// isRefusal reports whether the server is there, and will not take what it was sent.
func isRefusal(err error) bool {
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok {
		return answer.Code != 503 && answer.ErrorCode != writeInFlight || answer.ErrorCode == storeFailed || answer.ErrorCode == resourcesExceeded
	}
	return errors.Is(err, nats.ErrMaxPayload)
}

// patience decides which of a series of faults are worth waiting out: all of
// an absent server's, and a connected one's for maxStall.
type patience struct {
	connected func() bool
	// since is when the connected server began to fail.
	since time.Time
}

func (l *Link) patience() *patience { return &patience{connected: l.conn.IsConnected} }

// judge takes the outcome of each try, and returns the error that ends the trying, if there is one.
func (p *patience) judge(err error, now time.Time) error {
	switch {
	case err == nil || passing(err) && !p.connected():
		p.since = time.Time{}
		return nil
	case passing(err):
		if p.since.IsZero() {
			p.since = now
		}
		if now.Sub(p.since) < maxStall {
			return nil
		}
	case !isRefusal(err):
		return err
	}
	failure := api.Errorf(api.AgentUnavailable, "the NATS server does not store what it is sent (%v): give its JetStream room or raise its limits, then send again", err)
	failure.Retryable = true
	return failure
}

// persist repeats a call for as long as patience allows, or until ctx ends.
func (l *Link) persist(ctx context.Context, call func() error) error {
	for patience := l.patience(); ; {
		err := call()
		if final := patience.judge(err, time.Now()); err == nil || final != nil {
			return final
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

// unusable explains a server that cannot be reached, without the password in its address.
func unusable(url string, err error) error {
	failure := api.Errorf(api.AgentUnavailable, "the NATS server at %s cannot be used (%v): check its address and credentials, and that it runs with JetStream on and has room", url, err)
	failure.Message, failure.Retryable = regexp.MustCompile(`[^\s/,"]+@`).ReplaceAllString(failure.Message, ""), true
	return failure
}
