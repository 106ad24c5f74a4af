package agents

import (
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/driver/acp"
	"legate/internal/driver/claude"
	"legate/internal/driver/codex"
	"legate/internal/driver/gemini"
	"legate/internal/driver/opencode"
	"legate/internal/driver/stdio"
	"legate/internal/product"
)

// presets returns the agents that need no config: the programs, which are
// found on the machine, and the model APIs, which are found by their keys.
func presets() (programs, apis []entry) {
	for _, p := range product.All() {
		e := entry{name: p.Name, product: p, Agent: config.Agent{Type: p.Type}}
		switch {
		case p.IsAPI():
			e.BaseURL, e.APIKeyEnv, e.Model = p.URL, p.Keys[0], p.DefaultModel
			apis = append(apis, e)
		case p.Program != "" && p.Type != "":
			programs = append(programs, e)
		}
	}
	return programs, apis
}

// newDriver returns the driver of a program. A product with none of its own speaks plain ACP.
func newDriver(program stdio.Program) driver.Driver {
	switch program.Product.Name {
	case "claude", "codebuddy":
		return claude.New(program)
	case "codex":
		return codex.New(program)
	case "gemini":
		return gemini.New(program)
	case "opencode", "kilo":
		return opencode.New(program)
	}
	return acp.Plain(program)
}
