package agents

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver/builtin"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
	"legate/internal/product"
)

// entry is a known agent: a product, with what the config says over it.
type entry struct {
	name string
	config.Agent
	product  product.Product
	adjusted bool
}

// declare makes an entry of an agent from the config. It builds on the product
// of its type or, in ACP, on that of its program.
func declare(name string, own config.Agent) entry {
	own.Type = cmp.Or(own.Type, product.TypeACP)
	e := entry{name: name, Agent: own, adjusted: true}
	programs, _ := presets()
	for _, p := range programs {
		if p.Type == own.Type && (p.Type != product.TypeACP || len(own.Command) > 0 && p.product.Program == programName(own.Command[0])) {
			e.product = p.product
		}
	}
	e.product.Aliases = nil
	return e
}

func programName(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// adjust lays the config over a preset. Another type or program replaces the preset.
func (e entry) adjust(own config.Agent) entry {
	// A name such as "goose" may also be the user's own for another program.
	otherProgram := e.product.Rank != product.PickedFirst && len(own.Command) > 0 && programName(own.Command[0]) != e.product.Program
	if own.Type != "" && own.Type != e.Type || otherProgram {
		return declare(e.name, own)
	}
	if own.BaseURL != "" {
		e.product.URLVariable = ""
	}
	own.Type, own.Model = e.Type, cmp.Or(own.Model, e.Model)
	own.BaseURL, own.APIKeyEnv = cmp.Or(own.BaseURL, e.BaseURL), cmp.Or(own.APIKeyEnv, e.APIKeyEnv)
	e.Agent, e.adjusted = own, true
	return e
}

func (e entry) mayBePicked() bool { return e.adjusted || e.product.Rank != product.NeverPicked }

func (e entry) goesBy(alias string) bool {
	return slices.Contains(e.product.Aliases, strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(alias)))
}

// ignoredKey returns a key that is set although the agent's type would ignore it,
// so that no task goes to another address than the user meant.
func (e entry) ignoredKey() (key, fix string) {
	if e.Type == product.TypeOpenAI || e.Type == product.TypeAnthropic {
		if len(e.Command) > 0 {
			return "command", "remove it, or set type to acp"
		}
		return "", ""
	}
	set := map[string]bool{
		"base_url": e.BaseURL != "", "api_key_env": e.APIKeyEnv != "", "api": e.API != "", "context_window": e.ContextWindow != 0, "compact_at": e.CompactAt != 0,
		"headers": len(e.Headers) > 0,
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if set[key] {
			return key, "set type to openai or anthropic for a model API, or pass a program its own variables under env"
		}
	}
	return "", ""
}

// resolve finds the agent in an environment. where is its program or its API's address.
func (e entry) resolve(env []string) (agent Agent, where string, err error) {
	agent = Agent{Name: e.name, Type: e.Type, Model: e.Model, Effort: e.Effort}
	program := stdio.Program{Name: e.name, Product: e.product, CallerEnv: env, Writable: e.Writable}
	program.Product.AuthMethod = cmp.Or(e.AuthMethod, e.product.AuthMethod)
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		program.Env = append(program.Env, name+"="+e.Env[name])
	}
	env = slices.Concat(env, program.Env)
	if key, fix := e.ignoredKey(); key != "" {
		return Agent{}, "", api.Errorf(api.InvalidInput, "agents.%s.%s in config.yaml has no effect on an agent of type %s: %s", e.name, key, e.Type, fix)
	}
	switch e.Type {
	case product.TypeOpenAI, product.TypeAnthropic:
		e.BaseURL = cmp.Or(proc.Getenv(env, e.product.URLVariable), e.BaseURL)
		where = e.BaseURL
		agent.Driver, err = builtin.New(e.name, e.Agent, env)
	case product.TypeClaude, product.TypeCodex, product.TypeCodeBuddy, product.TypeACP:
		if program.Command, where, err = e.locate(env); err == nil {
			agent.Driver = newDriver(program)
		}
	default:
		err = api.Errorf(api.InvalidInput, "agent %s has the unknown type %q: use claude, codex, codebuddy, acp, openai or anthropic", e.name, e.Type)
	}
	if err != nil {
		return Agent{}, where, err
	}
	return agent, where, nil
}
