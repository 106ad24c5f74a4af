//go:build e2e

package done

import (
	"fmt"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

// Some children are killed inside a tool call, and the others while they wait for a slot.
func TestOneResumeFinishesEveryKilledChild(t *testing.T) {
	t.Parallel()
	names, children, slots := agents(), 20, 12
	if testing.Short() {
		children, slots = 6, 3
	}
	w := newWorld(t, nil, names...)
	w.Config(fmt.Sprintf("limits: {concurrent: %d}", slots))
	gate := w.Path("gate")
	turns := scripted.Turns{"Continue where you left off": {scripted.Say("Finished.")}}
	for i := range children {
		turns[message("task", i)] = []scripted.Script{
			scripted.Shell(fmt.Sprintf("echo once >> work-%d; test -e %s || sleep 600", i, gate)), scripted.Say("Finished."),
		}
		turns[message("review", i)], turns[message("report", i)] = []scripted.Script{scripted.Say("Reviewed.")}, []scripted.Script{scripted.Say("Reported.")}
	}
	w.Model.Use(turns.Play)

	var ids []string
	for i := range children {
		ids = append(ids, w.Result("run", "--background", "--agent", names[i%len(names)], message("task", i)).ID)
		w.Result("send", "--background", ids[i], message("review", i))
		w.Result("send", "--background", ids[i], message("report", i))
	}
	for i := range slots {
		w.Eventually("a child to be at work", func() bool {
			return w.Exists(fmt.Sprint("work-", i)) && strings.Contains(w.Must("legate", "logs", "--json", ids[i]), "tool_call")
		})
	}
	w.KillDaemon()
	w.WriteFile(gate, "")
	if held := w.Result("wait", ids[0]); held.Error == nil || held.Error.Code != api.Interrupted || !held.Held {
		t.Fatalf("a queued message is %+v", held)
	}

	if resumed := strings.Fields(w.Must("legate", "resume", "--all")); len(resumed) != children {
		t.Fatalf("resumed %q of %q", resumed, ids)
	}
	for i, id := range ids {
		result := w.Done("wait", id)
		said := w.Model.Last(message("report", i)).Text(scripted.User)
		for _, kind := range []string{"task", "review", "report"} {
			if times := strings.Count(said, message(kind, i)); times != 1 {
				t.Errorf("%s got its %s %d times:\n%s", result.Agent, kind, times, api.Tail(said, 2000))
			}
		}
		if work := w.ReadFile(fmt.Sprint("work-", i)); result.Text != "Reported." || work != "once\n" {
			t.Errorf("%s answered %q, and did its work so: %q", result.Agent, result.Text, work)
		}
	}
	if again := w.Must("legate", "resume", "--all"); again != "" {
		t.Errorf("a second resume took %q", again)
	}
}

func message(kind string, child int) string {
	return fmt.Sprintf("Do the %s of child %d.", kind, child)
}
