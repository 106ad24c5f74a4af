// Package worker serves an engine to other machines. It takes jobs from NATS
// while it has a free slot, and runs each under its own ceiling, keys and sandbox.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
	"legate/internal/driver/agents"
	"legate/internal/engine"
	"legate/internal/fleet"
	"legate/internal/local"
	"legate/internal/proc"
)

// Options say what a worker offers. What is left unset comes from config.yaml.
type Options struct {
	Paths config.Paths
	// Env is the only environment that the worker's children run with.
	Env    []string
	Server config.NATS
	// Name is the machine's, unless set. It is a label too.
	Name    string
	Labels  []string
	Slots   int
	Ceiling api.Permission
	Log     *slog.Logger
}

type worker struct {
	// Options has the worker's own state folder, apart from the daemon's.
	Options
	offer  fleet.Offer
	link   *fleet.Link
	engine *engine.Engine
	slots  *slots
	// running maps each attempt in progress to its *attempt.
	running sync.Map
}

// Serve works until ctx ends, then finishes the turns that it has, and returns.
func Serve(ctx context.Context, options Options) error {
	w := &worker{Options: options}
	if err := w.describe(); err != nil {
		return err
	}
	unlock, err := w.claimState()
	if err != nil {
		return err
	}
	defer unlock()
	if err := proc.Pin(filepath.Join(w.Paths.State, "bin")); err != nil {
		return err
	}
	if w.link, err = fleet.Connect(ctx, w.Server); err != nil {
		return err
	}
	defer w.link.Close()
	roles := catalog.New(w.Paths)
	defer roles.Close()
	w.engine, err = engine.Open(engine.Options{Paths: w.Paths, Catalog: roles, Local: local.New(w.Paths, nil), Log: w.Log, Worker: true})
	if err != nil {
		return err
	}
	return cmp.Or(w.serve(ctx), w.engine.Close())
}

// describe makes the offer from the options, config and the agents that this machine has.
func (w *worker) describe() error {
	cfg, err := config.Load(w.Paths, "")
	if err != nil {
		return err
	}
	if w.Slots < 0 {
		return api.Errorf(api.InvalidInput, "a worker cannot have %d slots: give a positive number", w.Slots)
	}
	w.Server = config.NATS{
		URL: cmp.Or(w.Server.URL, cfg.NATS.URL), Credentials: cmp.Or(w.Server.Credentials, cfg.NATS.Credentials), CA: cmp.Or(w.Server.CA, cfg.NATS.CA),
	}
	w.offer = fleet.Offer{Slots: cmp.Or(w.Slots, cfg.Limits.Concurrent), Ceiling: cmp.Or(w.Ceiling, api.Workspace)}
	w.offer.Life, w.slots = rand.Text(), newSlots(w.offer.Slots)
	for _, label := range w.Labels {
		if label = strings.TrimSpace(label); label != "" {
			w.offer.Labels = append(w.offer.Labels, label)
		}
	}
	for _, agent := range agents.List(cfg, w.Env) {
		offered := api.AgentInfo{Name: agent.Name, Type: agent.Type, Available: true, Models: agent.Models, Efforts: agent.Efforts}
		if agent.Available && agent.Default {
			w.offer.Agents = slices.Insert(w.offer.Agents, 0, offered)
		} else if agent.Available {
			w.offer.Agents = append(w.offer.Agents, offered)
		}
	}
	if len(w.offer.Agents) == 0 {
		_, err := agents.First(cfg, w.Env) // it says what to install
		return err
	}
	if _, err := proc.LookPath("git", w.Env); err != nil {
		return api.Errorf(api.InvalidInput, "a worker needs git, which is not on PATH: install git")
	}
	return nil
}

func (w *worker) serve(ctx context.Context) error {
	// Work that has begun outlives ctx.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	err := errors.Join(
		w.link.HandleControls(life, w.offer.ID, func(control fleet.Control) error { return w.handleControl(life, control) }),
		w.link.HandleChecks(life, w.offer.ID, func(job fleet.Job) (engine.Checked, error) { return w.check(life, job) }),
	)
	if err != nil {
		return err
	}
	var queues []*fleet.Queue
	for _, name := range w.offer.Queues() {
		queue, err := w.link.Queue(ctx, name)
		if err != nil {
			return err
		}
		queues = append(queues, queue)
	}
	if err := w.link.Announce(ctx, w.offer); err != nil {
		return err
	}
	w.Log.Info("ready", "name", w.offer.Name, "labels", w.offer.Labels, "slots", w.offer.Slots, "ceiling", w.offer.Ceiling)

	var work, upkeep sync.WaitGroup
	upkeep.Go(func() { w.announce(life, ctx) })
	upkeep.Go(func() { w.tidy(life) })
	for _, queue := range queues {
		work.Go(func() {
			w.pull(ctx, queue, func(delivery *fleet.Delivery) { work.Go(func() { w.run(life, ctx, delivery) }) })
		})
	}
	<-ctx.Done()
	w.Log.Info("draining; a second signal ends the worker at once", "turns", w.slots.busy())
	work.Wait()
	end()
	upkeep.Wait()
	_ = w.link.Withdraw(context.WithoutCancel(ctx), w.offer.ID) // or else it lapses
	return nil
}

// pull takes jobs from one queue while a slot is free. Another queue may fill
// the last slot meanwhile, and then the job goes back.
func (w *worker) pull(ctx context.Context, queue *fleet.Queue, start func(*fleet.Delivery)) {
	for w.slots.await(ctx) {
		switch delivery := queue.Next(ctx); {
		case delivery == nil:
		case ctx.Err() == nil && w.slots.take():
			start(delivery)
		default:
			delivery.Pass()
		}
	}
}

// announce renews the offer until life ends, as draining once accepting has.
func (w *worker) announce(life, accepting context.Context) {
	ticker := time.NewTicker(fleet.Heartbeat)
	defer ticker.Stop()
	for reachable, drains := true, accepting.Done(); ; {
		select {
		case <-life.Done():
			return
		case <-drains:
			drains = nil
		case <-ticker.C:
		}
		offer := w.offer
		offer.Busy, offer.Draining = w.slots.busy(), accepting.Err() != nil
		if err := w.link.Announce(life, offer); (err == nil) != reachable && life.Err() == nil {
			if reachable = err == nil; reachable {
				w.Log.Info("the server takes this worker's offer again")
			} else {
				w.Log.Warn("the server does not take this worker's offer, so callers will not see it", "error", err)
			}
		}
	}
}
