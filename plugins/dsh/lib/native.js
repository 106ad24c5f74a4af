// The plugin as legate's driver for agent "dsh": it takes commands and posts reports.

import { bind } from './binding.js'
import { openChild } from './child.js'
import { eventsOf, inheritedTools, onChunk, pluginSource } from './compat.js'
import { outcomeOf, translate, translateChunk } from './events.js'
import { messageOf } from './legate.js'
import { Refusal } from './peer.js'
import { DELEGATION_SERVER, Servers } from './servers.js'
import { completedTurns, oneLine, underReview, userMessage } from './session.js'

/**
 * @typedef {object} Turn
 * @property {AbortController} stop
 * @property {PromiseWithResolvers<void>} begun Resolves once the agent has the turn's message, or never will.
 * @property {DSH.Message[]} steers
 * @property {DSH.Agent} [agent] Set while it can be steered.
 * @property {(answer: string) => void} [answer] Set while it asks.
 */

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export function hostChildren(ctx, legate) {
  const driver = new Driver(ctx, legate)
  ctx.effect(() => {
    legate.onNotice = (method, params) => (method === 'command' ? driver.handle(params) : driver.stopAll())
    return () => {
      legate.onNotice = undefined
      driver.stopAll({ kind: 'disposed' })
    }
  })
}

class Driver {
  #ctx
  #legate
  /** @type {Map<string, Turn>} By the id of the command that runs it. */
  #turns = new Map()
  /** @type {Map<string, Promise<unknown>>} Each child's latest turn, until its agent is released. */
  #busy = new Map()
  /** @type {WeakMap<DSH.Agent, Map<string, number>>} For each fork that is yet to start, how much of its parent it gets. */
  #forks = new WeakMap()

  /**
   * @param {DSH.Context} ctx
   * @param {import('./legate.js').Legate} legate
   */
  constructor(ctx, legate) {
    this.#ctx = ctx
    this.#legate = legate
  }

