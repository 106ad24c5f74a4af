package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"legate/internal/api"
	"legate/internal/product"
)

// roster is the last listing of the workers, which many turns share.
type roster struct {
	sync.Mutex
	offers []Offer
	read   time.Time
}

// Announce publishes a worker's offer, which it must repeat every Heartbeat.
func (l *Link) Announce(ctx context.Context, offer Offer) error {
	data, err := json.Marshal(offer)
	if err == nil {
		_, err = within(ctx, func(ctx context.Context) (uint64, error) { return l.offers.Put(ctx, offer.ID, data) })
	}
	return err
}

// Withdraw removes a worker's offer at once.
func (l *Link) Withdraw(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return l.offers.Delete(ctx, id)
}

// Workers returns the offers by name, as of at most maxAge ago.
func (l *Link) Workers(ctx context.Context, maxAge time.Duration) ([]Offer, error) {
	offers, err := l.recentOffers(ctx, maxAge)
	if err != nil {
		return nil, unusable(strings.Join(l.conn.Servers(), ", "), err)
	}
	return offers, nil
}

func (l *Link) recentOffers(ctx context.Context, maxAge time.Duration) ([]Offer, error) {
	asked := time.Now()
	l.roster.Lock()
	defer l.roster.Unlock()
	if asked.Sub(l.roster.read) < maxAge {
		return l.roster.offers, nil
	}
	started := time.Now()
	offers, err := within(ctx, l.readOffers)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(offers, func(a, b Offer) int { return strings.Compare(a.Name, b.Name) })
	l.roster.offers, l.roster.read = offers, started
	return offers, nil
}

func (l *Link) readOffers(ctx context.Context) (offers []Offer, err error) {
	watcher, err := l.offers.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return nil, err
	}
	defer func() { _ = watcher.Stop() }()
	for {
		select {
		case entry, open := <-watcher.Updates():
			var offer Offer
			switch {
			case !open:
				return nil, errors.New("the listing was cut short")
			case entry == nil:
				return offers, nil
			case json.Unmarshal(entry.Value(), &offer) == nil:
				offers = append(slices.DeleteFunc(offers, func(o Offer) bool { return o.ID == offer.ID }), offer)
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Place returns some worker that meets the want and its agent, or says what is missing.
func (l *Link) Place(ctx context.Context, want Want) (worker Identity, agent api.AgentInfo, err error) {
	for _, maxAge := range []time.Duration{Heartbeat, 0} {
		offers, listErr := l.Workers(ctx, maxAge)
		if listErr != nil {
			return worker, agent, listErr
		}
		if worker, agent, err = match(offers, want); err == nil {
			break
		}
	}
	return worker, agent, err
}

func match(offers []Offer, want Want) (Identity, api.AgentInfo, error) {
	var labels, agents []string
	var ceiling api.Permission
	for _, offer := range offers {
		if offer.Draining {
			continue
		}
		labels = append(labels, offer.labels()...)
		if !slices.ContainsFunc(offer.labels(), func(label string) bool { return strings.EqualFold(label, want.Label) }) {
			continue
		}
		for _, agent := range offer.Agents {
			switch {
			case want.Agent != "" && !product.GoesBy(agent.Name, want.Agent):
				agents = append(agents, agent.Name)
			case want.Permission.Exceeds(offer.Ceiling):
				ceiling = offer.Ceiling
			default:
				return offer.Identity, agent, nil
			}
		}
	}
	missing := api.Errorf(api.AgentUnavailable, "no worker is running: start one with `legate worker --nats URL`")
	switch {
	case ceiling != "":
		return Identity{}, api.AgentInfo{}, api.Errorf(api.PermissionDenied, "the workers for %q allow %s, not %s: ask for less, or start one with --permission %[3]s",
			want.Label, ceiling, want.Permission)
	case len(agents) > 0:
		missing = api.Errorf(api.AgentUnavailable, "no worker for %q has the agent %q: they have %s", want.Label, want.Agent, listed(agents))
	case len(labels) > 0:
		missing = api.Errorf(api.AgentUnavailable, "no worker has the label %q: there are %s", want.Label, listed(labels))
	}
	missing.Retryable = true
	return Identity{}, api.AgentInfo{}, missing
}

func listed(names []string) string {
	slices.Sort(names)
	return api.Line(strings.Join(slices.Compact(names), ", "), 300)
}
