// Background turns, as DSH jobs that wake their parent with the answer.

import { setTimeout as sleep } from 'node:timers/promises'
import { pluginSource, startJob } from './compat.js'
import { messageOf } from './legate.js'
import { isActive, withNext } from './reply.js'
import { isSubagent, oneLine, userMessage } from './session.js'

/** The reasons with which DSH cancels jobs as it shuts down. They stop no child. */
const TEARDOWN = new Set(['owner disposed', 'jobs service disposed'])
/** The longest wait that a timer can hold, in milliseconds. */
const FOREVER = 2 ** 31 - 1
/** How often a wait is begun again after legate's tool server has died. */
const WAIT_RETRIES = 3
const UNLISTED = 'background children are not listed as DSH jobs'

/**
 * @typedef {import('./reply.js').Reply} Reply
 *
 * @typedef {object} Background
 * @property {DSH.Agent} agent
 * @property {import('./tools.js').Call} call
 * @property {(ended: Reply, signal: AbortSignal) => Promise<Reply>} recover
 * @property {Reply} started
 *
 * A turn whose parent has yet to read its outcome.
 * @typedef {object} Unread
 * @property {DSH.Agent} agent
 * @property {API.Result} turn
 * @property {AbortController} watch
 * @property {string} [job]
 * @property {string} [notice] The id of the message that waits in the parent's inbox.
 * @property {boolean} [read] The parent has it by other means.
 */

/** Tells each parent of each background turn's outcome, once. */
export class Jobs {
  #ctx
  #legate
  /** @type {Set<Unread>} */
  #unread = new Set()

