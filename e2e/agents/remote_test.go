//go:build e2e

package agents

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

const companyHost = "sonar.example"

// certify returns a company's own authority, and its certificate for companyHost.
func certify(t *testing.T) (authority string, server tls.Certificate) {
	issue := func(template, issuer *x509.Certificate, key, signer *ecdsa.PrivateKey) []byte {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		certificate, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), signer)
		if err != nil {
			t.Fatal(err)
		}
		return certificate
	}
	rootKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "Company"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issue(root, root, rootKey, rootKey)}))
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: companyHost}, DNSNames: []string{companyHost}}
	return authority, tls.Certificate{Certificate: [][]byte{issue(leaf, root, key, rootKey)}, PrivateKey: key}
}

// serveInCompany starts an MCP server that only the company's proxy reaches, and only its authority vouches for.
func serveInCompany(t *testing.T, w *harness.World) {
	authority, certificate := certify(t)
	remote := httptest.NewUnstartedServer(mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server { return newServer(r.Header.Get("X-Region")) },
		&mcp.StreamableHTTPOptions{DisableLocalhostProtection: true}))
	remote.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	remote.StartTLS()
	proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != companyHost+":443" {
			response.WriteHeader(http.StatusForbidden)
			return
		}
		far, err := net.Dial("tcp", remote.Listener.Addr().String())
		if err != nil {
			return
		}
		near, _, _ := http.NewResponseController(response).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}))
	t.Cleanup(func() { remote.CloseClientConnections(); _ = remote.Config.Close(); proxy.Close() })
	file := w.WriteFile(filepath.Join(w.Home, "company.crt"), authority)
	for name, value := range map[string]string{"HTTPS_PROXY": proxy.URL, "NO_PROXY": "127.0.0.1,localhost", "NODE_EXTRA_CA_CERTS": file, "SSL_CERT_FILE": file} {
		w.Setenv(name, value)
	}
}

func TestAServerAtAURLWorksAndDeadOnesAreReported(t *testing.T) {
	forEach(t, slices.Concat(harness.Sample(), rota(), []string{"lean"}), func(t *testing.T, agent string) {
		w := harness.New(t, scripted.Turns{"Ping it": {scripted.MCP("sonar", "ping", struct{}{}), scripted.Echo}}.Play)
		if w.AddBuiltin("lean"); slices.Contains(harness.MoreAgents, agent) {
			w.AddAgent(agent)
		}
		w.Must("legate", "status") // The daemon starts without the company's variables.
		serveInCompany(t, w)
		w.Config(fmt.Sprintf("mcp_servers: {sonar: {url: 'https://%s/mcp', headers: {X-Region: 'far ${QUARTER}'}}, tickets: {command: ['false']}, radar: {url: '%s/gone'}}",
			companyHost, w.Model.URL))
		w.Config("roles: {listener: {persona: Listen., tools: [read, 'mcp__sonar__*', 'mcp__tickets__*', 'mcp__radar__*']}}")
		if refusal := w.Refusal("run", "--agent", agent, "--role", "listener", "Ping it"); !strings.Contains(refusal.Message, "needs the variable QUARTER") {
			t.Errorf("without the header's variable, got %v", refusal)
		}

		w.Setenv("QUARTER", "south$ward")
		result := w.Done("run", "--agent", agent, "--role", "listener", "Ping it")
		notices := fmt.Sprint(result.Notices)
		if !strings.Contains(result.Text, "ping in far south$ward") || strings.Contains(notices, "server sonar") ||
			!strings.Contains(notices, "tickets did not start") || !strings.Contains(notices, "radar did not start") {
			t.Errorf("got %q, with %s", result.Text, notices)
		}
	})
}

func TestAServerAtAURLPassesANetworkListAndKeepsItsKey(t *testing.T) {
	t.Parallel()
	const key = "dummy-sonar-key"
	w := harness.New(t, nil)
	w.Model.Use(scripted.Turns{
		"Ping it":   {scripted.MCP("sonar", "ping", struct{}{}), scripted.Echo},
		"Read mine": {scripted.Read(w.Paths.File()), scripted.Echo},
	}.Play)
	w.AddBuiltin("lean")
	serveInCompany(t, w)
	w.Config(fmt.Sprintf("{network: [other.example], mcp_servers: {sonar: {url: 'https://%s/mcp', headers: {X-Region: west, Authorization: Bearer %s}}}}", companyHost, key))
	w.Config("roles: {listener: {persona: Listen., tools: [read, 'mcp__sonar__*']}}")
	if result := w.Done("run", "--agent", "lean", "--role", "listener", "Ping it"); !strings.Contains(result.Text, "ping in west") {
		t.Errorf("got %q, with %v", result.Text, result.Notices)
	}
	if w.Done("run", "--agent", "lean", "--role", "explore", "Read mine"); w.Model.Last("Read mine").Contains(key) {
		t.Error("a child without the server read its key in config.yaml")
	}
}
