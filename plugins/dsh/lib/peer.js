import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

/** How long a program may take to exit once its input has ended, in milliseconds. */
const EXIT_GRACE = 2000

/** A failure under one of legate's error codes. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {boolean} [retryable]
   */
  constructor(code, message, retryable = false) {
    super(message)
    this.code = code
    this.retryable = retryable
  }
}

/**
 * @typedef {object} Options
 * @property {string} command
 * @property {string[]} args
 * @property {NodeJS.ProcessEnv} [env]
 * @property {boolean} [mcp] Opens with MCP's handshake.
 * @property {(method: string, params: any) => void} [onNotice] Also gets "exited".
 *
 * @typedef {object} Running
 * @property {import('node:child_process').ChildProcessWithoutNullStreams} child
 * @property {Promise<unknown>} ready
 * @property {Promise<void>} exited
 */

/** A program that speaks JSON-RPC on stdio. It starts when needed, and again after it dies. */
export class Peer {
  #options
  #closed = false
  #lastId = 0
  /** @type {Running | undefined} */
  #running
  /** @type {Map<number, {resolve(result: any): void, reject(error: unknown): void}>} */
  #pending = new Map()

  /** @param {Options} options */
  constructor(options) {
    this.#options = options
  }

  /**
   * Sends a request. Aborting cancels it, except when DSH is shutting down,
   * which must not stop a child.
   * @param {string} method
   * @param {object} [params]
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async request(method, params = {}, signal) {
    if (this.#closed) throw new Error('the legate plugin was unloaded')
    const running = (this.#running ??= this.#start())
    await running.ready
    if (this.#running !== running) return this.request(method, params, signal)
    if (signal?.aborted) throw new Error('cancelled')
    const id = ++this.#lastId
    const cancel = () => {
      if (signal?.reason?.kind !== 'disposed') this.notify('notifications/cancelled', { requestId: id })
      this.#pending.get(id)?.reject(new Error('cancelled'))
    }
    signal?.addEventListener('abort', cancel)
    try {
      return await this.#exchange(running.child, id, method, params)
    } finally {
      signal?.removeEventListener('abort', cancel)
    }
  }

  /**
   * Sends a notification, if the program is running.
   * @param {string} method
   * @param {object} [params]
   */
  notify(method, params) {
    if (this.#running) write(this.#running.child, { method, params })
  }

  /** Ends the program for good, and waits for it. */
  async close() {
    this.#closed = true
    if (!this.#running) return
    const { child, exited } = this.#running
    const timer = setTimeout(() => child.kill('SIGKILL'), EXIT_GRACE)
    child.stdin.end()
    await exited
    clearTimeout(timer)
  }

  /**
   * @param {Running['child']} child
   * @param {number} id
   * @param {string} method
   * @param {object} params
   */
  #exchange(child, id, method, params) {
    return new Promise((resolve, reject) => {
      this.#pending.set(id, { resolve, reject })
      write(child, { id, method, params })
    }).finally(() => this.#pending.delete(id))
  }

  /** @returns {Running} */
  #start() {
    const { command, args, env, mcp, onNotice } = this.#options
    const child = spawn(command, args, { env, windowsHide: true })
    let stderr = ''
    child.stderr.setEncoding('utf8').on('data', (text) => (stderr = (stderr + text).slice(-500)))
    child.on('error', (error) => (stderr = `${error.message}: run \`legate install dsh\` again`))
    child.stdin.on('error', () => {}) // Its exit fails the requests.
    createInterface({ input: child.stdout }).on('line', (line) => this.#receive(line))

    /** @type {Promise<void>} */
    const exited = new Promise((resolve) => {
      child.on('close', (status, signal) => {
        this.#running = undefined
        const error = new Refusal('INTERRUPTED', `${command} ${args[0]} ended (${stderr.trim() || signal || `status ${status}`})`, true)
        for (const request of this.#pending.values()) request.reject(error)
        onNotice?.('exited', {})
        resolve()
      })
    })
    return { child, exited, ready: mcp ? this.#handshake(child) : Promise.resolve() }
  }

  /** @param {Running['child']} child */
  async #handshake(child) {
    const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'dsh', version: '1' } }
    await this.#exchange(child, ++this.#lastId, 'initialize', hello)
    write(child, { method: 'notifications/initialized' })
  }

  /** @param {string} line */
  #receive(line) {
    let message
    try {
      message = Object(JSON.parse(line))
    } catch {
      return // Output of a wrapper script.
    }
    const { id, method, params, result, error } = message
    if (method) this.#options.onNotice?.(method, params)
    else if (error) this.#pending.get(id)?.reject(new Refusal(error.data?.code ?? 'INTERNAL', error.message))
    else this.#pending.get(id)?.resolve(result)
  }
}

/**
 * @param {Running['child']} child
 * @param {object} message
 */
function write(child, message) {
  if (child.stdin.writable) child.stdin.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n')
}
