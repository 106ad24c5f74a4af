package turnlog

import (
	"os"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/store"
)

// An unfinished turn is retold with its last steps and the end of its text, and any turn with its first files.
const (
	retoldSteps = 40
	retoldText  = 6 << 10
	retoldFiles = 100
)

// History retells turns whole, as exchanges: each task, steering message,
// question and answer, and how far an unfinished turn got.
func History(events *store.Store, key int64, turns []api.Turn) (history []api.Exchange, err error) {
	events.Flush()
	records := map[int]*record{}
	for _, turn := range turns {
		records[turn.Turn] = &record{}
	}
	err = events.Events(key, 0, 0, func(event api.Event) error {
		if r := records[event.Turn]; r != nil {
			r.take(event)
		}
		return nil
	})
	for _, turn := range turns {
		// A message that never arrived, and is not held, was dropped or became a later turn.
		if !turn.Undelivered || turn.Held {
			history = append(history, records[turn.Turn].retell(turn)...)
		}
	}
	return history, err
}

// Unanswered returns the messages of a turn after which its agent said and did
// nothing, so that it may not have them. reacted is set if it ever did.
func Unanswered(events *store.Store, key int64, turn api.Turn) (messages []string, reacted bool, err error) {
	var r record
	err = events.Events(key, turn.Turn, 0, func(event api.Event) error {
		r.take(event)
		return nil
	})
	for _, exchange := range r.orMessage(turn)[r.answered:] {
		messages = append(messages, exchange.Message)
	}
	return messages, r.answered > 0, err
}

// record is what one turn's events tell of the conversation.
type record struct {
	exchanges []api.Exchange
	// answered counts the exchanges that came before the agent's last output.
	answered int
	steps    []string
	partial  []byte
}

func (r *record) take(event api.Event) {
	switch event.Kind {
	case api.EventMessage:
		r.exchanges = append(r.exchanges, api.Exchange{Message: whole(event.Text, event.TextPath)})
		return
	case api.EventToolResult:
		if last := len(r.steps) - 1; event.Failed && last >= 0 {
			r.steps[last] = api.Line(r.steps[last]+" (failed: "+event.Text+")", 500)
		}
		return
	case api.EventQuestion:
		if last := len(r.exchanges) - 1; last >= 0 {
			r.exchanges[last].Answer = whole(event.Text, event.TextPath)
		}
	case api.EventToolCall:
		if event.Tool == api.ToolSetup {
			return // legate's own, before the agent had anything
		}
		r.steps, r.partial = append(r.steps[max(0, len(r.steps)-retoldSteps+1):], api.Line(event.Tool+" "+event.Text, 300)), r.partial[:0]
	case api.EventText:
		r.partial = keepEnd(r.partial, event.Text, retoldText)
	case api.EventThought:
	default:
		return
	}
	r.answered = len(r.exchanges)
}

// orMessage returns the exchanges, or the turn's stored message if a crash took its events.
func (r *record) orMessage(turn api.Turn) []api.Exchange {
	if len(r.exchanges) == 0 {
		return []api.Exchange{{Message: turn.Message}}
	}
	return r.exchanges
}

func (r *record) retell(turn api.Turn) []api.Exchange {
	exchanges := r.orMessage(turn)
	last := &exchanges[len(exchanges)-1]
	parts := []string{last.Answer, whole(turn.Text, turn.TextPath)}
	if turn.Text == "" {
		parts[1] = strings.ToValidUTF8(string(r.partial), "")
	}
	if turn.Error != nil {
		parts = append(parts, "[This turn failed: "+api.Line(turn.Error.Message, 300)+"]")
	} else if turn.State != api.Done {
		parts = append(parts, "[This turn was not finished.]")
	}
	if turn.State != api.Done && len(r.steps) > 0 {
		parts = append(parts, "[Its last steps:\n- "+strings.Join(r.steps, "\n- ")+"]")
	}
	if changed := turn.ChangedFiles; len(changed) > 0 {
		parts = append(parts, "[Files changed: "+strings.Join(changed[:min(len(changed), retoldFiles)], ", ")+"]")
	}
	last.Answer = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), "\n")
	return exchanges
}

// whole returns the saved text in place of a cut one. If the file is gone, the cut one shows where it is cut.
func whole(cut, path string) string {
	if data, err := os.ReadFile(path); err == nil {
		return string(data)
	}
	return cut
}

// keepEnd appends text, and keeps at least the last limit bytes and at most twice that.
func keepEnd(kept []byte, text string, limit int) []byte {
	if kept = append(kept, text...); len(kept) > 2*limit {
		kept = append(kept[:0], kept[len(kept)-limit:]...)
	}
	return kept
}
