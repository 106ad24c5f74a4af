package acp

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
)

// serverStartWait is how long an MCP server gets to answer its first request.
const serverStartWait = 30 * time.Second

// mcpServers returns the entries of the servers that the agent can use, and notes each of the others.
func (s *session) mcpServers(servers []driver.MCPServer, can stdio.Message) []stdio.Object {
	pairs := func(values map[string]string) []stdio.Object {
		all := []stdio.Object{}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			value := values[name]
			if s.preset.Escape != nil {
				value = s.preset.Escape(value)
			}
			all = append(all, stdio.Object{"name": name, "value": value})
		}
		return all
	}
	entries := []stdio.Object{}
	for _, server := range servers {
		switch {
		case server.URL == "":
			entries = append(entries, stdio.Object{"name": server.Name, "command": server.Command[0], "args": server.Command[1:], "env": pairs(server.Env)})
		case can.Get("mcpCapabilities.http").Bool():
			entries = append(entries, stdio.Object{"type": "http", "name": server.Name, "url": server.URL, "headers": pairs(server.Headers)})
		default:
			s.Notice(api.Noticef(api.NoticeNotApplied, "%s takes no MCP server by URL, so it lacks the tools of %s", s.preset.Name, server.Name))
		}
	}
	return entries
}

// tryServers starts each of the spec's MCP servers once, and notes those that
// fail, since ACP gives an agent no way to report one. It runs while the agent
// itself starts. Call wait before the agent starts its own copies of them.
func (s *session) tryServers(ctx context.Context, spec driver.Spec, launch proc.Launcher) (wait func()) {
	var tries sync.WaitGroup
	for _, server := range spec.MCPServers {
		if !s.preset.TryServers || server.Name == driver.DelegationServer {
			continue
		}
		tries.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, serverStartWait)
			defer cancel()
			var err error
			if server.URL != "" {
				err = tryURL(ctx, server)
			} else {
				err = tryCommand(ctx, server, spec.Dir, launch)
			}
			if err != nil && ctx.Err() != nil {
				err = errors.New("it gave no answer in " + serverStartWait.String())
			}
			if err != nil {
				s.Notice(stdio.ServerFailed(server.Name, err.Error()))
			}
		})
	}
	return tries.Wait
}

func mcpHello() stdio.Object {
	return stdio.Object{"protocolVersion": "2025-06-18", "capabilities": stdio.Object{}, "clientInfo": stdio.Object{"name": "legate", "version": "1"}}
}

// tryCommand takes any reply as a start, since the agent may speak another version of MCP.
func tryCommand(ctx context.Context, server driver.MCPServer, dir string, launch proc.Launcher) error {
	command := proc.Command{Argv: server.Command, Dir: dir}
	for name, value := range server.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	link, err := stdio.Start(launch, command, "it", "")
	if err != nil {
		return err
	}
	defer link.Close()
	link.ListenRPC(func(_ *stdio.Turn, in stdio.Incoming) { in.Refuse() })
	_, err = link.Call(ctx, "initialize", mcpHello())
	if _, replied := errors.AsType[*stdio.RPCError](err); replied {
		return nil
	}
	return err
}

func tryURL(ctx context.Context, server driver.MCPServer) error {
	body := stdio.JSON(stdio.Object{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": mcpHello()})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range server.Headers {
		request.Header.Set(name, value)
	}
	// A redirect is not followed, since it would take the headers to another address.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // The URL may hold a key.
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode > http.StatusBadRequest {
		return errors.New("HTTP " + response.Status)
	}
	return nil
}
