// Package local runs children on this machine. It checks and confines their
// agents, keeps their sessions, and makes a turn's retries and repairs.
package local

import (
	"context"
	"strings"
	"sync"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/driver/agents"
	"legate/internal/engine"
	"legate/internal/grant"
	"legate/internal/store"
)

// hostAgent names the native children of an attached DSH.
const hostAgent = "dsh"

// Runner implements engine.Runner.
type Runner struct {
	paths config.Paths
	host  driver.Driver

	mu sync.Mutex
	// sessions holds each child's, and warm those that no turn uses, oldest first.
	sessions map[string]*session
	warm     []*session
}

var _ engine.Runner = (*Runner)(nil)

// New returns a runner. host drives the native children of attached hosts.
func New(paths config.Paths, host driver.Driver) *Runner {
	return &Runner{paths: paths, host: host, sessions: map[string]*session{}}
}

// Detached implements engine.Runner.
func (r *Runner) Detached() bool { return false }

// Prepare implements grant.Place.
func (r *Runner) Prepare(context.Context, *grant.Draft) error { return nil }

// Find implements grant.Place.
func (r *Runner) Find(_ context.Context, name string, g *store.Grant, cfg *config.Config, env []string) (grant.Agent, error) {
	agent, err := r.agent(name, cfg, env, g.Host)
	if err != nil {
		return grant.Agent{}, err
	}
	traits := agent.Driver.Traits()
	return grant.Agent{Choice: store.Choice{Agent: agent.Name, Type: agent.Type, Model: agent.Model, Effort: agent.Effort}, Forks: traits.Fork, InHost: traits.InHost, CannotSearch: !traits.WebSearch}, nil
}

// agent finds a named agent, or with no name the host's own, or else the first.
func (r *Runner) agent(name string, cfg *config.Config, env []string, host string) (agents.Agent, error) {
	switch {
	case name == "" && host == "":
		return agents.First(cfg, env)
	case name != "" && !strings.EqualFold(name, hostAgent):
		return agents.Find(name, cfg, env)
	case host == "":
		return agents.Agent{}, api.Errorf(api.AgentUnavailable, "the agent dsh runs only for a caller inside DeepSeek Harness: name another, from `legate agents`")
	}
	return agents.Agent{Name: hostAgent, Type: hostAgent, Driver: r.host}, nil
}

// Agents implements engine.Runner.
func (r *Runner) Agents(_ context.Context, cfg *config.Config, env []string, host string) []api.AgentInfo {
	list := agents.List(cfg, env)
	if host != "" {
		list = append(list, api.AgentInfo{Name: hostAgent, Type: hostAgent, Available: true})
	}
	usual, _ := r.agent(cfg.DefaultAgent, cfg, env, host) // with none, none is marked
	for i := range list {
		list[i].Default = list[i].Name == usual.Name
	}
	return list
}
