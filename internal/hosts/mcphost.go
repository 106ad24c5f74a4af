package hosts

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/product"
)

// entryName is legate's key among a host's servers.
const entryName = "legate"

// mcpHost is a host that lists its MCP servers in a settings file. legate edits
// the file itself: a host's own command may replace a link, save the values of
// other servers' variables, or drop what the user added to the entry.
type mcpHost struct {
	product.Product
	// entry gives the keys that legate sets, apart from its variables.
	entry func(config.Paths, Server) table
	// defaults are set unless the user has set them.
	defaults []setting
	// note is shown after an install.
	note string
}

// setting is a value at a path of keys.
type setting struct {
	path  []string
	value any
}

func (h mcpHost) Name() string { return h.Product.Name }

// files lists where the user's settings may be, in the order that the host tries them.
func (h mcpHost) files(home string) []string { return product.ExpandAll(h.MCP.Paths, home, os.Getenv) }

func (h mcpHost) format() format {
	if strings.HasSuffix(string(h.MCP.Paths[0]), ".toml") {
		return tomlFormat{}
	}
	return jsonFormat{}
}

func (h mcpHost) Info(paths config.Paths) Info {
	_, missing := exec.LookPath(h.Program)
	info := Info{Name: h.Name(), Title: h.Title, Found: missing == nil}
	if file, err := h.open(paths); err == nil && startsLegate(file.entry()) {
		info.Installed, info.Problem = true, h.problem(file)
	}
	return info
}

// problem finds what has gone wrong with an entry since it was installed.
func (h mcpHost) problem(file *settings) string {
	command := commandOf(file.entry())
	if _, err := exec.LookPath(command[0]); err != nil {
		return fmt.Sprintf("%s starts %s, which cannot be run: %s", file.path, command[0], h.installAgain())
	}
	if missing := h.missingDefaults(file); len(missing) > 0 {
		return fmt.Sprintf("%s lacks %s: %s", file.path, strings.Join(missing[0].path, "."), h.installAgain())
	}
	return ""
}

func (h mcpHost) installAgain() string { return "run `legate install " + h.Name() + "` again" }

func (h mcpHost) missingDefaults(file *settings) []setting {
	return slices.DeleteFunc(slices.Clone(h.defaults), func(s setting) bool { return file.at(s.path...) != nil || !file.accepts(s.path) })
}

func (h mcpHost) Install(paths config.Paths, server Server) (Plan, error) {
	file, err := h.open(paths)
	if err != nil {
		return Plan{}, err
	}
	return h.installIn(file, paths, server)
}

func (h mcpHost) installIn(file *settings, paths config.Paths, server Server) (Plan, error) {
	old := file.entry()
	if old != nil && !startsLegate(old) {
		return Plan{}, api.Errorf(api.InvalidInput, "%s already has another server named %s: rename or remove it, and install again", file.path, entryName)
	}
	plan := Plan{Notes: server.dropped(commandOf(old))}
	if block := option(commandOf(old), "--block"); block != "" { // Only the user sets this.
		server.Args = slices.Concat(server.Args, []string{"--block", block})
	}
	edits, err := h.edit(paths, server, file)
	if err != nil {
		return Plan{}, err
	}
	if len(edits) > 0 {
		plan.Steps = append(plan.Steps, Step{"in " + file.path + ", set " + strings.Join(edits, ", and "), func(context.Context) error { return file.save() }})
	}
	if len(plan.Steps) == 0 {
		return Plan{}, nil
	}
	if h.note != "" {
		plan.Notes = append(plan.Notes, h.note)
	}
	if _, err := exec.LookPath(h.Program); err != nil {
		plan.Notes = append(plan.Notes, h.Program+" is not on PATH. "+h.Title+" will find the entry when it starts.")
	} else {
		plan.Notes = append(plan.Notes, "Restart "+h.Title+" to load the tools.")
	}
	return plan, nil
}

