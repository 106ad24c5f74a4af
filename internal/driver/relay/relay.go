// Package relay is `legate relay`, an MCP server on stdio that stands for one of
// a role's. It does what some agents cannot: reach a URL, keep secrets out of
// their settings file, and offer only some of a server's tools.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
)

// codeUndelivered is the SDK's own code for a message that its transport could not deliver.
const codeUndelivered = -32005

// Serve connects in and out to the server that the variable holds, as the JSON
// of a driver.Relayed. It returns nil when the agent hangs up.
func Serve(ctx context.Context, variable string, in io.Reader, out io.Writer) error {
	var l link
	if json.Unmarshal([]byte(os.Getenv(variable)), &l.Relayed) != nil || l.URL == "" && len(l.Command) == 0 {
		return fmt.Errorf("%s describes no MCP server", variable)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var transport mcp.Transport = program(l.MCPServer)
	if l.URL != "" {
		l.remote = NewRemote(l.MCPServer, os.Environ())
		transport = l.remote.Transport()
	}
	var err error
	if l.server, err = transport.Connect(ctx); err != nil {
		return err
	}
	defer func() { _ = l.server.Close() }()
	if l.agent, err = (&mcp.IOTransport{Reader: io.NopCloser(in), Writer: openWriter{out}, MaxLineLength: api.MaxLine}).Connect(ctx); err != nil {
		return err
	}
	go func() { end(l.toAgent(ctx)) }()
	return l.fromAgent(ctx, end)
}

type openWriter struct{ io.Writer }

func (openWriter) Close() error { return nil }

// link passes messages between an agent and a server.
type link struct {
	driver.Relayed
	// remote is nil for a server with a command.
	remote        *Remote
	server, agent mcp.Connection
}

func (l *link) offers(tool string) bool { return l.Tools.Has("mcp__" + l.Name + "__" + tool) }

func (l *link) fromAgent(ctx context.Context, end context.CancelCauseFunc) error {
	for {
		message, err := l.agent.Read(ctx)
		switch {
		case ctx.Err() != nil:
			return WithoutURL(context.Cause(ctx))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		request, ok := message.(*jsonrpc.Request)
		if !ok || !request.IsCall() {
			_ = l.server.Write(ctx, message) // Nobody waits for an answer, and the next call finds a broken connection.
			continue
		}
		go func() { // Over HTTP, a write may last until the server has the answer.
			if err := l.call(ctx, request); err != nil {
				end(err)
			}
		}()
	}
}

// call delivers a request, or answers it with an error. It fails if the server has not started.
func (l *link) call(ctx context.Context, request *jsonrpc.Request) error {
	refuse := func(with *jsonrpc.Error) error {
		return l.agent.Write(ctx, &jsonrpc.Response{ID: request.ID, Error: with})
	}
	if tool := gjson.GetBytes(request.Params, "name").Str; request.Method == "tools/call" && !l.offers(tool) {
		return refuse(&jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "your role does not have the tool " + tool})
	}
	err := l.server.Write(ctx, request)
	switch refusal, replied := errors.AsType[*jsonrpc.Error](err); {
	case err == nil:
		return nil
	case replied && refusal.Code != codeUndelivered:
		return refuse(refusal)
	case request.Method == "initialize":
		return err
	}
	return refuse(&jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: WithoutURL(err).Error()})
}

func (l *link) toAgent(ctx context.Context) error {
	for {
		message, err := l.server.Read(ctx)
		if err != nil {
			return err
		}
		if response, ok := message.(*jsonrpc.Response); ok {
			if version := gjson.GetBytes(response.Result, "protocolVersion").Str; version != "" && l.remote != nil {
				l.remote.version.Store(&version)
			}
			response.Result = l.withOfferedTools(response.Result)
		}
		if err := l.agent.Write(ctx, message); err != nil {
			return err
		}
	}
}

// withOfferedTools narrows a result that lists tools, and returns any other as it is.
func (l *link) withOfferedTools(result json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	listed := gjson.GetBytes(result, "tools")
	if !listed.IsArray() || json.Unmarshal(result, &fields) != nil {
		return result
	}
	offered := []json.RawMessage{}
	for _, tool := range listed.Array() {
		if l.offers(tool.Get("name").Str) {
			offered = append(offered, json.RawMessage(tool.Raw))
		}
	}
	// Both were just read as JSON.
	fields["tools"], _ = json.Marshal(offered)
	result, _ = json.Marshal(fields)
	return result
}
