package bridge

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"

	"legate/internal/agent/tools"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/policy"
)

// serverTimeout is long enough for npx to fetch a server.
const serverTimeout = time.Minute

// servers holds the MCP servers of native children's turns, by a key that the plugin gives each turn.
type servers struct {
	mu    sync.Mutex
	turns map[string][]*tools.Server
}

type serverRequest struct {
	Key string `json:"key"`
	// Spec is for start. The plugin has wrapped its commands in DSH's sandbox.
	Spec driver.Spec `json:"spec"`
	// Tool and Arguments are for call.
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

type serverTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// start returns the tools that the role allows. Even if it fails, close must follow.
func (s *servers) start(ctx context.Context, request serverRequest) ([]serverTool, error) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	env, _ := policy.Withhold(os.Environ(), nil)
	offered := []serverTool{}
	for _, spec := range request.Spec.MCPServers {
		server, err := tools.Workspace{Dir: request.Spec.Dir, Env: env}.Connect(ctx, spec, request.Spec.Tools)
		if err != nil {
			return nil, api.Errorf(api.AgentError, "the MCP server %q did not start: %v. Correct it under mcp_servers in config.yaml", spec.Name, err)
		}
		s.mu.Lock()
		s.turns[request.Key] = append(s.turns[request.Key], server)
		s.mu.Unlock()
		for _, tool := range server.Tools {
			offered = append(offered, serverTool{tool.Name, tool.Description, tool.Parameters})
		}
	}
	return offered, nil
}

func (s *servers) call(ctx context.Context, request serverRequest) (string, error) {
	s.mu.Lock()
	started := s.turns[request.Key]
	s.mu.Unlock()
	for _, server := range started {
		i := slices.IndexFunc(server.Tools, func(tool tools.Tool) bool { return tool.Name == request.Tool })
		if i < 0 {
			continue
		}
		result, err := server.Tools[i].Run(ctx, request.Arguments)
		if len(result.Images) > 0 {
			result.Text += "\n[An image is left out.]"
		}
		if result.Failed {
			err = api.Errorf(api.AgentError, "%s", result.Text)
		}
		return result.Text, err
	}
	return "", api.Errorf(api.AgentError, "the server of %s has ended", api.Line(request.Tool, 80))
}

func (s *servers) close(request serverRequest) (bool, error) {
	s.mu.Lock()
	started := s.turns[request.Key]
	delete(s.turns, request.Key)
	s.mu.Unlock()
	for _, server := range started {
		server.Close()
	}
	return true, nil
}
