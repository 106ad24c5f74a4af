// Package grant turns a request into a child's grant and first binding: role,
// permission, folder, agent and fallbacks. It changes nothing.
package grant

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
	"legate/internal/driver/flows"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/sandbox"
	"legate/internal/store"
)

const (
	defaultRole = "general"
	maxName     = 64
	maxTitle    = 100
)

// Builder holds what grants are made from.
type Builder struct {
	Paths   config.Paths
	Catalog *catalog.Catalog
	// Place returns where a child with this grant runs.
	Place func(*store.Grant) Place
}

// Request asks for a child. Its Env is the root caller's.
type Request struct {
	api.RunRequest
	Caller *Caller
	// Source is the child that Fork names.
	Source *Source
	// Joined is the child that In names.
	Joined *Joined
	Guest  *Guest
}

// Guest is the role of a child that another machine has sent to a worker.
type Guest struct {
	// Role stands in for one from the catalog. Its Persona is whole, and lists the Skills.
	Role   api.Role
	Skills []api.Skill
	Check  store.CheckRule
	// Setup and Trusted are those of the grant on that machine.
	Setup   string
	Trusted []string
}

// Draft is a child that has been asked for, and may still be refused.
type Draft struct {
	store.Child
	// Request has the defaults that a fork or a place supplies.
	Request Request
	Config  *config.Config
	Notices []api.Notice
	// FlowInput is set for a flow.
	FlowInput flows.Input

	builder Builder
	role    api.Role
}

// Build decides a request's grant and first binding.
func (b Builder) Build(ctx context.Context, request Request) (*Draft, error) {
	d := &Draft{Request: request, builder: b}
	switch {
	case request.Flow != "":
		return d, d.buildFlow(ctx)
	case len(request.Args) > 0:
		return nil, api.Errorf(api.InvalidInput, "args are for a flow: name one, or put them in the task")
	case request.Source != nil && request.Source.Flow != nil:
		return nil, api.Errorf(api.InvalidInput, "%s is a flow, which has no conversation: fork one of its children", request.Source.ID)
	}
	for _, step := range []func() error{d.setBasics, d.planCheckout, d.setFork, d.setFolder, d.narrowToJoined, d.setRole, d.setCheck, d.setCheckout, d.setReach} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if err := d.chooseAgents(ctx); err != nil {
		return nil, err
	}
	return d, d.checkReachOnWorker()
}

func (d *Draft) note(code api.NoticeCode, format string, args ...any) {
	d.Notices = append(d.Notices, api.Noticef(code, format, args...))
}

func (d *Draft) setBasics() error {
	d.Name, d.Owner, d.Host, d.NoAsk = d.Request.Name, d.Request.Caller.Owner, d.Request.Caller.Host, d.Request.NoAsk
	d.Strict, d.WaitForLimit = d.Request.Strict, d.Request.WaitForLimit
	if d.Name == "last" || d.Name != api.Line(d.Name, maxName) {
		return api.Errorf(api.InvalidInput, `the name %q cannot be used: give one line of at most %d characters, other than "last"`, api.Line(d.Name, maxName), maxName)
	}
	if d.Request.MaxTokens < 0 {
		return api.Errorf(api.InvalidInput, "the budget of %d tokens is negative: give a positive number", d.Request.MaxTokens)
	}
	if chain := d.Request.Caller.Chain; len(chain) > 0 {
		parent := chain[0]
		if !parent.Delegate {
			return api.Errorf(api.PermissionDenied, "your role, %s, may not delegate: do the work yourself, or say what is left", parent.Role)
		}
		d.Lineage, d.NoAsk = append(slices.Clone(parent.Lineage), d.Request.Caller.Child), d.NoAsk || parent.NoAsk
	}
	return nil
}

