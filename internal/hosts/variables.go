package hosts

import (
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
