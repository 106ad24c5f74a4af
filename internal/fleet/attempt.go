package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// grace is how long a worker may be missing, as after the server restarts, before it counts as lost.
	grace = 3 * Heartbeat
	// stopTimeout is how long a stopped turn's worker has to send its last changes.
	stopTimeout = 10 * time.Second
)

// Why an attempt ended without an End.
var (
	ErrUnclaimed = errors.New("no worker took the turn")
	ErrLost      = errors.New("the worker was lost during the turn")
)

// Attempt is the caller's side of one attempt. A caller that restarts makes it
// again under the same name, and reads its log from the start.
type Attempt struct {
	log  *Log
	want Want
	// holder is the worker that has the conversation, if one does.
	holder string
	// each is given the entries in order, with numbers that grow across all attempts.
	each     func(number uint64, entry Entry)
	claimant atomic.Pointer[Identity]
	// missing is since when nobody who could do the work has been seen.
	missing time.Time
	// closed is set once the log has its end, and cancelling once only the background waits for that.
	closed, cancelling bool
}

// Attempt prepares an attempt for the holder of its conversation, or with none for any worker that meets the want.
func (l *Link) Attempt(attempt string, want Want, holder string, each func(number uint64, entry Entry)) *Attempt {
	return &Attempt{log: &Log{link: l, attempt: attempt, writer: rand.Text()}, want: want, holder: holder, each: each}
}

// Run queues the job, unless the attempt has begun, and follows it to its end.
// It outlasts the server's absence. When ctx ends, the work goes on.
func (a *Attempt) Run(ctx context.Context, prepare func() (Job, error)) (end *End, err error) {
	err = a.log.link.persist(ctx, func() error {
		if end, err = a.catchUp(ctx); end != nil || err != nil || a.log.last > 0 {
			return err
		}
		job, err := prepare()
		if err != nil {
			return err
		}
		job.Attempt = a.log.attempt
		return a.log.link.submit(ctx, cmp.Or(a.holder, a.want.Queue()), job)
	})
	if end == nil && err == nil {
		end, err = a.follow(ctx, a.abandoned)
	}
	if !a.closed && ctx.Err() == nil {
		a.cancelLater(context.WithoutCancel(ctx))
	}
	return end, err
}

// Stop ends the attempt, and returns its End if the worker gives that in time.
// If the server cannot take that in, told is false, and the attempt is voided
// as soon as it can be, for as long as the link is open.
func (a *Attempt) Stop(ctx context.Context) (end *End, told bool) {
	if a.cancelling {
		return nil, false
	}
	patient, cancel := context.WithTimeout(ctx, stopTimeout+callTimeout)
	defer cancel()
	deadline := time.Now().Add(stopTimeout)
	end, _ = a.follow(patient, func(ctx context.Context) (bool, error) {
		if a.claimant.Load() == nil || time.Now().After(deadline) {
			return true, nil
		}
		_ = a.control(ctx, Control{Stop: true}) // repeated until the deadline
		return false, nil
	})
	if told = a.closed || end != nil; !a.closed {
		a.cancelLater(ctx)
	}
	return end, told
}

// cancelLater voids the attempt in the background, however long that takes.
func (a *Attempt) cancelLater(ctx context.Context) {
	a.cancelling, a.each = true, func(uint64, Entry) {}
	go func() {
		for !a.closed && !a.log.link.conn.IsClosed() {
			_ = a.control(ctx, Control{Stop: true}) // it needs no room on the server
			_, _ = a.follow(ctx, func(context.Context) (bool, error) { return true, nil })
			time.Sleep(Heartbeat)
		}
	}()
}

// follow reads the log until it ends, and voids the attempt once giveUp says so.
func (a *Attempt) follow(ctx context.Context, giveUp func(context.Context) (bool, error)) (*End, error) {
	nudges := make(chan *nats.Msg, 1)
	if subscription, err := a.log.link.conn.ChanSubscribe(nudgeSubjects+a.log.attempt, nudges); err == nil {
		defer func() { _ = subscription.Unsubscribe() }()
	}
	var nudge []byte
	for patience := a.log.link.patience(); ; {
		end, err := a.catchUp(ctx)
		if end = cmp.Or(end, a.endIn(nudge)); end != nil {
			return end, nil
		}
		if err == nil {
			err = a.voidIf(ctx, giveUp)
		} else {
			a.missing = time.Time{}
		}
		if err := patience.judge(err, time.Now()); err != nil {
			return nil, err
		}
		select {
		case message := <-nudges:
			nudge = message.Data
		case <-time.After(Heartbeat):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// endIn returns the End in a nudge, unless the log has one or names another worker.
func (a *Attempt) endIn(nudge []byte) *End {
	var word unstoredEnd
	if claimant := a.claimant.Load(); a.closed || json.Unmarshal(nudge, &word) != nil || claimant != nil && *claimant != word.Worker {
		return nil
	}
	return &word.End
}

func (a *Attempt) voidIf(ctx context.Context, giveUp func(context.Context) (bool, error)) error {
	if yes, err := giveUp(ctx); !yes {
		return err
	}
	switch err := a.log.tryAppend(ctx, Entry{Void: true}); {
	case err == nil:
		return a.voided()
	case errors.Is(err, ErrFenced):
		return nil // the worker spoke first
	default:
		return err
	}
}

func (a *Attempt) catchUp(ctx context.Context) (*End, error) {
	for {
		entry, err := a.log.read(ctx)
		switch {
		case entry == nil:
			return nil, err
		case entry.Void:
			return nil, a.voided()
		case entry.End != nil:
			a.closed = true
			return entry.End, nil
		case entry.Claim != nil:
			a.claimant.Store(entry.Claim)
		}
		a.missing = time.Time{}
		a.each(a.log.last, *entry)
	}
}

func (a *Attempt) voided() error {
	a.closed = true
	if a.claimant.Load() == nil {
		return ErrUnclaimed
	}
	return ErrLost
}

// abandoned reports whether nobody who could end the attempt has been there for the grace period.
func (a *Attempt) abandoned(ctx context.Context) (bool, error) {
	offers, err := a.log.link.recentOffers(ctx, Heartbeat)
	claimant := a.claimant.Load()
	present := err != nil || slices.ContainsFunc(offers, func(offer Offer) bool {
		switch {
		case claimant != nil:
			return offer.Identity == *claimant
		case a.holder != "":
			return offer.ID == a.holder
		}
		_, _, err := match([]Offer{offer}, a.want)
		return err == nil
	})
	if present {
		a.missing = time.Time{}
	} else if a.missing.IsZero() {
		a.missing = time.Now()
	}
	return !present && time.Since(a.missing) >= grace, err
}
