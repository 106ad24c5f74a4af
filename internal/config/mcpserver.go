package config

import (
	"maps"
	"net/url"
	"strings"
)

// MCPServer is given to the children whose role names it. It has a command
// that speaks on stdio, or the URL of a streamable HTTP server.
type MCPServer struct {
	Command []string          `yaml:"command,omitempty" as:"words"`
	Env     map[string]string `yaml:"env,omitempty"`
	URL     string            `yaml:"url,omitempty"`
	// Headers go with each request to URL. A value may hold ${VARIABLE}.
	Headers map[string]string `yaml:"headers,omitempty"`
}

// Values returns, by name, all that may be a credential in the entry: its
// variables, its headers, its URL and the URL's parameters.
func (s MCPServer) Values() map[string]string {
	values := headerValues(s.Headers)
	values["url"] = s.URL
	maps.Copy(values, s.Env)
	if address, err := url.Parse(s.URL); err == nil {
		for name, given := range address.Query() {
			values[name] = given[0]
		}
	}
	return values
}

func (c *checker) server(name string, server MCPServer) {
	c.program(server.Command, server.Env, "mcp_servers", name)
	address, err := url.Parse(server.URL)
	switch remote := server.URL != ""; {
	case remote == (len(server.Command) > 0):
		c.fail("needs a command or a url, and not both, such as command: [my-server, --stdio]", "mcp_servers", name)
	case remote && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		c.fail("must start with https:// or http://", "mcp_servers", name, "url")
	case remote && reference().MatchString(server.URL):
		c.fail("$NAME is not expanded here: write the value itself, or pass it under headers", "mcp_servers", name, "url")
	case remote && len(server.Env) > 0:
		c.fail("has no effect on a server with a url: use headers", "mcp_servers", name, "env")
	case !remote && len(server.Headers) > 0:
		c.fail("has no effect on a server with a command: use env", "mcp_servers", name, "headers")
	case name == "legate":
		c.fail("a child that may delegate gets legate's own server under this name: remove it, or choose another", "mcp_servers", name)
	case strings.Contains(name, "__") || strings.ContainsFunc(name, func(r rune) bool { return r != '-' && notInVariableName(r) }):
		c.fail("name a server with letters, digits, - and single _, since its tools are mcp__SERVER__TOOL", "mcp_servers", name)
	}
}
