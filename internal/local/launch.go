package local

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/agentstate"
	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/driver/agents"
	"legate/internal/engine"
	"legate/internal/grant"
	"legate/internal/policy"
	"legate/internal/proc"
	"legate/internal/store"
)

// launch is a grant and a binding, checked and ready to open.
type launch struct {
	agent  agents.Agent
	traits driver.Traits
	spec   driver.Spec
	confinement
	// token lets the child's processes act as the child. It lives and dies with
	// them, so it is never stored.
	token string
	// origin is where its conversation comes from.
	origin agentstate.Origin
	// fingerprint is of the caller's environment, from which env was made.
	fingerprint [sha256.Size]byte
	// folder is the child's, as the check found it.
	folder os.FileInfo
}

// inPlace reports whether the child's path still leads to the folder that was
// checked. A process would stay in one that has been moved or deleted.
func (l *launch) inPlace() bool {
	now, err := os.Lstat(l.spec.Dir)
	return err == nil && os.SameFile(l.folder, now)
}

// Check implements engine.Runner.
func (r *Runner) Check(ctx context.Context, job engine.Job) (engine.Checked, error) {
	l, err := r.prepare(ctx, &job)
	if err != nil {
		return engine.Checked{}, err
	}
	var gaps []api.Notice
	if job.Turn == 1 {
		gaps = l.policy.Gaps()
	}
	return engine.Checked{EnforcedBy: l.enforcedBy, Notices: slices.Concat(l.notices, l.imageNotices(job.Input), gaps)}, nil
}

// prepare applies a child's whole grant and current binding, as before every
// start and resume. It starts nothing.
func (r *Runner) prepare(ctx context.Context, job *engine.Job) (*launch, error) {
	c, binding := &job.Child, job.Binding()
	agent, err := r.agentOf(job)
	switch {
	case api.Is(err, api.AgentNotFound) || err == nil && agent.Type != binding.Type:
		return nil, api.Errorf(api.ResumeBindingMissing, "child %s runs on the %s agent %q, which config.yaml no longer has: restore it, or fork the child to another",
			c.ID, binding.Type, binding.Agent)
	case err != nil:
		return nil, err
	case binding.Completed && binding.Conversation == "":
		return nil, api.Errorf(api.ResumeBindingMissing, "%s gave no way to resume the conversation of child %s: fork it to go on from its turns", binding.Agent, c.ID)
	}
	if dir, err := grant.RealFolder(c.Dir); err != nil {
		return nil, err
	} else if dir != c.Dir {
		return nil, api.Errorf(api.PermissionDenied, "the folder %s now leads to %s, which child %s was not granted: restore it, or start a new child", c.Dir, dir, c.ID)
	}
	l := &launch{agent: agent, traits: agent.Driver.Traits(), token: rand.Text(), fingerprint: policy.Fingerprint(job.Env)}
	if c.NeedsSearch && len(c.MCPServers) == 0 && (!l.traits.WebSearch || !c.Tools.Has(api.ToolWebSearch)) {
		return nil, api.Errorf(api.InvalidInput, "the role %s needs a way to search the web, and %s has none: choose an agent with web_search, "+
			"or add a search server that the role's tools name, such as tavily, under mcp_servers in config.yaml", c.Role, agent.Name)
	}
	if l.folder, err = os.Lstat(c.Dir); err != nil {
		return nil, err
	}
	if l.confinement, err = r.confine(job, agent.Name, l.traits); err != nil {
		return nil, err
	}
	l.env = slices.Concat(l.env, r.ownVariables(job, l.token))
	l.spec = driver.Spec{
		Child: c.ID, Parent: c.Parent(), Owner: c.Owner, Host: c.Host,
		Dir: c.Dir, Work: r.paths.Work(c.ID), Settings: filepath.Join(r.paths.Records(c.ID), "settings"),
		Model: binding.Model, Effort: binding.Effort, Persona: strings.TrimSpace(c.Persona + "\n\n" + l.policy.Instructions()), Skills: c.Skills,
		Permission: c.Permission, Confined: l.confined, Tools: c.Tools, Budgeted: job.Budgeted, Resume: binding.Conversation,
	}
	if l.traits.Schema {
		l.spec.Schema = job.Input.Schema
	}
	if l.spec.Resume == "" {
		l.spec.Fork = job.Fork
	}
	if l.origin = (agentstate.Origin{Resume: l.spec.Resume, Fork: l.spec.Fork}); c.Fork != nil {
		l.origin.ForkWork = r.paths.Work(c.Fork.Source)
	}
	if l.spec.MCPServers, err = r.mcpServers(c, l.token, job.Config, job.Env); err != nil {
		return nil, err
	}
	notices, err := agent.Driver.Check(ctx, l.spec)
	l.notices = append(l.notices, notices...)
	return l, err
}

// ownVariables are those that legate adds to the caller's.
func (r *Runner) ownVariables(job *engine.Job, token string) []string {
	path := filepath.Dir(proc.Self())
	if theirs := proc.Getenv(job.Env, "PATH"); theirs != "" {
		path = theirs + string(filepath.ListSeparator) + path
	}
	return []string{"PWD=" + job.Dir, "PATH=" + path, api.EnvSocket + "=" + r.paths.Socket(), api.EnvToken + "=" + token}
}

// mcpServers returns those that the grant names, and legate's own if the child may delegate.
func (r *Runner) mcpServers(c *store.Child, token string, cfg *config.Config, env []string) ([]driver.MCPServer, error) {
	var servers []driver.MCPServer
	for _, name := range c.MCPServers {
		server, declared := cfg.MCPServers[name]
		if !declared {
			return nil, api.Errorf(api.ResumeBindingMissing, "child %s uses the MCP server %q, which config.yaml no longer has: restore it, or fork the child", c.ID, name)
		}
		headers, err := config.ExpandHeaders(server.Headers, func(variable string) string { return proc.Getenv(env, variable) })
		if err != nil {
			return nil, api.Errorf(api.InvalidInput, "the MCP server %s: %v", name, err)
		}
		servers = append(servers, driver.MCPServer{Name: name, Command: server.Command, Env: server.Env, URL: server.URL, Headers: headers})
	}
	if c.Delegate && len(c.Lineage)+1 < cfg.Limits.Depth {
		servers = append(servers, driver.MCPServer{
			Name:    driver.DelegationServer,
			Command: []string{proc.Self(), "mcp"},
			Env:     map[string]string{api.EnvSocket: r.paths.Socket(), api.EnvToken: token},
		})
	}
	return servers, nil
}

func (l *launch) imageNotices(input driver.Input) []api.Notice {
	if len(input.Images) == 0 || l.traits.Images {
		return nil
	}
	return []api.Notice{api.Noticef(api.NoticeNotApplied, "%s takes no images, so %s was left out", l.agent.Name, input.Images[0].Name)}
}
