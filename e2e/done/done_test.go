//go:build e2e

// Package done tests checks and resuming on the real agents.
package done

import (
	"slices"
	"testing"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

// agents returns the built-in agent and the real ones, under -short only those that start quickly.
func agents() []string {
	if testing.Short() {
		return append([]string{"lean"}, harness.Sample()...)
	}
	return slices.Concat([]string{"lean"}, harness.Agents, harness.MoreAgents)
}

// newWorld returns a world in which the named agents are set up.
func newWorld(t *testing.T, script scripted.Script, names ...string) *harness.World {
	w := harness.New(t, script)
	w.AddBuiltin("lean")
	for _, name := range names {
		if slices.Contains(harness.MoreAgents, name) {
			w.AddAgent(name)
		}
	}
	return w
}
