package relay

import (
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/driver"
	"legate/internal/driver/builtin"
)

// Remote reaches an MCP server at its URL, by streamable HTTP.
type Remote struct {
	server driver.MCPServer
	via    http.RoundTripper
	// version is the protocol's. The SDK sends it only for a session that it opened itself.
	version atomic.Pointer[string]
}

// NewRemote uses the proxy and the certificate authorities that env names.
func NewRemote(server driver.MCPServer, env []string) *Remote {
	return &Remote{server: server, via: builtin.NewTransport(env)}
}

// Transport returns one for the SDK.
func (r *Remote) Transport() mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: r.server.URL, HTTPClient: &http.Client{Transport: r}, DisableStandaloneSSE: true}
}

// RoundTrip adds the server's headers to the requests for its own host, and not to one that it redirects to.
func (r *Remote) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if version := r.version.Load(); version != nil {
		request.Header.Set("Mcp-Protocol-Version", *version)
	}
	if own, err := url.Parse(r.server.URL); err == nil && own.Scheme == request.URL.Scheme && own.Host == request.URL.Host {
		for name, value := range r.server.Headers {
			request.Header.Set(name, value)
		}
	}
	return r.via.RoundTrip(request)
}

// WithoutURL leaves the URL out of an error, since it may hold a key.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
