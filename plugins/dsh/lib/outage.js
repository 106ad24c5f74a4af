// The user's choice after a rate limit or a network failure.

import { withNext } from './reply.js'
import { isSubagent, oneLine } from './session.js'

const RETRY = 'Retry'
const HERE = 'Do it here'

/** @type {Record<string, string>} */
const OUTAGES = { RATE_LIMITED: 'hit a rate limit', NETWORK: 'cannot reach its model' }

/**
 * @typedef {object} Attempt
 * @property {DSH.Context} ctx
 * @property {import('./legate.js').Legate} legate
 * @property {DSH.Agent} agent
 * @property {import('./tools.js').Call} call
 * @property {AbortSignal} signal
 */

/**
 * Returns the reply as it is, unless its turn met an outage and a user can say what to do.
 * @param {Attempt} attempt
 * @param {import('./reply.js').Reply} reply
 */
export async function askAfterOutage(attempt, reply) {
  for (let retries = 0; ; retries++) {
    const [turn] = reply.turns
    if (!turn?.error || !OUTAGES[turn.error.code]) return reply
    retries += turn.notices?.filter((notice) => notice.code === 'RETRIED').length ?? 0
    const answer = await ask(attempt, turn, turn.error, retries < attempt.legate.maxRetries)
    const chosen = answer?.selected?.[0]
    if (chosen === HERE) {
      attempt.legate.takenOver.add(turn.id)
      await attempt.call('stop', { id: turn.id }, attempt.signal, { turn: turn.turn }) // Or `resume --all` would do the task again.
      return { ...withNext(reply, 'The user chose that you do this task yourself. Do not delegate it again.'), failed: false }
    }
    if (answer?.custom) return withNext(reply, `The user said: ${answer.custom}`)
    if (chosen !== RETRY) return reply
    reply = await attempt.call('send', { id: turn.id, action: 'resume' }, attempt.signal)
  }
}

/**
 * @param {Attempt} attempt
 * @param {API.Result} turn
 * @param {API.Failure} failure
 * @param {boolean} mayRetry
 */
async function ask({ ctx, legate, agent, signal }, turn, failure, mayRetry) {
  if (isSubagent(agent)) return undefined // DSH would wait for an answer that nobody is shown.
  const options = [
    mayRetry ? { label: RETRY, description: `Send the task to ${turn.agent} again.` } : { label: 'Give up', description: 'Report the failure.' },
    { label: HERE, description: "This conversation's own model does the task." },
  ]
  const question = `${turn.agent} ${OUTAGES[failure.code]}: ${oneLine(failure.message, 300)}`
  try {
    const reply = await ctx.get('userQuestions')?.ask({ agent, signal, questions: [{ id: 'legate-outage', header: 'legate', question, options }] })
    return reply?.answers[0]
  } catch (error) {
    // DSH gives a code if nobody can be asked, or the question was dismissed.
    if (!Object(error).code && !signal.aborted) legate.warn('the question after an outage cannot be asked', error)
    return undefined
  }
}
