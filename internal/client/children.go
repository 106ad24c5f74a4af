package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"legate/internal/api"
)

// Run starts a child, and returns once its first turn is stored.
func (c *Client) Run(ctx context.Context, request api.RunRequest) (api.Result, error) {
	request.Env = c.environment(request.Env)
	return call[api.Result](ctx, c, http.MethodPost, "/v1/children", request)
}

// Send returns once the message is stored, with the turn that it began or joined.
func (c *Client) Send(ctx context.Context, id string, request api.SendRequest) (api.Result, error) {
	request.Env = c.environment(request.Env)
	return call[api.Result](ctx, c, http.MethodPost, childPath(id, "/turns"), request)
}

// Wait blocks until the turns end or ask, and returns their results in order.
// It goes on across a restart of the daemon. progress may be nil.
func (c *Client) Wait(ctx context.Context, request api.WaitRequest, progress func(api.Result)) ([]api.Result, error) {
	request.Progress = progress != nil
	deadline := time.Now().Add(time.Duration(request.Timeout))
	for {
		var results []api.Result
		err := lines(ctx, c, http.MethodPost, "/v1/wait", request, func(update api.WaitUpdate) error {
			if update.Progress != nil && progress != nil {
				progress(*update.Progress)
			}
			results = update.Results
			return nil
		})
		if results != nil {
			return results, nil
		}
		if err == nil {
			err = lost(ctx, io.ErrUnexpectedEOF)
		}
		if !api.Is(err, api.Interrupted) || c.token != "" {
			return nil, err
		}
		if request.Timeout != 0 {
			request.Timeout = api.Duration(max(time.Until(deadline), time.Millisecond))
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// Child describes one turn as it stands.
func (c *Client) Child(ctx context.Context, ref api.TurnRef) (api.Result, error) {
	return call[api.Result](ctx, c, http.MethodGet, childPath(ref.ID, "?turn="+strconv.Itoa(ref.Turn)), nil)
}

// Stop ends the named turn, or with none named the child's every turn, and the
// descendants' with it. It returns when their processes are gone.
func (c *Client) Stop(ctx context.Context, ref api.TurnRef) (api.Result, error) {
	return call[api.Result](ctx, c, http.MethodPost, childPath(ref.ID, "/stop?turn="+strconv.Itoa(ref.Turn)), nil)
}

// Status lists children.
func (c *Client) Status(ctx context.Context, request api.StatusRequest) (api.Status, error) {
	return call[api.Status](ctx, c, http.MethodGet, "/v1/children?"+statusQuery(request), nil)
}

// Watch calls each with the status now and after every change, until an error.
func (c *Client) Watch(ctx context.Context, request api.StatusRequest, each func(api.Status) error) error {
	return lines(ctx, c, http.MethodGet, "/v1/watch?"+statusQuery(request), nil, each)
}

// Events reads a child's log past a cursor. With follow it goes on until the child is settled.
func (c *Client) Events(ctx context.Context, id string, after int64, follow bool, each func(api.Event) error) error {
	return lines(ctx, c, http.MethodGet, childPath(id, fmt.Sprintf("/events?after=%d&follow=%t", after, follow)), nil, each)
}

// Prune deletes old, settled children.
func (c *Client) Prune(ctx context.Context, request api.PruneRequest) (api.Pruned, error) {
	return call[api.Pruned](ctx, c, http.MethodPost, "/v1/prune", request)
}

// environment defaults to this process's. A child sends none: its descendants
// run with the root caller's.
func (c *Client) environment(env []string) []string {
	if env != nil || c.token != "" {
		return env
	}
	return os.Environ()
}

func childPath(id, rest string) string { return "/v1/children/" + segment(id) + rest }

// segment keeps any text, even none or "..", as one part of a path.
func segment(text string) string {
	if text == "" {
		text = " "
	}
	return strings.ReplaceAll(url.PathEscape(text), ".", "%2E")
}

func statusQuery(request api.StatusRequest) string {
	query := url.Values{
		"cwd":       {request.Cwd},
		"project":   {request.Project},
		"limit":     {strconv.Itoa(request.Limit)},
		"cursor":    {request.Cursor},
		"all":       {strconv.FormatBool(request.All)},
		"grep":      {request.Grep},
		"unapplied": {strconv.FormatBool(request.Unapplied)},
	}
	for _, state := range request.States {
		query.Add("state", string(state))
	}
	if !request.Since.IsZero() {
		query.Set("since", request.Since.UTC().Format(time.RFC3339Nano))
	}
	return query.Encode()
}
