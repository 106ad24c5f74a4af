package grant

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/driver/flows"
	"legate/internal/files"
	"legate/internal/store"
)

// buildFlow is Build for a flow, which has no agent or role of its own: those options go to its children.
func (d *Draft) buildFlow(ctx context.Context) error {
	var flow api.Flow
	for _, step := range []func() error{
		d.refuseForFlow, d.setBasics, d.planCheckout, d.setFolder, d.narrowToJoined,
		func() (err error) { flow, err = d.findFlow(); return err },
		func() error { return d.checkArgs(flow) },
		func() error { return d.setDefaults(ctx) },
		func() error { return d.setFlow(flow) },
		d.setCheck, d.setCheckout, d.setReach,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	in := &d.FlowInput
	in.Args = map[string]any{}
	for name, value := range map[string]string{"agent": in.Defaults.Agent, "role": in.Defaults.Role, "on": in.Defaults.On, "check": d.Check.Command} {
		if value != "" {
			in.Args[name] = value
		}
	}
	maps.Copy(in.Args, d.Request.Args)
	return nil
}

func (d *Draft) refuseForFlow() error {
	switch r := d.Request; {
	case r.Fork != "":
		return api.Errorf(api.InvalidInput, "a flow has no conversation to fork into: give the id as an arg, for its script to fork")
	case len(r.Schema) > 0 && string(r.Schema) != "null":
		return api.Errorf(api.InvalidInput, "a flow's output is what its script returns, so it takes no schema: leave that out")
	case r.Agent == "" && r.Model+r.Effort != "":
		return api.Errorf(api.InvalidInput, "a flow may use several agents: name the agent that the model or effort is for")
	}
	return nil
}

// findFlow takes a name with a slash or an extension for a file, which the caller must be able to read itself.
func (d *Draft) findFlow() (api.Flow, error) {
	who, name := d.Request.Caller, strings.TrimSpace(d.Request.Flow)
	isScript := strings.EqualFold(filepath.Ext(name), ".js")
	if !isScript && (strings.Contains(name, "@") || !strings.ContainsAny(name, `/\`)) {
		return d.builder.Catalog.In(d.Origin, d.Config).Flow(name)
	}
	path := name
	if !filepath.IsAbs(path) {
		path = cmp.Or(who.Dir, d.Origin) + string(filepath.Separator) + path // not Join, which would drop "link/.."
	}
	if path = files.Resolve(path); !strings.EqualFold(filepath.Ext(path), ".js") {
		return api.Flow{}, api.Errorf(api.InvalidInput, "%s is not a flow: give a file whose name ends in .js, or a name from `legate flows`", api.Line(name, 200))
	}
	if who.Authority.Admits(path) != nil || d.hiddenFromCaller(path) {
		return api.Flow{}, api.Errorf(api.PermissionDenied, "the flow %s lies outside your folders: copy it in, or give a name from the catalog", path)
	}
	return catalog.ReadFlow(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), path)
}

// checkArgs holds the request to what the flow's opening comment declares.
func (d *Draft) checkArgs(flow api.Flow) error {
	r := d.Request
	if flow.NeedsTask && strings.TrimSpace(r.Task) == "" && len(r.Files) == 0 && r.Args["task"] == nil {
		return api.Errorf(api.InvalidInput, "the flow %s needs a task: say what is to be done", flow.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Args)) {
		if flow.Args != nil && name != "task" && !slices.Contains(flow.Args, name) {
			return api.Errorf(api.InvalidInput, "the flow %s has no arg %q%s", flow.Name, api.Line(name, 60),
				cmp.Or(api.Suggest(name, flow.Args), ": it takes "+strings.Join(flow.Args, ", ")))
		}
	}
	return nil
}

// setDefaults moves the options that are meant for the flow's children out of the request, and checks their names.
func (d *Draft) setDefaults(ctx context.Context) error {
	r := &d.Request
	defaults := flows.Defaults{
		Role: strings.TrimSpace(r.Role), Agent: strings.TrimSpace(r.Agent), Model: r.Model, Effort: r.Effort, On: strings.TrimSpace(r.On),
		Skills: r.Skills, Fallback: r.Fallback, Strict: r.Strict, WaitForLimit: r.WaitForLimit,
	}
	r.On = ""
	if defaults.Role != "" {
		if _, err := d.builder.Catalog.In(d.Origin, d.Config).WithEnv(d.Request.Env).Role(defaults.Role); err != nil {
			return err
		}
	}
	if defaults.Agent != "" && defaults.On == "" {
		agent, err := d.builder.Place(&d.Grant).Find(ctx, defaults.Agent, &d.Grant, d.Config, r.Env)
		if err != nil {
			return err
		}
		if defaults.Agent = agent.Agent; agent.InHost {
			return api.Errorf(api.InvalidInput, "a flow's children cannot be native DSH children: name another agent")
		}
	}
	d.FlowInput.Defaults = defaults
	return nil
}

func (d *Draft) setFlow(flow api.Flow) (err error) {
	r, who := &d.Request, d.Request.Caller
	var asked api.Permission
	if r.Permission != "" {
		if asked, err = api.ParsePermission(r.Permission); err != nil {
			return err
		}
	}
	d.role = api.Role{Name: api.FlowAgent, Origin: flow.Origin}
	rights, err := who.Authority.Narrow(d.role, asked)
	if err != nil {
		return err
	}
	d.Role, d.RoleHash, d.Permission, d.Tools, d.Delegate = api.FlowAgent, flow.Hash, rights.Permission, rights.Tools, true
	d.Budget = cmp.Or(r.MaxTokens, d.Config.Limits.MaxTokens)
	if d.Permission != cmp.Or(asked, api.Workspace) {
		d.note(api.NoticePermissionLowered, "the flow and its children are %s, which is all that you may give", d.Permission)
	}
	if depth := d.Config.Limits.Depth; len(d.Lineage)+1 >= depth {
		return api.Errorf(api.LimitExceeded, "delegation may nest %d deep (limits.depth), and a flow's children would be deeper: raise it, or delegate directly", depth)
	}
	byUser := !who.Model && (len(who.Chain) == 0 || who.Chain[0].Flow != nil && who.Chain[0].Flow.ByUser)
	if d.Flow = (&store.Flow{Name: flow.Name, ByUser: byUser}); flow.Source != "" {
		d.Flow.Source = files.Resolve(flow.Source)
	} else {
		d.Flow.Name = strings.TrimPrefix(flow.Name, "built-in:")
	}
	d.Choices = []store.Choice{{Agent: api.FlowAgent, Type: api.FlowAgent, Model: d.Flow.Name}}
	d.Bindings = []store.Binding{{Choice: d.Choices[0]}}

	if flow.Worktree && !r.Worktree && r.Joined == nil && d.Permission != api.ReadOnly {
		_, err := os.Lstat(filepath.Join(files.RepoRoot(d.Origin), ".git"))
		if r.Worktree = err == nil; !r.Worktree {
			d.note(api.NoticeNotApplied, "%s is no git repository, so the flow has no checkout of its own and works in place", d.Origin)
		}
	}
	return nil
}