  /**
   * @param {DSH.Context} ctx
   * @param {import('./legate.js').Legate} legate
   */
  constructor(ctx, legate) {
    this.#ctx = ctx
    this.#legate = legate
    ctx.effect(() => () => this.#stopWatching(() => true))
    ctx.on('agent/disposed', ({ agent }) => this.#stopWatching((entry) => entry.agent === agent))
    ctx.on('tools/result', (exec, result) => {
      const job = exec.name === 'job_output' ? result.value?.job : undefined
      for (const entry of this.#unread) if (job?.finishedAt !== undefined && entry.job === job.id) entry.read = true
    })
    // A notice can be queued while a tool result with the same answer is on its way. By the next step both have arrived.
    ctx.on('agent/pre-step', async (_step, next) => {
      const decision = await next()
      if (decision.kind !== 'enter' || this.#unread.size === 0) return decision
      return { ...decision, messages: decision.messages.filter((message) => this.#shouldDeliver(message)) }
    })
  }

  /**
   * Watches a turn that was just started, and returns what to tell the model.
   * @param {Background} background
   */
  follow(background) {
    const { agent, started } = background
    const [turn] = started.turns
    const entry = [...this.#unread].find((known) => known.agent === agent && sameTurn(known.turn, turn) && !known.notice) ?? this.#open(background)
    // Nothing wakes a sub-agent or a headless run once it has answered, so those must wait.
    if (isSubagent(agent) || this.#ctx.get('headlessStartup')) return entry.job ? `${started.text}\njob: ${entry.job}` : started.text
    const next = `${entry.job ? `It is job ${entry.job}. ` : ''}Its answer will come as a message: do other work, or end your turn.`
    return withNext(started, next).text
  }

  /**
   * Notes the turns that a tool result has just described to the agent.
   * @param {DSH.Agent} agent
   * @param {API.Result[]} turns
   */
  markRead(agent, turns) {
    const over = turns.filter((turn) => !isActive(turn))
    for (const entry of this.#unread) {
      if (entry.agent === agent && over.some((turn) => sameTurn(turn, entry.turn))) entry.read = true
    }
  }

  /** @param {Background} background */
  #open(background) {
    const { agent, call, started } = background
    /** @type {Unread} */
    const entry = { agent, turn: started.turns[0], watch: new AbortController() }
    this.#unread.add(entry)
    const done = this.#watch(entry, background)
    /** @param {string} [reason] */
    const cancel = (reason = '') => {
      entry.read = true
      if (TEARDOWN.has(reason)) return entry.watch.abort({ kind: 'disposed' })
      call('stop', { id: entry.turn.id }, undefined, { turn: entry.turn.turn })
        .catch((error) => this.#legate.warn(`child ${entry.turn.id} was not stopped`, error))
        .finally(() => entry.watch.abort())
    }
    try {
      const registry = this.#ctx.get('jobs')
      if (!registry) throw new Error('this DSH has no jobs service')
      const job = startJob(registry, agent, { label: `${entry.turn.id} (${entry.turn.agent}) ${oneLine(entry.turn.title)}`.trim(), cancel, done })
      entry.job = job.id
      this.#legate.clearWarning(UNLISTED)
      // DSH sends no notice for a job that has a waiter. Its own would hold no
      // answer, and wakes a parent only three times in a row.
      job.wait(FOREVER).catch((error) => this.#legate.warn('a background child may be announced twice', error))
    } catch (error) {
      // The child reports all the same. Reaching DSH's limit of jobs is no fault.
      if (!messageOf(error).includes('job limit reached')) this.#legate.warn(UNLISTED, error)
    }
    return entry
  }

  /**
   * @param {Unread} entry
   * @param {Background} background
   * @returns {Promise<DSH.JobOutcome>}
   */
  async #watch(entry, { call, recover }) {
    const { signal } = entry.watch
    let reply
    try {
      reply = await outcomeOf(entry.turn, call, signal)
      if (!entry.read) reply = await recover(reply, signal)
    } catch (error) {
      const text = `child ${entry.turn.id} can no longer be watched (${messageOf(error)}). Call wait with its id.`
      reply = { text, failed: true, turns: [], parts: [] }
    }
    const state = reply.turns[0]?.state
    entry.turn = reply.turns[0] ?? entry.turn
    // A tool result for this turn may be a moment behind; #shouldDeliver covers that.
    if (entry.read || signal.aborted) this.#unread.delete(entry)
    else this.#announce(entry, reply.text)
    if (signal.aborted || state === 'stopped') return { status: 'killed' }
    return { status: reply.failed ? 'failed' : 'completed', detail: state, text: reply.text }
  }

  /**
   * @param {Unread} entry
   * @param {string} text
   */
  #announce(entry, text) {
    const summary = oneLine(text.split('\n', 1)[0], 120)
    const notice = userMessage(`Background ${text}`, { ...pluginSource(entry.agent.session), form: 'notice', summary })
    entry.notice = notice.id
    try {
      entry.agent.steer(notice)
    } catch (error) {
      this.#legate.warn('background children cannot wake their parent', error)
    }
  }

  /** @param {DSH.Message} message */
  #shouldDeliver(message) {
    const entry = [...this.#unread].find(({ notice }) => notice === message.id)
    if (entry) this.#unread.delete(entry)
    return !entry?.read
  }

  /** @param {(entry: Unread) => boolean} chosen */
  #stopWatching(chosen) {
    for (const entry of [...this.#unread].filter(chosen)) {
      this.#unread.delete(entry)
      entry.watch.abort({ kind: 'disposed' })
    }
  }
}

/**
 * @param {API.Result} turn
 * @param {import('./tools.js').Call} call
 * @param {AbortSignal} signal
 */
async function outcomeOf(turn, call, signal) {
  for (let tries = 0; ; tries++) {
    try {
      return await call('wait', { ids: [turn.id] }, signal, { turn: turn.turn })
    } catch (error) {
      if (tries === WAIT_RETRIES) throw error
      await sleep(1000, undefined, { signal })
    }
  }
}

/**
 * @param {API.Result} a
 * @param {API.Result} b
 */
function sameTurn(a, b) {
  return a.id === b.id && a.turn === b.turn
}
