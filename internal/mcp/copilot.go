package mcp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/product"
)

const (
	copilotClient = "copilot-cli"
	// Copilot CLI writes its log about 100 ms late. copilotLag is the longest that a call waits for it.
	copilotLag, copilotCheck = 3 * time.Second, 20 * time.Millisecond
)

// copilotPlans reports whether Copilot CLI makes the call in plan mode, which
// blocks its own tools from writing and allows a server's. It starts a server for each session.
func (s *Server) copilotPlans(request *sdk.CallToolRequest) bool {
	session := os.Getenv("COPILOT_AGENT_SESSION_ID")
	if s.opts.InChild || session == "" || clientName(request) != copilotClient {
		return false
	}
	log := s.sessionLog(session, func() string {
		return filepath.Join(product.Named("copilot").Home.Expand(s.opts.Paths.Home, os.Getenv), "session-state", session, "events.jsonl")
	}, updateFromCopilot)
	for deadline := time.Now().Add(copilotLag); ; time.Sleep(copilotCheck) {
		if state := log.read(); state.calling || time.Now().After(deadline) {
			return state.planning
		}
	}
}

func updateFromCopilot(state *hostState, line []byte) {
	var event struct {
		Type string
		Data struct{ NewMode, AgentMode, MCPServerName string }
	}
	if json.Unmarshal(line, &event) != nil {
		return
	}
	switch event.Type {
	case "session.mode_changed":
		state.planning = event.Data.NewMode == "plan"
	case "user.message":
		if event.Data.AgentMode != "" { // A resumed session may be in another mode than it ended in.
			state.planning = event.Data.AgentMode == "plan"
		}
	case "tool.execution_start":
		state.calling = state.calling || event.Data.MCPServerName != ""
	case "assistant.turn_start", "assistant.turn_end":
		state.calling = false
	}
}
