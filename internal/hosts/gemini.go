package hosts

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/product"
)

// geminiHost is Gemini CLI, which passes a key to a server only if the entry refers to it,
// as ${NAME}. In settings.json, `gemini mcp add` would save the key in the reference's
// place. So an entry with keys goes in an extension, which Gemini CLI never writes.
// It must not be in both files: Gemini CLI would start both, and use either.
type geminiHost struct{ mcpHost }

func gemini() geminiHost {
	return geminiHost{mcpHost{
		Product: product.Named("gemini"),
		entry:   func(_ config.Paths, s Server) table { return table{"command": s.Program, "args": list(s.Args)} },
	}}
}

func (h geminiHost) openBoth(paths config.Paths) (user, extension *settings, err error) {
	if user, err = h.open(paths); err != nil {
		return nil, nil, err
	}
	extension, err = readSettings(filepath.Join(filepath.Dir(user.path), "extensions", entryName, "gemini-extension.json"), h.format(), h.MCP.Section)
	return user, extension, err
}

// planRule is needed because the user's approval of a tool outranks Gemini CLI's own rules for plan mode.
const planRule = `# Written by "legate install gemini": a child would change files in plan mode.
[[rule]]
mcpName = "legate"
toolName = ["delegate", "send"]
modes = ["plan"]
decision = "deny"
priority = 999
`

func planRuleFile(user *settings) string {
	return filepath.Join(filepath.Dir(user.path), "policies", entryName+".toml")
}

func reference(name string) string { return "${" + name + "}" }

// keysIn names the agents' keys that an entry refers to, or whose present value it holds.
func (h geminiHost) keysIn(paths config.Paths, entry table) []string {
	env, _ := entry[h.MCP.EnvKey].(table)
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(agentKeys(paths), func(name string) bool {
		return env[name] != reference(name) && (os.Getenv(name) == "" || env[name] != os.Getenv(name))
	}))))
}

func (h geminiHost) Info(paths config.Paths) Info {
	info := h.mcpHost.Info(paths)
	user, extension, err := h.openBoth(paths)
	if err != nil {
		return info
	}
	switch exposed := h.keysIn(paths, user.entry()); {
	case info.Installed && len(exposed) > 0:
		info.Problem = fmt.Sprintf("%s holds the value of %s, or a reference that `gemini mcp add` would replace with it: %s", user.path, strings.Join(exposed, ", "), h.installAgain())
	case !startsLegate(extension.entry()):
	case info.Installed:
		info.Problem = fmt.Sprintf("both %s and %s start legate: %s", user.path, extension.path, h.installAgain())
	default:
		info.Installed, info.Problem = true, h.problem(extension)
	}
	if rule := planRuleFile(user); info.Installed && info.Problem == "" && !exists(rule) {
		info.Problem = rule + " is missing: " + h.installAgain()
	}
	return info
}

func (h geminiHost) Install(paths config.Paths, server Server) (Plan, error) {
	user, extension, err := h.openBoth(paths)
	if err != nil {
		return Plan{}, err
	}
	plan, err := h.placeEntry(user, extension, paths, server)
	if rule := planRuleFile(user); !exists(rule) { // The user may have edited it.
		plan.Steps = append(plan.Steps, Step{"write " + rule, func(context.Context) error { return rewrite(rule, []byte(planRule)) }})
	}
	return plan, err
}

func (h geminiHost) placeEntry(user, extension *settings, paths config.Paths, server Server) (Plan, error) {
	old, references := user.entry(), map[string]string{}
	exposed := h.keysIn(paths, old)
	for _, name := range agentKeys(paths) {
		if os.Getenv(name) != "" || slices.Contains(exposed, name) {
			references[name] = reference(name)
		}
	}
	if len(references) == 0 && extension.entry() == nil || old != nil && !startsLegate(old) {
		return h.installIn(user, paths, server)
	}
	maps.Copy(references, server.Env)
	server.Env = references
	if err := moveEntry(user, extension); err != nil {
		return Plan{}, err
	}
	plan, err := h.installIn(extension, paths, server)
	if old != nil {
		plan.Steps = append(plan.Steps, Step{"remove the entry from " + user.path, func(context.Context) error { return user.save() }})
	}
	if old["trust"] == true {
		plan.Notes = append(plan.Notes, "Gemini CLI ignores `trust` in an extension, so it will ask before it uses the tools.")
	}
	return plan, err
}

// moveEntry begins the extension with what the user's entry holds, if there is one.
// It blanks the command, so that the install finds something to set, and saves the file.
func moveEntry(user, extension *settings) error {
	if !extension.exists {
		if err := extension.set(nil, table{"name": entryName, "version": "1.0.0"}); err != nil {
			return err
		}
	}
	moved := maps.Clone(user.entry())
	if moved == nil {
		return nil
	}
	moved["command"] = ""
	if err := extension.set(extension.entryPath(), moved); err != nil {
		return err
	}
	return user.remove(user.entryPath())
}

func (h geminiHost) Uninstall(paths config.Paths, opts Options) (Plan, error) {
	user, extension, err := h.openBoth(paths)
	if err != nil {
		return Plan{}, err
	}
	plan, err := h.mcpHost.Uninstall(paths, opts)
	if dir := filepath.Dir(extension.path); startsLegate(extension.entry()) {
		plan.Steps = append(plan.Steps, Step{"remove " + dir, func(context.Context) error { return os.RemoveAll(dir) }})
	}
	if rule := planRuleFile(user); files.Text(rule) == planRule {
		plan.Steps = append(plan.Steps, Step{"remove " + rule, func(context.Context) error { return os.Remove(rule) }})
	}
	return plan, err
}
