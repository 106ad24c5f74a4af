package local

import (
	"os"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/engine"
	"legate/internal/landing"
	"legate/internal/policy"
	"legate/internal/proc"
	"legate/internal/sandbox"
	"legate/internal/store"
)

// confinement is what holds a child to its permission.
type confinement struct {
	enforcedBy api.Enforcer
	// confined is set when that is an OS sandbox, inside which start runs its command.
	confined bool
	start    proc.Launcher
	notices  []api.Notice
}

// confine picks the strongest hold there is for an agent, and says when that is a weak one.
func (r *Runner) confine(c *store.Child, agent string, traits driver.Traits, env []string) (confinement, error) {
	if traits.InHost {
		return confinement{enforcedBy: api.ByHost, start: proc.Start}, nil
	}
	held, err := r.sandbox(c, traits, env)
	if err != nil || held.confined {
		return held, err
	}
	off := c.Sandbox == "off"
	why := "no OS sandbox works on this machine (see `legate doctor`)"
	if off {
		why = "the sandbox is off in config.yaml"
	}
	switch {
	case c.Permission == api.Full && !off:
	case c.Permission != api.Full && traits.SelfEnforced:
		held.enforcedBy = api.ByAgent
		held.notices = []api.Notice{api.Noticef(api.NoticeNoSandbox, "%s, so only %s's own flags hold it to %s", why, agent, c.Permission)}
	case off:
		held.notices = []api.Notice{api.Noticef(api.NoticeNoSandbox, "%s, so nothing limits what %s writes", why, agent)}
	default:
		return held, api.Errorf(api.SandboxUnavailable, "%s, and %s cannot hold itself to %s: install bubblewrap, or set `sandbox: off` in config.yaml to run it unconfined",
			why, agent, c.Permission)
	}
	return held, nil
}

// sandbox plans the OS sandbox of a child.
func (r *Runner) sandbox(c *store.Child, traits driver.Traits, env []string) (confinement, error) {
	none := confinement{enforcedBy: api.ByNone, start: proc.Start}
	if c.Permission == api.Full {
		return none, nil
	}
	mechanism, err := sandbox.Choose(c.Sandbox)
	if err != nil || mechanism == api.ByNone {
		return none, err
	}
	plan, err := sandbox.Plan(sandbox.Request{
		Mechanism: mechanism, Permission: c.Permission, Dir: c.Dir, GitFolder: c.GitFolder, Work: r.paths.Work(c.ID),
		AgentState: traits.Writable, Guarded: traits.Guarded, Extra: c.Writable, Paths: r.paths, Env: env,
	})
	return confinement{enforcedBy: mechanism, confined: true, start: plan.Start}, err
}

// Launcher implements engine.Runner. The commands run in the child's sandbox,
// since it controls what git finds in its folder.
func (r *Runner) Launcher(job engine.Job) (proc.Launcher, error) {
	if job.Permission == api.ReadOnly {
		return landing.Unconfined(job.Env), nil // no agent can write this copy
	}
	if err := os.MkdirAll(r.tempDir(job.ID), 0o700); err != nil {
		return nil, err
	}
	held, err := r.sandbox(&job.Child, driver.Traits{}, job.Env)
	return held.start.WithEnv(append(policy.ChildEnv(job.Env, job.Config.KeyVariables()), "TMPDIR="+r.tempDir(job.ID))), err
}
