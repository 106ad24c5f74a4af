// A stand-in for what changed under the plugin by DSH 0.1.7-rc.2, written from its source.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Facade, once, real, standsFor, view } from './facade.js'

const ORIGINAL = Symbol.for('cordis.original')
/** Stands for the rows of the preset "standard", which the plugin must pass on whole. */
const STANDARD_ROWS = [{ id: 'standard-rows', name: 'cordis:group', disabled: { __jsExpr: 'false' } }]

export default class extends Facade {
  boot(root, profile) {
    // Presets are declared anew at each boot, and the row "agent-presets" is no more.
    if (profile.endsWith('/web/')) rmSync(join(process.env.DSH_HOME, '.agent-presets'), { recursive: true, force: true })
    const patch = JSON.parse(readFileSync(new URL('node_modules/dsh-legate/cordis.patch.yml', profile), 'utf8'))
    const chosen = patch.find(({ id }) => id === 'agent-preset-registry')?.config.default ?? 'standard'
    root.inject(['agentPresets'], ({ agentPresets }) => {
      Object.defineProperty(agentPresets[ORIGINAL], 'defaultId', { value: chosen, configurable: true })
    })
  }

  header({ seedLength, ...header }) {
    return { ...header, version: 4, isSeeded: seedLength > 0 }
  }

  event(event) {
    return once(event, () => standsFor(event, { ...event, ...this.eventChanges(event) }))
  }

  eventChanges({ type, data }) {
    if (type === 'assistant/chunk') return { type: 'assistant/attempt', data: {} }
    if (type !== 'tool/result') return {}
    const [{ toolCallId, content, isError }] = data.message.content
    return { data: { ...data, message: { ...data.message, role: 'tool', toolCallId, content, isError } } }
  }

  sessionChanges(session) {
    return {
      header: this.header(session.header),
      events: undefined,
      snapshotEvents: () => session.events.map((event) => this.event(event)),
      // Each version ignores a descriptor of any version but its own.
      append: (type, data) => session.append(type, type === 'subagent/descriptor' ? { ...data, version: data.version === 3 ? 2 : 0 } : data),
    }
  }

  agentChanges(agent) {
    const checked = (method) => (message) => {
      if (!message.source?.kind || message.source.kind === 'plugin') throw new Error('format v4 message requires a producer-owned source kind')
      if (message.source.summary?.length > 120) throw new Error('the summary of a notice is over 120 characters')
      return agent[method](message)
    }
    return { ...super.agentChanges(agent), steer: checked('steer'), followup: checked('followup'), inject: checked('inject') }
  }

  listen(ctx, name, listener, options) {
    if (name === 'session/event') return ctx.on(name, (session, event) => listener(this.session(session), this.event(event)))
    if (name !== 'agent/assistant-stream') return super.listen(ctx, name, listener, options)
    return ctx.on('session/event', (session, { type, data }) => {
      if (type === 'assistant/chunk') listener({ agent: this.agent(ctx.get('agents').get(session.id)), frame: { type: 'chunk', chunk: data.chunk } })
    })
  }

  serviceChanges(name, service, ctx) {
    return { ...super.serviceChanges(name, service, ctx), ...this[`${name}Changes`]?.(service, ctx) }
  }

  agentsChanges(agents) {
    const open = async (method, { setup, ...options }) => {
      const handle = await agents[method]({ ...options, setup: (scope) => setup(this.context(scope), this.agent(scope.agent)) })
      return { agent: this.agent(handle.agent), dispose: () => handle.dispose() }
    }
    return {
      resume: (options) => open('resume', options),
      async create({ meta: { isSeeded, ...meta }, seed, inheritedEventCount, ...options }) {
        if ('seedLength' in meta) throw new Error('session header has invalid field "seedLength"')
        if (isSeeded && inheritedEventCount !== seed?.length) throw new Error('a seeded session needs its seed, and the count of inherited events')
        if (!isSeeded && inheritedEventCount) throw new Error('unseeded session inherited event count must be 0')
        return open('create', { ...options, seed: seed?.map(real), meta: isSeeded ? { ...meta, seedLength: inheritedEventCount } : meta })
      },
    }
  }

  sessionPersistenceChanges(store) {
    return {
      inspect: undefined,
      open: async (id, access) => {
        if (access !== 'read') throw new Error('the session has another writer')
        const { meta, events } = await store.inspect(id)
        let closed = false
        const read = async () => {
          if (closed) throw new Error('the handle is closed')
          return { events: events.map((event) => this.event(event)) }
        }
        return { header: this.header(meta), read, close: async () => (closed = true) }
      },
    }
  }

  jobsChanges(jobs, ctx) {
    const agentOf = (id) => {
      const agent = typeof id === 'string' && ctx.get('agents').get(id)
      if (!agent) throw new Error('the session has no live agent (background job owner must be live)')
      return agent
    }
    return {
      events: {},
      onJobDone: undefined,
      wait: async (id, timeout, caller) => jobs.wait(id, timeout, agentOf(caller)),
      start: (job) => jobs.start({
        ...job,
        owner: agentOf(job.owner),
        run() {
          const { cancel, done } = job.run({ append() {}, updateProgress() {} })
          return { cancel, done: done.then(({ status, detail, result }) => JSON.parse(JSON.stringify({ status, detail, output: result }))) }
        },
      }),
    }
  }

  loaderChanges(loader) {
    const standard = { options: { id: 'preset-standard', name: '@deepseek-ai/dsh-agent-preset', config: { id: 'standard', order: 1, plugins: STANDARD_ROWS } } }
    return { entries: () => [...loader.entries(), standard] }
  }

  agentPresetsChanges(presets) {
    return {
      roots: undefined,
      read: undefined,
      standingKeyFor: undefined,
      serviceFor: (agent, name) => {
        const engine = presets.serviceFor(real(agent), name)
        return engine && view(engine, this.compactionChanges(engine))
      },
      acquireScope: async (id) => ({ key: await presets.standingKeyFor(id), async [Symbol.asyncDispose]() {} }),
      async register({ id, name, plugins }) {
        if (JSON.stringify(plugins) !== JSON.stringify(STANDARD_ROWS)) throw new Error('the plugins of a preset must be a list of rows')
        const dir = join(process.env.DSH_HOME, '.agent-presets', id)
        const rows = await presets.read('standard')
        mkdirSync(dir, { recursive: true })
        writeFileSync(join(dir, 'agent.cordis.yml'), rows, { flag: 'wx' }) // DSH refuses a duplicate.
        writeFileSync(join(dir, 'preset.yml'), `name: ${name}\n`)
        return async () => rmSync(dir, { recursive: true, force: true })
      },
    }
  }

  /** It is unchanged, but the plugin unwraps it, and must still pass it a real agent. */
  compactionChanges(engine) {
    const original = engine[ORIGINAL] ?? engine
    function compactIfNeeded(agent, ...rest) {
      return original.compactIfNeeded.call(this, real(agent), ...rest)
    }
    return { [ORIGINAL]: Object.create(original, { compactIfNeeded: { value: compactIfNeeded } }) }
  }

  sandboxChanges(sandbox) {
    return { confine: async (argv, policy) => sandbox.confine(argv, policy) }
  }
}
