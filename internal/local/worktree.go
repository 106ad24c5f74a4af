package local

import (
	"path/filepath"

	"legate/internal/engine"
	"legate/internal/files"
	"legate/internal/trust"
)

// trustEnv returns the variables by which tools that trust the user's project trust the child's copy.
func (r *Runner) trustEnv(job *engine.Job) []string {
	if len(job.Trusted) == 0 {
		return nil
	}
	// Without its settings, a tool tells the child itself that the folder is not trusted.
	env, _ := trust.Env(job.Trusted, files.RepoRoot(job.Dir), filepath.Join(r.paths.Records(job.ID), "settings"), job.Env)
	return env
}
