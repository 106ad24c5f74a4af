package policy

import (
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
)

// Request is something that an agent asks leave to do.
type Request struct {
	Tool string
	// Paths are the files that it would write, absolute and without links.
	Paths []string
	// Escalates is set when it would leave the agent's own sandbox or mode.
	Escalates bool
}

// Bounds are what a child's requests are held against.
type Bounds struct {
	Permission api.Permission
	Tools      api.ToolSet
	// Writable holds the folders that the permission covers.
	Writable []string
	// Confined is set inside an OS sandbox, which stops what a request hides.
	Confined bool
}

// Approves reports whether the request is within the child's level and tools.
func (b Bounds) Approves(request Request) bool {
	if strings.HasPrefix(request.Tool, "mcp__legate__") {
		return true // the engine checks each delegation itself
	}
	known := slices.Contains(api.StandardTools, request.Tool) || strings.HasPrefix(request.Tool, "mcp__")
	switch {
	case known && !b.Tools.Has(request.Tool):
		return false
	case b.Permission == api.Full:
		return true
	case request.Escalates:
		return false
	case len(request.Paths) > 0:
		return !slices.ContainsFunc(request.Paths, func(path string) bool { return !files.Inside(path, b.Writable...) })
	case b.Permission == api.Workspace:
		return true
	case request.Tool == api.ToolWrite || request.Tool == api.ToolEdit:
		return false
	}
	return b.Confined || known && request.Tool != api.ToolBash
}
