package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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

// relayed returns a server that stands for the given one and offers only the set's
// tools. Its one variable holds all that may be secret. See package relay.
func relayed(server driver.MCPServer, tools api.ToolSet) driver.MCPServer {
	if server.Name == driver.DelegationServer {
		tools = api.ToolSet{}
	}
	variable := fmt.Sprintf("LEGATE_RELAY_%X", server.Name)
	described, _ := json.Marshal(driver.Relayed{MCPServer: server, Tools: tools}) // It has only strings.
	return driver.MCPServer{Name: server.Name, Command: []string{proc.Self(), "relay", variable}, Env: map[string]string{variable: string(described)}}
}

// relayedIfNeeded relays each server that has a URL, or of which the set has only some tools.
func relayedIfNeeded(servers []driver.MCPServer, tools api.ToolSet) []driver.MCPServer {
	servers = slices.Clone(servers)
	for i, server := range servers {
		if allow, deny := stdio.ServerTools(tools, server.Name); server.URL != "" || allow != nil || len(deny) > 0 {
			servers[i] = relayed(server, tools)
		}
	}
	return servers
}

// relayedEntries relays every server, for an agent that reads them from a file
// and passes its own variables on. entries has no secret.
func relayedEntries(spec driver.Spec) (entries stdio.Object, env []string) {
	entries = stdio.Object{}
	for _, server := range spec.MCPServers {
		server = relayed(server, spec.Tools)
		entries[server.Name] = stdio.Object{"command": server.Command[0], "args": server.Command[1:]}
		env = append(env, server.Variables()...)
	}
	return entries, env
}

// mcpServers returns the servers as ACP lists them.
func (s *session) mcpServers(servers []driver.MCPServer) []stdio.Object {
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
		if server.URL != "" {
			entries = append(entries, stdio.Object{"type": "http", "name": server.Name, "url": server.URL, "headers": pairs(server.Headers)})
		} else {
			entries = append(entries, stdio.Object{"name": server.Name, "command": server.Command[0], "args": server.Command[1:], "env": pairs(server.Env)})
		}
	}
	return entries
}

// tryServers starts each of the spec's MCP servers once, and notes those that
// fail, since ACP gives an agent no way to report one. It runs while the agent
// itself starts. Call wait before the agent starts its own copies of them.
func (s *session) tryServers(ctx context.Context, spec driver.Spec, launch proc.Launcher) (wait func()) {
	var tries sync.WaitGroup
	for _, server := range relayedIfNeeded(spec.MCPServers, api.ToolSet{}) {
		if !s.preset.TryServers || server.Name == driver.DelegationServer {
			continue
		}
		tries.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, serverStartWait)
			defer cancel()
			err := try(ctx, server, spec.Dir, launch)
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

// try takes any reply as a start, since the agent may speak another version of MCP.
func try(ctx context.Context, server driver.MCPServer, dir string, launch proc.Launcher) error {
	link, err := stdio.Start(launch, proc.Command{Argv: server.Command, Dir: dir, Env: server.Variables()}, "it", "")
	if err != nil {
		return err
	}
	defer link.Close()
	link.ListenRPC(func(_ *stdio.Turn, in stdio.Incoming) { in.Refuse() })
	_, err = link.Call(ctx, "initialize", stdio.Object{
		"protocolVersion": "2025-06-18", "capabilities": stdio.Object{}, "clientInfo": stdio.Object{"name": "legate", "version": "1"},
	})
	if _, replied := errors.AsType[*stdio.RPCError](err); replied {
		return nil
	}
	return err
}
