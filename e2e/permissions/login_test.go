//go:build e2e

package permissions

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"legate/internal/scripted"
)

func jwt(expires time.Time) string {
	claims := fmt.Sprintf(`{"exp": %d, "email": "test@example.com"}`, expires.Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

// vendor stands in for the services behind a subscription. It renews the
// refresh token "old", and hands what is meant for a model to the scripted one.
func (w *world) vendor(access string) http.Handler {
	address, err := url.Parse(w.Model.URL)
	if err != nil {
		w.t.Fatal(err)
	}
	model := httputil.NewSingleHostReverseProxy(address)
	return http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		answer := func(format string, args ...any) {
			reply.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(reply, format, args...)
		}
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/token"):
			if body, _ := io.ReadAll(r.Body); !regexp.MustCompile(`refresh_token("\s*:\s*"|=)old\b`).Match(body) {
				http.Error(reply, `{"error": "invalid_grant"}`, http.StatusBadRequest)
				return
			}
			answer(`{"access_token": %q, "id_token": %[1]q, "refresh_token": "renewed", "expires_in": 36000, "scope": "user:inference"}`, access)
		case path == "/tokeninfo":
			answer(`{"expires_in": 36000, "scope": "openid"}`)
		case strings.HasSuffix(path, ":loadCodeAssist"):
			answer(`{"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "test"}`)
		case strings.HasSuffix(path, ":streamGenerateContent"):
			codeAssist(model, reply, r)
		case strings.HasSuffix(path, "/responses"):
			model.ServeHTTP(reply, r)
		default:
			http.NotFound(reply, r)
		}
	})
}

// codeAssist serves Google's API for subscribers, which is the Gemini API in an envelope.
func codeAssist(model http.Handler, reply http.ResponseWriter, r *http.Request) {
	var envelope struct{ Request json.RawMessage }
	_ = json.NewDecoder(r.Body).Decode(&envelope) // The model refuses an empty request.
	inner, events := httptest.NewRequest(r.Method, r.URL.Path, bytes.NewReader(envelope.Request)), httptest.NewRecorder()
	inner.Header = r.Header
	model.ServeHTTP(events, inner)
	reply.Header().Set("Content-Type", "text/event-stream")
	reply.WriteHeader(events.Code)
	_, _ = reply.Write(regexp.MustCompile(`(?m)^data: ([^\r\n]*)`).ReplaceAll(events.Body.Bytes(), []byte(`data: {"response": $1}`)))
}

// expiredLogins give an agent a subscription whose token has run out, and
// return the file that holds it.
var expiredLogins = map[string]func(*world, http.Handler) string{
	"codex": func(w *world, vendor http.Handler) string {
		server := httptest.NewServer(vendor)
		w.t.Cleanup(server.Close)
		w.Setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE", server.URL+"/oauth/token")
		settings := filepath.Join(w.Home, ".codex", "config.toml")
		w.WriteFile(settings, fmt.Sprintf("chatgpt_base_url = %q\n", server.URL)+
			strings.Replace(w.ReadFile(settings), `env_key = "SCRIPTED_CODEX_KEY"`, "requires_openai_auth = true", 1))
		return w.WriteFile(filepath.Join(w.Home, ".codex", "auth.json"), fmt.Sprintf(
			`{"tokens": {"id_token": %q, "access_token": %[1]q, "refresh_token": "old", "account_id": "a"}, "last_refresh": "2020-01-01T00:00:00Z"}`, jwt(time.Unix(1, 0))))
	},
	"claude": func(w *world, vendor http.Handler) string {
		w.Setenv("ANTHROPIC_API_KEY", "")
		w.serveHTTPS(vendor, "*.claude.com", "*.anthropic.com")
		return w.WriteFile(filepath.Join(w.Home, ".claude", ".credentials.json"),
			`{"claudeAiOauth": {"accessToken": "old", "refreshToken": "old", "expiresAt": 1, "scopes": ["user:inference"], "subscriptionType": "max"}}`)
	},
	"gemini": func(w *world, vendor http.Handler) string {
		w.Setenv("GEMINI_API_KEY", "")
		w.Setenv("GOOGLE_GEMINI_BASE_URL", "")
		w.serveHTTPS(vendor, "*.googleapis.com")
		settings := filepath.Join(w.Home, ".gemini", "settings.json")
		w.WriteFile(settings, strings.Replace(w.ReadFile(settings), "gemini-api-key", "oauth-personal", 1))
		return w.WriteFile(filepath.Join(w.Home, ".gemini", "oauth_creds.json"), `{"access_token": "old", "refresh_token": "old", "expiry_date": 1}`)
	},
	"opencode": func(w *world, vendor http.Handler) string {
		w.Setenv("OPENCODE_MODELS_PATH", "")
		w.serveHTTPS(vendor, "auth.openai.com", "chatgpt.com")
		w.WriteFile(filepath.Join(w.Home, ".config", "opencode", "opencode.json"),
			`{"model": "openai/gpt-5.5", "enabled_providers": ["openai"], "agent": {"title": {"disable": true}}}`)
		return w.WriteFile(filepath.Join(w.Home, ".local", "share", "opencode", "auth.json"),
			`{"openai": {"type": "oauth", "access": "old", "refresh": "old", "expires": 1}}`)
	},
}

// serveHTTPS has the handler answer for the hosts, through a proxy on loopback
// that forwards nothing. It serves an agent whose login address cannot be set.
func (w *world) serveHTTPS(handler http.Handler, hosts ...string) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, DNSNames: hosts, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		w.t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	w.t.Cleanup(server.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		inner, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			return
		}
		defer func() { _ = inner.Close() }()
		outer, _, err := http.NewResponseController(reply).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = outer.Close() }()
		_, _ = io.WriteString(outer, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(inner, outer) }()
		_, _ = io.Copy(outer, inner)
	}))
	w.t.Cleanup(proxy.Close)
	w.Setenv("HTTPS_PROXY", proxy.URL)
	w.Setenv("NO_PROXY", "127.0.0.1")
	w.Setenv("NODE_EXTRA_CA_CERTS", w.WriteFile(filepath.Join(w.Root, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))))
}

// A refresh token works once. If the new one could not be saved, a readonly
// child would log the user out.
func TestAnExpiredLoginIsRenewedAndSaved(t *testing.T) {
	t.Parallel()
	for agent := range expiredLogins {
		for _, mechanism := range mechanismsOf(agent) {
			t.Run(agent+"/"+string(mechanism), func(t *testing.T) { newWorld(t, mechanism).renewLogin(agent) })
		}
	}
}

func (w *world) renewLogin(agent string) {
	access := jwt(time.Now().Add(10 * time.Hour))
	login := expiredLogins[agent](w, w.vendor(access))
	task := w.task(scripted.Say("Hello."))
	w.Done("run", "--agent", agent, "--permission", "readonly", task)
	if sent := w.Model.Last(task).Header.Get("Authorization"); sent != "Bearer "+access {
		w.t.Errorf("the model was sent %q", sent)
	}
	// Google's refresh tokens last, so Gemini CLI keeps the one that it has.
	if saved := w.ReadFile(login); !strings.Contains(saved, access) || agent != "gemini" && !strings.Contains(saved, "renewed") {
		w.t.Errorf("the saved login is %s", saved)
	}
}
