package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/config"
)

// A client starts its own program as the daemon, which here refuses to serve.
func TestMain(m *testing.M) {
	if strings.Join(os.Args[1:], " ") == "daemon serve" {
		fmt.Fprintf(os.Stderr, "legate: the store is damaged; key=%q", os.Getenv("SOME_API_KEY"))
		os.Exit(2)
	}
	m.Run()
}

// fakeDaemon greets as the real one does, and gives every other request to a test's handler.
type fakeDaemon struct {
	*Client
	greetings, calls atomic.Int64
	frozen           atomic.Bool
}

func newPaths(t *testing.T) config.Paths {
	t.Setenv(api.EnvToken, "")
	home := t.TempDir()
	return config.Paths{Home: home, Config: home, State: filepath.Join(home, strings.Repeat("long", 30))}
}

func serve(t *testing.T, paths config.Paths, handle func(call int64, w http.ResponseWriter, r *http.Request)) *fakeDaemon {
	d := &fakeDaemon{Client: New(paths, api.Caller{Owner: "me"})}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case d.frozen.Load():
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		case r.URL.Path == "/v1/hello":
			n := d.greetings.Add(1)
			write(w, api.Hello{Key: fmt.Sprint("key", n), Proof: fmt.Sprint("../proof", n), Built: config.Built()})
		default:
			handle(d.calls.Add(1), w, r)
		}
	})}
	must(t, os.MkdirAll(paths.Proofs(), 0o700))
	must(t, os.WriteFile(PIDFile(paths), []byte("4242\n"), 0o600))
	must(t, WithShortPath(paths.Socket(), func(address string) error {
		listener, err := net.Listen("unix", address)
		if err == nil {
			listener.(*net.UnixListener).SetUnlinkOnClose(false)
			go func() { _ = server.Serve(listener) }()
		}
		return err
	}))
	t.Cleanup(func() { _ = server.Close() })
	return d
}

func write(w io.Writer, value any) { _ = json.NewEncoder(w).Encode(value) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code api.Code, words string) {
	t.Helper()
	if !api.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %#v, want %s with %q", err, code, words)
	}
}

func TestARefusedKeyIsProvenAgainOnce(t *testing.T) {
	paths := newPaths(t)
	d := serve(t, paths, func(_ int64, w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(filepath.Join(paths.Proofs(), "proof2")); err != nil || r.Header.Get("Authorization") != "Bearer key2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		write(w, api.Result{ID: "a"})
	})
	for range 2 {
		if result, err := d.Run(t.Context(), api.RunRequest{}); err != nil || result.ID != "a" {
			t.Fatal(result, err)
		}
	}
	if d.greetings.Load() != 2 || d.calls.Load() != 3 {
		t.Errorf("%d greetings and %d calls", d.greetings.Load(), d.calls.Load())
	}
}

