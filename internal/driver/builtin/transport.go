package builtin

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"legate/internal/proc"
)

// AuthorityVariables name files of certificate authorities, as the agents' own
// CLIs and common tools read them. All add to the system's.
var AuthorityVariables = []string{"NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}

// NewTransport returns a transport that uses the proxy and the certificate authorities that env names.
func NewTransport(env []string) *http.Transport {
	getenv := func(name string) string {
		return cmp.Or(proc.Getenv(env, name), proc.Getenv(env, strings.ToLower(name)))
	}
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(getenv("HTTP_PROXY"), getenv("ALL_PROXY")),
		HTTPSProxy: cmp.Or(getenv("HTTPS_PROXY"), getenv("ALL_PROXY")),
		NoProxy:    getenv("NO_PROXY"),
	}).ProxyFunc()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities(env)}
	return transport
}

// authorities returns nil, which means the system's, if env adds none. A file
// that cannot be read is passed over, since it may be meant for another tool.
func authorities(env []string) (pool *x509.CertPool) {
	for _, name := range AuthorityVariables {
		certificates, err := os.ReadFile(proc.Getenv(env, name))
		if err != nil {
			continue
		}
		if pool == nil {
			system, _ := x509.SystemCertPool()
			pool = cmp.Or(system, x509.NewCertPool())
		}
		pool.AppendCertsFromPEM(certificates)
	}
	return pool
}
