// Command tour shows legate at work in a scratch project: a check fails, the
// daemon is killed during the repair, the work resumes, and it lands as a
// branch. It needs only Go, and git for the branch.
//
//	go run ./examples/tour            the first real agent found, else a scripted one
//	go run ./examples/tour -scripted  no agent, no key and no network
//
// legate's state goes to a temporary folder, so a daemon of yours is left alone.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"legate/internal/api"
)

func main() {
	alwaysScripted := flag.Bool("scripted", false, "use the scripted model even if a real agent is installed")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := tour(ctx, os.Stdout, os.Environ(), *alwaysScripted)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tour:", err)
		os.Exit(1)
	}
}

// tour runs legate with env, in which it looks for agents and keys.
func tour(ctx context.Context, out io.Writer, env []string, alwaysScripted bool) (err error) {
	s := &shell{ctx: ctx, out: out, env: env}
	s.say("Building legate.")
	if err := s.setUp(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.tearDown()) }()

	agent := ""
	if !alwaysScripted {
		if agent, err = firstAgent(s); err != nil {
			return err
		}
	}
	if agent != "" {
		s.say("Using %s, on your own account. For no model calls at all, add -scripted.", agent)
	} else {
		agent = scriptedAgent
		s.say("Using a scripted model, not a real one. The agent and its tools are real.")
		model, err := startModel(s)
		if err != nil {
			return err
		}
		defer model.Close()
	}

	if err := release(s, agent); err != nil {
		return err
	}
	s.say("Next: go install ./cmd/legate && legate doctor")
	return nil
}

// firstAgent returns the agent that legate would choose, if there is one.
func firstAgent(s *shell) (string, error) {
	var agents []api.AgentInfo
	err := s.query(&agents, "agents")
	for _, agent := range agents {
		if agent.Available {
			return agent.Name, nil
		}
	}
	return "", err
}
