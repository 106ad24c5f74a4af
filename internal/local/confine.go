package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/agentstate"
	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/engine"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/proc"
	"legate/internal/product"
	"legate/internal/sandbox"
)

// confinement is what holds a child to its permission.
type confinement struct {
	enforcedBy api.Enforcer
	// policy starts the child's commands, inside an OS sandbox if confined is set.
	policy   sandbox.Policy
	confined bool
	state    agentstate.State
	// env is what the child gets of the caller's environment, and withheld names the credentials that it does not.
	env, withheld []string
	notices       []api.Notice
}

// confine picks the strongest hold there is for an agent, and says when that is a weak one.
func (r *Runner) confine(job *engine.Job, agent string, traits driver.Traits) (confinement, error) {
	if traits.InHost {
		return hostConfinement(job)
	}
	held, err := r.sandbox(job, traits)
	if err != nil || held.confined {
		return held, err
	}
	off := job.Sandbox == "off"
	why := "no OS sandbox works on this machine (see `legate doctor`)"
	if off {
		why = "the sandbox is off in config.yaml"
	}
	switch {
	case job.Permission == api.Full && !off:
	case job.Permission != api.Full && traits.SelfEnforced:
		held.enforcedBy = api.ByAgent
		held.notices = []api.Notice{api.Noticef(api.NoticeNoSandbox, "%s, so only %s's own flags hold it to %s", why, agent, job.Permission)}
	case off:
		held.notices = []api.Notice{api.Noticef(api.NoticeNoSandbox, "%s, so nothing limits what %s writes", why, agent)}
	default:
		return held, api.Errorf(api.SandboxUnavailable, "%s, and %s cannot hold itself to %s: install bubblewrap, or set `sandbox: off` in config.yaml to run it unconfined, "+
			"as you may inside a container or another sandbox", why, agent, job.Permission)
	}
	return held, nil
}

func hostConfinement(job *engine.Job) (confinement, error) {
	held := confinement{enforcedBy: api.ByHost}
	switch {
	case job.Permission == api.Full:
	case job.Reach.Network != nil:
		return held, api.Errorf(api.SandboxUnavailable, "config.yaml limits the network, which DeepSeek Harness cannot hold for its own children: name another agent, or remove `network`")
	case len(job.Reach.Hidden)+len(job.Opened) > 0:
		held.notices = []api.Notice{api.Noticef(api.NoticeNotApplied, "DeepSeek Harness confines its own children, so `hidden` and --writable do not apply: name another agent")}
	}
	return held, nil
}

// sandbox plans the OS sandbox and the environment of a child. With no traits, they are for a command that is not its agent.
func (r *Runner) sandbox(job *engine.Job, traits driver.Traits) (held confinement, err error) {
	held.enforcedBy = api.ByNone
	if job.Permission != api.Full {
		if held.enforcedBy, err = sandbox.Choose(job.Sandbox); err != nil {
			return held, err
		}
	}
	row, _ := product.Find(traits.Product) // an agent that only the config declares has none
	held.state = agentstate.State{
		Product: row, Mechanism: held.enforcedBy, Env: slices.Concat(job.Env, traits.Env), Home: r.paths.Home,
		Dir: job.Dir, Project: job.Project, Work: r.paths.Work(job.ID), Private: r.paths.AgentFolders(job.ID),
	}
	held.state.Declared = slices.DeleteFunc(slices.Clone(traits.Writable), held.state.IsProducts)
	request := sandbox.Request{
		Mechanism: held.enforcedBy, Permission: job.Permission, Dir: job.Dir, GitFolder: job.GitFolder, Work: r.paths.Work(job.ID),
		Extra: job.Writable, Opened: job.Opened, Shown: r.shown(job), Shelves: r.shelves(job),
		Reach: job.Reach, Agent: held.state.Rules(job.Binding().Conversation), Paths: r.paths, Env: job.Env,
	}
	request.Credentials = r.ownCredentials(job.Config)
	// What the user has hidden since is hidden from older children too.
	request.Hidden = slices.Concat(request.Hidden, job.Config.Hidden)

	held.env = policy.ChildEnv(job.Env, othersKeys(job, traits))
	if job.Permission != api.Full {
		access := held.state.Access(job.Binding().Model)
		var taken []string
		held.env, taken = policy.Withhold(held.env, slices.Concat(traits.Keys, access.Keys, sandbox.Passed(request)))
		for _, pair := range taken {
			name, value, _ := strings.Cut(pair, "=")
			if held.withheld = append(held.withheld, name); isKeyFile(value) && !files.Inside(files.Resolve(value), job.Dir) {
				request.Credentials = append(request.Credentials, value)
			}
		}
		request.Agent.Readable = append(request.Agent.Readable, access.Files...)
		request.Agent.Hosts = append(access.Hosts, sandbox.HostOf(traits.URL))
		for _, name := range job.MCPServers {
			request.Agent.Hosts = append(request.Agent.Hosts, sandbox.HostOf(job.Config.MCPServers[name].URL))
		}
	}
	held.env = append(held.env, r.trustEnv(job)...)
	held.policy, err = sandbox.Plan(request)
	held.confined = held.policy.Confines()
	return held, err
}

