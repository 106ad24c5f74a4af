package bridge

import (
	"cmp"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/mcp"
)

// defaultCompactAt is in tokens: 45% of a window of 256K.
const defaultCompactAt = 118_000

type briefingRequest struct {
	Cwd string `json:"cwd"`
	// Prefer overrides the config's.
	Prefer       string `json:"prefer"`
	Orchestrator bool   `json:"orchestrator"`
}

// briefing is what a conversation takes from the config when it opens.
type briefing struct {
	Prefer       string              `json:"prefer"`
	Persona      string              `json:"persona"`
	Orchestrator config.Orchestrator `json:"orchestrator"`
	Notices      []api.Notice        `json:"notices,omitempty"`
}

func (b *bridge) briefing(request briefingRequest) (briefing, error) {
	cfg, view, err := b.view(request.Cwd)
	if err != nil {
		return briefing{}, err
	}
	brief := briefing{Prefer: mcp.Preference(cmp.Or(request.Prefer, cfg.Prefer)), Orchestrator: cfg.Orchestrator}
	if request.Orchestrator {
		brief.Orchestrator.CompactAt = cmp.Or(cfg.Orchestrator.CompactAt, defaultCompactAt)
		brief.Persona, brief.Notices = view.OrchestratorPrompt(cfg.Orchestrator)
	}
	return brief, nil
}

type roleRequest struct {
	Cwd  string `json:"cwd"`
	Role string `json:"role"`
}

// forksParent reports whether a role starts from its caller's conversation.
// The call that follows reports a config or a role that cannot be read.
func (b *bridge) forksParent(request roleRequest) (bool, error) {
	var role api.Role
	if _, view, err := b.view(request.Cwd); err == nil {
		role, _ = view.Role(cmp.Or(strings.TrimSpace(request.Role), "general"))
	}
	return role.ForkParent, nil
}
