package stdio

import (
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
)

// partBreak separates the parts of an answer.
const partBreak = "\n\n"

// answer gathers what an agent writes, and drops its narration.
type answer struct {
	// kept holds the finished parts that more text may follow, and size their length.
	kept []string
	size int
	last strings.Builder
	// narration is set when last is not an answer, so that the next text replaces it.
	narration bool
	// breakDue is set when the next text begins a new part in the log.
	breakDue bool
}

func (a *answer) outcome(reason api.StopReason) driver.Outcome {
	parts := a.kept
	if a.last.Len() > 0 {
		parts = append(slices.Clip(parts), a.last.String())
	}
	outcome := driver.Outcome{Text: strings.Join(parts, partBreak), StopReason: reason}
	if len(parts) > 1 {
		outcome.LastPartAt = len(outcome.Text) - len(parts[len(parts)-1])
	}
	return outcome
}

// Say records a piece of what the agent writes, and adds it to the answer.
func (t *Turn) Say(text string) {
	if !t.Running() || text == "" {
		return
	}
	if t.answer.narration {
		t.SetAnswer("")
	}
	if t.answer.size+t.answer.last.Len()+len(text) > api.MaxLine {
		t.link.abandon(api.Errorf(api.LimitExceeded, "%s wrote an answer of more than %d MB", t.link.name, api.MaxLine>>20))
		return
	}
	t.answer.last.WriteString(text)
	if t.answer.breakDue {
		t.answer.breakDue, text = false, partBreak+text
	}
	t.Emit(api.Event{Kind: api.EventText, Text: text})
}

// NewMessage makes what the agent has written since its last kept part narration.
func (t *Turn) NewMessage() { t.answer.narration = true }

// SetAnswer replaces the answer's last part, for agents that state it whole.
func (t *Turn) SetAnswer(text string) {
	if t.Running() {
		t.answer.narration = false
		t.answer.last.Reset()
		t.answer.last.WriteString(text)
	}
}

// KeepAnswer makes the agent's last message a finished part of the answer,
// which later text follows and does not replace. Narration is not kept.
func (t *Turn) KeepAnswer() {
	if !t.answer.narration {
		t.AddPart(t.answer.last.String())
		t.SetAnswer("")
	}
}

// AddPart adds a finished part to the answer, before the one that is being written.
func (t *Turn) AddPart(text string) {
	if t.Running() && strings.TrimSpace(text) != "" {
		t.answer.kept, t.answer.breakDue = append(t.answer.kept, strings.Clone(text)), true
		t.answer.size += len(text)
	}
}
