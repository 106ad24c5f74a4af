package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path, func(err error) { t.Errorf("events were lost: %v", err) })
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func create(t *testing.T, s *Store, id string, lineage ...string) *Child {
	t.Helper()
	child := &Child{ID: id, Grant: Grant{Project: "/p", Lineage: lineage}, ChildState: ChildState{Bindings: []Binding{{}}}}
	must(t, s.AddChild(child, NewTurn{Turn: api.Turn{Message: "task", Result: api.Result{ID: id, Turn: 1, State: api.Queued}}}))
	return child
}

func TestFilesArePrivateAtAnyPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?c#d%20")
	must(t, os.Mkdir(dir, 0o755))
	create(t, open(t, filepath.Join(dir, "db")), "a")
	entries, err := os.ReadDir(dir)
	must(t, err)
	if len(entries) != 3 {
		t.Fatalf("the folder holds %v, want the database and its two companions", entries)
	}
	for _, entry := range entries {
		if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 && filepath.Separator == '/' {
			t.Errorf("%s has the mode %v", entry.Name(), info.Mode())
		}
	}
}

func TestNewerStoreIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	must(t, s.writer.exec(`PRAGMA user_version = 999`))
	must(t, s.Close())
	before, _ := os.ReadFile(path)
	if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), "upgrade legate") {
		t.Fatalf("got %v, want a refusal that names the fix", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestOutcomeIsSetOnceAndChargedUpTheTree(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "db"))
	create(t, s, "root")
	child := create(t, s, "leaf", "root")
	for _, state := range []api.State{api.Done, api.Failed} {
		result := api.Result{ID: "leaf", Project: "/p", Turn: 1, State: state, Text: string(state), Usage: api.Usage{Input: 7}, Ended: time.Now()}
		must(t, s.EndTurn(child, Ending{Result: result}))
	}
	turn, err := s.Turn(child.Key, 1)
	must(t, err)
	root, err := s.Child("root")
	must(t, err)
	projects, _, err := s.Totals("")
	must(t, err)
	got := fmt.Sprint(turn.State, " ", turn.Text, " ", turn.TotalUsage.Input, root.Spent, root.Usage.Input, projects[0].Runs, projects[0].Usage.Input)
	if want := "done done 7 7 0 1 7"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEventsReadInOrderFromAnyCursorAcrossRestarts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	a, b := create(t, s, "a"), create(t, s, "b")
	const count = 3000
	for i := range count {
		if i == count/2 {
			must(t, s.Close())
			s = open(t, path)
		}
		s.Append(a.Key, api.Event{Turn: 1 + i/100, Text: fmt.Sprint(i)})
		s.Append(b.Key, api.Event{Turn: 1, Text: "other"})
	}
	s.Flush()
	read := func(turn int, after int64) (events []api.Event) {
		must(t, s.Events(a.Key, turn, after, func(event api.Event) error {
			events = append(events, event)
			return nil
		}))
		return events
	}
	all := read(0, 0)
	for i, event := range all {
		if event.Text != fmt.Sprint(i) {
			t.Fatalf("event %d is %q", i, event.Text)
		}
	}
	if got := []int{len(all), len(read(0, all[1233].Seq)), len(read(3, 0))}; !slices.Equal(got, []int{count, count - 1234, 100}) {
		t.Errorf("the whole log, its rest and one turn have %v events", got)
	}
}

func TestFullDiskRefusesAndRecovers(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "db"))
	child := create(t, s, "a")
	must(t, s.writer.row(`PRAGMA max_page_count = 1`, nil, new(int)))
	next := api.Turn{Message: strings.Repeat("x", 1<<20), Result: api.Result{Turn: 2}}
	if err := s.AddTurns(child.Key, NewTurn{Turn: next}); !api.Is(err, api.Internal) || !strings.Contains(err.Error(), "free space") {
		t.Fatalf("got %v, want an error that names the disk", err)
	}
	must(t, s.writer.row(`PRAGMA max_page_count = 100000`, nil, new(int)))
	must(t, s.AddTurns(child.Key, NewTurn{Turn: next}))
}

// A query that scans would make status and send slower with each stored child.
func TestLookupsUseIndexes(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "db"))
	child := create(t, s, "a")
	for _, scope := range []Scope{{Owner: "o"}, {Project: "/p"}, {Owner: "o", Project: "/p"}, {Below: child}} {
		_, err := s.List(scope, Filter{}, 0, 50)
		must(t, err)
		for _, lookUp := range []func(string, Scope) ([]string, error){s.Named, s.Prefixed, s.Latest} {
			_, err := lookUp("a", scope)
			must(t, err)
		}
	}
	for query := range s.readers.statements.Range {
		query := query.(string)
		steps, err := collect(s.writer, "EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?")),
			func(detail *string) []any { return []any{new(int), new(int), new(int), detail} })
		must(t, err)
		if plan := strings.Join(steps, "; "); strings.Contains(plan, "SCAN children") || strings.Contains(plan, "SCAN turns") ||
			strings.Contains(plan, "TEMP B-TREE") && !strings.Contains(plan, "children_by_root") { // One tree is small enough to sort.
			t.Errorf("%s\nruns as %s", query, plan)
		}
	}
}
