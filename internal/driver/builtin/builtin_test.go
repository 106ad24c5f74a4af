package builtin

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
)

// New makes no request, so no address here is visited.
func TestNewFindsTheEndpoint(t *testing.T) {
	env := []string{"OPENAI_API_KEY=openai", "ANTHROPIC_API_KEY=anthropic", "MINE= mine\r\n"}
	for _, tc := range []struct {
		config config.Agent
		want   Endpoint
	}{
		{config.Agent{Type: "openai"}, Endpoint{Responses, "https://api.openai.com/v1", "openai", nil}},
		{config.Agent{Type: "openai", API: "chat"}, Endpoint{Chat, "https://api.openai.com/v1", "openai", nil}},
		{config.Agent{Type: "anthropic"}, Endpoint{Messages, "https://api.anthropic.com", "anthropic", nil}},
		{config.Agent{Type: "openai", BaseURL: "http://localhost:1/v1/"}, Endpoint{Chat, "http://localhost:1/v1", "", nil}},
		{config.Agent{Type: "openai", BaseURL: "https://api.openai.com.test/v1/chat/completions"}, Endpoint{Chat, "https://api.openai.com.test/v1", "", nil}},
		{config.Agent{Type: "anthropic", BaseURL: "https://a.test/x/v1", APIKeyEnv: "MINE"}, Endpoint{Messages, "https://a.test/x", "mine", nil}},
	} {
		if d, err := New("m", tc.config, env); err != nil || fmt.Sprint(d.(*agent).endpoint) != fmt.Sprint(tc.want) {
			t.Errorf("%+v gave %+v, %v", tc.config, d, err)
		}
	}
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, c := range map[string]config.Agent{
		"set OPENAI_API_KEY": {Type: "openai"},
		"set MINE":           {Type: "openai", BaseURL: "http://localhost:1", APIKeyEnv: "MINE"},
		"must look like":     {Type: "openai", BaseURL: "localhost:11434"},
		"no user name":       {Type: "openai", BaseURL: "https://me:secret@a.test"},
		"WORKSPACE":          {Type: "anthropic", BaseURL: "http://localhost:1", Headers: map[string]string{"id": "${WORKSPACE}"}},
		"no choice of api":   {Type: "anthropic", API: "chat"},
	} {
		if _, err := New("m", c, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

// provider serves the pages by path, and counts its requests.
func provider(t *testing.T, c config.Agent, pages map[string]string) (*agent, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		page, ok := pages[r.URL.Path]
		if !ok || !strings.Contains(r.Header.Get("Authorization"), t.Name()) {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(server.Close)
	c.BaseURL, c.APIKeyEnv = server.URL, "KEY"
	d, err := New("m", c, []string{"KEY=" + t.Name()})
	if err != nil {
		t.Fatal(err)
	}
	return d.(*agent), &requests
}

func TestCheckAsksTheProvider(t *testing.T) {
	chat, requests := provider(t, config.Agent{Type: "openai"}, map[string]string{"/models": `{"data":[
		{"id":"flash","context_window":1048576,"effort":{"supported_levels":["low","high","max"]}},
		{"id":"llama:latest"}, {"id":"maker/routed","context_length":100000}, {"id":"served","max_model_len":8000}]}`})
	messages, _ := provider(t, config.Agent{Type: "anthropic", CompactAt: 5000}, map[string]string{
		"/v1/models":       `{"data":[{"id":"old-1","capabilities":{"effort":{"supported":false}}}]}`,
		"/v1/models/gone":  `{"id":"gone","lifecycle":"retired"}`,
		"/v1/models/large": `{"id":"large","max_tokens":128000,"max_input_tokens":1000000}`,
		"/v1/models/alias": `{"id":"new-2","max_tokens":8192,"capabilities":{"effort":{"high":{"supported":true}},"thinking":{"types":{"adaptive":{"supported":true}}}}}`,
	})
	silent, _ := provider(t, config.Agent{Type: "openai", ContextWindow: 10_000}, nil)

	for _, tc := range []struct {
		agent         *agent
		model, effort string
		compactAt     int
		code          api.Code
		words         string
	}{
		{agent: chat, model: "flash", effort: "MAX", compactAt: 118_000},
		{agent: chat, model: "llama", compactAt: 117_964},
		{agent: chat, model: "maker/routed:nitro", compactAt: 45_000},
		{agent: chat, model: "served", compactAt: 3600},
		{agent: chat, model: "flesh", code: api.ModelNotFound, words: `did you mean "flash"`},
		{agent: chat, model: "llama:70b", code: api.ModelNotFound, words: "llama:latest"},
		{agent: chat, code: api.ModelNotFound, words: "it offers flash, llama:latest"},
		{agent: chat, model: "flash", effort: "medium", code: api.EffortUnsupported, words: "use low, high, max"},
		{agent: messages, model: "alias", effort: "high", compactAt: 5000},
		{agent: messages, model: "old-1", effort: "high", code: api.EffortUnsupported, words: "leave the effort out"},
		{agent: messages, model: "gone", code: api.ModelNotFound, words: `retired the model "gone": it offers old-1`},
		{agent: silent, model: "anything", effort: "minimal", compactAt: 4500},
		{agent: silent, model: "anything", effort: "hihg", code: api.EffortUnsupported, words: "high"},
	} {
		spec := driver.Spec{Model: tc.model, Effort: tc.effort}
		if _, err := tc.agent.Check(t.Context(), spec); tc.code != "" {
			if !api.Is(err, tc.code) || !strings.Contains(err.Error(), tc.words) {
				t.Errorf("%s at %s: %v", tc.model, tc.effort, err)
			}
		} else if settings, _, _ := tc.agent.settings(t.Context(), spec); err != nil || settings.CompactAt != tc.compactAt {
			t.Errorf("%s: compacts at %d, %v", tc.model, settings.CompactAt, err)
		}
	}
	if settings, _, _ := messages.settings(t.Context(), driver.Spec{Model: "alias"}); settings.Model.MaxOutput != 8192 || !settings.Model.AdaptiveThinking {
		t.Errorf("got %+v", settings.Model)
	}
	for model, want := range map[string]int{"large": 64_000, "old-1": 32_000} {
		if settings, _, _ := messages.settings(t.Context(), driver.Spec{Model: model}); settings.Model.MaxOutput != want {
			t.Errorf("%s may write %d tokens", model, settings.Model.MaxOutput)
		}
	}
	before := requests.Load()
	if _, err := chat.Check(t.Context(), driver.Spec{Model: "flash"}); err != nil || requests.Load() != before {
		t.Errorf("a known model was asked about again: %v", err)
	}
}

func TestARoleThatListsWebSearchGetsANotice(t *testing.T) {
	a, _ := provider(t, config.Agent{Type: "openai", Model: "m"}, nil)
	notices, err := a.Check(t.Context(), driver.Spec{Tools: api.ToolSet{Allow: []string{api.ToolWebSearch}}})
	if err != nil || len(notices) != 1 || !notices[0].Unmet() {
		t.Errorf("got %v, %v", notices, err)
	}
}

func TestOllamasRealWindowHolds(t *testing.T) {
	a, _ := provider(t, config.Agent{Type: "openai", ContextWindow: 32768}, map[string]string{
		"/models": `{"data":[{"id":"small:latest","owned_by":"library"},{"id":"large","owned_by":"library"},{"id":"cold","owned_by":"library"}]}`,
		"/api/ps": `{"models":[{"name":"small:latest","context_length":4096},{"name":"large","context_length":65536}]}`,
	})
	for model, want := range map[string]struct {
		compactAt int
		notice    string
	}{"small": {1843, "window of 4096"}, "large": {14745, "[]"}, "cold": {14745, "window is unknown"}} {
		notices, err := a.Check(t.Context(), driver.Spec{Model: model})
		settings, _, _ := a.settings(t.Context(), driver.Spec{Model: model})
		if err != nil || settings.CompactAt != want.compactAt || !strings.Contains(fmt.Sprint(notices), want.notice) {
			t.Errorf("%s: compacts at %d, with %v, %v", model, settings.CompactAt, notices, err)
		}
	}
}

func TestOpenRouterIsAskedToCacheWhereItMustBe(t *testing.T) {
	a, _ := provider(t, config.Agent{Type: "openai"}, nil)
	direct, _, _ := a.settings(t.Context(), driver.Spec{Model: "anthropic/claude"})
	a.endpoint.BaseURL += "/openrouter.ai/api/v1"
	claude, _, _ := a.settings(t.Context(), driver.Spec{Model: "anthropic/claude"})
	gpt, _, _ := a.settings(t.Context(), driver.Spec{Model: "openai/gpt"})
	if direct.Model.AskForCache || !claude.Model.AskForCache || gpt.Model.AskForCache {
		t.Errorf("got %+v, %+v and %+v", direct.Model, claude.Model, gpt.Model)
	}
}

// The transport is only asked which proxy it would use, so no address here is visited.
func TestTheProxyComesFromTheGivenEnvironment(t *testing.T) {
	request := httptest.NewRequest(http.MethodGet, "https://model.test/", nil)
	for env, want := range map[string]string{
		"https_proxy=http://a.test ALL_PROXY=socks5://b.test": "http://a.test",
		"ALL_PROXY=socks5://b.test":                           "socks5://b.test",
		"ALL_PROXY=socks5://b.test no_proxy=.test":            "<nil>",
	} {
		if proxy, err := NewTransport(strings.Fields(env)).Proxy(request); err != nil || fmt.Sprint(proxy) != want {
			t.Errorf("%s: %v, %v", env, proxy, err)
		}
	}
}
