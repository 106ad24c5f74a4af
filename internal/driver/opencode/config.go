package opencode

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"maps"

	"github.com/tailscale/hujson"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// mode is the OpenCode agent that legate declares, since a user's rules for a built-in one would outrank legate's.
const mode = "legate"

//go:embed usage.mjs
var usagePlugin []byte

// standardNames has legate's name for each of OpenCode's tools.
var standardNames = map[string]string{
	"read": api.ToolRead, "glob": api.ToolGlob, "grep": api.ToolGrep, "bash": api.ToolBash,
	"write": api.ToolWrite, "edit": api.ToolEdit, "apply_patch": api.ToolEdit,
	"websearch": api.ToolWebSearch, "webfetch": api.ToolWebFetch, "skill": api.ToolSkill,
}

// configure adds the spec to the config that the caller has in the variable.
func configure(variable, callers string, spec driver.Spec) (string, error) {
	var config stdio.Object
	text, err := hujson.Standardize([]byte(cmp.Or(callers, "{}")))
	if err != nil || json.Unmarshal(text, &config) != nil || config == nil {
		return "", api.Errorf(api.InvalidInput, "%s is not a JSON object: correct or unset it", variable)
	}
	addFile := func(key, name string, content []byte) error {
		path, err := stdio.WriteSetting(spec, name, content)
		paths, _ := config[key].([]any)
		config[key] = append(paths, path)
		return err
	}
	if err = addFile("plugin", "usage.mjs", usagePlugin); err == nil && spec.Persona != "" {
		err = addFile("instructions", "persona.md", []byte(spec.Persona))
	}
	if err != nil {
		return "", err
	}
	rules := permissions(spec)
	section(config, "agent")[mode] = stdio.Object{"mode": "primary", "permission": rules}
	config["snapshot"] = false // Its own undo would copy the project for each child.
	section(config, "experimental")["continue_loop_on_deny"] = true
	// These are for its sub-agents, whose approval requests would not reach legate.
	shared := maps.Clone(rules)
	maps.DeleteFunc(shared, func(_, action string) bool { return action == "ask" })
	config["permission"], config["default_agent"] = shared, mode
	return string(stdio.JSON(config)), nil
}

func section(config stdio.Object, key string) stdio.Object {
	if _, ok := config[key].(stdio.Object); !ok {
		config[key] = stdio.Object{}
	}
	return config[key].(stdio.Object)
}

// permissions returns an action for each tool or pattern. A denied tool is not
// offered to the model. The last match wins, and JSON's sorted keys put each
// pattern before the names that it covers.
func permissions(spec driver.Spec) map[string]string {
	tools := stdio.Tools(spec)
	// "*_*" is every MCP server's tools, and a few of OpenCode's own rules.
	rules := map[string]string{"*_*": "deny", "external_directory": "allow", "doom_loop": "allow"}
	rules["question"], rules["suggest"] = "deny", "deny" // Kilo's would wait for an interface that is not there.
	if tools.Allow != nil || !tools.Writes() {
		rules["*"] = "deny"
	}
	action := func(allowed bool) string {
		if allowed {
			return "allow"
		}
		return "deny"
	}
	for _, own := range []string{"read", "glob", "grep", "bash", "websearch", "webfetch", "skill"} {
		rules[own] = action(tools.Has(standardNames[own]))
	}
	rules["edit"] = action(tools.Has(api.ToolWrite) || tools.Has(api.ToolEdit))
	if !spec.Confined && spec.Permission != api.Full {
		// Only the approval request keeps an edit in the folder, and a sub-agent would make none.
		rules["task"] = "deny"
		if rules["edit"] == "allow" {
			rules["edit"] = "ask"
		}
	}
	for _, server := range spec.MCPServers {
		allow, deny := stdio.ServerTools(tools, server.Name)
		if allow == nil {
			allow = []string{"*"}
		}
		for _, tool := range allow {
			rules[server.Name+"_"+tool] = action(tools.Has("mcp__"+server.Name+"__"+tool) || server.Name == driver.DelegationServer)
		}
		for _, tool := range deny {
			rules[server.Name+"_"+tool] = "deny"
		}
	}
	return rules
}

// unapplied names the part of a tool list that OpenCode has no switch for.
func unapplied(name string, spec driver.Spec) []api.Notice {
	if spec.Permission == api.ReadOnly || spec.Tools.Has(api.ToolWrite) == spec.Tools.Has(api.ToolEdit) {
		return nil
	}
	return []api.Notice{api.Noticef(api.NoticeNotApplied, "%s has one switch for write and edit, so it keeps both", name)}
}
