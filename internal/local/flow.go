package local

import (
	"context"
	"encoding/json"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/agents"
	"legate/internal/driver/flows"
	"legate/internal/engine"
)

// agentOf returns the agent of a job's binding. A flow's is its own script.
func (r *Runner) agentOf(job *engine.Job) (agents.Agent, error) {
	if job.Flow != nil {
		return agents.Agent{Name: api.FlowAgent, Type: api.FlowAgent, Driver: flows.New(&job.Child, r.paths.Records(job.ID))}, nil
	}
	return r.agent(job.Binding().Agent, job.Config, job.Env, job.Host)
}

// runScript runs a flow's script once. Retries and repairs are its children's.
func (r *run) runScript(ctx context.Context) engine.Outcome {
	outcome := r.deliver(ctx, driver.Input{})
	r.closeSession()
	if output := []byte(r.Log().Redact(string(outcome.Returned))); json.Valid(output) {
		outcome.Output = output
	}
	return engine.Outcome{Outcome: outcome}
}
