package agent

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/driver/builtin"
	"legate/internal/proc"
	"legate/internal/scripted"
)

// TestMain lets the test binary stand in for legate, and for an MCP server.
func TestMain(m *testing.M) {
	proc.RunKeeper()
	_ = flag.Set("rapid.seed", "1") // The command line can still give another.
	switch strings.Join(os.Args[1:], " ") {
	case "agent":
		Serve(context.Background(), os.Stdin, os.Stdout)
	case "mcp-server":
		_ = newMCPServer().Run(context.Background(), &mcp.StdioTransport{})
	default:
		m.Run()
	}
}

// newMCPServer offers "env", "other", "plain", which takes no arguments, and "meet", which returns once two calls of it overlap.
func newMCPServer() *mcp.Server {
	server, meeting := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil), make(chan struct{})
	type args struct {
		Name string `json:"name"`
	}
	for _, name := range []string{"env", "other", "meet"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, a args) (*mcp.CallToolResult, any, error) {
			if name == "meet" {
				select {
				case meeting <- struct{}{}:
				case <-meeting:
				}
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: a.Name + "=" + os.Getenv(a.Name)}}}, nil, nil
		})
	}
	mcp.AddTool(server, &mcp.Tool{Name: "plain"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return nil, map[string]bool{"ready": true}, nil
	})
	return server
}

const key = "sk-test-0123456789"

type args = map[string]any

// call scripts a reply that calls one tool.
func call(name string, arguments any) scripted.Script {
	return scripted.Always(scripted.Do(scripted.Call{Name: name, Args: arguments}))
}

// inOrder gives each request the next reply. The last repeats.
func inOrder(steps ...scripted.Script) scripted.Script {
	var mu sync.Mutex
	return func(r *scripted.Request) scripted.Reply {
		mu.Lock()
		step := steps[0]
		steps = steps[min(1, len(steps)-1):]
		mu.Unlock()
		return step(r)
	}
}

// child is the agent's real process, behind its real driver, on a scripted model.
type child struct {
	t      *testing.T
	model  *scripted.Server
	config config.Agent
	spec   driver.Spec
	env    []string
	deny   bool

	conversation driver.Conversation
	mu           sync.Mutex
	events       []api.Event
	denied       []driver.Action
}

func eachAPI(t *testing.T, test func(t *testing.T, protocol builtin.API)) {
	t.Parallel()
	for _, protocol := range []builtin.API{builtin.Chat, builtin.Responses, builtin.Messages} {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

func newChild(t *testing.T, protocol builtin.API, steps ...scripted.Script) *child {
	c := &child{
		t: t, model: scripted.Start(inOrder(steps...)),
		spec: driver.Spec{Dir: t.TempDir(), Work: t.TempDir(), Permission: api.Workspace},
		env:  []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TEST_KEY=" + key},
	}
	t.Cleanup(c.model.Close)
	c.config = config.Agent{Type: "openai", API: string(protocol), BaseURL: c.model.URL + "/v1", APIKeyEnv: "TEST_KEY", Model: "small"}
	if protocol == builtin.Messages {
		c.config.Type, c.config.API = "anthropic", ""
	}
	return c
}

func (c *child) open() error {
	d, err := builtin.New("test", c.config, c.env)
	if err != nil {
		return err
	}
	c.conversation, err = d.Open(c.t.Context(), c.spec, func(command proc.Command) (proc.Process, error) {
		command.Env = slices.Concat(c.env, command.Env)
		return proc.Start(command)
	})
	if err == nil {
		c.t.Cleanup(c.conversation.Close)
	}
	return err
}

// release ends the process, so that the next message resumes the conversation.
func (c *child) release() {
	c.conversation.Close()
	c.conversation, c.spec.Resume = nil, c.seen(api.EventConversation)[0].Text
}

func (c *child) run(ctx context.Context, input driver.Input) (driver.Outcome, error) {
	if c.conversation == nil {
		if err := c.open(); err != nil {
			return driver.Outcome{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return c.conversation.Run(ctx, input, c)
}

func (c *child) try(message string) (driver.Outcome, error) {
	return c.run(c.t.Context(), driver.Input{Text: message})
}

// say returns the answer of a turn that must complete.
func (c *child) say(message string) string {
	c.t.Helper()
	outcome, err := c.try(message)
	if err != nil || outcome.StopReason != api.EndTurn {
		c.t.Fatalf("the turn ended with %+v, %v", outcome, err)
	}
	return outcome.Text
}

// fails checks the error of a turn that must fail.
func (c *child) fails(message string, code api.Code, words string) api.Error {
	c.t.Helper()
	_, err := c.try(message)
	if !api.Is(err, code) || !strings.Contains(err.Error(), words) {
		c.t.Fatalf("got the error %#v, want %s with %q", err, code, words)
	}
	return *api.AsError(err, code)
}

func (c *child) Emit(event api.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, event)
}

func (c *child) Approve(action driver.Action) bool {
	if c.deny {
		c.denied = append(c.denied, action)
	}
	return !c.deny
}

func (c *child) Ask(_ context.Context, question string) (string, bool) {
	return "blue", question == "Which colour?"
}

func (c *child) seen(kind api.EventKind) []api.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.events), func(e api.Event) bool { return e.Kind != kind })
}

func (c *child) last() *scripted.Request {
	requests := c.model.Requests()
	return requests[len(requests)-1]
}

func (c *child) write(name, text string) string {
	c.t.Helper()
	path := filepath.Join(c.spec.Dir, name)
	must(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(c.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, api.Cut(text, 2000))
		}
	}
}

// checkValid holds a request to the providers' rule: each call is followed at once by its result.
func checkValid(t testing.TB, r *scripted.Request) {
	t.Helper()
	open := 0
	for i, m := range r.Messages {
		if (m.Role == scripted.Tool) != (open > 0) {
			t.Fatalf("message %d is the %s's, with %d calls open", i, m.Role, open)
		}
		open = max(open-1, len(m.Calls))
	}
	if open > 0 {
		t.Fatalf("%d calls have no result", open)
	}
}

// extends reports whether a request's bytes are an earlier one's, with more messages before the closing brackets.
func extends(later, earlier *scripted.Request) bool {
	start, closed := strings.CutSuffix(string(earlier.Body), "]}")
	return closed && strings.HasPrefix(string(later.Body), start+",")
}

func awaitFile(ctx context.Context, path string) {
	for _, err := os.Stat(path); err != nil && ctx.Err() == nil; _, err = os.Stat(path) {
		time.Sleep(10 * time.Millisecond)
	}
}
