// Package claude drives Claude Code, and CodeBuddy, which has its protocol:
// JSON lines in print mode, with control requests both ways.
package claude

import (
	"context"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
	"legate/internal/product"
)

// agent is Claude Code or CodeBuddy.
type agent struct {
	stdio.Program
	codeBuddy bool
}

// New returns the driver of the program's product.
func New(program stdio.Program) driver.Driver {
	return &agent{Program: program, codeBuddy: program.Product.Type == product.TypeCodeBuddy}
}

func (a *agent) Traits() driver.Traits {
	return a.Program.Traits(driver.Traits{Fork: true, Schema: !a.codeBuddy, Images: true, WebSearch: true, SelfEnforced: true})
}

func (a *agent) Check(_ context.Context, spec driver.Spec) ([]api.Notice, error) {
	if err := a.CheckEffort(spec.Effort, a.Product.Efforts); err != nil || a.codeBuddy {
		return nil, err
	}
	notices := a.KeyNotice(a.Path(a.Product.Home+"/.credentials.json"), "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
	for _, server := range spec.MCPServers {
		if a.hasManagedServers() {
			notices = append(notices, api.Noticef(api.NoticeNotApplied, "managed-mcp.json in %s allows %s no other MCP server, so it lacks the tools of %s", managedFolder, a.Name, server.Name))
		}
	}
	return notices, nil
}

func (a *agent) Open(_ context.Context, spec driver.Spec, launch proc.Launcher) (driver.Conversation, error) {
	command, err := a.command(spec)
	if err != nil {
		return nil, err
	}
	link, err := stdio.Start(launch, command, a.Name, a.Product.Login)
	if err != nil {
		return nil, err
	}
	s := &session{Link: link, agent: a, loading: spec.Resume != "" || spec.Fork != "", schema: a.nativeSchema(spec)}
	s.overflow = stdio.Overflow{Folder: spec.Settings, Limit: stdio.MaxInline}
	for _, server := range spec.MCPServers {
		if !a.hasManagedServers() {
			s.servers = append(s.servers, server.Name)
		}
	}
	if a.codeBuddy {
		// Its flag for a persona takes no file. Without hasPrompt it would replay a resumed conversation, result included.
		s.request(stdio.Object{"subtype": "initialize", "hasPrompt": true, "appendSystemPrompt": spec.Persona, "capabilities": stdio.Object{"askUserQuestion": true}})
	}
	link.Listen(s.handle)
	return s, nil
}
