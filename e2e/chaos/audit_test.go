//go:build e2e && linux

package chaos

import (
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/store"
)

// A marker ends a turn's message and its answer. One that stands earlier is a quotation.
var markers = regexp.MustCompile(`turn-\d+\.$`)

func marker(number int) string { return fmt.Sprintf("turn-%d.", number) }

// report is what a command printed: a result, only an error, or nothing.
type report struct {
	api.Result
	marker string
}

func (r report) refused() bool {
	return r.ID == "" && r.Error != nil && r.Error.Code == api.Internal && strings.Contains(r.Error.Message, "space") && !r.unstored()
}

// unstored reports whether the turn was accepted, and its outcome waits for room on the disk.
func (r report) unstored() bool {
	return r.ID == "" && r.Error != nil && strings.Contains(r.Error.Message, "not stored yet")
}

// record holds three accounts of a run: the callers', the store's and the agents'.
type record struct {
	heard  []report
	stored []api.Turn
	// delivered counts, by marker, the times that an agent got the message.
	delivered map[string]int
}

// record reads the store as a dead daemon left it.
func (s *storm) record() record {
	r := record{heard: s.heard, delivered: map[string]int{}}
	for line := range strings.Lines(s.ReadFile(s.ledger)) {
		r.delivered[markers.FindString(strings.TrimRight(line, "\"\n"))]++
	}
	file, err := store.Open(s.Paths.Store(), func(err error) { s.t.Error(err) })
	must(s.t, err)
	ids, err := file.StaleRoots(time.Now())
	must(s.t, err)
	for _, id := range ids {
		child, err := file.Child(id)
		must(s.t, err)
		turns, err := file.Turns(child.Key)
		must(s.t, err)
		r.stored = append(r.stored, turns...)
	}
	must(s.t, file.Close())

	db, err := sql.Open("sqlite", s.Paths.Store())
	must(s.t, err)
	var verdict string
	must(s.t, db.QueryRow("PRAGMA integrity_check").Scan(&verdict))
	if must(s.t, db.Close()); verdict != "ok" {
		s.t.Errorf("the store is damaged: %s", verdict)
	}
	return r
}

func outcome(turn api.Turn) string {
	if turn.Error == nil {
		return string(turn.State)
	}
	return fmt.Sprint(turn.State, " ", turn.Error.Code)
}

// audit lists where the accounts break a promise.
func (r record) audit() (violations []string) {
	broke := func(format string, args ...any) { violations = append(violations, fmt.Sprintf(format, args...)) }
	explained := []string{"done", "failed INTERRUPTED", "failed AGENT_EXITED", "failed INTERNAL"}
	// stored holds the latest turn of each message, since a held one is delivered as another.
	stored, byRef := map[string]api.Turn{}, map[api.TurnRef]api.Turn{}
	for _, turn := range r.stored {
		mark := markers.FindString(turn.Message)
		earlier, again := stored[mark]
		switch stored[mark], byRef[turn.Ref()] = turn, turn; {
		case !turn.State.Settled():
			broke("%s was left %s", mark, turn.State)
		case !slices.Contains(explained, outcome(turn)):
			broke("%s is %s, which no fault explains: %v", mark, outcome(turn), turn.Error)
		case mark == "":
		case again && !earlier.Undelivered:
			broke("%s was stored twice", mark)
		case turn.State == api.Done && (r.delivered[mark] == 0 || !strings.HasSuffix(turn.Text, mark)):
			broke("%s is done without its answer: %q", mark, turn.Text)
		}
	}
	for mark, turn := range stored {
		if mark != "" && turn.Undelivered && !turn.Held {
			broke("%s was dropped", mark)
		} else if mark != "" && turn.Undelivered && r.delivered[mark] > 0 {
			broke("%s ran, and is held to run again", mark)
		}
	}
	for mark, times := range r.delivered {
		if _, known := stored[mark]; mark != "" && !known {
			broke("%s ran, but was not stored", mark)
		} else if mark != "" && times > 1 {
			broke("%s ran %d times", mark, times)
		}
	}
	for _, said := range r.heard {
		_, known := stored[said.marker]
		turn := byRef[said.Ref()]
		switch told := outcome(api.Turn{Result: said.Result}); {
		case said.refused() && known:
			broke("%s was refused, and yet stored: %v", said.marker, said.Error)
		case said.ID == "":
		case !strings.HasSuffix(turn.Message, said.marker):
			broke("%s was acknowledged as %v, and lost", said.marker, said.Ref())
		case said.State.Settled() && told != outcome(turn):
			broke("%s was reported %s, and is %s", said.marker, told, outcome(turn))
		}
	}
	return violations
}

func TestAuditFindsEachBrokenPromise(t *testing.T) {
	mark := marker(7)
	for want, spoil := range map[string]func(*record){
		"":                   func(*record) {},
		"and lost":           func(r *record) { r.stored, r.delivered = nil, nil },
		"was not stored":     func(r *record) { r.stored, r.heard = nil, nil },
		"ran 2 times":        func(r *record) { r.delivered[mark]++ },
		"was dropped":        func(r *record) { r.stored[0].Undelivered = true },
		"held to run again":  func(r *record) { r.stored[0].Undelivered, r.stored[0].Held = true, true },
		"stored twice":       func(r *record) { r.stored = append(r.stored, r.stored[0]) },
		"left running":       func(r *record) { r.stored[0].State = api.Running },
		"no fault explains":  func(r *record) { r.stored[0].State = api.Stopped },
		"without its answer": func(r *record) { r.stored[0].Text = marker(6) },
		"reported failed":    func(r *record) { r.heard[0].State = api.Failed },
		"and yet stored":     func(r *record) { r.heard[0].Result = api.Result{Error: api.Errorf(api.Internal, "no space")} },
	} {
		result := api.Result{ID: "abc", Turn: 1, State: api.Done, Text: mark}
		r := record{[]report{{result, mark}}, []api.Turn{{Message: mark, Result: result}}, map[string]int{mark: 1}}
		spoil(&r)
		if got := strings.Join(r.audit(), "; "); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the audit found %q, want %q", got, want)
		}
	}
}
