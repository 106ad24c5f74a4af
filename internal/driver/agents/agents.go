// Package agents turns an agent's name into its driver, from the presets, the
// config and the caller's environment. Nothing here starts a process.
package agents

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/product"
)

// Agent is an agent that can be used. Model and Effort are the config's defaults.
type Agent struct {
	Name, Type, Model, Effort string
	Driver                    driver.Driver
}

// Find returns the agent with that name or alias, in any letter case. The error
// is api.AgentNotFound for an unknown one, and api.AgentUnavailable for one that
// is not installed or lacks its key.
func Find(name string, cfg *config.Config, env []string) (Agent, error) {
	all := known(cfg)
	if e, ok := lookUp(all, name); ok {
		agent, _, err := e.resolve(env)
		return agent, err
	}
	names := make([]string, len(all))
	for i, e := range all {
		names[i] = e.name
	}
	return Agent{}, api.Errorf(api.AgentNotFound, "unknown agent %q%s: use %s, or declare it under agents in config.yaml",
		api.Line(name, 100), api.Suggest(name, names), strings.Join(names, ", "))
}

// First returns the first agent that is available: of the installed programs,
// then of the declared agents by name, then of the model APIs whose key is set,
// then of the programs that are picked last.
func First(cfg *config.Config, env []string) (Agent, error) {
	for _, e := range known(cfg) {
		if agent, _, err := e.resolve(env); err == nil && e.mayBePicked() {
			return agent, nil
		}
	}
	return Agent{}, api.Errorf(api.AgentUnavailable, "no agent was found: install one (`npm install -g @anthropic-ai/claude-code`, "+
		"@openai/codex, @google/gemini-cli or opencode-ai), set DEEPSEEK_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY, "+
		"or declare one under agents in config.yaml")
}

// List describes the known agents, in the order that First tries them. Those
// of a later rank are left out unless they are installed or in the config.
func List(cfg *config.Config, env []string) []api.AgentInfo {
	all := known(cfg)
	chosen, _ := lookUp(all, cfg.DefaultAgent)
	var infos []api.AgentInfo
	for _, e := range all {
		_, path, err := e.resolve(env)
		if err != nil && e.product.Rank != product.PickedFirst && !e.adjusted && e.name != chosen.name {
			continue
		}
		if err == nil && cfg.DefaultAgent == "" && chosen.name == "" && e.mayBePicked() {
			chosen = e
		}
		info := api.AgentInfo{
			Name: e.name, Type: e.Type, Available: err == nil, Default: e.name == chosen.name,
			Path: path, Models: e.product.Models, Efforts: e.product.Efforts,
		}
		if e.Model != "" && !slices.Contains(e.product.Models, e.Model) {
			info.Models = slices.Concat([]string{e.Model}, e.product.Models)
		}
		if err != nil {
			info.Problem = err.Error()
		}
		infos = append(infos, info)
	}
	return infos
}

// known returns the presets as the config adjusts them, and the declared agents.
func known(cfg *config.Config) []entry {
	programs, apis := presets()
	unadjusted := slices.Clone(programs)
	var declared []entry
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		own := cfg.Agents[name]
		adjusts := func(e entry) bool {
			return !e.adjusted && (strings.EqualFold(e.name, name) || own.Type == "" && e.goesBy(name))
		}
		if i := slices.IndexFunc(programs, adjusts); i >= 0 {
			programs[i] = programs[i].adjust(own)
		} else if i := slices.IndexFunc(apis, adjusts); i >= 0 {
			apis[i] = apis[i].adjust(own)
		} else {
			declared = append(declared, declare(name, own))
		}
	}
	// An agent of a later rank that the config adjusts counts as a declared one.
	var first, last []entry
	for i, e := range programs {
		switch {
		case unadjusted[i].product.Rank == product.PickedFirst:
			first = append(first, e)
		case e.adjusted:
			declared = append(declared, e)
		default:
			last = append(last, e)
		}
	}
	slices.SortFunc(declared, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return slices.Concat(first, declared, apis, last)
}

// lookUp prefers the exact name, then the name in another case, then an alias.
func lookUp(all []entry, name string) (entry, bool) {
	name = strings.TrimSpace(name)
	found := cmp.Or(
		1+slices.IndexFunc(all, func(e entry) bool { return e.name == name }),
		1+slices.IndexFunc(all, func(e entry) bool { return strings.EqualFold(e.name, name) }),
		1+slices.IndexFunc(all, func(e entry) bool { return e.goesBy(name) }),
	)
	if found == 0 {
		return entry{}, false
	}
	return all[found-1], true
}
