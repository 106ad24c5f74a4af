package agent

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/builtin"
	"legate/internal/scripted"
)

// One private authority signs for the model, an MCP server and a web page, as a company's proxy does.
func TestACompanysAuthorityAndHeadersReachEveryServer(t *testing.T) {
	t.Parallel()
	const token = "mcp-token-0123456789"
	mux := http.NewServeMux()
	company := httptest.NewUnstartedServer(mux)
	company.Config.ErrorLog = log.New(io.Discard, "", 0)
	company.StartTLS()
	t.Cleanup(company.Close)
	c := newChild(t, builtin.Chat, scripted.Always(scripted.Do(
		scripted.Call{Name: "mcp__t__plain", Args: args{}}, scripted.Call{Name: "web_fetch", Args: args{"url": company.URL + "/page"}},
	)), scripted.Echo)
	model, err := url.Parse(c.model.URL)
	must(t, err)
	needs := func(header, value string, next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get(header) != value {
				t.Errorf("%s had the headers %v", r.URL, r.Header)
			}
			next.ServeHTTP(w, r)
		}
	}
	mux.Handle("/v1/", needs("Workspace", "id-7", httputil.NewSingleHostReverseProxy(model)))
	mux.Handle("/mcp", needs("Authorization", "Bearer "+token, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return newMCPServer() }, nil)))
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "The page quotes "+token) })
	c.config.BaseURL, c.config.Headers, c.env = company.URL+"/v1", map[string]string{"workspace": "id-${N}"}, append(c.env, "N=7")

	c.fails("Go", api.AgentError, "NODE_EXTRA_CA_CERTS")
	c.release()
	c.env = append(c.env, "NODE_EXTRA_CA_CERTS="+c.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: company.Certificate().Raw}))))
	c.spec.MCPServers = []driver.MCPServer{{Name: "t", URL: company.URL + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + token}}}
	contains(t, c.say("Go"), `{"ready":true}`, "The page quotes [redacted]")
}
