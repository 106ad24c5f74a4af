package hosted

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"testing"

	"legate/internal/api"
	"legate/internal/driver"
)

var spec = driver.Spec{Child: "c1", Host: "web", Fork: api.ForkParent}

// attach serves a process that answers each command with obey, and returns what ends it.
func attach(t *testing.T, hub *Hub, obey func(Command)) (exit func()) {
	ctx, cancel := context.WithCancel(t.Context())
	attached, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		_ = hub.Serve(ctx, spec.Host, func(command Command) error {
			if command.Op == OpAttached {
				close(attached)
			} else {
				obey(command)
			}
			return nil
		})
	}()
	<-attached
	return func() { cancel(); <-ended }
}

type observer struct {
	mu     sync.Mutex
	events []api.EventKind
	answer string
}

func (o *observer) Emit(event api.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.events = append(o.events, event.Kind)
}

func (*observer) Approve(driver.Action) bool { return false }

func (o *observer) Ask(context.Context, string) (string, bool) { return o.answer, o.answer != "" }

func open(t *testing.T, hub *Hub) driver.Conversation {
	t.Helper()
	conversation, err := hub.Open(t.Context(), spec, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conversation.Close)
	return conversation
}

func TestASecondTurnResumesWhatTheFirstReported(t *testing.T) {
	hub := NewHub()
	attach(t, hub, func(c Command) {
		hub.Deliver(Report{ID: c.ID, Event: &api.Event{Kind: api.EventConversation, Text: "state"}})
		hub.Deliver(Report{ID: c.ID, Event: &api.Event{Kind: api.EventText}})
		hub.Deliver(Report{ID: c.ID, Outcome: driver.Outcome{Text: c.Spec.Fork + "|" + c.Spec.Resume, StopReason: api.EndTurn}})
	})
	conversation := open(t, hub)
	for _, want := range []string{"parent|", "|state"} {
		seen := &observer{}
		outcome, err := conversation.Run(t.Context(), driver.Input{}, seen)
		if err != nil || outcome.Text != want || !slices.Equal(seen.events, []api.EventKind{api.EventConversation, api.EventText}) {
			t.Errorf("got %+v, %v and the events %v; want %q", outcome, err, seen.events, want)
		}
	}
}

func TestAHostThatIsDownIsRetryable(t *testing.T) {
	hub := NewHub()
	attach(t, hub, func(Command) {})()
	_, err := hub.Check(t.Context(), spec)
	if failure := api.AsError(err, api.Internal); hub.Attached(spec.Host) || failure == nil || failure.Code != api.AgentUnavailable || !failure.Retryable {
		t.Errorf("got %#v", failure)
	}
}

func TestAHostThatExitsEndsItsTurn(t *testing.T) {
	hub, running := NewHub(), make(chan struct{})
	exit := attach(t, hub, func(Command) { close(running) })
	conversation := open(t, hub)
	go func() { <-running; exit() }()
	if _, err := conversation.Run(t.Context(), driver.Input{}, &observer{}); !api.Is(err, api.AgentExited) {
		t.Errorf("got %v", err)
	}
	<-conversation.Done()
}

func TestAnInterruptedTurnKeepsItsPartialAnswer(t *testing.T) {
	hub := NewHub()
	ctx, stop := context.WithCancel(t.Context())
	attach(t, hub, func(c Command) {
		if c.Op == OpInterrupt {
			hub.Deliver(Report{ID: c.Target, Outcome: driver.Outcome{Text: "so far"}})
		}
		stop()
	})
	outcome, err := open(t, hub).Run(ctx, driver.Input{}, &observer{})
	if err != nil || !reflect.DeepEqual(outcome, driver.Outcome{Text: "so far", StopReason: api.Aborted}) {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

func TestAQuestionGetsItsAnswer(t *testing.T) {
	hub := NewHub()
	attach(t, hub, func(c Command) {
		if c.Op == OpRun {
			hub.Deliver(Report{ID: c.ID, Question: "which?"})
		} else {
			hub.Deliver(Report{ID: c.Target, Outcome: driver.Outcome{Text: c.Input.Text}})
		}
	})
	if outcome, err := open(t, hub).Run(t.Context(), driver.Input{}, &observer{answer: "blue"}); err != nil || outcome.Text != "blue" {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

func TestTheProcessThatHoldsTheOwnerIsChosen(t *testing.T) {
	hub := NewHub()
	for _, name := range []string{"oldest", "holder", "newest"} {
		attach(t, hub, func(c Command) {
			hub.Deliver(Report{ID: c.ID, Yes: name == "holder" && c.Spec.Owner == "open", Notices: []api.Notice{{Message: name}}})
		})
	}
	for owner, want := range map[string]string{"open": "holder", "closed": "oldest"} {
		notices, err := hub.Check(t.Context(), driver.Spec{Host: spec.Host, Owner: owner})
		if err != nil || notices[0].Message != want {
			t.Errorf("an owner that is %s went to %v (%v), want %s", owner, notices, err, want)
		}
	}
}

func TestASteerRightAfterRunReachesItsTurn(t *testing.T) {
	hub := NewHub()
	var turn string
	attach(t, hub, func(c Command) {
		if c.Op == OpRun {
			turn = c.ID
			return
		}
		hub.Deliver(Report{ID: c.ID, Yes: c.Target == turn})
		hub.Deliver(Report{ID: turn, Outcome: driver.Outcome{StopReason: api.EndTurn}})
	})
	conversation := open(t, hub)
	var running sync.WaitGroup
	running.Go(func() { _, _ = conversation.Run(t.Context(), driver.Input{}, &observer{}) })
	if err := conversation.Steer(t.Context(), driver.Input{Text: "south"}); err != nil {
		t.Fatal(err)
	}
	running.Wait()
}
