package engine

import (
	"cmp"
	"time"

	"legate/internal/api"
)

// clock times a turn's own work. It stands still whenever the turn has no slot.
type clock struct {
	// timer is nil while it stands still. used is the time before since.
	timer *time.Timer
	since time.Time
	used  time.Duration
}

func (t *turn) startClockLocked() {
	limit := cmp.Or(t.TurnTimeout, time.Duration(t.child.Timeout))
	if limit > 0 && t.clock.timer == nil {
		t.clock.since, t.clock.timer = time.Now(), time.AfterFunc(limit-t.clock.used, func() { t.timeOut(limit) })
	}
}

func (t *turn) stopClockLocked() {
	// A flow mostly waits, so a timeout that was given for it counts that time too.
	if t.clock.timer != nil && (t.child.Flow == nil || t.TurnTimeout == 0 || t.phase >= settling) {
		t.clock.timer.Stop()
		t.clock = clock{used: t.clock.used + time.Since(t.clock.since)}
	}
}

func (t *turn) timeOut(limit time.Duration) {
	e := t.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if t.ctx.Err() == nil {
		t.cancel(api.Errorf(api.Timeout, "the turn took more than %v (last step: %s)",
			limit, cmp.Or(t.snapshotLocked().Step, "none")))
		e.haltBelowLocked(t.child, errStopped)
	}
}
