package hosted

import (
	"context"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
)

const (
	// interruptGrace is how long an interrupted turn may take to report its last usage.
	interruptGrace = 1500 * time.Millisecond
	// beginWait is how long Steer waits for a Run that was called just before it.
	beginWait = time.Second
)

// conversation is a native child, tied to one process of its host.
type conversation struct {
	hub  *Hub
	link *link
	// open ends when the conversation is closed or the process detaches.
	open  context.Context
	close context.CancelFunc

	mu   sync.Mutex
	spec driver.Spec
	// running is the id of the turn's command. begun is closed while there is one.
	running string
	begun   chan struct{}
}

func newConversation(hub *Hub, l *link, spec driver.Spec) *conversation {
	c := &conversation{hub: hub, link: l, spec: spec, begun: make(chan struct{})}
	c.open, c.close = context.WithCancel(context.Background())
	go func() {
		select {
		case <-l.gone:
			c.close()
		case <-c.open.Done():
		}
	}()
	return c
}

func (c *conversation) Run(ctx context.Context, input driver.Input, observer driver.Observer) (driver.Outcome, error) {
	var questions sync.WaitGroup
	defer questions.Wait()
	asking, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	turn := c.hub.expect(c.link, func(report Report) {
		if report.Event == nil {
			questions.Go(func() { c.relayQuestion(asking, report, observer) })
			return
		}
		if report.Event.Kind == api.EventConversation {
			c.mu.Lock()
			c.spec.Resume, c.spec.Fork = report.Event.Text, ""
			c.mu.Unlock()
		}
		observer.Emit(*report.Event)
	})
	defer c.hub.forget(turn)
	c.mu.Lock()
	spec := c.spec
	c.mu.Unlock()

	var report Report
	err := c.link.send(ctx, Command{ID: turn.id, Op: OpRun, Spec: &spec, Input: &input})
	if err == nil {
		defer c.begin(turn.id)()
		report, err = turn.await(ctx)
	}
	if err == nil || ctx.Err() == nil {
		return report.Outcome, err
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptGrace)
	defer cancel()
	if c.link.send(grace, Command{Op: OpInterrupt, Target: turn.id}) == nil {
		report, _ = turn.await(grace)
	}
	report.Outcome.StopReason = api.Aborted
	return report.Outcome, nil
}

func (c *conversation) relayQuestion(ctx context.Context, report Report, observer driver.Observer) {
	answer, ok := observer.Ask(ctx, report.Question)
	if !ok {
		answer = "Nobody can answer. Decide yourself, and say in your final message what you assumed."
	}
	// A link that is gone fails the turn itself.
	_ = c.link.send(ctx, Command{Op: OpAnswer, Target: report.ID, Input: &driver.Input{Text: answer}})
}

// begin lets Steer reach a turn that the host has been sent, until end is called.
func (c *conversation) begin(id string) (end func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = id
	close(c.begun)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running, c.begun = "", make(chan struct{})
	}
}

func (c *conversation) Steer(ctx context.Context, input driver.Input) error {
	c.mu.Lock()
	begun := c.begun
	c.mu.Unlock()
	select {
	case <-begun:
	case <-ctx.Done():
	case <-time.After(beginWait):
	}
	c.mu.Lock()
	target := c.running
	c.mu.Unlock()
	if target == "" {
		return driver.ErrCannotSteer
	}
	report, err := c.hub.ask(ctx, c.link, Command{Op: OpSteer, Target: target, Input: &input})
	if err == nil && !report.Yes {
		return driver.ErrCannotSteer
	}
	return err
}

func (c *conversation) Done() <-chan struct{} { return c.open.Done() }

// Close has nothing to end: the host releases a child whenever it is idle.
func (c *conversation) Close() { c.close() }
