package fleet

import (
	"context"
	"crypto/rand"
	"sync"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/engine"
	"legate/internal/grant"
	"legate/internal/landing"
	"legate/internal/store"
)

// Runner implements engine.Runner on workers. A worker's own engine does a
// turn's retries, schema and timeout.
type Runner struct {
	paths config.Paths
	// links holds a connection to each server that has been needed. One machine alone never makes any.
	mu    sync.Mutex
	links map[config.NATS]*Link
}

var _ engine.Runner = (*Runner)(nil)

// NewRunner returns a runner that has no connection yet.
func NewRunner(paths config.Paths) *Runner {
	return &Runner{paths: paths, links: map[config.NATS]*Link{}}
}

func (r *Runner) link(ctx context.Context, server config.NATS) (*Link, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.links[server] == nil {
		link, err := Connect(ctx, server)
		if err != nil {
			return nil, err
		}
		r.links[server] = link
	}
	return r.links[server], nil
}

// Close ends the connections.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, link := range r.links {
		link.Close()
	}
}

// Detached implements engine.Runner.
func (r *Runner) Detached() bool { return true }

// Release implements engine.Runner. A worker ends its own idle processes.
func (r *Runner) Release(string) <-chan struct{} { return engine.Released }

// Prepare implements grant.Place. The child's folder travels as a worktree.
func (r *Runner) Prepare(ctx context.Context, d *grant.Draft) error {
	size, err := landing.Weigh(ctx, r.paths, d.Origin, d.Request.Env)
	if err != nil {
		return err
	}
	if size > MaxFolder {
		return api.Errorf(api.LimitExceeded, "the repository's files hold %d MiB, and at most %d may travel to a worker: ignore the large ones, or run the child on this machine",
			size>>20, MaxFolder>>20)
	}
	d.Remote.Key, d.Request.Worktree, d.Delegate, d.MCPServers = rand.Text(), true, false, nil
	_, err = PackSkills(d.Skills)
	return err
}

// Find implements grant.Place.
func (r *Runner) Find(ctx context.Context, name string, g *store.Grant, cfg *config.Config, _ []string) (grant.Agent, error) {
	link, err := r.link(ctx, cfg.NATS)
	if err != nil {
		return grant.Agent{}, err
	}
	_, agent, err := link.Place(ctx, Want{g.Remote.Label, name, g.Permission})
	return grant.Agent{Choice: store.Choice{Agent: agent.Name, Type: agent.Type}}, err
}

// Check implements engine.Runner, by asking a worker that could take the job.
// If that one is silent, the worker that does take it still makes every check.
func (r *Runner) Check(ctx context.Context, job engine.Job) (engine.Checked, error) {
	link, err := r.link(ctx, job.Config.NATS)
	if err != nil {
		return engine.Checked{}, err
	}
	worker, _, err := link.Place(ctx, wantOf(&job))
	if err != nil {
		return engine.Checked{}, err
	}
	// The check needs to know that there are images, and none of the message.
	input := driver.Input{Text: "check", Schema: job.Input.Schema}
	for _, image := range job.Input.Images {
		input.Images = append(input.Images, api.Attachment{Name: image.Name, MediaType: image.MediaType})
	}
	return link.check(ctx, worker.ID, Job{Project: ProjectKey(job.Project), Input: input, NewChild: newChild(&job)})
}

func wantOf(job *engine.Job) Want { return Want{job.Remote.Label, job.Binding().Agent, job.Permission} }

// Agents implements engine.Runner. It lists each worker's, or why the server cannot say.
func (r *Runner) Agents(ctx context.Context, cfg *config.Config, _ []string, _ string) (list []api.AgentInfo) {
	if cfg.NATS.URL == "" {
		return nil
	}
	link, err := r.link(ctx, cfg.NATS)
	var offers []Offer
	if err == nil {
		offers, err = link.Workers(ctx, 0)
	}
	if err != nil {
		return []api.AgentInfo{{Name: "workers", Type: "nats", Problem: err.Error()}}
	}
	for _, offer := range offers {
		for _, agent := range offer.Agents {
			agent.Machine, agent.Labels, agent.Slots, agent.Busy = offer.Name, offer.Labels, offer.Slots, offer.Busy
			if agent.Available = !offer.Draining; offer.Draining {
				agent.Problem = "its worker is finishing its last turns"
			}
			list = append(list, agent)
		}
	}
	return list
}
