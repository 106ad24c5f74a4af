package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
)

// locate returns the command that starts the agent, and the path of its program.
func (e entry) locate(env []string) (command []string, path string, err error) {
	if len(e.Command) > 0 {
		if path, err = proc.LookPath(e.Command[0], env); err != nil {
			return nil, "", api.Errorf(api.AgentUnavailable, "the program %q of agent %s was not found, or is not executable: install it, or correct agents.%s.command in config.yaml",
				e.Command[0], e.name, e.name)
		}
		return slices.Concat([]string{path}, e.Command[1:]), path, nil
	}
	if e.product.Program == "" {
		var names []string
		for _, p := range slices.Concat(presets()) {
			names = append(names, p.name)
		}
		return nil, "", api.Errorf(api.AgentUnavailable, "agent %s has no command%s: set agents.%s.command in config.yaml", e.name, api.Suggest(e.name, names), e.name)
	}
	// The variable comes first: whoever sets it means that program and no other.
	if named := proc.Getenv(env, e.product.ProgramVariable); named != "" {
		if path, err = proc.LookPath(named, env); err == nil {
			return []string{path}, path, nil
		}
		if isFile(named) {
			return e.throughNode(named, env)
		}
		return nil, "", api.Errorf(api.AgentUnavailable, "%s names %q, which was not found: correct or unset it", e.product.ProgramVariable, named)
	}
	if path, err = proc.LookPath(e.product.Program, env); err == nil {
		return []string{path}, path, nil
	}
	if e.product.Script != "" {
		for _, root := range npmRoots(env) {
			if script := filepath.Join(root, e.product.NPM, e.product.Script); isFile(script) {
				return e.throughNode(script, env)
			}
		}
	}
	how := "with `npm install -g " + e.product.NPM + "`"
	if e.product.NPM == "" {
		how = "from " + e.product.Website
	}
	return nil, "", api.Errorf(api.AgentUnavailable, "%s is not on PATH: install it %s, or set agents.%s.command in config.yaml", e.product.Program, how, e.name)
}

func (e entry) throughNode(script string, env []string) (command []string, path string, err error) {
	node, err := proc.LookPath("node", env)
	if err != nil {
		return nil, script, api.Errorf(api.AgentUnavailable, "%s needs node, which is not on PATH: install Node.js", e.name)
	}
	return []string{node, script}, script, nil
}

// npmRoots returns the folders that may hold npm's global packages. Asking npm
// would take a few hundred milliseconds.
func npmRoots(env []string) []string {
	caller := stdio.Program{CallerEnv: env}
	prefixes := []string{
		cmp.Or(caller.Getenv("npm_config_prefix"), caller.Getenv("NPM_CONFIG_PREFIX")),
		npmrcPrefix(caller),
		filepath.Join(caller.Getenv("APPDATA"), "npm"),
	}
	if node, err := proc.LookPath("node", env); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(node)), filepath.Dir(node))
	}
	var roots []string
	for _, prefix := range prefixes {
		roots = append(roots, filepath.Join(prefix, "lib", "node_modules"), filepath.Join(prefix, "node_modules"))
	}
	return slices.DeleteFunc(roots, func(root string) bool { return !filepath.IsAbs(root) })
}

func npmrcPrefix(caller stdio.Program) string {
	npmrc, _ := os.ReadFile(caller.Path("${NPM_CONFIG_USERCONFIG:-~/.npmrc}"))
	for line := range strings.Lines(strings.TrimPrefix(string(npmrc), "\ufeff")) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "prefix" {
			home := caller.Path("~")
			return strings.NewReplacer("~/", home+"/", "${HOME}", home).Replace(strings.Trim(strings.TrimSpace(value), `"'`))
		}
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && filepath.IsAbs(path)
}
