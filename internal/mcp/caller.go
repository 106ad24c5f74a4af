package mcp

import (
	"encoding/json"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
	"legate/internal/files"
)

// pluginMeta is _meta.legate: what only the DSH plugin knows about a call.
type pluginMeta struct {
	Conversation string         `json:"conversation"`
	Cwd          string         `json:"cwd"`
	Ceiling      string         `json:"ceiling"`
	Host         string         `json:"host"`
	History      []api.Exchange `json:"history"`
	// Turn narrows wait and stop to the one turn that a DSH job stands for.
	Turn int `json:"turn"`
}

// identify describes a call's caller to the engine.
func (s *Server) identify(request *sdk.CallToolRequest) (api.Caller, pluginMeta, error) {
	switch {
	case s.opts.Host == HostDSH:
		return s.pluginCaller(request.Params.Meta)
	case s.opts.InChild:
		// The token says who the child is, and its grant where it may work.
		return api.Caller{Ceiling: s.opts.Ceiling, Model: true}, pluginMeta{}, nil
	}
	roots := s.roots.get()
	dir := hostFolder(s.opts.Dir, roots)
	if len(roots) == 0 {
		roots = []string{dir}
	}
	owner := "mcp:" + clientName(request) + ":" + dir
	return api.Caller{Owner: owner, Ceiling: s.opts.Ceiling, Dir: dir, Roots: roots, Model: true}, pluginMeta{}, nil
}

// pluginCaller reads _meta.legate. A call that names no ceiling has Workspace,
// and --permission, where given, caps what a call names.
func (s *Server) pluginCaller(fields sdk.Meta) (api.Caller, pluginMeta, error) {
	var meta pluginMeta
	raw, err := json.Marshal(fields["legate"])
	if err == nil {
		err = json.Unmarshal(raw, &meta)
	}
	if err != nil {
		return api.Caller{}, meta, api.Errorf(api.InvalidInput, "_meta.legate is malformed (%v): run `legate install dsh` again", err)
	}
	ceiling := api.Workspace
	if meta.Ceiling != "" {
		if ceiling, err = api.ParsePermission(meta.Ceiling); err != nil {
			return api.Caller{}, meta, err
		}
	}
	if s.opts.Ceiling != "" {
		ceiling = ceiling.AtMost(s.opts.Ceiling)
	}
	dir := meta.Cwd
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.opts.Dir, dir)
	}
	caller := api.Caller{Owner: "dsh:" + meta.Conversation, Ceiling: ceiling, Dir: dir, Roots: []string{dir}, Model: true, Host: meta.Host}
	return caller, meta, nil
}

func clientName(request *sdk.CallToolRequest) string {
	if info := request.ClientInfo(); info != nil && info.Name != "" {
		return api.Line(info.Name, 100)
	}
	return "unnamed"
}

// hostFolder is the folder that the server was started in if a root holds it,
// and otherwise the first root.
func hostFolder(started string, roots []string) string {
	if len(roots) > 0 && !files.Inside(started, roots...) {
		return roots[0]
	}
	return started
}
