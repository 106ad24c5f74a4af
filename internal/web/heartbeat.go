package web

import (
	"net/http"
	"sync"
	"time"
)

// heartbeatEvery is well below the silence after which js/lib/api.js gives a stream up.
const heartbeatEvery = 3 * time.Second

// heartbeat is a reply that, once it is a stream of JSON lines, also carries a
// blank line now and then. The page can then tell a quiet stream from a stalled one.
type heartbeat struct {
	http.ResponseWriter

	mu                 sync.Mutex
	timer              *time.Timer
	streaming, stopped bool
}

func startHeartbeat(w http.ResponseWriter) *heartbeat {
	h := &heartbeat{ResponseWriter: w}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer = time.AfterFunc(heartbeatEvery, h.beat)
	return h
}

func (h *heartbeat) beat() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopped {
		return
	}
	if h.streaming {
		// If the browser has gone, the handler learns it from its context.
		_, _ = h.ResponseWriter.Write([]byte("\n"))
		_ = http.NewResponseController(h.ResponseWriter).Flush()
	}
	h.timer.Reset(heartbeatEvery)
}

// stop must be called before the handler returns.
func (h *heartbeat) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopped = true
	h.timer.Stop()
}

// Write takes whole lines only, so that no blank line falls within one.
func (h *heartbeat) Write(data []byte) (int, error) {
	defer h.enter()()
	return h.ResponseWriter.Write(data)
}

// FlushError serves http.ResponseController.
func (h *heartbeat) FlushError() error {
	defer h.enter()()
	return http.NewResponseController(h.ResponseWriter).Flush()
}

func (h *heartbeat) enter() (leave func()) {
	h.mu.Lock()
	h.streaming = h.Header().Get("Content-Type") == "application/x-ndjson"
	return h.mu.Unlock
}
