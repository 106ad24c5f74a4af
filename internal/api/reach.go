package api

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// Reach adjusts what a confined child can read and talk to. Its fields are the
// config's keys of the same names.
type Reach struct {
	// Hidden adds to the paths that it cannot read, and Readable takes from them.
	Hidden   []string `json:"hidden,omitempty"`
	Readable []string `json:"readable,omitempty"`
	// PassEnv names credentials that it does get. A name may hold "*".
	PassEnv []string `json:"pass_env,omitempty"`
	// Allow holds names from Services, and paths of sockets.
	Allow []string `json:"allow,omitempty"`
	// Network, unless nil, lists the only hosts beside the agent's own API.
	Network []string `json:"network,omitzero"`
}

// The outside services that a child can be allowed by name.
const (
	ServiceGitHub   = "github"
	ServiceDocker   = "docker"
	ServiceSSHAgent = "ssh-agent"
	ServiceGPG      = "gpg"
	// ServiceNesting lets it start sandboxes of its own.
	ServiceNesting = "nesting"
)

// Services lists those names.
var Services = []string{ServiceGitHub, ServiceDocker, ServiceSSHAgent, ServiceGPG, ServiceNesting}

// The notices of the sandbox.
const (
	// NoticeBlocked says that a turn ran into the sandbox, and which setting would open it.
	NoticeBlocked NoticeCode = "SANDBOX_BLOCKED"
	// NoticeSandboxGap names what this machine's sandbox cannot hold.
	NoticeSandboxGap NoticeCode = "SANDBOX_GAP"
	// NoticeGuardedChanged names protected files that changed during a turn.
	NoticeGuardedChanged NoticeCode = "GUARDED_CHANGED"
)

// ParseService returns an entry of `allow` in its usual form.
func ParseService(text string) (string, error) {
	if filepath.IsAbs(text) {
		return filepath.Clean(text), nil
	}
	name := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(Services, name) {
		return "", Errorf(InvalidInput, "unknown service %q%s: allow %s, or a socket by its absolute path",
			Line(text, 100), Suggest(name, Services), strings.Join(Services, ", "))
	}
	return name, nil
}

// ParseHost splits an entry of `network` into its host, in lower case, and its port, if it has one.
func ParseHost(text string) (host, port string, err error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if host, port, err = net.SplitHostPort(text); err != nil {
		host, port = strings.Trim(text, "[]"), ""
	}
	name := strings.TrimPrefix(host, "*.")
	if name == "" || strings.Trim(port, "0123456789") != "" ||
		net.ParseIP(host) == nil && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		return "", "", Errorf(InvalidInput, "%q is no host: write one as example.com, *.example.com or localhost:5432", Line(text, 100))
	}
	return strings.TrimSuffix(host, "."), port, nil
}
