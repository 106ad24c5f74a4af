//go:build e2e && linux

package chaos

import (
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/store"
)

// A marker ends a turn's message and its answer. One that stands earlier is a quotation.
var markers = regexp.MustCompile(`turn-\d+\.$`)

func (s *storm) newMarker() string { return fmt.Sprintf("turn-%d.", s.serial.Add(1)) }

// isRepeat reports whether resume gives a message again, and tells the agent so.
func isRepeat(message string) bool {
	return strings.Contains(message, "the same request, not a new one")
}

// record holds three accounts of a run: the callers', the store's and the agents'.
type record struct {
	heard  []report
	stored []api.Turn
	// checkouts are those of the stored children.
	checkouts []string
	// delivered counts, by marker, the times that an agent got the message as a new one, and repeated the others.
	delivered, repeated map[string]int
}

// record reads the store as a dead daemon left it.
func (s *storm) record() record {
	r := record{heard: s.heard, delivered: map[string]int{}, repeated: map[string]int{}}
	for line := range strings.Lines(s.ReadFile(s.ledger)) {
		if mark := markers.FindString(strings.TrimRight(line, "\"\n")); isRepeat(line) {
			r.repeated[mark]++
		} else {
			r.delivered[mark]++
		}
	}
	file, err := store.Open(s.Paths.Store(), func(err error) { s.t.Error(err) })
	must(s.t, err)
	roots, err := file.StaleRoots(time.Now())
	must(s.t, err)
	for _, root := range roots {
		ids, err := file.Tree(root)
		must(s.t, err)
		for _, id := range ids {
			child, err := file.Child(id)
			must(s.t, err)
			turns, err := file.Turns(child.Key)
			must(s.t, err)
			r.stored, r.checkouts = append(r.stored, turns...), append(r.checkouts, child.WorktreePath)
		}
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

func (r record) arrived(mark string) bool { return r.delivered[mark]+r.repeated[mark] > 0 }

// inDoubt reports whether a kill struck as the turn's message was on its way, and the caller then chose
// send over resume. legate cannot know whether that message arrived, so it names it and does not repeat it.
func (r record) inDoubt(turn api.Turn) bool {
	names := func(n api.Notice) bool {
		return n.Code == api.NoticeMessageDropped && strings.HasSuffix(n.Message, markers.FindString(turn.Message))
	}
	return !turn.Undelivered && slices.ContainsFunc(r.stored, func(later api.Turn) bool {
		return later.ID == turn.ID && later.Turn > turn.Turn && slices.ContainsFunc(later.Notices, names)
	})
}

// audit lists where the accounts break a promise. Nothing is left to resume, so every message is due.
func (r record) audit() (violations []string) {
	broke := func(format string, args ...any) { violations = append(violations, fmt.Sprintf(format, args...)) }
	explained := []string{"done", "failed INTERRUPTED", "failed AGENT_EXITED", "failed INTERNAL", "failed CHECK_FAILED"}
	// stored holds the latest turn of each message, since a held one is delivered as another.
	stored, byRef := map[string]api.Turn{}, map[api.TurnRef]api.Turn{}
	for _, turn := range r.stored {
		mark := markers.FindString(turn.Message)
		earlier, again := stored[mark]
		switch stored[mark], byRef[turn.Ref()] = turn, turn; {
		case !turn.State.Settled():
			broke("%v %s was left %s", turn.Ref(), mark, turn.State)
		case !slices.Contains(explained, outcome(turn)):
			broke("%v %s is %s, which no fault explains: %v", turn.Ref(), mark, outcome(turn), turn.Error)
		case turn.State == api.Done && turn.Check != nil && !turn.Check.Passed:
			broke("%v %s is done, and its check failed", turn.Ref(), mark)
		case mark == "":
		case again && !earlier.Undelivered && !isRepeat(turn.Message):
			broke("%v %s was stored twice", turn.Ref(), mark)
		case turn.State == api.Done && turn.Check == nil && !strings.HasSuffix(turn.Text, mark): // A repair has another answer.
			broke("%v %s is done without its answer: %q", turn.Ref(), mark, turn.Text)
		}
	}
	delete(stored, "")
	for mark, turn := range stored {
		if !r.arrived(mark) && !r.inDoubt(turn) {
			broke("%v %s was dropped: it is %s, and no agent got it", turn.Ref(), mark, outcome(turn))
		}
	}
	for mark, times := range r.delivered {
		if turn, known := stored[mark]; mark != "" && !known {
			broke("%s ran, but was not stored", mark)
		} else if mark != "" && times > 1 {
			broke("%v %s was delivered %d times", turn.Ref(), mark, times)
		}
	}
	for _, said := range r.heard {
		_, known := stored[said.marker]
		turn, found := byRef[said.Ref()]
		switch told := outcome(api.Turn{Result: said.Result}); {
		case said.refused() && known:
			broke("%s was refused, and yet stored: %v", said.marker, said.Error)
		case said.ID == "":
		case !found || !strings.HasSuffix(turn.Message, said.marker):
			broke("%s was acknowledged as %v, and lost", said.marker, said.Ref())
		case said.State.Settled() && told != outcome(turn):
			broke("%v %s was reported %s, and is %s", said.Ref(), said.marker, told, outcome(turn))
		}
	}
	return violations
}
