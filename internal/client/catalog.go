package client

import (
	"context"
	"net/http"
	"net/url"
	"os"

	"legate/internal/api"
	"legate/internal/product"
)

// Agents lists the agents as this process's environment finds them.
func (c *Client) Agents(ctx context.Context) ([]api.AgentInfo, error) {
	return call[[]api.AgentInfo](ctx, c, http.MethodPost, "/v1/agents", api.Environment{Env: c.environment(nil)})
}

// Roles lists the roles of the caller's folder that match the words, best first.
func (c *Client) Roles(ctx context.Context, query string) ([]api.Role, error) {
	return call[[]api.Role](ctx, c, http.MethodGet, "/v1/roles"+catalogQuery(query), nil)
}

// Role returns one role with its persona.
func (c *Client) Role(ctx context.Context, name string) (api.Role, error) {
	return call[api.Role](ctx, c, http.MethodGet, "/v1/roles/"+segment(name)+catalogQuery(""), nil)
}

// Skills lists the skills of the caller's folder that match the words, best first.
func (c *Client) Skills(ctx context.Context, query string) ([]api.Skill, error) {
	return call[[]api.Skill](ctx, c, http.MethodGet, "/v1/skills"+catalogQuery(query), nil)
}

// Skill returns one skill with its body.
func (c *Client) Skill(ctx context.Context, name string) (api.Skill, error) {
	return call[api.Skill](ctx, c, http.MethodGet, "/v1/skills/"+segment(name)+catalogQuery(""), nil)
}

// catalogQuery also carries the variables that move an agent's roles and skills, such as CODEX_HOME.
func catalogQuery(words string) string {
	query := url.Values{"q": {words}}
	for _, name := range product.PlaceVariables() {
		if value := os.Getenv(name); value != "" {
			query.Add("env", name+"="+value)
		}
	}
	return "?" + query.Encode()
}
