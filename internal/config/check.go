package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config/document"
)

// checker validates a decoded Config and expands its paths. It keeps the first error that it finds.
type checker struct {
	paths  Paths
	layers []*yaml.Node
	err    error
}

func (c *checker) config(config *Config) {
	config.Sandbox = cmp.Or(config.Sandbox, "auto")
	c.atLeastOne(config.Limits.Concurrent, "limits", "concurrent")
	c.atLeastOne(config.Limits.Depth, "limits", "depth")
	c.atLeastOne(config.Limits.ChildrenPerTree, "limits", "children_per_tree")
	c.writableList(config.Writable, "writable")
	c.reach(config)
	c.command(config.Notify, "notify")
	c.pathList(config.AllowedFolders, "allowed_folders")
	c.path(&config.NATS.Credentials, "nats", "credentials")
	c.path(&config.NATS.CA, "nats", "ca")
	for _, name := range slices.Sorted(maps.Keys(config.Agents)) {
		c.agent(name, config.Agents[name])
	}
	for _, name := range slices.Sorted(maps.Keys(config.MCPServers)) {
		c.server(name, config.MCPServers[name])
	}
	for _, name := range slices.Sorted(maps.Keys(config.Roles)) {
		if role := config.Roles[name]; role.Permission != "" {
			permission, err := api.ParsePermission(role.Permission)
			if err != nil {
				c.fail(err.Error(), "roles", name, "permission")
			}
			role.Permission = string(permission)
			config.Roles[name] = role
		}
	}
}

func (c *checker) agent(name string, agent Agent) {
	c.program(agent.Command, agent.Env, "agents", name)
	c.writableList(agent.Writable, "agents", name, "writable")
	// The value stays out of the message, since it may be the key itself.
	if strings.ContainsFunc(agent.APIKeyEnv, notInVariableName) {
		c.fail("must be the name of a variable, such as DEEPSEEK_API_KEY, not the key or $NAME", "agents", name, "api_key_env")
	}
}

// reference matches a value that was written for a shell to expand, but not a password that has a "$".
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[A-Za-z_]\w*\}|(^|:)\$[A-Z_][A-Z0-9_]*($|[/:])`)
})

// program expands "~" in a command and its variables, as a shell would.
func (c *checker) program(command []string, env map[string]string, section, name string) {
	c.command(command, section, name, "command")
	for _, variable := range slices.Sorted(maps.Keys(env)) {
		if env[variable] = c.paths.Expand(env[variable]); reference().MatchString(env[variable]) {
			c.fail("$NAME is not expanded here: write the value itself, or ~/ for the home folder", section, name, "env", variable)
		}
	}
}

func (c *checker) command(words []string, keys ...string) {
	for i, word := range words {
		words[i] = c.paths.Expand(word)
	}
	if len(words) > 0 && strings.ContainsRune(filepath.ToSlash(words[0]), '/') {
		c.path(&words[0], keys...)
	}
}

func (c *checker) atLeastOne(limit int, keys ...string) {
	if limit < 1 {
		c.fail("must be at least 1, or no child could start", keys...)
	}
}

func notInVariableName(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// path expands a path that is set. A relative one would depend on where the daemon runs.
func (c *checker) path(path *string, keys ...string) {
	if *path = c.paths.Expand(*path); *path != "" && !filepath.IsAbs(*path) {
		c.fail(fmt.Sprintf("%q must be an absolute path or start with ~/", *path), keys...)
	}
}

func (c *checker) pathList(paths []string, keys ...string) {
	for i := range paths {
		c.path(&paths[i], keys...)
	}
}

func (c *checker) fail(message string, keys ...string) {
	at := c.layers[0]
	for _, layer := range c.layers {
		if node := document.Get(layer, keys...); node != nil {
			at = node
		}
	}
	if c.err == nil {
		c.err = document.Errorf(at, "%s: %s", strings.Join(keys, "."), message)
	}
}
