// Package agent is legate's own agent: a loop of model requests and tool calls
// that keeps its requests small. It is a process of its own that speaks ACP,
// so it is confined, resumed and stopped like any other agent.
package agent

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"legate/internal/agent/model"
	"legate/internal/api"
	"legate/internal/driver"
	extension "legate/internal/driver/acp"
)

// codeFailed is JSON-RPC's code for an error of the server.
const codeFailed = -32603

// Serve speaks ACP for one conversation, until its input or ctx ends.
func Serve(ctx context.Context, input io.Reader, output io.Writer) {
	s := &server{}
	s.mu.Lock()
	s.connection = acp.NewAgentSideConnection(s, output, input)
	s.mu.Unlock()
	select {
	case <-s.connection.Done():
	case <-ctx.Done():
	}
	// Nothing needs closing: each step is saved, and keepers end what the tools started.
}

// server is the agent's side of the protocol.
type server struct {
	unsupportedMethods
	mu         sync.Mutex
	connection *acp.AgentSideConnection
	session    *session
}

func (*server) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{
		ProtocolVersion: acp.ProtocolVersionNumber,
		AgentCapabilities: acp.AgentCapabilities{
			McpCapabilities:     acp.McpCapabilities{Http: true},
			PromptCapabilities:  acp.PromptCapabilities{Image: true},
			SessionCapabilities: acp.SessionCapabilities{Resume: &acp.SessionResumeCapabilities{}, Fork: &acp.SessionForkCapabilities{}},
		},
	}, nil
}

func (s *server) NewSession(ctx context.Context, r acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	id, err := s.open(ctx, opening{dir: r.Cwd}, r.Meta, r.McpServers)
	return acp.NewSessionResponse{SessionId: id}, err
}

func (s *server) ResumeSession(ctx context.Context, r acp.ResumeSessionRequest) (acp.ResumeSessionResponse, error) {
	_, err := s.open(ctx, opening{dir: r.Cwd, resume: string(r.SessionId)}, r.Meta, r.McpServers)
	return acp.ResumeSessionResponse{}, err
}

func (s *server) UnstableForkSession(ctx context.Context, r acp.UnstableForkSessionRequest) (acp.UnstableForkSessionResponse, error) {
	id, err := s.open(ctx, opening{dir: r.Cwd, fork: string(r.SessionId)}, r.Meta, r.McpServers)
	return acp.UnstableForkSessionResponse{SessionId: id}, err
}

func (s *server) open(ctx context.Context, o opening, meta acp.Meta, servers []acp.McpServer) (acp.SessionId, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != nil || json.Unmarshal(meta["legate"], &o.Settings) != nil {
		return "", failed(api.Errorf(api.InvalidInput, "`legate agent` holds one conversation, which legate itself opens: use `legate run`"))
	}
	for _, server := range servers {
		spec, err := mcpServer(server)
		if err != nil {
			return "", failed(err)
		}
		o.servers = append(o.servers, spec)
	}
	peer := &peer{connection: s.connection}
	opened, err := open(ctx, o, peer)
	if err != nil {
		return "", failed(err)
	}
	s.session, peer.id = opened, acp.SessionId(opened.id)
	if o.resume != "" {
		peer.id = acp.SessionId(o.resume) // It differs if legate's state has moved.
	}
	return peer.id, nil
}

func mcpServer(server acp.McpServer) (driver.MCPServer, error) {
	pairs := map[string]string{}
	switch {
	case server.Stdio != nil:
		for _, variable := range server.Stdio.Env {
			pairs[variable.Name] = variable.Value
		}
		return driver.MCPServer{Name: server.Stdio.Name, Command: append([]string{server.Stdio.Command}, server.Stdio.Args...), Env: pairs}, nil
	case server.Http != nil:
		for _, header := range server.Http.Headers {
			pairs[header.Name] = header.Value
		}
		return driver.MCPServer{Name: server.Http.Name, URL: server.Http.Url, Headers: pairs}, nil
	}
	return driver.MCPServer{}, api.Errorf(api.InvalidInput, "the built-in agent takes MCP servers on stdio or streamable HTTP")
}

func (s *server) Prompt(ctx context.Context, r acp.PromptRequest) (acp.PromptResponse, error) {
	session, message, err := s.read(r)
	if err != nil {
		return acp.PromptResponse{}, failed(err)
	}
	stop, err := session.run(ctx, message)
	switch {
	case err != nil:
		return acp.PromptResponse{}, failed(err)
	case stop == api.Aborted:
		return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
	}
	return acp.PromptResponse{StopReason: acp.StopReason(stop)}, nil
}

// Cancel has nothing to add: the connection ends the prompt's context.
func (*server) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (s *server) HandleExtensionMethod(_ context.Context, method string, params json.RawMessage) (any, error) {
	var request acp.PromptRequest
	if method != extension.MethodSteer || json.Unmarshal(params, &request) != nil {
		return nil, acp.NewMethodNotFound(method)
	}
	session, message, err := s.read(request)
	if err != nil {
		return nil, failed(err)
	}
	if !session.steer(message) {
		return nil, failed(driver.ErrCannotSteer)
	}
	return struct{}{}, nil
}

// read returns a prompt as a message, and the session that it is for.
func (s *server) read(r acp.PromptRequest) (*session, model.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	message := model.Message{Role: model.User}
	for _, block := range r.Prompt {
		switch {
		case block.Text != nil:
			message.Text += block.Text.Text
		case block.Image != nil:
			data, err := base64.StdEncoding.DecodeString(block.Image.Data)
			if err != nil {
				return nil, message, api.Errorf(api.InvalidInput, "an image is not in base64: %v", err)
			}
			message.Images = append(message.Images, model.Image{MediaType: block.Image.MimeType, Data: data})
		}
	}
	switch {
	case s.session == nil:
		return nil, message, api.Errorf(api.InvalidInput, "no conversation is open")
	case strings.TrimSpace(message.Text) == "" && message.Images == nil:
		return nil, message, api.Errorf(api.InvalidInput, "the message is empty")
	}
	return s.session, message, nil
}

// failed carries an error's code across the protocol.
func failed(err error) error {
	failure := api.AsError(err, api.Internal)
	return acp.NewRequestError(codeFailed, failure.Message, failure)
}

// unsupportedMethods refuses the methods that the agent does not advertise.
type unsupportedMethods struct{}

func (unsupportedMethods) Authenticate(context.Context, acp.AuthenticateRequest) (r acp.AuthenticateResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodAuthenticate)
}

func (unsupportedMethods) Logout(context.Context, acp.LogoutRequest) (r acp.LogoutResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodLogout)
}

func (unsupportedMethods) CloseSession(context.Context, acp.CloseSessionRequest) (r acp.CloseSessionResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionClose)
}

func (unsupportedMethods) DeleteSession(context.Context, acp.DeleteSessionRequest) (r acp.DeleteSessionResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionDelete)
}

func (unsupportedMethods) ListSessions(context.Context, acp.ListSessionsRequest) (r acp.ListSessionsResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionList)
}

func (unsupportedMethods) SetSessionConfigOption(context.Context, acp.SetSessionConfigOptionRequest) (r acp.SetSessionConfigOptionResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionSetConfigOption)
}

func (unsupportedMethods) SetSessionMode(context.Context, acp.SetSessionModeRequest) (r acp.SetSessionModeResponse, _ error) {
	return r, acp.NewMethodNotFound(acp.AgentMethodSessionSetMode)
}
