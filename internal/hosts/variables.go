package hosts

import (
	"maps"
	"os"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	codexdriver "legate/internal/driver/codex"
	"legate/internal/product"
)

// passedKey lists the variables that Codex hands to a server. It withholds all others.
const passedKey = "env_vars"

// agentVariables names what agents need to find their model and log in: their
// keys, the usual variables, and any other of a vendor's that is set now. With
// the child's token among them, a Codex that legate started stays that child.
func agentVariables(paths config.Paths) []string {
	names := slices.Concat(agentKeys(paths), product.Collect(func(p product.Product) []string { return p.Variables }),
		[]string{api.EnvSocket, api.EnvToken},
		strings.Fields("HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy NODE_EXTRA_CA_CERTS SSL_CERT_FILE"))
	prefixes := product.Collect(func(p product.Product) []string { return p.Prefixes })
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// agentKeys names the variables that hold an agent's key, those of Codex's own
// providers included. A file that cannot be read adds none.
func agentKeys(paths config.Paths) []string {
	cfg, err := config.Load(paths, paths.Home)
	if err != nil {
		cfg = &config.Config{}
	}
	codexConfig := (product.Named("codex").Home + "/config.toml").Expand(paths.Home, os.Getenv)
	return append(cfg.KeyVariables(), codexdriver.ProviderKeys(codexConfig)...)
}

// withKeyReferences names the keys that are set now, in the form that Gemini
// CLI expands. It withholds every other secret from a server.
func withKeyReferences(paths config.Paths, server Server) (Server, []string) {
	references := map[string]string{}
	for _, name := range agentKeys(paths) {
		if os.Getenv(name) != "" {
			references[name] = "${" + name + "}"
		}
	}
	if len(references) == 0 {
		return server, nil
	}
	note := "The entry refers to " + strings.Join(slices.Sorted(maps.Keys(references)), ", ") + " by name. " +
		"`gemini mcp add` and `gemini mcp remove` replace such references with the keys themselves: install again after either. " +
		"`legate doctor` tells when that has happened."
	maps.Copy(references, server.Env)
	server.Env = references
	return server, []string{note}
}

// savedKeys names the keys whose present value stands among an entry's variables.
func savedKeys(paths config.Paths, env table) []string {
	saved := slices.DeleteFunc(agentKeys(paths), func(name string) bool {
		return os.Getenv(name) == "" || env[name] != os.Getenv(name)
	})
	slices.Sort(saved)
	return slices.Compact(saved)
}
