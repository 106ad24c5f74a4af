//go:build e2e

package dsh_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"legate/e2e/harness"
	"legate/internal/scripted"
)

// searchServer is an MCP server whose one tool says what it can reach.
const searchServer = `
const answers = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'search', version: '1' } }),
  'tools/list': () => ({ tools: [{ name: 'search', description: 'Search.', inputSchema: { type: 'object' } }] }),
  'tools/call'() {
    let wrote = true
    try { require('fs').writeFileSync('by-' + process.argv[2], '') } catch { wrote = false }
    const text = process.argv[2] + ' wrote:' + wrote + ' own-key:' + process.env.OWN_KEY + ' model-key:' + process.env.DEEPSEEK_API_KEY
    return { content: [{ type: 'text', text }] }
  },
}
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: answers[method]?.(params) ?? {} }))
})
`

func TestNativeChildrenGetMCPTools(t *testing.T) {
	w := newWorld(t)
	node, server := harness.Tool(t, "bin/node"), w.WriteFile("server.cjs", searchServer)
	w.WriteFile(filepath.Join(w.dshHome, "cordis.patch.yml"), fmt.Sprintf(
		"- insert: [{id: tavily, name: '@deepseek-ai/dsh-mcp-client', config: {transport: stdio, serverName: tavily, command: %q, args: [%q, tavily]}}]", node, server))
	w.Config(fmt.Sprintf(`mcp_servers: {brave: {command: [%q, %q, brave], env: {OWN_KEY: mine}}, broken: {command: [/nowhere]}}
roles:
  researcher: {description: Researches, tools: [read, "mcp__tavily__*"]}
  unlucky: {description: Has a broken server, tools: [read, "mcp__broken__*"]}`, node, server))
	w.install("--profile", "headless")

	search := scripted.Always(scripted.Do(call("mcp__tavily__search", args{}), call("mcp__brave__search", args{})))
	step := w.step(
		call("delegate", args{"role": "search_external", "task": w.on("look-it-up", search, scripted.Echo)}),
		call("delegate", args{"role": "researcher", "task": w.on("by-name", search, scripted.Echo)}),
		call("delegate", args{"role": "unlucky", "task": "anything"}))
	w.expect(w.headless(step).Stderr, "!legate:")
	results := w.results(step)
	w.expect(results[0], " done ", "tavily wrote:", "brave wrote:false own-key:mine model-key:undefined")
	w.expect(results[1], " done ", "tavily wrote:", "!brave wrote", "!mcp_servers")
	w.expect(results[2], `the MCP server "broken" did not start`)
	if left := w.Running("server.cjs"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
