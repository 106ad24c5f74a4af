// legate's MCP servers, as tools of one native child. DSH's own MCP client cannot
// serve: it allows a server's name once in a process, and runs it with no sandbox.

import { sandboxModeOf } from './caller.js'
import { messageOf, withTimeout } from './legate.js'
import { Peer, Refusal } from './peer.js'
import { TEXT_OUTPUT } from './session.js'

/** The server whose tools are the plugin's own six. */
export const DELEGATION_SERVER = 'legate'
/** The variables that DSH keeps from its own MCP servers and its shell. */
const SECRET = /KEY|PASSWORD|SECRET|TOKEN/i
/** A server may take long to start, as when npx fetches it. In seconds. */
const START_TIMEOUT = 60

/** The MCP servers of one turn. */
export class Servers {
  /** @type {Peer[]} */
  #peers = []

  /**
   * Starts the child's servers in its sandbox, and returns their tools. One that DSH has by the same name is left to DSH.
   * @param {DSH.Context} ctx
   * @param {API.Spec} spec
   * @param {string[]} inherited The names of DSH's tools.
   * @returns {Promise<DSH.Tool[]>}
   */
  async start(ctx, spec, inherited) {
    const tools = []
    for (const server of spec.mcp_servers ?? []) {
      if (server.name === DELEGATION_SERVER || inherited.some((name) => name.startsWith(`mcp__${server.name}__`))) continue
      try {
        const [command, ...args] = await confined(ctx, spec, server.command)
        const plain = Object.entries(process.env).filter(([name]) => !SECRET.test(name))
        const peer = new Peer({ command, args, cwd: spec.dir, env: { ...Object.fromEntries(plain), ...server.env }, mcp: true })
        this.#peers.push(peer)
        tools.push(...await withTimeout(toolsOf(peer, server.name), 'it', START_TIMEOUT))
      } catch (error) {
        throw new Refusal('AGENT_ERROR', `the MCP server "${server.name}" did not start: ${messageOf(error)}. Correct it under mcp_servers in config.yaml`)
      }
    }
    return tools
  }

  async close() {
    await Promise.all(this.#peers.map((peer) => peer.close()))
  }
}

/**
 * @param {DSH.Context} ctx
 * @param {API.Spec} spec
 * @param {string[]} argv
 */
async function confined(ctx, { permission, dir }, argv) {
  if (permission === 'full') return argv
  const sandbox = ctx.get('sandbox')
  if (!sandbox) throw new Error('this DSH has no sandbox to run it in')
  return (await sandbox.confine(argv, { mode: sandboxModeOf(permission), workspaceRoot: dir })).argv
}

/**
 * @param {Peer} peer
 * @param {string} server
 * @returns {Promise<DSH.Tool[]>}
 */
async function toolsOf(peer, server) {
  /** @type {API.Tool[]} */
  const listed = []
  let cursor
  do {
    const page = await peer.request('tools/list', { cursor })
    listed.push(...page.tools)
    cursor = page.nextCursor
  } while (cursor)
  return listed.map(({ name, description = '', inputSchema }) => ({
    // Model APIs refuse a whole request over one name of another shape.
    name: `mcp__${server}__${name}`.replace(/[^\w-]/g, '_').slice(0, 64),
    description,
    parameters: { type: 'object', properties: {}, ...inputSchema },
    output: TEXT_OUTPUT,
    async execute(args, { signal }) {
      /** @type {API.ToolResult} */
      const { content = [], structuredContent, isError } = await peer.request('tools/call', { name, arguments: args ?? {} }, signal)
      const parts = content.map((block) => block.text ?? block.resource?.text ?? block.uri ?? `[Content of the type ${block.type} is left out.]`)
      const text = parts.join('\n') || JSON.stringify(structuredContent ?? '')
      if (isError) throw new Error(text)
      return text
    },
  }))
}
