package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/config"
)

// greetTimeout is how long a daemon may take to answer a greeting, which needs no lock and no disk.
const greetTimeout = 5 * time.Second

// Greet returns nil if no daemon is running, and fails if one is that does not
// answer. It never starts one.
func (c *Client) Greet(ctx context.Context) (*api.Hello, error) {
	// A command that makes several calls waits only once.
	if at := c.frozenAt.Load(); at != nil && time.Since(*at) < c.greetTimeout/5 {
		return nil, c.frozen()
	}
	return c.greet(ctx, c.greetTimeout)
}

// Probe greets the daemon, and reports whether it answered.
func (c *Client) Probe(ctx context.Context) (api.Hello, bool) {
	if hello, _ := c.Greet(ctx); hello != nil {
		return *hello, true
	}
	return api.Hello{}, false
}

func (c *Client) greet(ctx context.Context, timeout time.Duration) (*api.Hello, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var hello api.Hello
	response, err := c.request(limited, http.MethodGet, "/v1/hello", "", nil)
	body, err := successBody(limited, response, err)
	switch {
	case err == nil && decode(limited, body, &hello) == nil:
		return &hello, nil
	case ctx.Err() == nil && errors.Is(limited.Err(), context.DeadlineExceeded):
		c.frozenAt.Store(new(time.Now()))
		return nil, c.frozen()
	}
	return nil, ctx.Err()
}

func (c *Client) frozen() error {
	written, _ := os.ReadFile(PIDFile(c.paths))
	pid := strings.TrimSpace(string(written))
	if pid == "" {
		return api.Errorf(api.Internal, "legate's daemon does not answer: end the process `legate daemon serve`, and the next command starts another")
	}
	return api.Errorf(api.Internal, "legate's daemon (pid %s) does not answer: if it is suspended, `kill -CONT %[1]s` lets it go on; "+
		"otherwise `kill -KILL %[1]s` ends it and its running turns, and the next command starts another", api.Line(pid, 20))
}

// watched returns a context that ends if the daemon freezes during a long
// request. It allows a longer silence than Greet, since a request has more to lose.
func (c *Client) watched(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.token != "" { // A child's own caller will notice.
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	first := time.AfterFunc(c.greetTimeout, func() {
		for sleep(ctx, c.greetTimeout/5) == nil {
			if _, err := c.greet(ctx, 3*c.greetTimeout); err != nil {
				cancel(err)
			}
		}
	})
	return ctx, func() {
		first.Stop()
		cancel(nil)
	}
}

// watchedBody is a reply that is read under a watched context.
type watchedBody struct {
	io.ReadCloser
	stop context.CancelFunc
}

func (b watchedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}

// PIDFile is where a daemon writes its process id.
func PIDFile(paths config.Paths) string { return filepath.Join(paths.State, "daemon.pid") }
