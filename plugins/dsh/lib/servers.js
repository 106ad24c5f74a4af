// legate's MCP servers, as tools of one native child. The bridge runs them. DSH's own
// MCP client cannot: it allows a server's name once in a process, and uses no sandbox.

import { randomUUID } from 'node:crypto'
import { sandboxModeOf } from './caller.js'
import { Refusal } from './peer.js'
import { TEXT_OUTPUT } from './session.js'

/** The server whose tools are the plugin's own six. */
export const DELEGATION_SERVER = 'legate'

/** The MCP servers of one turn. */
export class Servers {
  #bridge
  /** @type {string | undefined} Names them to the bridge, once they are started. */
  #key

  /** @param {import('./peer.js').Peer} bridge */
  constructor(bridge) {
    this.#bridge = bridge
  }

  /**
   * Starts the child's servers in its sandbox, and returns their tools. One that DSH has by the same name is left to DSH.
   * @param {DSH.Context} ctx
   * @param {API.Spec} spec
   * @param {string[]} inherited The names of DSH's tools.
   * @returns {Promise<DSH.Tool[]>}
   */
  async start(ctx, spec, inherited) {
    const own = (spec.mcp_servers ?? []).filter(({ name }) => name !== DELEGATION_SERVER && !inherited.some((tool) => tool.startsWith(`mcp__${name}__`)))
    if (own.length === 0) return []
    const servers = await Promise.all(own.map(async (server) => ({ ...server, command: server.command && await confined(ctx, spec, server.command) })))
    const key = (this.#key = randomUUID())
    /** @type {DSH.ToolSchema[]} */
    const tools = await this.#bridge.request('startServers', { key, spec: { ...spec, mcp_servers: servers } })
    return tools.map((tool) => ({
      ...tool,
      output: TEXT_OUTPUT,
      execute: (args, { signal }) => this.#bridge.request('callServer', { key, tool: tool.name, arguments: args ?? {} }, signal),
    }))
  }

  async close() {
    if (this.#key) await this.#bridge.request('closeServers', { key: this.#key }).catch(() => {}) // A bridge that has ended took them along.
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
  if (!sandbox) throw new Refusal('SANDBOX_UNAVAILABLE', "this DSH has no sandbox for the role's MCP servers: name another agent")
  return (await sandbox.confine(argv, { mode: sandboxModeOf(permission), workspaceRoot: dir })).argv
}
