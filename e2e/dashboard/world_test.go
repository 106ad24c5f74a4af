//go:build e2e

package dashboard_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/store"
)

// newWorld has the fake agent as its default, under the name "fake".
func newWorld(t testing.TB) *harness.World {
	harness.Binary(t) // Scripts find it on the PATH.
	w := harness.New(t, nil)
	w.Config(fmt.Sprintf("default_agent: fake\nagents: {fake: %s}", fakeAgent(t)))
	return w
}

func fakeAgent(t testing.TB) string {
	return fmt.Sprintf("{type: acp, command: [%q, acp]}", harness.Build(t, "legate/internal/driver/drivertest/cmd/fakeagent"))
}

func newLink(w *harness.World, args ...string) string {
	var link api.Link
	w.JSON(&link, append([]string{"ui", "--no-open"}, args...)...)
	return link.URL
}

// storeChildren stores finished children in 20 projects, before the daemon starts.
func storeChildren(t testing.TB, w *harness.World, count int, adjust ...func(*store.Child, *api.Result)) {
	check(t, os.MkdirAll(w.Paths.State, 0o700))
	db, err := store.Open(w.Paths.Store(), func(err error) { t.Error(err) })
	check(t, err)
	for i := range count {
		at := time.Now().Add(time.Duration(i-count) * time.Minute)
		result := api.Result{
			ID: fmt.Sprintf("s%05d", i), Turn: 1, State: api.Done, Title: fmt.Sprint("Stored task ", i), Text: "Done.",
			Agent: fmt.Sprint("agent", i%3), Role: fmt.Sprint("role", i%7), Project: w.Path(fmt.Sprint("../project", i%20)), Permission: api.Workspace,
			Usage: api.Usage{Input: 1000, Cached: 9000, Output: 300}, Accepted: at, Started: at, Ended: at.Add(time.Minute),
		}
		check(t, os.MkdirAll(result.Project, 0o700))
		child := store.Child{ID: result.ID, Grant: store.Grant{Project: result.Project}, ChildState: store.ChildState{Bindings: []store.Binding{{}}}}
		for _, change := range adjust {
			change(&child, &result)
		}
		check(t, db.AddChild(&child, store.NewTurn{Turn: api.Turn{Message: result.Title, Result: result}}))
		check(t, db.EndTurn(&child, store.Ending{Result: result}))
	}
	check(t, db.Close())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
