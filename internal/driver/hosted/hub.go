package hosted

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/proc"
)

// replyTimeout bounds every command but a turn, so a frozen host hangs no caller.
const replyTimeout = 30 * time.Second

// waysOn is for a child whose DSH has ended. A headless one cannot be left running.
const waysOn = "resume it while that profile runs, or on another agent with --agent"

// Hub is the driver of every attached host.
type Hub struct {
	mu sync.Mutex
	// links holds each host's processes, oldest first. A host's id outlives its
	// restarts, so several processes may share one.
	links   map[string][]*link
	pending map[string]*call
}

var _ driver.Driver = (*Hub)(nil)

// link is the stream to one process.
type link struct {
	commands chan Command
	gone     chan struct{}
}

// call is a command that awaits its reply.
type call struct {
	id    string
	link  *link
	reply chan Report

	mu sync.Mutex
	// hear takes the reports that come before the reply.
	hear func(Report)
}

// NewHub returns a hub with no host attached.
func NewHub() *Hub {
	return &Hub{links: map[string][]*link{}, pending: map[string]*call{}}
}

// Attached reports whether a process of the host is listening.
func (h *Hub) Attached(host string) bool { return len(h.linksOf(host)) > 0 }

// Serve attaches one process of the host and passes it commands, until ctx
// ends or send fails. Its running turns then fail.
func (h *Hub) Serve(ctx context.Context, host string, send func(Command) error) error {
	l := &link{commands: make(chan Command), gone: make(chan struct{})}
	h.mu.Lock()
	h.links[host] = append(h.links[host], l)
	h.mu.Unlock()
	defer h.detach(host, l)

	for command := (Command{Op: OpAttached}); ; {
		if err := send(command); err != nil {
			return err
		}
		select {
		case command = <-l.commands:
		case <-ctx.Done():
			return nil
		}
	}
}

func (h *Hub) detach(host string, l *link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.links[host] = slices.DeleteFunc(h.links[host], func(other *link) bool { return other == l })
	if len(h.links[host]) == 0 {
		delete(h.links, host)
	}
	close(l.gone)
}

// Deliver hands a report to its command. One that nobody awaits is dropped.
func (h *Hub) Deliver(report Report) {
	h.mu.Lock()
	c := h.pending[report.ID]
	h.mu.Unlock()
	if c == nil {
		return
	}
	if report.Event == nil && report.Question == "" {
		select {
		case c.reply <- report:
		default:
		}
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hear != nil {
		c.hear(report)
	}
}

// Traits implements driver.Driver.
func (h *Hub) Traits() driver.Traits {
	return driver.Traits{InHost: true, Fork: true, SelfEnforced: true, WebSearch: true}
}

// Check implements driver.Driver: the host validates the model, effort and tools.
func (h *Hub) Check(ctx context.Context, spec driver.Spec) ([]api.Notice, error) {
	l, err := h.choose(ctx, spec)
	if err != nil {
		return nil, err
	}
	report, err := h.ask(ctx, l, Command{Op: OpCheck, Spec: &spec})
	return report.Notices, err
}

// Open implements driver.Driver. The host starts or resumes the child with its next turn.
func (h *Hub) Open(ctx context.Context, spec driver.Spec, _ proc.Launcher) (driver.Conversation, error) {
	l, err := h.choose(ctx, spec)
	if err != nil {
		return nil, err
	}
	return newConversation(h, l, spec), nil
}

func (h *Hub) linksOf(host string) []*link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.links[host])
}

// choose picks the process in which the child's owner is open, else the oldest,
// which is the likeliest to stay.
func (h *Hub) choose(ctx context.Context, spec driver.Spec) (*link, error) {
	links := h.linksOf(spec.Host)
	if len(links) == 0 {
		return nil, unavailable("the DSH that holds this child is not running: " + waysOn)
	}
	for _, l := range links[1:] {
		if report, err := h.ask(ctx, l, Command{Op: OpHolds, Spec: &spec}); err == nil && report.Yes {
			return l, nil
		}
	}
	return links[0], nil
}

// ask sends a command and returns its reply.
func (h *Hub) ask(ctx context.Context, l *link, command Command) (Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, replyTimeout, unavailable("DSH does not answer: restart it, then send again"))
	defer cancel()
	c := h.expect(l, nil)
	defer h.forget(c)
	return c.exchange(ctx, command)
}

func (h *Hub) expect(l *link, hear func(Report)) *call {
	c := &call{id: rand.Text(), link: l, reply: make(chan Report, 1), hear: hear}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending[c.id] = c
	return c
}

// forget returns once no more of the call can be heard.
func (h *Hub) forget(c *call) {
	h.mu.Lock()
	delete(h.pending, c.id)
	h.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hear = nil
}

func (c *call) exchange(ctx context.Context, command Command) (Report, error) {
	command.ID = c.id
	if err := c.link.send(ctx, command); err != nil {
		return Report{}, err
	}
	return c.await(ctx)
}

func (c *call) await(ctx context.Context) (Report, error) {
	var report Report
	select {
	case report = <-c.reply:
	case <-ctx.Done():
		return report, context.Cause(ctx)
	case <-c.link.gone:
		select {
		case report = <-c.reply:
		default:
			return report, exited()
		}
	}
	if report.Error != nil {
		return report, report.Error
	}
	return report, nil
}

func (l *link) send(ctx context.Context, command Command) error {
	select {
	case l.commands <- command:
		return nil
	case <-l.gone:
		return exited()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func unavailable(message string) *api.Error {
	return &api.Error{Code: api.AgentUnavailable, Message: message, Retryable: true}
}

func exited() *api.Error {
	return api.Errorf(api.AgentExited, "DSH exited, and its native children with it: %s", waysOn)
}
