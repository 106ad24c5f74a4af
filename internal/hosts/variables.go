package hosts

import (
	"os"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver/builtin"
	codexdriver "legate/internal/driver/codex"
	"legate/internal/policy"
	"legate/internal/product"
)

// passedKey lists the variables that Codex hands to a server. It withholds all others.
const passedKey = "env_vars"

// agentVariables names what agents need to find their model and log in: their
// keys, the usual variables, and any other of a vendor's that is set now. With
// the child's token among them, a Codex that legate started stays that child.
func agentVariables(paths config.Paths) []string {
	names := slices.Concat(agentKeys(paths), product.Collect(func(p product.Product) []string { return p.Variables }),
		userConfig(paths).HeaderVariables(), []string{api.EnvSocket, api.EnvToken},
		strings.Fields("HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy"), builtin.AuthorityVariables)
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

// agentKeys names the variables that hold a key: an agent's, those of Codex's
// own providers, and those in headers.
func agentKeys(paths config.Paths) []string {
	cfg := userConfig(paths)
	inHeaders := slices.DeleteFunc(cfg.HeaderVariables(), func(name string) bool { return !policy.IsCredential(name, os.Getenv(name)) })
	codexConfig := (product.Named("codex").Home + "/config.toml").Expand(paths.Home, os.Getenv)
	return slices.Concat(cfg.KeyVariables(), codexdriver.ProviderKeys(codexConfig), inHeaders)
}

// userConfig is empty if the file cannot be read.
func userConfig(paths config.Paths) *config.Config {
	if cfg, err := config.Load(paths, paths.Home); err == nil {
		return cfg
	}
	return &config.Config{}
}