// edit brings the file's text up to date, and describes each change.
func (h mcpHost) edit(paths config.Paths, server Server, file *settings) (edits []string, err error) {
	if changes := h.changes(paths, server, file.entry()); len(changes) > 0 {
		if err := file.set(file.entryPath(), changes); err != nil {
			return nil, err
		}
		edits = append(edits, strings.Join(file.entryPath(), ".")+" to start "+server.commandLine())
	}
	for _, s := range h.missingDefaults(file) {
		last := len(s.path) - 1
		if err := file.set(s.path[:last], table{s.path[last]: s.value}); err != nil {
			return nil, err
		}
		edits = append(edits, fmt.Sprint(strings.Join(s.path, "."), " to ", s.value))
	}
	return edits, nil
}

func (h mcpHost) Uninstall(paths config.Paths, _ Options) (Plan, error) {
	var plan Plan
	for _, path := range h.files(paths.Home) {
		file, err := readSettings(path, h.format(), h.MCP.Section)
		if err != nil {
			return Plan{}, err
		}
		if entry := file.entry(); !startsLegate(entry) {
			if entry != nil {
				plan.Notes = append(plan.Notes, fmt.Sprintf("The server named %s in %s is another program, so it stays.", entryName, path))
			}
			continue
		}
		var removed []string
		for _, s := range append([]setting{{file.entryPath(), file.entry()}}, h.defaults...) {
			if fmt.Sprint(file.at(s.path...)) != fmt.Sprint(s.value) { // Gone with the entry, or the user's.
				continue
			}
			if err := file.remove(s.path); err != nil {
				return Plan{}, err
			}
			removed = append(removed, strings.Join(s.path, "."))
		}
		plan.Steps = append(plan.Steps, Step{"remove " + strings.Join(removed, ", ") + " from " + path, func(context.Context) error { return file.save() }})
	}
	return plan, nil
}

// open reads the file that holds the entry, or else the one that should.
func (h mcpHost) open(paths config.Paths) (*settings, error) {
	var best *settings
	for _, path := range h.files(paths.Home) {
		file, err := readSettings(path, h.format(), h.MCP.Section)
		if err != nil {
			return nil, err
		}
		if best == nil || file.entry() != nil || !best.exists && file.exists {
			best = file
		}
	}
	if best == nil {
		return nil, api.Errorf(api.InvalidInput, "the settings of %s cannot be found: set HOME", h.Title)
	}
	return best, nil
}

// changes gives the keys that must be set to bring an entry up to date. What
// the user added to its variables is kept.
func (h mcpHost) changes(paths config.Paths, server Server, old table) table {
	entry, env := h.entry(paths, server), table{}
	oldEnv, _ := old[h.MCP.EnvKey].(table)
	for name, value := range oldEnv {
		if !slices.Contains(locators, name) {
			env[name] = value
		}
	}
	for name, value := range server.Env {
		env[name] = value
	}
	entry[h.MCP.EnvKey] = env
	if needed, ok := entry[passedKey].([]any); ok {
		passed, _ := old[passedKey].([]any)
		for _, name := range needed {
			if !slices.Contains(passed, name) {
				passed = append(slices.Clip(passed), name)
			}
		}
		entry[passedKey] = passed
	}
	maps.DeleteFunc(entry, func(key string, value any) bool { return reflect.DeepEqual(old[key], value) })
	return entry
}

// commandOf returns an entry's program and arguments, which OpenCode keeps in one list.
func commandOf(entry table) []string {
	values, whole := entry["command"].([]any)
	if !whole {
		args, _ := entry["args"].([]any)
		values = append([]any{entry["command"]}, args...)
	}
	words := make([]string, len(values))
	for i, value := range values {
		words[i], _ = value.(string)
	}
	return words
}

// startsLegate tells legate's entry from another program's of the same name.
func startsLegate(entry table) bool {
	words := commandOf(entry)
	return len(words) > 1 && words[1] == "mcp"
}
