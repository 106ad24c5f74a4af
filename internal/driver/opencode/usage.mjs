// An OpenCode plugin that tells legate the tokens of each model request, its
// sub-agents' too. OpenCode's own reply to a prompt has only the last request's,
// and does not say if the output limit cut its answer.

/**
 * @typedef {object} Message One reply of the model, or one of the user's messages.
 * @property {string} id
 * @property {string} sessionID
 * @property {string} [finish]
 * @property {{created: number}} time
 * @property {{input: number, output: number, reasoning: number, cache: {read: number, write: number}}} [tokens]
 */

export const LegateUsage = async () => {
  // A fork announces its source's messages again, with their old times.
  const loaded = Date.now()
  const reported = new Set()
  return {
    /** @param {{event: {type: string, properties: {info: Message}}}} input */
    async event({ event }) {
      if (event.type !== 'message.updated') return
      const { id, sessionID, time, tokens, finish } = event.properties.info
      if (!tokens || time.created < loaded || reported.has(id)) return
      const usage = { input: tokens.input + tokens.cache.write, cached: tokens.cache.read, output: tokens.output + tokens.reasoning }
      if (usage.input + usage.cached + usage.output === 0) return
      reported.add(id)
      const params = { sessionId: sessionID, usage, cutOff: finish === 'length' }
      process.stdout.write(JSON.stringify({ jsonrpc: '2.0', method: '_legate/usage', params }) + '\n')
    },
  }
}
