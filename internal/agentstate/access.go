package agentstate

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"legate/internal/sandbox"
)

// Access is what an agent needs to reach its model.
type Access struct {
	// Keys has the names or patterns of its credentials, and Files the hidden paths that hold them.
	Keys, Files []string
	Hosts       []string
}

// The forms in which agents' settings name a variable, and the address of an API.
var (
	namedVariable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:\{env:|\$\{?|=\s*["'])([A-Z][A-Z0-9]*_[A-Z0-9_]+)`)
	})
	namedAddress = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)base_?url["']?\s*[:=]\s*["']?(https?://[^"'\s]+)`)
	})
	comment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*(#|//).*`) })
)

// Access reads the user's settings for the agent, and never a project's. model is the child's, if it has one.
func (s State) Access(model string) Access {
	known := s.Product.Access()
	access := Access{Keys: slices.Concat(s.Product.Keys, known.Keys), Hosts: slices.Clone(known.Hosts)}
	prefixes := slices.Clone(s.Product.Prefixes)
	for _, prefix := range prefixes {
		// A cloud's prefix also starts the names of credentials that have nothing to do with a model.
		if !slices.Contains([]string{"GOOGLE_", "AWS_", "AZURE_", "GITHUB_", "GH_"}, prefix) {
			access.Keys = append(access.Keys, prefix+"*")
		}
	}
	settings := model
	for _, path := range s.expand(known.Settings...) {
		if text, err := os.ReadFile(path); err == nil {
			settings += "\n" + withoutServers(comment().ReplaceAllString(string(text), ""))
		}
	}
	for _, match := range namedVariable().FindAllStringSubmatch(settings, -1) {
		access.Keys = append(access.Keys, match[1])
		access.Hosts = append(access.Hosts, sandbox.HostOf(s.getenv(match[1])))
	}
	for _, match := range namedAddress().FindAllStringSubmatch(settings, -1) {
		access.Hosts = append(access.Hosts, sandbox.HostOf(match[1]))
	}
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		isOwn := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if isOwn && strings.HasSuffix(name, "_BASE_URL") {
			access.Hosts = append(access.Hosts, sandbox.HostOf(value))
		}
	}
	for _, cloud := range known.Clouds {
		if slices.ContainsFunc(cloud.Signs, func(sign string) bool { return s.chooses(sign, settings) }) {
			access.Keys, access.Hosts = append(access.Keys, cloud.Keys...), append(access.Hosts, cloud.Hosts...)
			access.Files = append(access.Files, s.expand(cloud.Files...)...)
		}
	}
	access.Hosts = slices.DeleteFunc(access.Hosts, func(host string) bool { return host == "" })
	return access
}

// chooses reports whether the sign is set as a variable, or is in the settings and not turned off there.
func (s State) chooses(sign, settings string) bool {
	isOff := func(value string) bool {
		return value == "" || strings.HasPrefix(value, "0") || strings.HasPrefix(strings.ToLower(value), "false")
	}
	_, rest, found := strings.Cut(settings+"\n", sign)
	return !isOff(s.getenv(sign)) || found && !isOff(strings.TrimLeft(rest, `"':= `))
}

// withoutServers drops the MCP servers and hooks from JSON or TOML settings.
// The keys that they name are not the model's.
func withoutServers(text string) string {
	var settings map[string]any
	data := []byte(strings.TrimPrefix(text, "\ufeff"))
	if standard, err := hujson.Standardize(slices.Clone(data)); err == nil && json.Unmarshal(standard, &settings) == nil {
		maps.DeleteFunc(settings, isServers)
		data, _ = json.Marshal(settings) // it was JSON a moment ago
	} else if toml.Unmarshal(data, &settings) == nil {
		maps.DeleteFunc(settings, isServers)
		data, _ = toml.Marshal(settings)
	}
	return string(data)
}

func isServers(key string, _ any) bool {
	return strings.HasPrefix(key, "mcp") || key == "hooks" || key == "permissions"
}
