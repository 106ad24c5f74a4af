package turnlog

import (
	"path/filepath"
	"testing"

	"legate/internal/api"
	"legate/internal/store"
)

func TestAMessageThatWasActedOnIsNeverUnanswered(t *testing.T) {
	events, err := store.Open(filepath.Join(t.TempDir(), "db"), func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = events.Close() }()
	turn := api.Turn{Message: "task", Result: api.Result{ID: "a", Turn: 1, State: api.Queued}}
	child := &store.Child{ID: "a", ChildState: store.ChildState{Bindings: []store.Binding{{}}}}
	if err := events.AddChild(child, store.NewTurn{Turn: turn}); err != nil {
		t.Fatal(err)
	}
	log := New(Options{Store: events, Key: child.Key}, turn.Result)
	for _, message := range []string{"task", "steer"} {
		log.Record(api.Event{Kind: api.EventMessage, Text: message})
		log.Record(api.Event{Kind: api.EventToolCall, Tool: api.ToolSetup})
		events.Flush()
		log.Record(api.Event{Kind: api.EventToolCall, Tool: "bash", Text: "git push"})
		// Unanswered reads only what is on disk, as the next daemon would.
		if unanswered, reacted, err := Unanswered(events, child.Key, turn); err != nil || !reacted || len(unanswered) > 0 {
			t.Errorf("after %q, resume would repeat %q (reacted: %v, error: %v)", message, unanswered, reacted, err)
		}
	}
}