  /** @param {API.Command} command */
  handle(command) {
    this.#execute(command).then(
      (reply) => reply && this.#report(command.id, reply),
      (error) => {
        const { code, retryable } = error instanceof Refusal ? error : { code: 'AGENT_ERROR', retryable: false }
        this.#report(command.id, { error: { code, message: messageOf(error), retryable } })
      },
    )
  }

  /**
   * Ends every turn, since their results cannot be reported once the daemon is gone.
   * @param {{kind: string}} [reason]
   */
  stopAll(reason) {
    for (const turn of this.#turns.values()) turn.stop.abort(reason)
  }

  /**
   * @param {API.Command} command
   * @returns {Promise<object | void>}
   */
  async #execute(command) {
    const { op, spec, input } = command
    const target = this.#turns.get(command.target)
    switch (op) {
      case 'holds':
        return { yes: this.#parentOf(spec) !== undefined }
      case 'check':
        return { notices: (await this.#check(spec)).notices }
      case 'run':
        return this.#run(command)
      case 'steer': {
        await target?.begun.promise
        if (target?.agent?.status !== 'running' || target.stop.signal.aborted) return { yes: false }
        const message = callerMessage(target.agent, input.text)
        target.agent.steer(message)
        target.steers.push(message)
        return { yes: true }
      }
      case 'answer':
        return target?.answer?.(input.text)
      case 'interrupt':
        return target?.stop.abort()
    }
    throw new Refusal('AGENT_UNAVAILABLE', "DSH's plugin is older than legate: run `legate install dsh`, then restart DSH")
  }

  /**
   * @param {string} id
   * @param {object} report
   */
  #report(id, report) {
    this.#legate.bridge.notify('report', { id, ...report })
  }

  /**
   * The DSH agent that made the child, if one did and it is open.
   * @param {API.Spec} spec
   */
  #parentOf({ owner = '', parent }) {
    if (parent) return [...this.#legate.natives.values()].find(({ child }) => child === parent)?.agent
    return this.#ctx.agents.get(owner.replace(/^dsh:/, ''))
  }

  /** @param {API.Spec} spec */
  async #check(spec) {
    const parent = this.#parentOf(spec)
    const binding = await bind(this.#ctx, spec, parent)
    const inherited = await inheritedTools(this.#ctx, binding.preset)
    /** @type {{tools: string[], notices?: API.Notice[]}} */
    const { tools, notices } = await this.#legate.ask('childTools', { spec, available: inherited, shell_confined: this.#ctx.get('shell')?.sandboxMode !== undefined })
    if (parent && spec.fork === 'parent') {
      // A queued fork may start after the turn that made it has ended, and must not get that turn.
      const forks = this.#forks.get(parent) ?? new Map()
      if (!forks.has(spec.child)) forks.set(spec.child, completedTurns(eventsOf(parent.session)).length)
      this.#forks.set(parent, forks)
    }
    return { parent, binding, inherited, tools, notices }
  }

  /** @param {API.Command} command */
  async #run(command) {
    const { id, spec } = command
    /** @type {Turn} */
    const turn = { stop: new AbortController(), begun: Promise.withResolvers(), steers: [] }
    const servers = new Servers(this.#legate.bridge)
    const start = () => this.#runTurn(turn, command, servers).finally(() => servers.close())
    const running = (this.#busy.get(spec.child) ?? Promise.resolve()).then(start, start)
    this.#turns.set(id, turn)
    this.#busy.set(spec.child, running)
    try {
      return await running
    } finally {
      turn.begun.resolve()
      this.#turns.delete(id)
      if (this.#busy.get(spec.child) === running) this.#busy.delete(spec.child)
    }
  }

  /**
   * Opens the child for one turn, so an idle one holds nothing in DSH.
   * @param {Turn} turn
   * @param {API.Command} command
   * @param {Servers} servers
   */
  async #runTurn(turn, { id, spec, input }, servers) {
    const { parent, binding, inherited, tools } = await this.#check(spec)
    const serverTools = await servers.start(this.#ctx, spec, inherited)
    const length = parent && this.#forks.get(parent)?.get(spec.child)
    const seed = parent && length !== undefined ? { header: parent.session.header, events: eventsOf(parent.session).slice(0, length) } : undefined
    const label = `${spec.child}: ${oneLine(input.text, 60)}`
    /** @type {import('./child.js').ChildSetup['ask']} */
    const ask = (question, signal) => new Promise((resolve, reject) => {
      turn.answer = resolve
      signal.addEventListener('abort', () => reject(new Error('cancelled')), { once: true })
      this.#report(id, { question })
    })
    const handle = await openChild(this.#ctx, { spec, binding, tools, serverTools, parent, seed, label, ask })

    const { agent } = handle
    const delegation = spec.mcp_servers?.find(({ name }) => name === DELEGATION_SERVER)
    const server = delegation && this.#legate.newServer(delegation.env)
    this.#legate.natives.set(agent.id, { agent, child: spec.child, server })
    try {
      await this.#ctx.sessions.flush(agent.session)
      this.#report(id, { event: { kind: 'conversation', text: JSON.stringify(binding) } })
      this.#report(id, { event: { kind: 'model', text: `${binding.provider}/${binding.model}` } })
      const ended = outcomeOf(await this.#converse(turn, id, agent, input.text), turn.steers)
      if (turn.stop.signal.reason?.kind === 'disposed' || this.#ctx.agents.get(agent.id) !== agent) {
        throw new Refusal('AGENT_EXITED', 'DSH exited, and its native children with it: resume it while that profile runs, or on another agent with --agent', true)
      }
      await this.#ctx.sessions.flush(agent.session)
      return ended
    } finally {
      await Promise.allSettled([handle.dispose(), server?.close()])
      this.#legate.natives.delete(agent.id)
    }
  }

  /**
   * Runs the agent until it idles, and returns the events that it added.
   * @param {Turn} turn
   * @param {string} id
   * @param {DSH.Agent} agent
   * @param {string} text
   */
  async #converse(turn, id, agent, text) {
    const { signal } = turn.stop
    if (signal.aborted) return []
    agent.cancel({ kind: 'parent' }) // Drops what a crash left in its inbox.
    const start = eventsOf(agent.session).length
    /** @param {() => API.Event | undefined} read DSH would hide what it throws. */
    const relay = (read) => {
      try {
        const event = read()
        if (event) this.#report(id, { event })
      } catch (error) {
        this.#legate.warn("a native child's log is incomplete", error)
      }
    }
    const subscriptions = [
      this.#ctx.on('session/event', (session, event) => session === agent.session && relay(() => translate(event))),
      onChunk(this.#ctx, agent, (chunk) => relay(() => translateChunk(chunk))),
    ]
    signal.addEventListener('abort', () => agent.cancel({ kind: 'parent' }), { once: true })
    turn.agent = agent
    try {
      agent.followup(callerMessage(agent, text))
      turn.begun.resolve()
      await agent.whenIdle()
    } finally {
      turn.agent = undefined
      for (const unsubscribe of subscriptions) unsubscribe()
    }
    return eventsOf(agent.session).slice(start)
  }
}

/**
 * A message from whoever directs the child. DSH's reviewer would take one of the kind "user" as a person's consent.
 * @param {DSH.Agent} agent
 * @param {string} text
 */
function callerMessage({ session }, text) {
  return userMessage(text, underReview(eventsOf(session)) ? pluginSource(session) : { kind: 'user' })
}
