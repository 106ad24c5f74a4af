package daemon_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
)

// browser makes the page's requests, once it has opened a link.
type browser struct {
	t            *testing.T
	client       *http.Client
	address, key string
}

func (s *served) browse(t *testing.T, caller api.Caller) browser {
	var link api.Link
	must(t, s.As(caller).Call(t.Context(), "POST", "/v1/ui", api.Environment{Env: s.env}, &link))
	client := &http.Client{Transport: &http.Transport{}}
	spent, err := client.Post(link.URL, "", nil)
	must(t, err)
	key, err := io.ReadAll(spent.Body)
	must(t, errors.Join(err, spent.Body.Close()))
	return browser{t, client, "http://" + spent.Request.URL.Host, string(key)}
}

func (b browser) expect(method, path, body, want string) {
	b.t.Helper()
	request, err := http.NewRequest(method, b.address+path, strings.NewReader(body))
	must(b.t, err)
	request.Header.Set("Legate-Page-Key", b.key)
	response, err := b.client.Do(request)
	must(b.t, err)
	defer func() { _ = response.Body.Close() }()
	if got, _ := io.ReadAll(response.Body); !strings.Contains(string(got), want) {
		b.t.Errorf("%s %s %s: got %s, want %q in it", method, path, body, got, want)
	}
}

func TestPageActsAsWhoeverMadeItsLink(t *testing.T) {
	s := serve(t)
	if err := s.Call(t.Context(), "POST", "/v1/ui", nil, nil); !api.Is(err, api.InvalidInput) {
		t.Errorf("a link with no environment: got %v", err)
	}
	project := filepath.Join(s.paths.Home, "project")
	narrow, wide := s.browse(t, api.Caller{Dir: project, Ceiling: api.ReadOnly}), s.browse(t, api.Caller{Dir: project})
	const task = `{"task": "!env PATH", "permission": "full", "name": "wide", "env": ["PATH=/elsewhere"]}`
	narrow.expect("POST", "/v1/children", task, "PERMISSION_DENIED")
	wide.expect("POST", "/v1/children", task, `"permission":"full"`)
	wide.expect("POST", "/v1/wait", `{"turns": [{"id": "wide"}]}`, `"text":"/usr/bin:/bin`)
	wide.expect("GET", "/v1/ui/children/wide/turns/1/text", "", "/usr/bin:/bin")
	wide.expect("GET", "/v1/ui/children/wide/turns/2/text", "", "has no turn 2")
}

func TestOrchestratorFormKeepsWhatItDidNotEdit(t *testing.T) {
	s := serve(t)
	must(t, os.WriteFile(s.paths.File(), []byte("orchestrator:\n    name: Edited elsewhere\n    skills: [a] # few\n    compact_at: 9000\n"), 0o600))
	page := s.browse(t, api.Caller{})
	const before = `{"before": {"name": "Lead", "skills": "a", "compact_at": "9000"}, "changes": `
	page.expect("PUT", "/v1/ui/orchestrator", before+`{"skills": "", "compact_at": "50000"}}`, "{}")
	page.expect("PUT", "/v1/ui/orchestrator", before+`{"name": "Mine", "tools_add": "bash"}}`, `name has changed to \"Edited elsewhere\"`)
	page.expect("PUT", "/v1/ui/orchestrator", before+`{"compact_at": "1e30"}}`, `compact_at: \"1e30\" is not a whole number`)
	if saved, _ := os.ReadFile(s.paths.File()); string(saved) != "orchestrator:\n    name: Edited elsewhere\n    # few\n    compact_at: 50000\n" {
		t.Errorf("config.yaml is now:\n%s", saved)
	}
}
