// An extension of Pi that does what its ACP adapter leaves out. It registers the
// child's MCP servers, and tells legate how each reply of the model ended.

/**
 * @typedef {object} Message
 * @property {string} role
 * @property {string} [stopReason]
 * @property {string} [errorMessage]
 * @property {{input: number, output: number, cacheRead: number, cacheWrite: number, cost: {total: number}}} usage
 */

/**
 * @typedef {object} Pi
 * @property {(name: string, server: object) => void} registerMcpServer
 * @property {(event: 'message_end', handle: (event: {message: Message}, ctx: {ui: {notify(text: string): void}}) => void) => void} on
 */

/** @param {Pi} pi */
export default function legate(pi) {
  for (const [name, server] of Object.entries(JSON.parse(process.env.LEGATE_PI_SERVERS ?? '{}'))) {
    pi.registerMcpServer(name, { ...server, exposure: 'direct' })
  }
  pi.on('message_end', ({ message }, ctx) => {
    if (message.role !== 'assistant') return
    const { stopReason, errorMessage, usage } = message
    // The adapter passes a notification on as a piece of text.
    ctx.ui.notify('_legate/reply ' + JSON.stringify({ stopReason, errorMessage, usage }))
  })
}
