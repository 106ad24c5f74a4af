package web

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"legate/internal/api"
)

// linkLifetime is how long a link waits to be opened. An idle daemon stays as long.
const linkLifetime = 10 * time.Minute

// pageKeyHeader carries the secret that a link is traded for. It is no cookie,
// since a browser sends those to every port of a host, a child's dev server included.
const pageKeyHeader = "Legate-Page-Key"

// Gate serves the page on a loopback port, and its API to browsers that came
// by a link. Its secrets live in memory only. It is safe for concurrent use.
type Gate struct {
	port string

	mu sync.Mutex
	// links is keyed by token, and sessions by page key.
	links, sessions map[string]http.Handler
}

// NewGate returns the handler for a listener on this port of 127.0.0.1.
func NewGate(port int) *Gate {
	return &Gate{port: strconv.Itoa(port), links: map[string]http.Handler{}, sessions: map[string]http.Handler{}}
}

// Link returns an address that works once. The browser that opens it is
// from then on served by handler, for every path under /v1/.
func (g *Gate) Link(handler http.Handler) string {
	token := rand.Text()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.links[token] = handler
	time.AfterFunc(linkLifetime, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.links, token)
	})
	return "http://127.0.0.1:" + g.port + "/open?token=" + token
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setHeaders(w.Header())
	origin := r.Header.Get("Origin")
	switch {
	case r.Host != "127.0.0.1:"+g.port && r.Host != "localhost:"+g.port:
		refuse(w, http.StatusForbidden, "the dashboard answers only at 127.0.0.1:"+g.port)
	case origin != "" && origin != "http://"+r.Host:
		refuse(w, http.StatusForbidden, "the dashboard answers only its own page")
	case strings.HasPrefix(r.URL.Path, "/v1/"):
		g.serveAPI(w, r)
	case r.URL.Path == "/open" && r.Method == http.MethodPost:
		g.spend(w, r.URL.Query().Get("token"))
	case r.URL.Path == "/open":
		r.URL.Path = "/"
		serveFile(w, r)
	default:
		serveFile(w, r)
	}
}

// spend trades a link's token for a page key. The page asks for that once it has loaded, so a link preview spends nothing.
func (g *Gate) spend(w http.ResponseWriter, token string) {
	key := rand.Text()
	g.mu.Lock()
	handler, valid := g.links[token]
	if valid {
		delete(g.links, token)
		g.sessions[key] = handler
	}
	g.mu.Unlock()
	if !valid {
		refuse(w, http.StatusForbidden, "this link has been used, or has expired: run `legate ui` for a new one")
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, key) // the browser has gone
}

func (g *Gate) serveAPI(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	handler := g.sessions[r.Header.Get(pageKeyHeader)]
	g.mu.Unlock()
	if handler == nil {
		refuse(w, http.StatusUnauthorized, "this browser is not signed in: run `legate ui` and open the link that it prints")
		return
	}
	beating := startHeartbeat(w)
	defer beating.stop()
	handler.ServeHTTP(beating, r)
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Refusal{Error: api.Errorf(api.PermissionDenied, "%s", message)})
}
