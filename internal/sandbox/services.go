package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/product"
)

// service is what one name in `allow` opens.
type service struct {
	sockets, readable []product.Path
	// writable applies at api.Workspace.
	writable []product.Path
	// variables hold its credentials, and addresses say where it is. Only an allowed child has them.
	variables, addresses []string
	hosts                []string
}

var services = map[string]service{
	api.ServiceGitHub: {
		readable:  []product.Path{ghConfig, xdgConfig + "/gh"},
		variables: []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"},
		hosts:     []string{"github.com", "*.github.com", "*.githubusercontent.com"},
	},
	api.ServiceDocker: {
		sockets: []product.Path{
			"${DOCKER_HOST:-/var/run/docker.sock}", "${XDG_RUNTIME_DIR}/docker.sock", "${XDG_RUNTIME_DIR}/podman/podman.sock",
			"~/.docker/run/docker.sock", "~/.docker/desktop/docker.sock", "~/.colima/default/docker.sock", "~/.orbstack/run/docker.sock",
		},
		readable:  []product.Path{dockerHome},
		writable:  []product.Path{dockerHome + "/buildx/"},
		variables: []string{"DOCKER_PASSWORD", "DOCKER_TOKEN"},
		addresses: []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_AUTH_CONFIG"},
	},
	api.ServiceSSHAgent: {
		sockets:   []product.Path{"${SSH_AUTH_SOCK}"},
		readable:  []product.Path{"~/.ssh/config", "~/.ssh/known_hosts", "~/.ssh/allowed_signers"},
		addresses: []string{"SSH_AUTH_SOCK"},
	},
}

// sessionVariables lead programs to the user's terminal, editor or desktop.
var sessionVariables = []string{
	"TMUX", "TMUX_PANE", "STY", "ZELLIJ", "NVIM", "KITTY_LISTEN_ON", "WEZTERM_UNIX_SOCKET", "SWAYSOCK", "I3SOCK",
	"VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE", "DBUS_SESSION_BUS_ADDRESS", "GPG_AGENT_INFO", "SSH_AGENT_PID",
}

// These sockets only look up the names of users and of hosts.
var (
	userServices = []string{"/var/lib/sss/pipes/nss", "/run/systemd/userdb"}
	hostServices = []string{"/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve", "/var/run/mDNSResponder"}
)

// usualSockets are masked even if this network namespace does not list them, as in a container.
var usualSockets = []product.Path{
	"/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock", "/run/dbus/system_bus_socket", "/run/systemd/private", "${SSH_AUTH_SOCK}",
}

func allowedServices(r Request) []service {
	var allowed []service
	for _, name := range r.Allow {
		s := services[name]
		if name == api.ServiceSSHAgent {
			public, _ := filepath.Glob(filepath.Join(r.home(), ".ssh", "*.pub"))
			for _, path := range public {
				s.readable = append(slices.Clip(s.readable), product.Path(path))
			}
		}
		allowed = append(allowed, s)
	}
	return allowed
}

// socketPaths is expand for variables that may hold an address such as unix:///a.sock.
func (r Request) socketPaths(sockets []product.Path) []string {
	getenv := func(name string) string { return strings.TrimPrefix(r.getenv(name), "unix://") }
	return product.ExpandAll(sockets, r.home(), getenv)
}

func (l *layout) openSockets(r Request) {
	paths := slices.Concat([]string{r.Paths.Socket()}, r.Allow, userServices)
	if r.Network == nil { // otherwise a lookup could carry data out
		paths = append(paths, hostServices...)
	}
	for _, s := range allowedServices(r) {
		paths = append(paths, r.socketPaths(s.sockets)...)
	}
	for _, path := range paths {
		if target := r.seen.resolve(path); filepath.IsAbs(path) && isPlain(target) {
			l.Sockets = append(l.Sockets, target)
			if named := r.seen.resolveFolderOf(path); named != target {
				l.Links = append(l.Links, named)
			}
		}
	}
	l.Sockets, l.OwnSockets = sortedSet(l.Sockets), []string{r.seen.resolve(r.Work)}
	if r.Permission == api.Workspace {
		l.OwnSockets = append(l.OwnSockets, r.Dir)
	}
}

// refusesSockets reports whether the kernel itself refuses each outside socket that is not granted.
func (l *layout) refusesSockets() bool { return !l.Nests && landlockVersion() >= landlockSockets }

// socketsToMask lists the outside sockets that bubblewrap must cover one by one.
func (l *layout) socketsToMask(r Request) []string {
	if r.Mechanism != api.ByBubblewrap || l.refusesSockets() {
		return nil
	}
	table, _ := os.ReadFile("/proc/net/unix") // without it, the usual ones are still masked
	return slices.DeleteFunc(r.seen.resolveAll(sortedSet(append(boundSockets(string(table)), r.socketPaths(usualSockets)...))), func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || info.Mode()&os.ModeSocket == 0 || files.Inside(path, l.Sockets...) || files.Inside(path, r.seen.resolve(r.Work), "/dev")
	})
}

// boundSockets returns the absolute paths in the text of /proc/net/unix.
func boundSockets(table string) []string {
	var paths []string
	for line := range strings.Lines(table) {
		if _, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); named {
			paths = append(paths, "/"+path)
		}
	}
	return paths
}
