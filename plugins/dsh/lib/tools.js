// legate's six tools, as native DSH tools.

import { describeCaller, history } from './caller.js'
import { folderOf } from './compat.js'
import { Jobs } from './jobs.js'
import { askAfterOutage } from './outage.js'
import { isActive, readReply } from './reply.js'
import { blocks, oneLine, textOf } from './session.js'

/**
 * @typedef {import('./reply.js').Reply} Reply
 *
 * Calls a tool as one agent. `turn` narrows `wait` and `stop` to that turn.
 * @typedef {(name: string, args: object, signal?: AbortSignal, extra?: {turn?: number}) => Promise<Reply>} Call
 */

/** @type {DSH.Tool['output']} The model reads the text, and the card takes its colour from the turns. */
const OUTPUT = {
  schema: { type: 'object', properties: { text: { type: 'string' }, turns: { type: 'array' } }, required: ['text', 'turns'] },
  render: (_args, { text }) => blocks(text),
  presentationMeta: (_args, { turns }) => ({ turns }),
}

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export function registerTools(ctx, legate) {
  const jobs = new Jobs(ctx, legate)

  /**
   * @param {string} name
   * @param {Record<string, any>} args
   * @param {DSH.Execution} exec
   */
  async function execute(name, args, { agent, signal }) {
    if (!agent) throw new Error(`${name} must be called from a conversation`)
    const call = callsOf(ctx, legate, agent)
    const roleForks = name === 'delegate' && !args.fork && !args.flow && await legate.ask('forksParent', { role: String(args.role ?? ''), cwd: folderOf(ctx, agent) })
    let reply = await call(name, roleForks ? { ...args, fork: 'parent' } : args, signal)
    const [turn] = reply.turns
    if (turn && (name === 'delegate' || name === 'send')) {
      /** @param {Reply} ended @param {AbortSignal} until */
      const recover = (ended, until) => askAfterOutage({ ctx, legate, agent, call, signal: until }, ended)
      if (String(args.background).toLowerCase() === 'true' && isActive(turn)) {
        return { text: jobs.follow({ agent, call, recover, started: reply }), turns: statesOf(reply) }
      }
      reply = await recover(reply, signal)
    }
    jobs.markRead(agent, reply.turns)
    if (reply.failed) throw new Error(reply.text)
    return { text: reply.text, turns: statesOf(reply) }
  }

  for (const { name, description, inputSchema } of legate.tools) {
    try {
      ctx.tools.register({
        name,
        description,
        parameters: inputSchema,
        output: OUTPUT,
        isConcurrencySafe: () => true,
        execute: (args, exec) => execute(name, args ?? {}, exec),
        presentCall: (args) => ({ card: 'generic', kind: 'other', title: title(name, args ?? {}), rawInput: args }),
        presentResult: (_args, { content }) => ({ card: 'generic', title: oneLine(textOf(content).split('\n', 1)[0], 120), content }),
      })
    } catch (error) {
      legate.warn(`the tool ${name} is off`, error)
    }
  }
}

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 * @param {DSH.Agent} agent
 * @returns {Call}
 */
function callsOf(ctx, legate, agent) {
  const native = legate.natives.get(agent.id)
  const server = native ? native.server : legate.server
  return async (name, args, signal, extra) => {
    if (!server) throw new Error("this child's role may not delegate")
    // A daemon that cannot start is reported by the call itself.
    await legate.bridge.request('attach').catch(() => {})
    const forks = 'fork' in args && String(args.fork).trim() === 'parent'
    const meta = { ...describeCaller(ctx, legate, agent), ...extra, host: legate.host, history: forks ? history(agent) : undefined }
    return readReply(await server.request('tools/call', { name, arguments: args, _meta: { legate: meta } }, signal))
  }
}

/**
 * @param {Reply} reply
 * @returns {API.TurnState[]}
 */
function statesOf({ turns }) {
  return turns.map(({ id, turn, state }) => ({ id, turn, state }))
}

/**
 * @param {string} name
 * @param {Record<string, any>} args
 */
function title(name, args) {
  const who = [args.agent, args.role, args.flow, args.id, args.ids].filter(Boolean).join(' ')
  const what = oneLine(args.task ?? args.message ?? args.action ?? args.query ?? args.name)
  return [`${name} ${who}`.trim(), what].filter(Boolean).join(': ')
}
