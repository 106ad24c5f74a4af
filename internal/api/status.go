package api

import (
	"slices"
	"strings"
	"time"
)

// MaxGrep bounds StatusRequest.Grep, in bytes.
const MaxGrep = 1000

// StatusRequest selects children to list: the unsettled ones that match, and
// the Limit others that were active last.
type StatusRequest struct {
	// Cwd keeps the children of the project that holds this folder.
	Cwd string
	// Project does so by the path that results give, which need no longer exist.
	Project string
	Limit   int
	Cursor  string
	// All includes other owners' children. A child always sees only its subtree.
	All bool

	// Grep keeps the children in whose conversation each of its words starts a word.
	Grep string
	// Since keeps those active at or after it, and States those whose latest turn is in one of them.
	Since  time.Time
	States []State
	// Unapplied keeps those whose worktree holds work that is not applied.
	Unapplied bool
	// TopLevel keeps those that no other child started.
	TopLevel bool
}

// Filtered reports whether the request searches among a project's children.
func (r StatusRequest) Filtered() bool {
	return r.Grep != "" || !r.Since.IsZero() || len(r.States) > 0 || r.Unapplied || r.TopLevel
}

// States lists every state, in the order of a turn's life.
var States = []State{Queued, Running, Asking, Done, Failed, Stopped}

// ParseStates reads states with commas or spaces between them, in any letter case.
func ParseStates(text string) ([]State, error) {
	var states []State
	for _, word := range strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " ")) {
		if !slices.Contains(States, State(word)) {
			return nil, Errorf(InvalidInput, "unknown state %q: use queued, running, asking, done, failed or stopped", Line(word, 40))
		}
		states = append(states, State(word))
	}
	return states, nil
}
