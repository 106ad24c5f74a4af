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
// then of the declared agents by name, then of the model APIs whose key is set.
func First(cfg *config.Config, env []string) (Agent, error) {
	for _, e := range known(cfg) {
		if agent, _, err := e.resolve(env); err == nil {
			return agent, nil
		}
	}
	return Agent{}, api.Errorf(api.AgentUnavailable, "no agent was found: install one (`npm install -g @anthropic-ai/claude-code`, "+
		"@openai/codex, @google/gemini-cli or opencode-ai), set DEEPSEEK_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY, "+
		"or declare one under agents in config.yaml")
}

// List describes every known agent, in the order that First tries them.
func List(cfg *config.Config, env []string) []api.AgentInfo {
	all := known(cfg)
	chosen, _ := lookUp(all, cfg.DefaultAgent)
	infos := make([]api.AgentInfo, len(all))
	for i, e := range all {
		_, path, err := e.resolve(env)
		if err == nil && cfg.DefaultAgent == "" && chosen.name == "" {
			chosen = e
		}
		infos[i] = api.AgentInfo{
			Name: e.name, Type: e.Type, Available: err == nil, Default: e.name == chosen.name,
			Path: path, Models: e.product.Models, Efforts: e.product.Efforts,
		}
		if e.Model != "" && !slices.Contains(e.product.Models, e.Model) {
			infos[i].Models = slices.Concat([]string{e.Model}, e.product.Models)
		}
		if err != nil {
			infos[i].Problem = err.Error()
		}
	}
	return infos
}

// known returns the presets as the config adjusts them, and the declared agents.
func known(cfg *config.Config) []entry {
	programs, apis := presets()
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
	return slices.Concat(programs, declared, apis)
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