func TestARequestThatMayHaveActedIsNotRepeated(t *testing.T) {
	d := serve(t, newPaths(t), func(int64, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := d.Run(t.Context(), api.RunRequest{})
	if wantError(t, err, api.Interrupted, "legate status"); d.calls.Load() != 1 {
		t.Errorf("it was sent %d times", d.calls.Load())
	}
}

func TestWaitGoesOnAfterABrokenConnection(t *testing.T) {
	d := serve(t, newPaths(t), func(call int64, w http.ResponseWriter, r *http.Request) {
		var request api.WaitRequest
		_ = json.NewDecoder(r.Body).Decode(&request)
		if call == 1 {
			write(w, api.WaitUpdate{Progress: &api.Result{Step: "read"}})
			return
		}
		write(w, api.WaitUpdate{Results: []api.Result{{Text: fmt.Sprint(request.Timeout < api.Duration(time.Hour))}}})
	})
	var steps []string
	results, err := d.Wait(t.Context(), api.WaitRequest{Timeout: api.Duration(time.Hour)}, func(r api.Result) { steps = append(steps, r.Step) })
	if err != nil || len(steps) != 1 || results[0].Text != "true" {
		t.Errorf("got %v, %v after the steps %q; the text says whether the timeout went on running", results, err, steps)
	}
}

func TestRefusalsKeepTheirCodeAndAnyIDIsOnePathSegment(t *testing.T) {
	d := serve(t, newPaths(t), func(call int64, w http.ResponseWriter, r *http.Request) {
		if w.WriteHeader(http.StatusNotFound); call == 1 {
			write(w, api.Refusal{Error: api.Errorf(api.ChildNotFound, "%s", r.URL.EscapedPath())})
		}
	})
	_, err := d.Child(t.Context(), api.TurnRef{ID: "../a?b"})
	wantError(t, err, api.ChildNotFound, "/v1/children/%2E%2E%2Fa%3Fb")
	_, err = d.Child(t.Context(), api.TurnRef{ID: "a"})
	wantError(t, err, api.Internal, "older build")
}

func TestAChildSendsItsTokenAloneAndStartsNoDaemon(t *testing.T) {
	paths, elsewhere := newPaths(t), newPaths(t)
	d := serve(t, paths, func(_ int64, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		write(w, api.Result{Text: r.Header.Get("Authorization") + string(body)})
	})
	t.Setenv(api.EnvToken, "token")
	t.Setenv(api.EnvSocket, paths.Socket())
	result, err := New(elsewhere, api.Caller{}).Run(t.Context(), api.RunRequest{Task: "<a>"})
	if err != nil || strings.TrimSpace(result.Text) != `Bearer token{"task":"<a>"}` || d.greetings.Load() != 0 {
		t.Errorf("got %q, %v", result.Text, err)
	}
	t.Setenv(api.EnvSocket, elsewhere.Socket())
	_, err = New(elsewhere, api.Caller{}).Run(t.Context(), api.RunRequest{})
	if _, missing := os.Stat(elsewhere.State); !api.Is(err, api.Interrupted) || missing == nil {
		t.Errorf("got %v, and the state folder gave %v", err, missing)
	}
}

func TestADaemonThatCannotStartSaysWhyAndGetsNoKey(t *testing.T) {
	t.Setenv("SOME_API_KEY", "secret")
	_, err := New(newPaths(t), api.Caller{}).Status(t.Context(), api.StatusRequest{})
	wantError(t, err, api.Internal, `could not start: the store is damaged; key=""`)
}

func TestAFrozenDaemonIsNamed(t *testing.T) {
	for name, call := range map[string]func(context.Context, *Client) error{
		"greet": func(ctx context.Context, c *Client) error { _, err := c.Greet(ctx); return err },
		"stop":  func(ctx context.Context, c *Client) error { return c.Shutdown(ctx) },
		"wait":  func(ctx context.Context, c *Client) error { _, err := c.Wait(ctx, api.WaitRequest{}, nil); return err },
	} {
		t.Run(name, func(t *testing.T) {
			d := serve(t, newPaths(t), nil)
			d.frozen.Store(true)
			d.greetTimeout = 20 * time.Millisecond
			wantError(t, call(t.Context(), d.Client), api.Internal, "kill -CONT 4242")
		})
	}
}

func TestADaemonThatFreezesDuringARequestIsNamed(t *testing.T) {
	for name, flush := range map[string]bool{"before its answer": false, "within its answer": true} {
		t.Run(name, func(t *testing.T) {
			var d *fakeDaemon
			d = serve(t, newPaths(t), func(_ int64, w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if d.frozen.Store(true); flush {
					_ = http.NewResponseController(w).Flush()
				}
				<-r.Context().Done()
			})
			_, err := d.credential(t.Context())
			must(t, err)
			d.greetTimeout = 20 * time.Millisecond
			_, err = d.Wait(t.Context(), api.WaitRequest{}, nil)
			wantError(t, err, api.Internal, "(pid 4242)")
		})
	}
}
