import { Peer } from './peer.js'

/** How long DSH waits for an answer that needs no daemon, in seconds. */
const ANSWER_TIMEOUT = 20

/**
 * The plugin's row in DSH's config.
 * @typedef {object} Settings
 * @property {string} [command] The legate program.
 * @property {string[]} [args] Added to `legate mcp`.
 * @property {Record<string, string>} [env]
 * @property {string} [prefer] Overrides `prefer` in legate's config.
 * @property {boolean} [orchestrator]
 */

/** The legate program, and the state that the plugin's features share. */
export class Legate {
  /** @type {API.Tool[]} The tools that the program offers. None, if it cannot be run. */
  tools = []
  /** How often a turn is tried again after an outage, legate's own retries included. */
  maxRetries = 0
  /** @type {Set<string>} What is off or wrong, in words. */
  problems = new Set()
  /** @type {Map<string, {agent: DSH.Agent, child: string, server?: Peer}>} Native children in a turn, by DSH session. */
  natives = new Map()
  /** @type {WeakMap<DSH.Agent, number>} The tokens at which each orchestrator compacts. */
  compactAt = new WeakMap()
  /** @type {Set<string>} Children whose task the user gave back to DSH. */
  takenOver = new Set()
  /** @type {((method: string, params: any) => void) | undefined} Receives the bridge's notifications. */
  onNotice

  /**
   * @param {Settings} settings
   * @param {string} host Names this DSH profile, the same after a restart.
   */
  constructor(settings, host) {
    this.settings = settings
    this.host = host
    this.command = settings.command ?? 'legate'
    this.env = { ...process.env, ...settings.env }
    this.server = this.newServer()
    this.bridge = new Peer({
      command: this.command,
      args: ['dsh-bridge', host],
      env: this.env,
      onNotice: (method, params) => (this.onNotice ? this.onNotice(method, params) : this.#decline(params?.id)),
    })
  }

  /**
   * Makes a tool server, which acts as a child if env holds that child's token.
   * @param {Record<string, string>} [env]
   */
  newServer(env) {
    const args = ['mcp', '--host', 'dsh', ...(this.settings.args ?? [])]
    return new Peer({ command: this.command, args, env: { ...this.env, ...env }, mcp: true })
  }

  /** Fetches the tools and the rules, which starts no daemon. */
  async connect() {
    const [listed, rules] = await Promise.all([this.server.request('tools/list'), this.bridge.request('rules')])
    this.maxRetries = rules.max_retries
    this.tools = listed.tools
  }

  /**
   * Asks the bridge something that a conversation is waiting for.
   * @param {string} method
   * @param {object} params
   */
  ask(method, params) {
    return withTimeout(this.bridge.request(method, params))
  }

  /**
   * Tells the user once, on stderr and under the header light.
   * @param {string} what
   * @param {unknown} [cause]
   */
  warn(what, cause) {
    const problem = cause === undefined ? what : `${what}: ${messageOf(cause)}`
    if (!this.problems.has(problem)) console.error(`legate: ${problem}`)
    this.problems.add(problem)
  }

  /**
   * Removes the warnings about something that works again.
   * @param {string} what
   */
  clearWarning(what) {
    for (const problem of this.problems) if (problem.startsWith(what)) this.problems.delete(problem)
  }

  /** @param {string} [id] A command that came while nothing here runs native children. */
  #decline(id) {
    const error = { code: 'AGENT_UNAVAILABLE', message: 'DSH cannot run native children now: see its log, or name another agent', retryable: true }
    if (id) this.bridge.notify('report', { id, error })
  }

  /** Ends the plugin's processes. Outside children go on. */
  async close() {
    await Promise.all([this.server.close(), this.bridge.close()])
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error)
}

/**
 * Rejects if the answer is late. It counts timer ticks, so time in which DSH's event loop is blocked does not count.
 * @template T
 * @param {Promise<T>} answer
 * @returns {Promise<T>}
 */
export function withTimeout(answer, who = 'legate') {
  return new Promise((resolve, reject) => {
    let ticks = 0
    const timer = setInterval(() => {
      if (++ticks < ANSWER_TIMEOUT) return
      clearInterval(timer)
      reject(new Error(`${who} did not answer within ${ANSWER_TIMEOUT} s`))
    }, 1000)
    answer.then(resolve, reject).finally(() => clearInterval(timer))
  })
}