// othersKeys names the variables that hold only other agents' keys. They are withheld at every level.
func othersKeys(job *engine.Job, traits driver.Traits) []string {
	usable := slices.Concat(traits.Keys, job.Reach.PassEnv)
	if traits.AnyKey {
		// The providers' usual keys, but none that config names for another agent alone.
		usable = slices.Concat(usable, new(config.Config).KeyVariables())
	}
	if slices.Contains(job.Reach.Allow, api.ServiceGitHub) || job.Permission == api.Full {
		usable = append(usable, "GH_TOKEN", "GITHUB_TOKEN") // an agent's key, and much else
	}
	return slices.DeleteFunc(job.Config.KeyVariables(), func(key string) bool { return policy.MatchesAny(key, usable) })
}

// ownCredentials lists the files of legate's config that hold any.
func (r *Runner) ownCredentials(cfg *config.Config) (paths []string) {
	if cfg.NATS.Credentials != "" {
		paths = append(paths, cfg.NATS.Credentials)
	}
	written := []map[string]string{{"url": cfg.NATS.URL}}
	for _, agent := range cfg.Agents {
		written = append(written, agent.Values())
	}
	for _, server := range cfg.MCPServers {
		written = append(written, server.Values())
	}
	for _, variables := range written {
		for name, value := range variables {
			if policy.IsCredential(name, value) {
				return append(paths, r.paths.File())
			}
		}
	}
	return paths
}

// isKeyFile reports whether a credential's value is the path of a file that is no program.
func isKeyFile(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	info, err := os.Stat(value)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0
}

// launcher returns how to start the child's commands, with the variables that
// reach its allowed services. Those may hold credentials.
func (c confinement) launcher(ctx context.Context) (start proc.Launcher, variables []string, err error) {
	if c.enforcedBy == api.ByHost {
		return proc.Start, nil, nil
	}
	opened, variables, err := c.policy.OpenServices(ctx)
	return proc.Launcher(opened.Start).WithEnv(variables), variables, err
}

// Launcher implements engine.Runner. The commands run in the child's sandbox,
// since it controls what git finds in its folder.
func (r *Runner) Launcher(job engine.Job) (proc.Launcher, error) {
	// To git, a hidden file would look emptied.
	inProject := func(path string) bool { return files.Inside(files.Resolve(path), files.RepoRoot(job.Dir)) }
	settings := *job.Config
	settings.Hidden, job.Reach.Hidden = slices.DeleteFunc(slices.Clone(settings.Hidden), inProject), slices.DeleteFunc(slices.Clone(job.Reach.Hidden), inProject)
	job.Config = &settings
	held, err := r.sandbox(&job, driver.Traits{})
	return proc.Launcher(held.policy.Start).WithEnv(held.env), err
}
