package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"time"
)

const (
	idleInterval = 500 * time.Millisecond
	// idleExit is how long the daemon stays with no turn, process or request.
	idleExit = 10 * time.Minute
	// collections is how many collections it takes to empty Go's pools of buffers.
	collections = 2
)

// awaitIdleExit returns memory to the system when work ends, and returns when the daemon should exit.
func (s *server) awaitIdleExit(ctx context.Context) {
	ticker := time.NewTicker(idleInterval)
	defer ticker.Stop()
	lastWork, collectionsDue := time.Now(), 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.stopping:
			return
		case <-ticker.C:
		}
		if _, err := os.Stat(s.paths.Socket()); os.IsNotExist(err) {
			return // its state was deleted, so nobody can reach it
		}
		turns, processes := s.engine.Load()
		s.mu.Lock()
		requests, lastActive := s.requests, s.lastActive
		s.mu.Unlock()
		if turns > 0 || time.Since(lastActive) < idleInterval {
			collectionsDue = collections
		}
		if turns == 0 && time.Since(lastActive) > idleInterval/2 {
			for ; collectionsDue > 0; collectionsDue-- {
				debug.FreeOSMemory()
			}
		}
		if turns+processes+requests > 0 {
			lastWork = time.Now()
		} else if min(time.Since(lastWork), time.Since(lastActive)) > idleExit && s.stop(true) {
			return
		}
	}
}

// stop makes the daemon refuse new requests. With ifIdle it does so only if
// nothing is going on. It reports whether the daemon is stopping.
func (s *server) stop(ifIdle bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if turns, _ := s.engine.Load(); !s.isStopping() && (!ifIdle || turns+s.requests == 0) {
		close(s.stopping)
	}
	return s.isStopping()
}

func (s *server) isStopping() bool {
	select {
	case <-s.stopping:
		return true
	default:
		return false
	}
}

// track counts a request as activity until done is called.
func (s *server) track() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests, s.lastActive = s.requests-1, time.Now()
	}
}
