package hosts

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/product"
)

// entryName is legate's key among a host's servers.
const entryName = "legate"

// mcpHost is a host that lists its MCP servers in a settings file. Its own
// command makes the entry. legate edits the file for what those commands cannot
// do: change an entry and keep the user's additions to it, or work once the
// host is gone.
type mcpHost struct {
	product.Product
	// entry gives the keys that legate sets, apart from its variables.
	entry func(config.Paths, Server) table
	// add gives the arguments of the host's own command.
	add func(Server) []string
	// addExpands is set when that command saves other servers' $VARIABLES as their values.
	addExpands bool
	// adapt, if set, fits the server to the host and gives notes for the user.
	adapt func(config.Paths, Server) (Server, []string)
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
		info.Installed, info.Problem = true, h.problem(paths, file)
	}
	return info
}

// problem finds what has gone wrong with an entry since it was installed.
func (h mcpHost) problem(paths config.Paths, file *settings) string {
	command := commandOf(file.entry())
	again := fmt.Sprintf("run `legate install %s` again", h.Name())
	if _, err := exec.LookPath(command[0]); err != nil {
		return fmt.Sprintf("%s starts %s, which cannot be run: %s", file.path, command[0], again)
	}
	env, _ := file.entry()[h.MCP.EnvKey].(table)
	if saved := savedKeys(paths, env); h.addExpands && len(saved) > 0 {
		return fmt.Sprintf("%s holds the value of %s, which `%s mcp add` or `remove` saved there: %s", file.path, strings.Join(saved, ", "), h.Program, again)
	}
	return ""
}

func (h mcpHost) Install(paths config.Paths, server Server) (Plan, error) {
	file, err := h.open(paths)
	if err != nil {
		return Plan{}, err
	}
	old := file.entry()
	if old != nil && !startsLegate(old) {
		return Plan{}, api.Errorf(api.InvalidInput, "%s already has another server named %s: rename or remove it, and install again", file.path, entryName)
	}
	var plan Plan
	if h.adapt != nil {
		server, plan.Notes = h.adapt(paths, server)
	}
	plan.Notes = append(plan.Notes, server.dropped(commandOf(old))...)
	if block := option(commandOf(old), "--block"); block != "" { // Only the user sets this.
		server.Args = slices.Concat(server.Args, []string{"--block", block})
	}
	changes := h.changes(paths, server, old)
	if len(changes) == 0 {
		return Plan{}, nil
	}
	if _, err := file.withKeys(changes); err != nil {
		return Plan{}, err
	}
	edit := func(context.Context) error { return h.edit(paths, server) }
	program, missing := exec.LookPath(h.Program)
	if missing != nil {
		plan.Notes = append(plan.Notes, h.Program+" is not on PATH. "+h.Title+" will find the entry when it starts.")
	} else {
		plan.Notes = append(plan.Notes, "Restart "+h.Title+" to load the tools.")
	}
	exposes := h.addExpands && strings.Contains(fmt.Sprint(file.values[h.MCP.Section]), "$")
	if old != nil || missing != nil || exposes || isBatchFile(program) {
		command := commandLine(server.Program, server.Args)
		plan.Steps = []Step{{fmt.Sprintf("set %s.%s in %s to start %s", h.MCP.Section, entryName, file.path, command), edit}}
		return plan, nil
	}
	args := h.add(server)
	plan.Steps = []Step{{"run " + commandLine(h.Program, args), func(ctx context.Context) error {
		return h.run(ctx, program, args, filepath.Dir(file.path))
	}}}
	if changes[passedKey] != nil {
		plan.Steps = append(plan.Steps, Step{fmt.Sprintf("name the agents' variables under %s in %s", passedKey, file.path), edit})
	}
	return plan, nil
}

// edit reads the file afresh, since the host's command may just have written it.
func (h mcpHost) edit(paths config.Paths, server Server) error {
	file, err := h.open(paths)
	if err != nil {
		return err
	}
	text, err := file.withKeys(h.changes(paths, server, file.entry()))
	if err != nil {
		return err
	}
	return file.save(text)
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
		text, err := file.withoutEntry()
		if err != nil {
			return Plan{}, err
		}
		plan.Steps = append(plan.Steps, Step{
			fmt.Sprintf("remove %s.%s from %s", h.MCP.Section, entryName, path),
			func(context.Context) error { return file.save(text) },
		})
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
