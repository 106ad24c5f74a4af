package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/agent/model"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/relay"
	"legate/internal/proc"
)

// maxName is the longest tool name that every provider accepts.
const maxName = 64

// Server is a connected MCP server.
type Server struct {
	// Tools are those that the set allows, in order of name.
	Tools []Tool
	// process is nil for a server that is reached by URL.
	process proc.Process
}

// Connect starts or dials an MCP server and lists its tools. ctx bounds the start alone.
func (w Workspace) Connect(ctx context.Context, spec driver.MCPServer, set api.ToolSet) (*Server, error) {
	server := &Server{}
	if spec.URL != "" {
		if err := server.list(ctx, relay.NewRemote(spec, w.Env).Transport(), spec.Name, set); err != nil {
			return nil, relay.WithoutURL(err)
		}
		return server, nil
	}
	var err error
	if server.process, err = proc.Start(proc.Command{Argv: spec.Command, Dir: w.Dir, Env: slices.Concat(w.Env, spec.Variables())}); err != nil {
		return nil, err
	}
	keepAlive := context.AfterFunc(ctx, server.Close)
	defer keepAlive()
	if err := server.list(ctx, &mcp.IOTransport{Reader: io.NopCloser(server.process.Stdout()), Writer: server.process.Stdin()}, spec.Name, set); err != nil {
		server.Close()
		return nil, fmt.Errorf("%w %s", err, api.Line(server.process.Stderr(), 500))
	}
	return server, nil
}

// Close ends the server's processes.
func (s *Server) Close() {
	if s.process != nil {
		s.process.Close()
	}
}

func (s *Server) list(ctx context.Context, transport mcp.Transport, server string, set api.ToolSet) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "legate", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		name := "mcp__" + server + "__" + tool.Name
		if server != driver.DelegationServer && !set.Has(name) {
			continue
		}
		schema, err := portableSchema(tool.InputSchema)
		if err != nil {
			return err
		}
		s.Tools = append(s.Tools, Tool{
			Definition: model.Definition{Name: portableName(name), Description: tool.Description, Parameters: schema},
			Run: func(ctx context.Context, arguments json.RawMessage) (Result, error) {
				result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: arguments})
				if err != nil {
					return Result{}, relay.WithoutURL(err)
				}
				return fromMCP(result)
			},
		})
	}
	slices.SortFunc(s.Tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// portableName keeps a name that providers accept, and makes any other one acceptable and distinct.
func portableName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if plain == name && len(name) <= maxName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", plain[:min(len(plain), maxName-7)], sum[:3])
}

func fromMCP(from *mcp.CallToolResult) (Result, error) {
	result := Result{Failed: from.IsError}
	var texts []string
	for _, content := range from.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			texts = append(texts, c.Text)
		case *mcp.ResourceLink:
			texts = append(texts, c.URI)
		case *mcp.EmbeddedResource:
			if c.Resource != nil {
				texts = append(texts, c.Resource.URI, c.Resource.Text)
			}
		case *mcp.ImageContent:
			if slices.Contains(imageTypes, c.MIMEType) && len(c.Data) <= maxImage {
				result.Images = append(result.Images, model.Image{MediaType: c.MIMEType, Data: c.Data})
			} else {
				texts = append(texts, fmt.Sprintf("[An image is left out: %d bytes of %s.]", len(c.Data), c.MIMEType))
			}
		default:
			texts = append(texts, "[Content that is neither text nor an image is left out.]")
		}
	}
	result.Text = strings.Join(texts, "\n")
	if result.Text != "" || from.StructuredContent == nil {
		return result, nil
	}
	structured, err := json.Marshal(from.StructuredContent)
	result.Text = string(structured)
	return result, err
}
