package agent

import (
	"crypto/sha256"
	"time"

	"legate/internal/agent/model"
	"legate/internal/api"
)

// How many steps in a row a turn may take without progress.
const (
	// maxStale counts steps in which every call had twice before given the same result.
	maxStale = 4
	// maxRepeats counts steps with no new call, whatever the results, which leaves room for polling.
	maxRepeats = 50
	// maxUnusable counts steps in which no call could be tried.
	maxUnusable = 5
)

const (
	// A call that succeeds after this long was waiting for something, such as another child.
	waiting   = 10 * time.Second
	repeating = "[You have made this call before, with this result. Do something else, or give your answer.]"
)

// progress detects a model that repeats itself. Its zero value is ready to use.
type progress struct {
	seen                     map[[sha256.Size]byte]int
	stale, repeats, unusable int
	// These describe the current step.
	newCall, fresh, usable bool
	last                   model.Call
	lastResult             string
}

// note records a call of the current step, and reports whether the model needs a warning.
func (p *progress) note(call model.Call, o outcome) (warn bool) {
	signature, waited := call.Name+"\x00"+call.Arguments, o.took >= waiting && !o.Failed
	newCall, fresh := p.count(signature) == 1 || waited, p.count(signature+"\x00"+o.Text) <= 2 || waited
	p.newCall, p.fresh, p.usable = p.newCall || newCall, p.fresh || fresh, p.usable || !o.unusable
	p.last, p.lastResult = call, o.Text
	return !fresh && p.stale > 0
}

// count returns how often it has been given the text, this time included.
func (p *progress) count(text string) int {
	if p.seen == nil {
		p.seen = map[[sha256.Size]byte]int{}
	}
	sum := sha256.Sum256([]byte(text))
	p.seen[sum]++
	return p.seen[sum]
}

// endStep returns an error once the turn should end.
func (p *progress) endStep() error {
	p.stale, p.repeats, p.unusable = streak(p.stale, p.fresh), streak(p.repeats, p.newCall), streak(p.unusable, p.usable)
	p.newCall, p.fresh, p.usable = false, false, false
	switch {
	case p.unusable == maxUnusable:
		return api.Errorf(api.AgentError, "the model made only malformed or refused tool calls for %d steps, so try another model. %s",
			maxUnusable, api.Line(p.lastResult, 300))
	case p.stale == maxStale || p.repeats == maxRepeats:
		return api.Errorf(api.AgentError, "the model kept repeating the call %s %s, so the turn was ended: send it a hint, or try another model",
			p.last.Name, api.Line(p.last.Arguments, 200))
	}
	return nil
}

func streak(length int, broken bool) int {
	if broken {
		return 0
	}
	return length + 1
}
