//go:build e2e

// Package agents tests legate with the real agent CLIs, against a scripted model.
package agents

import (
	"slices"
	"testing"

	"legate/e2e/harness"
	"legate/internal/config"
	"legate/internal/driver/agents"
	"legate/internal/driver/drivertest"
)

func TestMain(m *testing.M) {
	drivertest.RunHelper()
	serveMCP()
	m.Run()
}

// models has, for each agent, a model that is not its default.
var models = map[string]string{"claude": "claude-sonnet-5-6", "codex": "gpt-5.5", "gemini": "gemini-2.5-flash", "opencode": "scripted/gpt-6.2-sol", "codebuddy": "gpt-5.5"}

// withCodeBuddy is harness.Sample with CodeBuddy, which has many ways of its own in a shared driver.
func withCodeBuddy() []string {
	if sample := harness.Sample(); !slices.Contains(sample, "codebuddy") {
		return append(sample, "codebuddy")
	}
	return harness.Agents
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
}

// forEach runs the test for each of the agents, side by side.
func forEach(t *testing.T, names []string, test func(t *testing.T, agent string)) {
	t.Parallel()
	for _, agent := range names {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(t, agent)
		})
	}
}

// subject returns an agent's driver, with no daemon in between.
func subject(t *testing.T, w *harness.World, name string) drivertest.Subject {
	agent, err := agents.Find(name, &config.Config{}, w.Environ())
	if err != nil {
		t.Fatal(err)
	}
	return drivertest.Subject{Driver: agent.Driver, Env: w.Environ(), Model: models[name]}
}

func TestRealAgentsConform(t *testing.T) {
	forEach(t, withCodeBuddy(), func(t *testing.T, agent string) {
		drivertest.Conform(t, func(t *testing.T) drivertest.Subject { return subject(t, harness.New(t, drivertest.Model), agent) })
	})
}
