// Package hosts installs legate in the programs that call it, and takes it out
// again. A host answers with a Plan, so a dry run and a real one cannot differ.
package hosts

import (
	"context"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
)

// Host is a program in which legate can be installed. Its methods change
// nothing, and find the host by this process's environment.
type Host interface {
	// Name is what `legate install` takes.
	Name() string
	// Info says whether the host is on this machine, and has legate. It starts no process.
	Info(paths config.Paths) Info
	// Install plans to make the host start the server. The plan has no steps if it already does.
	Install(paths config.Paths, server Server) (Plan, error)
	// Uninstall plans to take out what Install put in, and nothing else.
	Uninstall(paths config.Paths, opts Options) (Plan, error)
}

// all is the host table.
func all() []Host {
	return []Host{claude(), codex(), copilot(), gemini(), opencode(), dsh{}}
}

// Info describes a host on this machine.
type Info struct {
	Name string `json:"name"`
	// Title is the product's own name.
	Title string `json:"title"`
	// Found is set when the host's program is on PATH.
	Found     bool `json:"found"`
	Installed bool `json:"installed"`
	// Problem says what is wrong with the install, and how to mend it.
	Problem string `json:"problem,omitempty"`
}

// Plan is the work of one install or uninstall.
type Plan struct {
	Steps []Step
	// Notes tell the user what to know or do next.
	Notes []string
	// Partial marks an uninstall after which the host still starts legate.
	Partial bool
}

// Step is one change to the machine.
type Step struct {
	// Description is one imperative line, such as "write FILE".
	Description string
	Do          func(context.Context) error
}

// Options adjusts an install. Uninstall reads DryRun and DSH.Profile alone.
type Options struct {
	// Permission is the host's ceiling. Empty leaves the server's default.
	Permission api.Permission
	// Prefer is the agent to which the host should hand implementation first.
	Prefer string
	DryRun bool
	DSH    DSHOptions
}

// Report says what was done or, in a dry run, would be. It has no steps when
// there was nothing to do.
type Report struct {
	Host   string   `json:"host"`
	Title  string   `json:"title"`
	DryRun bool     `json:"dry_run"`
	Steps  []string `json:"steps"`
	Notes  []string `json:"notes"`
}

// Names names every host that legate can be installed in.
func Names() []string {
	var names []string
	for _, host := range all() {
		names = append(names, host.Name())
	}
	return names
}

// List describes every host that legate can be installed in.
func List(paths config.Paths) []Info {
	var infos []Info
	for _, host := range all() {
		infos = append(infos, host.Info(paths))
	}
	return infos
}

// Describe finds a host by its name or its title, in any letter case.
func Describe(paths config.Paths, name string) (Info, error) {
	_, info, err := find(paths, name)
	return info, err
}

// Install registers this build of legate in the named host. It can be repeated.
func Install(ctx context.Context, paths config.Paths, name string, opts Options) (Report, error) {
	host, info, err := find(paths, name)
	if err != nil {
		return Report{}, err
	}
	server, copying, err := describeServer(paths, opts)
	if err != nil {
		return Report{}, err
	}
	plan, err := host.Install(paths, server)
	if err != nil {
		return Report{}, err
	}
	plan.Steps = append(copying, plan.Steps...)
	return plan.carryOut(ctx, info, opts.DryRun)
}

// Uninstall takes legate out of the named host. Children and config stay.
func Uninstall(ctx context.Context, paths config.Paths, name string, opts Options) (Report, error) {
	host, info, err := find(paths, name)
	if err != nil {
		return Report{}, err
	}
	plan, err := host.Uninstall(paths, opts)
	if err != nil {
		return Report{}, err
	}
	if !plan.Partial && !slices.ContainsFunc(List(paths), func(other Info) bool { return other.Installed && other.Name != info.Name }) {
		plan.Steps = append(plan.Steps, removeCopy(paths)...)
	}
	return plan.carryOut(ctx, info, opts.DryRun)
}

func find(paths config.Paths, name string) (Host, Info, error) {
	spaced := strings.ReplaceAll(name, "-", " ")
	for _, host := range all() {
		info := host.Info(paths)
		if strings.EqualFold(name, info.Name) || strings.EqualFold(spaced, info.Title) {
			return host, info, nil
		}
	}
	return nil, Info{}, api.Errorf(api.InvalidInput, "unknown host %q%s: use %s, or have any other MCP host run `legate mcp`",
		api.Line(name, 40), api.Suggest(name, Names()), strings.Join(Names(), ", "))
}

// carryOut stops at the first step that fails, and reports those before it.
func (p Plan) carryOut(ctx context.Context, info Info, dryRun bool) (Report, error) {
	report := Report{Host: info.Name, Title: info.Title, DryRun: dryRun, Steps: []string{}, Notes: append([]string{}, p.Notes...)}
	for _, step := range p.Steps {
		if err := ctx.Err(); err != nil {
			return report, err
		}
		if !dryRun {
			if err := step.Do(ctx); err != nil {
				return report, err
			}
		}
		report.Steps = append(report.Steps, step.Description)
	}
	return report, nil
}
