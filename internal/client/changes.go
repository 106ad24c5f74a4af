package client

import (
	"context"
	"net/http"

	"legate/internal/api"
)

// Diff returns the unapplied work in a child's worktree, or what it changed in place.
func (c *Client) Diff(ctx context.Context, id string, request api.DiffRequest) (api.Changes, error) {
	request.Env = c.environment(request.Env)
	return call[api.Changes](ctx, c, http.MethodPost, childPath(id, "/diff"), request)
}

// Apply brings a child's work into the folder that it came from, or commits it.
func (c *Client) Apply(ctx context.Context, id string, request api.ApplyRequest) (api.Changes, error) {
	request.Env = c.environment(request.Env)
	return c.write(ctx, id, "apply", request)
}

// Sync merges the files of that folder into the child's worktree.
func (c *Client) Sync(ctx context.Context, id string) (api.Changes, error) {
	return c.write(ctx, id, "sync", api.Environment{Env: c.environment(nil)})
}

// Undo takes back what a child changed in place, or what Apply brought.
func (c *Client) Undo(ctx context.Context, id string, request api.UndoRequest) (api.Changes, error) {
	request.Env = c.environment(request.Env)
	return c.write(ctx, id, "undo", request)
}

// Discard deletes a child's worktree.
func (c *Client) Discard(ctx context.Context, id string) (api.Changes, error) {
	return c.write(ctx, id, "discard", api.Environment{Env: c.environment(nil)})
}

// write calls a route that changes files. If the daemon dies during it, the next
// one finishes or rolls back the write when it starts.
func (c *Client) write(ctx context.Context, id, action string, request any) (api.Changes, error) {
	changes, err := call[api.Changes](ctx, c, http.MethodPost, childPath(id, "/"+action), request)
	if api.Is(err, api.Interrupted) {
		err = api.Errorf(api.Interrupted, "legate's daemon went away during %s, which may be half done: run it again to finish it", action)
	}
	return changes, err
}
