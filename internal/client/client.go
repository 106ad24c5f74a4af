// Package client is how every front end reaches the daemon: it dials the
// socket, proves who is calling, and starts the daemon when there is none.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"legate/internal/api"
	"legate/internal/config"
)

// Client calls the daemon as one caller. It is safe for concurrent use, and
// its errors are *api.Error unless the context ended.
type Client struct {
	*link
	caller string
}

// link is the connection and credential that the clients made by As share.
type link struct {
	paths config.Paths
	http  *http.Client
	// token is set inside a child, which then never starts or replaces a daemon.
	token string
	// greetTimeout is shorter in tests. frozenAt is when a greeting last timed out.
	greetTimeout time.Duration
	frozenAt     atomic.Pointer[time.Time]

	mu  sync.Mutex
	key string
}

// New returns a client. It dials nothing until the first call.
func New(paths config.Paths, caller api.Caller) *Client {
	l := &link{paths: paths, token: os.Getenv(api.EnvToken), greetTimeout: greetTimeout}
	socket := paths.Socket()
	if l.token != "" {
		socket = cmp.Or(os.Getenv(api.EnvSocket), socket)
	}
	l.http = &http.Client{Transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, socket) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 32,
	}}
	return (&Client{link: l}).As(caller)
}

// As returns a client for another caller, on the same connection.
func (c *Client) As(caller api.Caller) *Client {
	encoded, _ := json.Marshal(caller) // Strings and a bool always encode.
	return &Client{link: c.link, caller: base64.RawURLEncoding.EncodeToString(encoded)}
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Call sends body as JSON and decodes the answer into reply. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, body, reply any) error {
	stream, err := c.Stream(ctx, method, path, body)
	if err != nil {
		return err
	}
	return decode(ctx, stream, reply)
}

// Stream sends body as JSON and returns the answer unread, for the caller to close.
// It repeats only a request that the daemon is known not to have acted on.
func (c *Client) Stream(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = api.Encode(body); err != nil {
			return nil, api.Errorf(api.InvalidInput, "the request cannot be sent: %v", err)
		}
	}
	ctx, stop := c.watched(ctx)
	answer, err := c.send(ctx, method, path, payload)
	if err != nil {
		stop()
		return nil, err
	}
	return watchedBody{answer, stop}, nil
}

func (c *Client) send(ctx context.Context, method, path string, payload []byte) (io.ReadCloser, error) {
	deadline := time.Now().Add(startTimeout)
	for {
		credential, err := c.credential(ctx)
		if err != nil {
			return nil, err
		}
		response, err := c.request(ctx, method, path, credential, payload)
		untouched := errors.Is(err, errNoDaemon) ||
			err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusServiceUnavailable)
		if !untouched || c.token != "" || time.Now().After(deadline) {
			return successBody(ctx, response, err)
		}
		if err == nil {
			_ = response.Body.Close()
		}
		c.forgetKey(credential)
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Client) request(ctx context.Context, method, path, credential string, payload []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://legate"+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+credential)
	request.Header.Set(api.CallerHeader, c.caller)
	return c.http.Do(request)
}

// successBody returns the body of a successful response, and the refusal in any other.
func successBody(ctx context.Context, response *http.Response, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, lost(ctx, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	var refusal api.Refusal
	if decode(ctx, response.Body, &refusal) != nil || refusal.Error == nil {
		return nil, api.Errorf(api.Internal, "the daemon answered %s; it may be an older build: run `legate daemon stop`", response.Status)
	}
	return nil, refusal.Error
}

// decode reads the body to its end, so that the connection can be used again.
func decode(ctx context.Context, body io.ReadCloser, reply any) error {
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	if err == nil && reply != nil {
		err = json.Unmarshal(data, reply)
	}
	return lost(ctx, err)
}

// lost explains a broken connection. It returns nil for nil.
func lost(ctx context.Context, err error) error {
	frozen, isFrozen := errors.AsType[*api.Error](err) // net/http passes on the cause of a watched context.
	switch {
	case err == nil:
		return nil
	case isFrozen:
		return frozen
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return api.Errorf(api.Interrupted, "the connection to legate's daemon broke (%v): see `legate status` for what was stored", cmp.Or(errors.Unwrap(err), err))
}

// lines calls each for every JSON value of a stream, until either ends it.
func lines[T any](ctx context.Context, c *Client, method, path string, body any, each func(T) error) error {
	stream, err := c.Stream(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for decoder := json.NewDecoder(stream); ; {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return lost(ctx, err)
		}
		if err := each(value); err != nil {
			return err
		}
	}
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	var reply T
	err := c.Call(ctx, method, path, body, &reply)
	return reply, err
}
