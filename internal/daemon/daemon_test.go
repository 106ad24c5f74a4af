package daemon_test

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
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/client"
	"legate/internal/config"
	"legate/internal/daemon"
	"legate/internal/driver/drivertest"
)

func TestMain(m *testing.M) {
	drivertest.RunHelper()
	if len(os.Args) == 2 && os.Args[1] == "call-as-child" {
		callAsChild()
	}
	os.Exit(m.Run())
}

// callAsChild is what a child's shell runs: it prints how the daemon answers it.
func callAsChild() {
	paths, _ := config.Locate()
	c := client.New(paths, api.Caller{})
	_, statusErr := c.Status(context.Background(), api.StatusRequest{})
	_, pruneErr := c.Prune(context.Background(), api.PruneRequest{DryRun: true})
	_, linkErr := c.Dashboard(context.Background())
	fmt.Print(codeOf(statusErr), " ", codeOf(pruneErr), " ", codeOf(linkErr))
	os.Exit(0)
}

func codeOf(err error) api.Code {
	if err == nil {
		return "OK"
	}
	return api.AsError(err, "other").Code
}

type served struct {
	*client.Client
	paths config.Paths
	env   []string
	ended chan struct{}
}

func serve(t *testing.T) *served {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	root := filepath.Join(home, strings.Repeat("long", 40))
	s := &served{paths: config.Paths{Home: home, Config: root, State: filepath.Join(root, "state")}, ended: make(chan struct{})}
	s.env = []string{"HOME=" + home, "LEGATE_HOME=" + root, "PATH=/usr/bin:/bin"}
	command, _ := json.Marshal(drivertest.Command("acp"))
	must(t, os.MkdirAll(root, 0o700))
	must(t, os.Mkdir(filepath.Join(home, "project"), 0o700))
	must(t, os.WriteFile(s.paths.File(), fmt.Appendf(nil, "sandbox: 'off'\ndefault_agent: fake\nagents: {fake: {type: acp, command: %s}}", command), 0o600))
	s.Client = client.New(s.paths, api.Caller{Dir: filepath.Join(home, "project")})
	go func() {
		defer close(s.ended)
		if err := daemon.Serve(t.Context(), s.paths); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-s.ended })
	for _, up := s.Probe(t.Context()); !up && !t.Failed(); _, up = s.Probe(t.Context()) {
		time.Sleep(5 * time.Millisecond)
	}
	return s
}

func (s *served) start(t *testing.T, task string) api.Result {
	t.Helper()
	accepted, err := s.Run(t.Context(), api.RunRequest{Task: task, Env: s.env})
	must(t, err)
	return accepted
}

func (s *served) answer(t *testing.T, task string) string {
	t.Helper()
	results, err := s.Wait(t.Context(), api.WaitRequest{Turns: []api.TurnRef{s.start(t, task).Ref()}}, nil)
	must(t, err)
	return strings.TrimSpace(results[0].Text)
}

