package mcp

import (
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

// parts is the text of one turn's result, before it is joined.
type parts struct {
	Facts  string `json:"facts"`
	Next   string `json:"next,omitempty"`
	Answer string `json:"answer,omitempty"`
}

func (p parts) String() string {
	text := lines{p.Facts}
	text.add("next", p.Next)
	if p.Answer != "" {
		text = append(text, "", p.Answer)
	}
	return text.String()
}

// withParts puts each turn's parts in _meta.legate for the DSH plugin, which
// has its own advice on what to do next for a job and after an outage.
func (s *Server) withParts(result *sdk.CallToolResult, turns ...api.Result) *sdk.CallToolResult {
	if s.opts.Host != HostDSH {
		return result
	}
	var all []parts
	for _, turn := range turns {
		all = append(all, partsOf(turn))
	}
	result.Meta = sdk.Meta{"legate": map[string]any{"parts": all}}
	return result
}
