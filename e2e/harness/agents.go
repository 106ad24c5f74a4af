package harness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v4"
)

// Agents names the real agent CLIs. Every world has them all.
var Agents = []string{"claude", "codex", "gemini", "opencode", "codebuddy"}

// MoreAgents names the real agents that have only a row and a few quirks. AddAgent sets one up.
var MoreAgents = []string{"copilot", "qwen", "pi", "cline", "kilo"}

// Sample is Agents, but under -short without those that take seconds to start.
func Sample() []string {
	if testing.Short() {
		return []string{"claude", "codex"}
	}
	return Agents
}

// setUpAgents points each agent at the scripted model as a user would, in its
// own files and variables. Each has a key of its own, "dummy-NAME-key".
// The models have real names, since agents choose their tools by them.
func (w *World) setUpAgents() {
	url := w.Model.URL
	maps.Copy(w.env, map[string]string{
		"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy-claude-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"SCRIPTED_CODEX_KEY":     "dummy-codex-key",
		"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy-gemini-key",
		"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1",
		"CODEBUDDY_BASE_URL": url + "/v1", "CODEBUDDY_API_KEY": "dummy-codebuddy-key", "CODEBUDDY_SKIP_BUILTIN_MARKETPLACE": "1",
		"DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1", "DISABLE_ERROR_REPORTING": "1",
		"DEEPSEEK_BASE_URL": url, "DEEPSEEK_API_KEY": "dummy-dsh-key", "DSH_TELEMETRY_DISABLED": "1",
		"DSH_HOME": filepath.Join(w.Home, ".dsh"), "npm_config_offline": "true",
	})
	// Reading its list of models is a third of OpenCode's start, which only a benchmark needs.
	if _, measuring := w.t.(*testing.B); !measuring {
		w.env["OPENCODE_MODELS_PATH"] = w.WriteFile(filepath.Join(w.Root, "opencode-models.json"), "{}")
	}
	// With analytics, Codex's exit would wait five seconds to upload them.
	w.WriteFile(filepath.Join(w.Home, ".codex", "config.toml"), fmt.Sprintf(`model = "gpt-6.2-sol"
model_provider = "scripted"
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
env_key = "SCRIPTED_CODEX_KEY"
`, url))
	w.WriteFile(filepath.Join(w.Home, ".codebuddy", "settings.json"), "{}")
	// With no model named, Gemini CLI would first ask a router model.
	w.WriteFile(filepath.Join(w.Home, ".gemini", "settings.json"), `{
  "model": {"name": "gemini-2.5-pro"},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}
}`)
	w.WriteFile(filepath.Join(w.Home, ".config", "opencode", "opencode.json"), fmt.Sprintf(`{
  "$schema": "https://opencode.ai/config.json",
  "model": "scripted/deepseek-flash",
  "enabled_providers": ["scripted"],
  "agent": {"title": {"disable": true}},
  "provider": {"scripted": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "%s/v1", "apiKey": "dummy-opencode-key"},
    "models": {"deepseek-flash": {}, "gpt-6.2-sol": {"reasoning": true, "modalities": {"input": ["text", "image"], "output": ["text"]}}}
  }}
}`, url))
}

// AddAgent points one of MoreAgents at the scripted model.
func (w *World) AddAgent(name string) {
	w.t.Helper()
	url, key := w.Model.URL+"/v1", "dummy-"+name+"-key"
	write := func(file, format string, args ...any) {
		w.WriteFile(filepath.Join(w.Home, file), fmt.Sprintf(format, args...))
	}
	switch name {
	case "copilot":
		maps.Copy(w.env, map[string]string{"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_PROVIDER_API_KEY": key, "COPILOT_MODEL": "claude-sonnet-5-6", "COPILOT_OFFLINE": "true"})
	case "qwen":
		write(".qwen/settings.json", `{"security": {"auth": {"selectedType": "openai", "baseUrl": %q, "apiKey": %q}},
  "model": {"name": "qwen3-coder-plus"}, "privacy": {"usageStatisticsEnabled": false}, "memory": {"enableManagedAutoMemory": false}}`, url, key)
	case "pi":
		w.env["PI_OFFLINE"] = "1"
		write(".pi/agent/models.json", `{"providers": {"scripted": {"baseUrl": %q, "api": "openai-completions", "apiKey": %q, "models": [{"id": "deepseek-flash"}]}}}`, url, key)
		write(".pi/agent/settings.json", `{"defaultProvider": "scripted", "defaultModel": "deepseek-flash"}`)
	case "cline":
		maps.Copy(w.env, map[string]string{"CLINE_API_KEY": key, "CLINE_PROVIDER": "openai-compatible", "CLINE_MODEL": "deepseek-flash"})
		write(".cline/data/settings/providers.json", `{"version": 1, "lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": {"tokenSource": "manual",
  "updatedAt": "2026-01-01T00:00:00.000Z", "settings": {"provider": "openai-compatible", "baseUrl": %q, "apiKey": %q, "model": "deepseek-flash"}}}}`, url, key)
	case "kilo":
		maps.Copy(w.env, map[string]string{"KILO_DISABLE_MODELS_FETCH": "1", "KILO_MODELS_PATH": w.env["OPENCODE_MODELS_PATH"]})
		write(".config/kilo/.bash-permission-migrated", "") // Its first run leaves these two, after a change to its config.
		write(".local/share/kilo/telemetry-id", "dummy")
		write(".config/kilo/kilo.json", "%s", w.ReadFile(filepath.Join(w.Home, ".config", "opencode", "opencode.json")))
	default:
		w.t.Fatalf("%s is not among %q", name, MoreAgents)
	}
}

// AddBuiltin declares legate's own agent, on the scripted model, under a name.
func (w *World) AddBuiltin(name string) {
	w.t.Helper()
	w.Setenv("SCRIPTED_BUILTIN_KEY", "dummy-builtin-key")
	w.Config(fmt.Sprintf("agents: {%s: {type: openai, base_url: '%s/v1', api_key_env: SCRIPTED_BUILTIN_KEY, model: scripted-model}}", name, w.Model.URL))
}

// Config merges YAML into config.yaml.
func (w *World) Config(text string) {
	w.t.Helper()
	whole, more := map[string]any{}, map[string]any{}
	if old, err := os.ReadFile(w.Paths.File()); err == nil {
		check(w.t, yaml.Unmarshal(old, &whole))
	}
	check(w.t, yaml.Unmarshal([]byte(text), &more))
	merge(whole, more)
	data, err := yaml.Marshal(whole)
	check(w.t, err)
	w.WriteFile(w.Paths.File(), string(data))
}

func merge(into, from map[string]any) {
	for key, value := range from {
		old, wasMap := into[key].(map[string]any)
		if more, isMap := value.(map[string]any); wasMap && isMap {
			merge(old, more)
		} else {
			into[key] = value
		}
	}
}
