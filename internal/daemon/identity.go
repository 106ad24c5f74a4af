package daemon

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/engine"
	"legate/internal/proc"
)

// keyLifetime is how long a proven key stays valid without use. Its client then proves a new one.
const keyLifetime = time.Minute

// identity is who made a request.
type identity struct {
	api.Caller
	// env stands in for the environment of a caller that has none, such as a browser.
	env []string
}

type (
	identityKey struct{}
	peerKey     struct{}
)

func identityOf(r *http.Request) identity {
	who, _ := r.Context().Value(identityKey{}).(identity)
	return who
}

// peer is the process at the other end of a connection.
type peer struct {
	pid int
	// inChild reports whether the process belongs to a child. The answer cannot change, so it is cached.
	inChild func() bool
}

func (s *server) withPeer(ctx context.Context, conn net.Conn) context.Context {
	pid := peerPID(conn)
	return context.WithValue(ctx, peerKey{}, peer{pid, sync.OnceValue(func() bool { return s.local.Runs(pid) })})
}

// serveSocket greets anyone, and serves the rest of the API to those who have proof or a token.
func (s *server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/hello" && !s.isStopping() {
		hello := s.hello
		hello.Enclosure = enclosure()
		hello.Key = rand.Text()
		hello.Proof = proofName(hello.Key)
		reply(w, hello, nil)
		return
	}
	who, status, err := s.identify(r)
	if err != nil {
		writeJSON(w, status, api.Refusal{Error: api.AsError(err, api.Interrupted)})
		return
	}
	s.serveAs(identity{Caller: who}, w, r)
}

func (s *server) serveAs(who identity, w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/shutdown" {
		defer s.track()()
	}
	if s.isStopping() {
		reply(w, nil, engine.ErrClosed)
		return
	}
	s.api.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), identityKey{}, who)))
}

// identify returns the caller, or else a status that tells its client whether to try again.
func (s *server) identify(r *http.Request) (api.Caller, int, error) {
	who, err := claimedCaller(r)
	if err != nil {
		return who, http.StatusBadRequest, err
	}
	credential := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	process := r.Context().Value(peerKey{}).(peer)
	if child, ok := s.local.Bearer(credential, process.pid); ok {
		who.Child = child.Child
		if who.Dir == "" {
			who.Dir = child.Dir
		}
		return who, http.StatusOK, nil
	}
	switch {
	case s.isStopping():
		return who, http.StatusServiceUnavailable, engine.ErrClosed
	case !s.keys.accept(credential, s.paths.Proofs()):
		return who, http.StatusUnauthorized, api.Errorf(api.PermissionDenied,
			"the caller has neither the user's authority nor a live child's token: from an agent, use the tools that `legate install HOST` adds")
	case process.inChild():
		return who, http.StatusForbidden, api.Errorf(api.PermissionDenied,
			"this process belongs to a child, so it cannot act as the user: keep %s in its environment, or use the tools that `legate install` adds", api.EnvToken)
	}
	return who, http.StatusOK, nil
}

func claimedCaller(r *http.Request) (who api.Caller, err error) {
	encoded, err := base64.RawURLEncoding.DecodeString(r.Header.Get(api.CallerHeader))
	if err == nil && len(encoded) > 0 {
		err = json.Unmarshal(encoded, &who)
	}
	if err == nil && who.Ceiling != "" {
		who.Ceiling, err = api.ParsePermission(string(who.Ceiling))
	}
	if err != nil {
		return who, api.Errorf(api.InvalidInput, "the header %s cannot be read: %v", api.CallerHeader, err)
	}
	return who, nil
}

// proofName names a key's file. A child may see the name, but cannot get the key from it.
func proofName(key string) string {
	digest := sha256.Sum256([]byte(key))
	return hex.EncodeToString(digest[:16])
}

// keys remembers when each proven key was last used.
type keys struct {
	mu    sync.Mutex
	used  map[string]time.Time
	swept time.Time
}

// accept reports whether the key was proven earlier, or is now by its file in the folder.
func (k *keys) accept(key, proofs string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	now, name := time.Now(), proofName(key)
	if k.used == nil {
		k.used = map[string]time.Time{}
	}
	if now.Sub(k.swept) > keyLifetime {
		maps.DeleteFunc(k.used, func(_ string, used time.Time) bool { return now.Sub(used) > keyLifetime })
		k.swept = now
	}
	if _, proven := k.used[name]; !proven && os.Remove(filepath.Join(proofs, name)) != nil {
		return false
	}
	k.used[name] = now
	return true
}

var enclosure = sync.OnceValue(proc.Enclosure)
