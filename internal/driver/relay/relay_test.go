package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
	"legate/internal/driver"
)

// TestMain is a chatty MCP server if it is given tools to offer.
func TestMain(m *testing.M) {
	if os.Getenv("TOOLS") == "" {
		m.Run()
		return
	}
	fmt.Println("listening\n{\"level\": \"info\"}")
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	for name := range strings.FieldsSeq(os.Getenv("TOOLS")) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{}, nil, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// connect returns an agent's session through a relay, and how the relay ends.
func connect(t *testing.T, server driver.Relayed) (*mcp.ClientSession, <-chan error) {
	described, _ := json.Marshal(server)
	t.Setenv("SERVER", string(described))
	in, toRelay := io.Pipe()
	fromRelay, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- Serve(t.Context(), "SERVER", in, out)
		_, _ = in.Close(), out.Close()
	}()
	client := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
	session, _ := client.Connect(t.Context(), &mcp.IOTransport{Reader: fromRelay, Writer: toRelay}, nil)
	return session, ended
}

func TestCallsReachTheServerSideBySideAndOutliveAnOutage(t *testing.T) {
	server, meeting := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil), make(chan struct{})
	mcp.AddTool(server, &mcp.Tool{Name: "meet"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		}
		if r.Extra.Header.Get("X-Key") != "open" || r.Extra.Header.Get("Mcp-Protocol-Version") == "" {
			t.Errorf("the headers are %v", r.Extra.Header)
		}
		return &mcp.CallToolResult{}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{JSONResponse: true})
	var down atomic.Bool
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	defer remote.Close()
	session, ended := connect(t, driver.Relayed{MCPServer: driver.MCPServer{URL: remote.URL, Headers: map[string]string{"X-Key": "open"}}})
	if session == nil {
		t.Fatal(<-ended)
	}
	calls := make(chan error, 2)
	meet := func() {
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "meet"})
		calls <- err
	}

	down.Store(true)
	meet()
	if err := <-calls; err == nil || !strings.Contains(err.Error(), "Service Unavailable") {
		t.Errorf("in an outage, a call gave %v", err)
	}
	down.Store(false)
	go meet()
	meet()
	for _, err := range []error{<-calls, <-calls, session.Close(), <-ended} {
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAServerThatDoesNotStartEndsTheRelayWithoutItsURL(t *testing.T) {
	answering := func(status int) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		return server
	}
	gone := answering(http.StatusOK)
	for cause, server := range map[string]*httptest.Server{"Unauthorized": answering(401), "Bad Gateway": answering(502), "refused": gone} {
		gone.Close()
		_, ended := connect(t, driver.Relayed{MCPServer: driver.MCPServer{URL: server.URL + "/?key=s3cret"}})
		if err := <-ended; err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want %s, got %v", cause, err)
		}
	}
}

func TestOnlyTheRolesToolsAreListedAndCalled(t *testing.T) {
	session, ended := connect(t, driver.Relayed{
		MCPServer: driver.MCPServer{Name: "db", Command: os.Args[:1], Env: map[string]string{"TOOLS": "get_row get_secret drop"}},
		Tools:     api.ToolSet{Allow: []string{"mcp__db__get_*"}, Deny: []string{"mcp__db__get_secret"}},
	})
	if session == nil {
		t.Fatal(<-ended)
	}
	if listed, err := session.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 1 || listed.Tools[0].Name != "get_row" {
		t.Errorf("got %+v, %v", listed, err)
	}
	for tool, allowed := range map[string]bool{"get_row": true, "get_secret": false, "drop": false} {
		if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool}); (err == nil) != allowed {
			t.Errorf("%s gave %v", tool, err)
		}
	}
	if _ = session.Close(); <-ended != nil {
		t.Error("the relay took the agent's end for a failure")
	}
}
