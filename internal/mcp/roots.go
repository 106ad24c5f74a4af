//nolint:staticcheck // Roots are deprecated, and are what today's hosts send.
package mcp

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/files"
)

const (
	// From this protocol version on, a server sends no requests. It answers a
	// call with its questions, and the host repeats the call with the answers.
	sessionlessProtocol = "2026-07-28"
	rootsQuestion       = "roots"
	rootsTimeout        = 5 * time.Second
)

// rootCache keeps a host's roots, so that a follow-up costs no question to the host.
type rootCache struct {
	mu    sync.Mutex
	dirs  []string
	known bool
}

func (c *rootCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known = false
}

// get returns nothing for a host that has no roots or does not tell them.
func (c *rootCache) get() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dirs
}

func (s *Server) usesRoots(request *sdk.CallToolRequest) bool {
	can := request.ClientCapabilities()
	return s.opts.Host != HostDSH && !s.opts.InChild && can != nil && can.RootsV2 != nil
}

// learnRoots brings the cache up to date. It asks at each delegate too, since
// not every host says when its roots change. For a sessionless host it returns
// the result that makes the host repeat its call with the answer.
func (s *Server) learnRoots(ctx context.Context, request *sdk.CallToolRequest) *sdk.CallToolResult {
	if !s.usesRoots(request) {
		return nil
	}
	s.roots.mu.Lock()
	defer s.roots.mu.Unlock()
	var answer *sdk.ListRootsResult
	switch params := request.Params; {
	case params.RequestState == rootsQuestion || params.InputResponses != nil:
		answer, _ = params.InputResponses[rootsQuestion].(*sdk.ListRootsResult)
	case s.roots.known && params.Name != "delegate":
	case request.ProtocolVersion() >= sessionlessProtocol:
		return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{rootsQuestion: &sdk.ListRootsParams{}}, RequestState: rootsQuestion}
	default:
		ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
		defer cancel()
		answer, _ = request.Session.ListRoots(ctx, nil)
	}
	// Without an answer the last one stands, and only a delegate waits for the host again.
	if s.roots.known = true; answer != nil {
		s.roots.dirs = folders(answer)
	}
	return nil
}

func folders(answer *sdk.ListRootsResult) []string {
	var dirs []string
	for _, root := range answer.Roots {
		if root == nil {
			continue
		}
		if dir, ok := localPath(root.URI); ok {
			dirs = append(dirs, files.Resolve(dir))
		}
	}
	return dirs
}

// localPath reads a file URI. Some hosts leave the path unescaped, so "#" and
// "?" are part of it, as is a "%" that starts no escape.
func localPath(uri string) (string, bool) {
	path, ok := strings.CutPrefix(uri, "file://")
	if !ok {
		return "", false
	}
	path = strings.TrimPrefix(path, "localhost")
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	return filepath.FromSlash(path), filepath.IsAbs(path)
}