func (d *Draft) setFolder() (err error) {
	if d.Origin, err = d.Request.Caller.Folder(d.Request.Cwd); err != nil {
		return err
	}
	if d.Config, err = Settings(d.builder.Paths, d.Request.Caller.Chain, d.Origin); err != nil {
		return err
	}
	d.Request.Caller.LimitFolders(d.Config)
	d.Dir, d.Project, d.GitFolder = d.Origin, files.RepoRoot(d.Origin), sandbox.GitFolder(d.Origin, d.builder.Paths)
	d.Sandbox, d.Writable, d.Timeout = d.Config.Sandbox, d.Config.Writable, api.Duration(d.Config.Limits.Timeout)
	if chain := d.Request.Caller.Chain; len(chain) > 0 {
		parent := chain[0]
		d.Project, d.Sandbox, d.Writable = parent.Project, parent.Sandbox, parent.Writable
		if !files.Inside(d.GitFolder, parent.Dir, cmp.Or(parent.GitFolder, parent.Dir)) {
			d.GitFolder = ""
		}
	}
	if depth := d.Config.Limits.Depth; len(d.Lineage) > 0 && len(d.Lineage) >= depth {
		return api.Errorf(api.LimitExceeded, "delegation may nest %d deep (limits.depth), and you are at that depth: do the work yourself", depth)
	}
	return d.Request.Caller.Authority.Admits(d.Origin)
}

func (d *Draft) setRole() (err error) {
	var asked api.Permission
	if d.Request.Permission != "" {
		if asked, err = api.ParsePermission(d.Request.Permission); err != nil {
			return err
		}
	}
	view := d.builder.Catalog.In(d.Origin, d.Config).WithEnv(d.Request.Env)
	if d.Request.Guest != nil {
		d.role = d.Request.Guest.Role
	} else {
		d.role, err = view.Role(cmp.Or(strings.TrimSpace(d.Request.Role), defaultRole))
	}
	if api.Is(err, api.RoleNotFound) && d.Request.Caller.Model && d.Request.Role != "" && !asked.Exceeds(d.Request.Caller.Authority.Ceiling) {
		d.note(api.NoticeUnknownRole, "%v. Running as %s at readonly instead", err, defaultRole)
		asked = api.ReadOnly
		d.role, err = view.Role(defaultRole)
	}
	if err != nil {
		return err
	}
	if d.Request.Source != nil && d.Request.Source.Role == d.role.Name {
		d.role.Permission = d.Request.Source.Permission
	}
	rights, err := d.Request.Caller.Authority.Narrow(d.role, asked)
	if err != nil {
		return err
	}
	d.Role, d.RoleHash, d.Permission, d.Tools = d.role.Name, d.role.Hash, rights.Permission, rights.Tools
	d.Delegate, d.Budget = d.role.Delegate, cmp.Or(d.Request.MaxTokens, d.role.MaxTokens, d.Config.Limits.MaxTokens)
	d.NeedsSearch = d.role.NeedsSearch
	d.Notices = slices.Concat(d.Notices, d.role.Notices, rights.Notices)
	for _, server := range slices.Sorted(maps.Keys(d.Config.MCPServers)) {
		if d.Tools.Names(server) {
			d.MCPServers = append(d.MCPServers, server)
		}
	}
	return d.writePersona(view)
}

func (d *Draft) writePersona(view *catalog.View) error {
	if d.Request.Guest != nil {
		d.Persona, d.Skills = d.role.Persona, d.Request.Guest.Skills
		return nil
	}
	persona, skills, notices, err := view.Prompt(d.role, d.Request.Skills)
	d.Persona, d.Skills, d.Notices = persona, skills, append(d.Notices, notices...)
	return err
}

// Sources lists the files that the child's role and skills came from.
func (d *Draft) Sources() []string {
	sources := []string{d.role.Source}
	for _, skill := range d.Skills {
		sources = append(sources, skill.Source)
	}
	return sources
}

// RefuseUnmet fails if a notice says that part of a request cannot be applied.
func RefuseUnmet(notices []api.Notice) error {
	if i := slices.IndexFunc(notices, api.Notice.Unmet); i >= 0 {
		return api.Errorf(api.InvalidInput, "refused as strict: %s. Change the request, or drop --strict", strings.TrimSuffix(notices[i].Message, "."))
	}
	return nil
}

// Redact sets the child's title, and takes secrets out of all that is stored of the request.
func (d *Draft) Redact(secrets policy.Secrets) {
	d.Title = api.Line(secrets.Redact(api.Cut(cmp.Or(d.Request.Task, d.Request.Flow), api.MaxText)), maxTitle)
	if d.Fork != nil {
		for i, exchange := range d.Fork.History {
			d.Fork.History[i] = api.Exchange{Message: secrets.Redact(exchange.Message), Answer: secrets.Redact(exchange.Answer)}
		}
	}
}
