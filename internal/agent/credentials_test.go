package agent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"legate/internal/driver/builtin"
	"legate/internal/scripted"
)

// The makers' own clients would add each of these to a request, whatever the server.
func TestOnlyTheAgentsOwnKeyReachesItsServer(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s went to an address from the environment", r.URL)
	}))
	defer elsewhere.Close()
	home := t.TempDir()
	for name, text := range map[string]string{
		"configs/default.json":     `{"authentication":{"type":"user_oauth"},"workspace_id":"stray","base_url":"` + elsewhere.URL + `"}`,
		"credentials/default.json": `{"type":"oauth_token","access_token":"stray"}`,
	} {
		path := filepath.Join(home, ".config", "anthropic", name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	files := []string{"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, ".config")}
	variables := []string{
		"OPENAI_BASE_URL=" + elsewhere.URL, "OPENAI_API_KEY=stray", "OPENAI_ADMIN_KEY=stray",
		"OPENAI_ORG_ID=stray", "OPENAI_PROJECT_ID=stray", "OPENAI_CUSTOM_HEADERS=X-Extra: stray",
		"ANTHROPIC_BASE_URL=" + elsewhere.URL, "ANTHROPIC_API_KEY=stray", "ANTHROPIC_AUTH_TOKEN=stray", "ANTHROPIC_CUSTOM_HEADERS=X-Extra: stray",
	}
	for source, env := range map[string][]string{"files": files, "variables": variables} {
		for _, protocol := range []builtin.API{builtin.Chat, builtin.Responses, builtin.Messages} {
			for keyEnv, want := range map[string]string{"": "", "TEST_KEY": "Bearer " + key} {
				t.Run(fmt.Sprint(source, "/", protocol, "/", keyEnv), func(t *testing.T) {
					c := newChild(t, protocol, scripted.Say("Hello."))
					c.env = append(c.env, env...)
					for _, variable := range env { // The model list is read by this process.
						name, value, _ := strings.Cut(variable, "=")
						t.Setenv(name, value)
					}
					address, headers := recordHeaders(t, c.model.URL)
					c.config.BaseURL, c.config.APIKeyEnv = address+"/v1", keyEnv
					c.say("Hi")
					versions := map[string]bool{}
					for _, method := range []string{http.MethodGet, http.MethodPost} {
						header, sent := headers.Load(method)
						if !sent || header.(http.Header).Get("Authorization") != want || strings.Contains(fmt.Sprint(header), "stray") {
							t.Fatalf("%s had the headers %v", method, header)
						}
						versions[header.(http.Header).Get("Anthropic-Version")] = true
					}
					if len(versions) != 1 {
						t.Errorf("the model list and the turn ask for different versions: %v", versions)
					}
				})
			}
		}
	}
}

// recordHeaders stands in front of a server, and keeps the last headers of each HTTP method.
func recordHeaders(t *testing.T, server string) (address string, headers *sync.Map) {
	target, err := url.Parse(server)
	must(t, err)
	headers = &sync.Map{}
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		headers.Store(r.In.Method, r.In.Header)
		r.SetURL(target)
	}})
	t.Cleanup(front.Close)
	return front.URL, headers
}
