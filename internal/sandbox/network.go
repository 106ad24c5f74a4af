package sandbox

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"legate/internal/api"
)

// The proxy's place inside the namespace, where no dev server is likely to want it.
const (
	proxyPort    = "61080"
	proxyAddress = "127.0.0.1:" + proxyPort
)

// networkOrder has the helper listen on each address, and send the listeners to the socket.
type networkOrder struct {
	Socket    string
	Addresses []string
}

func checkNetwork(r Request) error {
	if r.Network == nil {
		return nil
	}
	if r.Mechanism != api.ByBubblewrap {
		return api.Errorf(api.SandboxUnavailable, "config.yaml limits the network, which only bubblewrap can hold, and this child would run under %s: "+
			"remove `network`, or on Linux "+getBubblewrap, r.Mechanism)
	}
	for _, entry := range r.Network {
		if host, port, _ := api.ParseHost(entry); isLoopback(host) && port == "" {
			return api.Errorf(api.InvalidInput, "`network` in config.yaml names %s without a port, but a child has a loopback of its own: write it as %[1]s:5432", host)
		}
	}
	return nil
}

// hostList holds entries as in `network`.
type hostList []string

func allowedHosts(r Request) hostList {
	hosts := slices.Concat(r.Network, r.Agent.Hosts)
	for _, s := range allowedServices(r) {
		hosts = append(hosts, s.hosts...)
	}
	return hosts
}

func (hosts hostList) has(host, port string) bool {
	host, _, err := api.ParseHost(host)
	return err == nil && slices.ContainsFunc(hosts, func(entry string) bool {
		name, only, _ := api.ParseHost(entry)
		suffix, wild := strings.CutPrefix(name, "*")
		return (only == "" || only == port) && (host == name || wild && strings.HasSuffix(host, suffix))
	})
}

// loopback lists the entries that are ports of the user's own machine.
func (hosts hostList) loopback() []string {
	var addresses []string
	for _, entry := range hosts {
		if host, port, _ := api.ParseHost(entry); isLoopback(host) && port != "" {
			addresses = append(addresses, net.JoinHostPort(strings.Replace(host, "localhost", "127.0.0.1", 1), port))
		}
	}
	return sortedSet(addresses)
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// HostOf returns the entry of `network` that admits a URL, or "" if it is none.
func HostOf(address string) string {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Hostname() == "" {
		return ""
	}
	return net.JoinHostPort(parsed.Hostname(), portOf(parsed))
}

func portOf(address *url.URL) string {
	return cmp.Or(address.Port(), map[string]string{"http": "80", "ws": "80"}[address.Scheme], "443")
}
