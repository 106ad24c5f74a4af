package web

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const address = "http://127.0.0.1:4100"

// named is an API that answers with its name.
type named string

func (n named) ServeHTTP(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, string(n)) }

type headers map[string]string

func request(gate *Gate, method, target string, with headers) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, target, nil)
	for name, value := range with {
		r.Header.Set(name, value)
	}
	w := httptest.NewRecorder()
	gate.ServeHTTP(w, r)
	return w
}

func signIn(t *testing.T, gate *Gate, link string) (pageKey string) {
	t.Helper()
	reply := request(gate, "POST", link, nil)
	if reply.Code != 200 || reply.Header().Get("Set-Cookie") != "" {
		t.Fatalf("the link gave %d %v, want a key and no cookie, which every port would get", reply.Code, reply.Header())
	}
	return reply.Body.String()
}

func TestWhoGetsThrough(t *testing.T) {
	gate := NewGate(4100)
	key, otherKey := signIn(t, gate, gate.Link(named("private"))), signIn(t, gate, gate.Link(named("other")))
	const children = address + "/v1/children"
	for _, c := range []struct {
		name, method, target string
		with                 headers
		want                 int
	}{
		{"reading with the key", "GET", children, headers{pageKeyHeader: key}, 200},
		{"by the name localhost", "GET", "http://localhost:4100/v1/children", headers{pageKeyHeader: key}, 200},
		{"a change from the page", "POST", children, headers{pageKeyHeader: key, "Origin": address}, 200},
		{"reading with nothing", "GET", children, nil, 401},
		{"a change with nothing", "POST", children, nil, 401},
		{"a wrong key", "GET", children, headers{pageKeyHeader: "guess"}, 401},
		{"the key as a cookie", "GET", children, headers{"Cookie": "legate-4100=" + key}, 401},
		{"a stream with a cookie", "GET", address + "/v1/watch", headers{"Cookie": "legate-4100=" + key}, 401},
		{"another host name", "GET", "http://example.com:4100/v1/children", headers{pageKeyHeader: key}, 403},
		{"the page by another host name", "GET", "http://example.com:4100/", nil, 403},
		{"another origin", "POST", children, headers{pageKeyHeader: key, "Origin": "http://example.com"}, 403},
		{"another port's page", "GET", children, headers{pageKeyHeader: key, "Origin": "http://127.0.0.1:3000"}, 403},
		{"a sandboxed frame", "GET", children, headers{pageKeyHeader: key, "Origin": "null"}, 403},
	} {
		reply := request(gate, c.method, c.target, c.with)
		if served := reply.Body.String() == "private"; reply.Code != c.want || served != (c.want == 200) {
			t.Errorf("%s: got %d %q, want %d", c.name, reply.Code, reply.Body, c.want)
		}
	}
	if got := request(gate, "GET", children, headers{pageKeyHeader: otherKey}).Body.String(); got != "other" {
		t.Errorf("the second link's key reached %q", got)
	}
}

func TestLinkWorksOnce(t *testing.T) {
	gate := NewGate(4100)
	link := gate.Link(named("private"))
	if preview := request(gate, "GET", link, nil); !strings.HasPrefix(preview.Body.String(), "<!doctype") {
		t.Errorf("the link shows %d %q", preview.Code, preview.Body)
	}
	key := signIn(t, gate, link)
	if again := request(gate, "POST", link, headers{pageKeyHeader: key}); again.Code != 403 || !strings.Contains(again.Body.String(), "legate ui") {
		t.Errorf("a second use got %d %q", again.Code, again.Body)
	}
	if reply := request(NewGate(4100), "GET", address+"/v1/children", headers{pageKeyHeader: key}); reply.Code != 401 {
		t.Errorf("after a restart the key got %d", reply.Code)
	}
}

func TestLinkExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate(4100)
		early, late := gate.Link(named("early")), gate.Link(named("late"))
		time.Sleep(linkLifetime - time.Second)
		signIn(t, gate, early)
		time.Sleep(2 * time.Second)
		if reply := request(gate, "POST", late, nil); reply.Code != 403 {
			t.Errorf("an old link got %d", reply.Code)
		}
	})
}

func TestOnlyAQuietStreamGetsAHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for kind, want := range map[string]string{"application/x-ndjson": "1\n\n\n2\n", "text/plain": "1\n2\n"} {
			gate := NewGate(4100)
			key := signIn(t, gate, gate.Link(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", kind)
				_, _ = io.WriteString(w, "1\n")
				time.Sleep(2*heartbeatEvery + time.Second)
				_, _ = io.WriteString(w, "2\n")
			})))
			if got := request(gate, "GET", address+"/v1/watch", headers{pageKeyHeader: key}).Body.String(); got != want {
				t.Errorf("%s: got %q, want %q", kind, got, want)
			}
		}
	})
}

func TestEveryFileIsServedUnderThePolicy(t *testing.T) {
	gate := NewGate(4100)
	err := fs.WalkDir(embedded, "static", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		reply := request(gate, "GET", address+strings.TrimSuffix(strings.TrimPrefix(path, "static"), "index.html"), nil)
		if reply.Code != 200 || !strings.HasPrefix(reply.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: got %d %v", path, reply.Code, reply.Header())
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
