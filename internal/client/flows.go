package client

import (
	"context"
	"net/http"
	"net/url"

	"legate/internal/api"
)

// Flows lists the flows of the caller's folder that match the words, best first.
func (c *Client) Flows(ctx context.Context, query string) ([]api.Flow, error) {
	return call[[]api.Flow](ctx, c, http.MethodGet, "/v1/flows?q="+url.QueryEscape(query), nil)
}

// Flow returns one flow with its script.
func (c *Client) Flow(ctx context.Context, name string) (api.Flow, error) {
	return call[api.Flow](ctx, c, http.MethodGet, "/v1/flows/"+segment(name), nil)
}

// Shell runs a flow's command in its own sandbox, or in that of one of its children.
func (c *Client) Shell(ctx context.Context, id string, request api.ShellRequest) (api.ShellResult, error) {
	return call[api.ShellResult](ctx, c, http.MethodPost, childPath(id, "/shell"), request)
}
