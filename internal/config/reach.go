package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"legate/internal/api"
)

// Reach returns the keys that adjust what a confined child can read and talk to.
func (c *Config) Reach() api.Reach {
	return api.Reach{Hidden: c.Hidden, Readable: c.Readable, PassEnv: c.PassEnv, Allow: c.Allow, Network: c.Network}
}

func (c *checker) reach(config *Config) {
	c.pathList(config.Hidden, "hidden")
	c.pathList(config.Readable, "readable")
	for key, paths := range map[string][]string{"hidden": config.Hidden, "readable": config.Readable} {
		if i := slices.IndexFunc(paths, func(path string) bool { return strings.ContainsAny(path, "*?") }); i >= 0 {
			c.fail(fmt.Sprintf("%q would match nothing, since patterns are not expanded: name each file, or their folder", paths[i]), key)
		}
	}
	for _, name := range config.PassEnv {
		// The entry stays out of the message, since it may be the secret itself.
		if strings.ContainsFunc(strings.ReplaceAll(name, "*", ""), notInVariableName) {
			c.fail("must list names of variables, such as GITHUB_TOKEN or AWS_*, not values or $NAME", "pass_env")
		}
	}
	for i, entry := range config.Allow {
		var err error
		if config.Allow[i], err = api.ParseService(c.paths.Expand(entry)); err != nil {
			c.fail(err.Error(), "allow")
		}
	}
	for _, entry := range config.Network {
		if _, _, err := api.ParseHost(entry); err != nil {
			c.fail(err.Error(), "network")
		}
	}
}

// writableList is pathList for paths in which a last separator asks for a folder to be created.
func (c *checker) writableList(paths []string, keys ...string) {
	for i, path := range paths {
		paths[i] = c.paths.ExpandWritable(path)
	}
	c.pathList(paths, keys...)
}

// ExpandWritable is Expand, but keeps a last separator.
func (p Paths) ExpandWritable(path string) string {
	expanded := p.Expand(path)
	if expanded != path && os.IsPathSeparator(path[len(path)-1]) {
		expanded += string(os.PathSeparator)
	}
	return expanded
}
