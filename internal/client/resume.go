package client

import (
	"context"
	"net/http"

	"legate/internal/api"
)

// Resume continues a child's unfinished turn and delivers its held messages. It returns the last new turn, once that is stored.
func (c *Client) Resume(ctx context.Context, id string, request api.ResumeRequest) (api.Result, error) {
	request.Env = c.environment(request.Env)
	return call[api.Result](ctx, c, http.MethodPost, childPath(id, "/resume"), request)
}

// ResumeAll resumes all that the caller's project has to resume.
func (c *Client) ResumeAll(ctx context.Context, request api.ResumeRequest) (api.Resumed, error) {
	request.Env = c.environment(request.Env)
	return call[api.Resumed](ctx, c, http.MethodPost, "/v1/resume", request)
}
