package local

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/api"
	"legate/internal/engine"
	"legate/internal/files"
	"legate/internal/trust"
)

// setUp runs the command that makes the child's worktree ready to build, until it has succeeded once.
func (r *run) setUp(ctx context.Context) error {
	if r.job.Setup == "" {
		return nil
	}
	done := filepath.Join(r.runner.paths.Records(r.job.ID), "set-up")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	call := "setup-" + rand.Text()[:8]
	r.Record(api.Event{Kind: api.EventToolCall, Tool: api.ToolSetup, CallID: call, Text: r.job.Setup})
	code, output, err := r.runner.Shell(ctx, r.job, r.job.Setup)
	output = r.Log().Redact(output)
	r.Record(api.Event{Kind: api.EventToolResult, CallID: call, Text: output, Failed: err != nil || code != 0})
	switch {
	case err != nil:
		return err
	case code != 0:
		return api.Errorf(api.SetupFailed, "worktree_setup (`%s`) failed with exit status %d, so the agent was not started:\n%s",
			api.Line(r.job.Setup, 200), code, api.Tail(strings.TrimSpace(output), resultOutput))
	}
	return files.Write(done, nil)
}

// trustEnv returns the variables by which tools that trust the user's project trust the child's copy.
func (r *Runner) trustEnv(job *engine.Job) []string {
	if len(job.Trusted) == 0 {
		return nil
	}
	// Without its settings, a tool tells the child itself that the folder is not trusted.
	env, _ := trust.Env(job.Trusted, files.RepoRoot(job.Dir), filepath.Join(r.paths.Records(job.ID), "settings"), job.Env)
	return env
}