// raw sends one request with no help from the client, and leaves the reply unread.
func (s *served) raw(t *testing.T, method, path, credential, body string) *http.Response {
	t.Helper()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (conn net.Conn, err error) {
		err = client.WithShortPath(s.paths.Socket(), func(address string) error {
			conn, err = net.Dial("unix", address)
			return err
		})
		return conn, err
	}}
	request, err := http.NewRequest(method, "http://legate"+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+credential)
	response, err := transport.RoundTrip(request)
	must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (s *served) key(t *testing.T) string {
	hello, _ := s.Probe(t.Context())
	must(t, os.WriteFile(filepath.Join(s.paths.Proofs(), hello.Proof), nil, 0o600))
	return hello.Key
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyACreatedFileProvesTheUser(t *testing.T) {
	s := serve(t)
	hello, _ := s.Probe(t.Context())
	seen, _ := s.Probe(t.Context())
	must(t, os.WriteFile(filepath.Join(s.paths.Proofs(), seen.Proof), nil, 0o600))
	for credential, want := range map[string]int{"": 401, hello.Key: 401, seen.Proof: 401, "../daemon.lock": 401, seen.Key: 200} {
		if got := s.raw(t, "GET", "/v1/children", credential, "").StatusCode; got != want {
			t.Errorf("the credential %q got %d, want %d", credential, got, want)
		}
	}
}

func TestBadRequestsAreRefusedAsJSON(t *testing.T) {
	s := serve(t)
	key := s.key(t)
	for request, want := range map[[3]string]string{
		{"POST", "/v1/children", `{"task": 3}`}:  "INVALID_INPUT",
		{"POST", "/v1/wait", `{}`}:               "INVALID_INPUT",
		{"GET", "/v1/children?limit=many", ""}:   "INVALID_INPUT",
		{"GET", "/v1/children?cursor=x", ""}:     "INVALID_INPUT",
		{"GET", "/v1/children/none/events", ""}:  "CHILD_NOT_FOUND",
		{"GET", "/v1/roles/none", ""}:            "ROLE_NOT_FOUND",
		{"DELETE", "/v1/children/none/else", ""}: "no route",
	} {
		response := s.raw(t, request[0], request[1], key, request[2])
		if body, _ := io.ReadAll(response.Body); response.StatusCode < 400 || !json.Valid(body) || !strings.Contains(string(body), want) {
			t.Errorf("%v got %d %s, want %s", request, response.StatusCode, body, want)
		}
	}
	for _, id := range []string{"", "..", "a/b?c"} {
		if _, err := s.Child(t.Context(), api.TurnRef{ID: id}); err == nil || strings.Contains(err.Error(), "no route") {
			t.Errorf("the id %q got %v", id, err)
		}
	}
}

func TestStalledReadersSlowNoChild(t *testing.T) {
	s := serve(t)
	gate := filepath.Join(s.paths.Home, "gate")
	turn, key := s.start(t, "!await "+gate+" !stream 20000"), s.key(t)
	s.raw(t, "GET", "/v1/children/"+turn.ID+"/events?follow=1", key, "")
	s.raw(t, "GET", "/v1/watch", key, "")
	must(t, os.WriteFile(gate, nil, 0o600))
	var last api.Event
	must(t, s.Events(t.Context(), turn.ID, 0, true, func(event api.Event) error {
		last = event
		return nil
	}))
	if last.Kind != api.EventEnd || last.Text != "done" {
		t.Errorf("the log ends with %+v", last)
	}
}

func TestShutdownStopsTurnsButNotForAnUpgrade(t *testing.T) {
	s := serve(t)
	turn := s.start(t, "!sleep 1h")
	if err := s.Call(t.Context(), "POST", "/v1/shutdown", api.ShutdownRequest{IfIdle: true}, nil); !api.Is(err, api.Conflict) {
		t.Fatalf("a busy daemon answered %v", err)
	}
	results, err := s.Wait(t.Context(), api.WaitRequest{Turns: []api.TurnRef{turn.Ref()}}, func(api.Result) { must(t, s.Shutdown(t.Context())) })
	must(t, err)
	if <-s.ended; results[0].State != api.Stopped {
		t.Errorf("the turn is %s", results[0].State)
	}
}

func TestSecondDaemonIsRefused(t *testing.T) {
	s := serve(t)
	if err := daemon.Serve(t.Context(), s.paths); err == nil || !strings.Contains(err.Error(), "another daemon") {
		t.Errorf("got %v", err)
	}
	if got := s.answer(t, "still here"); got != "still here" {
		t.Errorf("the first daemon answered %q", got)
	}
}

func TestDaemonExitsWhenItsStateIsDeleted(t *testing.T) {
	s := serve(t)
	_ = os.RemoveAll(s.paths.State) // It fails if the daemon adds a file meanwhile, but the socket is gone.
	select {
	case <-s.ended:
	case <-time.After(time.Minute):
		t.Error("it is still running")
	}
}
