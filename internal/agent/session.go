package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"legate/internal/agent/history"
	"legate/internal/agent/model"
	"legate/internal/agent/tools"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/builtin"
	"legate/internal/driver/stdio"
	"legate/internal/files"
	"legate/internal/policy"
)

const serverStartTimeout = time.Minute

// client is whoever drives the agent. It is safe for concurrent use.
type client interface {
	// emit reports text, a thought, usage, a retry or a notice.
	emit(api.Event)
	// newMessage marks the text so far as not being the answer.
	newMessage()
	called(call model.Call, writes []string)
	answered(result model.Message)
	approve(ctx context.Context, call model.Call) bool
	ask(ctx context.Context, question string) (answer string, ok bool, err error)
}

// opening says which conversation to open, and where.
type opening struct {
	builtin.Settings
	dir     string
	servers []driver.MCPServer
	// resume and fork are ids of conversations. With neither, it is a new one.
	resume, fork string
}

// secrets returns the model's key, the child's token, and the credential that ends each header.
func (o opening) secrets() policy.Secrets {
	values := []string{o.Model.Key, os.Getenv(api.EnvToken)}
	headers := slices.Collect(maps.Values(o.Model.Headers))
	for _, server := range o.servers {
		headers = slices.AppendSeq(headers, maps.Values(server.Headers))
	}
	for _, header := range headers {
		values = append(values, header[strings.LastIndex(header, " ")+1:])
	}
	return policy.SecretsOf(values...)
}

// session is one conversation. It runs one turn at a time.
type session struct {
	// id is the path of the history, by which a fork in another process finds it.
	id        string
	client    client
	model     model.Client
	history   *history.History
	workspace tools.Workspace
	tools     []tools.Tool
	servers   []*tools.Server
	// missingServers explains each server that did not start. Every turn reports them.
	missingServers []string
	// preamble is what every request starts with.
	preamble  model.Request
	compactAt int
	shorten   func(result string) string
	secrets   policy.Secrets

	progress progress

	// turn is held while one runs. mu guards the fields below it.
	turn, mu  sync.Mutex
	steerable bool
	// steered holds messages that came during the turn, until its next step.
	steered []model.Message
}

func open(ctx context.Context, o opening, c client) (_ *session, err error) {
	s := &session{
		client: c, model: model.NewClient(o.Model, builtin.NewTransport(os.Environ())), compactAt: o.CompactAt,
		workspace: tools.Workspace{Dir: o.dir, Root: files.RepoRoot(o.dir), Env: withoutKey(os.Environ(), o.Model.Key), Skills: o.Skills},
		shorten:   func(result string) string { return tools.Shorten(result, filepath.Join(o.Work, "results")) },
		secrets:   o.secrets(),
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	s.loadTools(ctx, o)
	if s.preamble.System, err = systemPrompt(s.workspace, o.Permission, o.Persona); err != nil {
		return nil, err
	}
	return s, s.openHistory(o)
}

func (s *session) openHistory(o opening) (err error) {
	s.id = filepath.Join(o.Work, "history-"+strings.ToLower(rand.Text()[:8])+".jsonl")
	switch {
	case o.resume != "":
		s.id = filepath.Join(o.Work, filepath.Base(o.resume))
		s.history, err = history.Open(s.id)
	case o.fork != "":
		s.history, err = history.Fork(o.fork, s.id)
	default:
		s.history, err = history.Create(s.id)
	}
	if err != nil && cmp.Or(o.resume, o.fork) != "" {
		return api.Errorf(api.ResumeFailed, "the conversation cannot be loaded: %v", err)
	}
	return err
}

// loadTools gathers the role's tools, in an order that every process repeats.
func (s *session) loadTools(ctx context.Context, o opening) {
	ctx, cancel := context.WithTimeout(ctx, serverStartTimeout)
	defer cancel()
	slices.SortFunc(o.servers, func(a, b driver.MCPServer) int { return strings.Compare(a.Name, b.Name) })
	servers, failures := make([]*tools.Server, len(o.servers)), make([]error, len(o.servers))
	var starts sync.WaitGroup
	for i, server := range o.servers {
		starts.Go(func() { servers[i], failures[i] = s.workspace.Connect(ctx, server, o.Tools) })
	}
	starts.Wait()
	for i, err := range failures {
		if err == nil {
			s.servers = append(s.servers, servers[i])
		} else {
			s.missingServers = append(s.missingServers, stdio.ServerFailed(o.servers[i].Name, s.secrets.Redact(err.Error())).Message)
		}
	}
	s.tools = s.workspace.Standard(o.Tools)
	if o.Tools.Has(tools.AskName) {
		s.tools = append(s.tools, tools.Ask(s.client.ask))
	}
	for _, server := range s.servers {
		s.tools = append(s.tools, server.Tools...)
	}
	for _, tool := range s.tools {
		s.preamble.Tools = append(s.preamble.Tools, tool.Definition)
	}
}

func (s *session) close() {
	for _, server := range s.servers {
		server.Close()
	}
	if s.history != nil {
		_ = s.history.Close() // Every record was written, and checked, as it came.
	}
}

func (s *session) notice(format string, args ...any) {
	notice := api.Noticef(api.NoticeAgent, format, args...)
	s.client.emit(api.Event{Kind: api.EventNotice, Notice: &notice})
}

// withoutKey removes each variable that holds the key, under whatever name.
func withoutKey(env []string, key string) []string {
	secret := policy.SecretsOf(key)
	return slices.DeleteFunc(env, func(variable string) bool { return secret.Redact(variable) != variable })
}
