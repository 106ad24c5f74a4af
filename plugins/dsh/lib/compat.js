// Everything that differs between versions of DSH. Each function looks for the
// feature that it needs, so the rest of the plugin knows no version. A version
// in a comment is the oldest in whose source the feature was seen.

import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'

/** Code mode's one tool, through which the others are called. It cannot be restricted. */
export const RUN_CODE = 'run_code'

// Conversations

/**
 * @param {DSH.Session} session
 * @returns {readonly DSH.Event[]}
 */
export function eventsOf(session) {
  const events = session.snapshotEvents?.() ?? session.events
  if (!events) throw new Error("this DSH does not let a plugin read a conversation's events")
  return events
}

/**
 * The source of a message from this plugin. Session format 4 (0.1.7) cannot store
 * the kind "plugin", and DSH cannot migrate an older log that holds another kind.
 * @param {DSH.Session} session
 */
export function pluginSource(session) {
  return session.header.version >= 4 ? { kind: 'plugin:legate' } : { kind: 'plugin', plugin: 'legate' }
}

/** @param {DSH.Message['source']} source */
export function isPluginSource({ kind, plugin }) {
  return kind === 'plugin:legate' || plugin === 'legate'
}

/**
 * The folder that an agent works in now. From 0.2.1 it can leave its first.
 * @param {DSH.Context} ctx
 * @param {DSH.Agent} agent
 */
export function folderOf(ctx, { session }) {
  return ctx.get('workingDirectory')?.get(session) ?? session.header.cwd
}

/**
 * @param {DSH.Services['sessionPersistence']} store
 * @param {string} id
 * @returns {Promise<DSH.Log>}
 */
export async function readStored(store, id) {
  if (!store.open) return store.inspect(id).then(({ meta, events }) => ({ header: meta, events }))
  const handle = await store.open(id, 'read')
  try {
    return { header: handle.header, events: (await handle.read()).events }
  } finally {
    await handle.close()
  }
}

/**
 * @param {any} message That of a `tool/result` event. From 0.1.7 it is the result itself.
 * @returns {{toolCallId: string, content: DSH.Block[], isError?: boolean}}
 */
export function toolResultOf(message) {
  return message.role === 'tool' ? message : message.content[0]
}

/**
 * Passes on what an agent's model writes. From 0.1.7 that is no session event.
 * @param {DSH.Context} ctx
 * @param {DSH.Agent} agent
 * @param {(chunk: DSH.Chunk) => void} listener
 * @returns {() => void} Unsubscribes.
 */
export function onChunk(ctx, agent, listener) {
  const stops = [
    ctx.on('session/event', (session, { type, data }) => session === agent.session && type === 'assistant/chunk' && listener(data.chunk)),
    ctx.on('agent/assistant-stream', (event) => event.agent === agent && event.frame.type === 'chunk' && listener(event.frame.chunk)),
  ]
  return () => stops.forEach((stop) => stop())
}

// Native children

/**
 * Makes the `setup` option of a new agent. From 0.1.5 the agent is its second argument.
 * @param {(scope: DSH.AgentContext, agent: DSH.Agent) => Promise<void>} setUp
 * @returns {(scope: DSH.AgentContext, agent?: DSH.Agent) => Promise<void>}
 */
export function setupOption(setUp) {
  return (scope, agent = scope.agent) => setUp(scope, agent)
}

/**
 * The options that start an agent from these events.
 * @param {object} meta
 * @param {DSH.Log} [seed]
 */
export function seedOptions(meta, seed) {
  if (!seed?.events.length) return { meta }
  const { length } = seed.events
  return 'isSeeded' in seed.header
    ? { seed: seed.events, meta: { ...meta, isSeeded: true }, inheritedEventCount: length }
    : { seed: seed.events, meta: { ...meta, seedLength: length } }
}

/**
 * The one version of a `subagent/descriptor` event that this DSH reads.
 * @param {DSH.Session} session
 */
export function descriptorVersion(session) {
  return 'isSeeded' in session.header ? 3 : 2
}

/**
 * Holds an agent to a model and an effort, also if it is a fork of one that had others.
 * From 0.2.3 a request may not differ from the agent's selection.
 * @param {DSH.AgentContext} scope
 * @param {DSH.Agent} agent
 * @param {DSH.Route} route
 */
export function pinRoute(scope, agent, route) {
  if (agent.model) return agent.model.select(route)
  scope.on('agent/request', async (_step, next) => {
    const request = { ...(await next()) }
    delete request.reasoningEffort
    return { ...request, ...route }
  })
}

// Jobs

/**
 * Lists work as a job of the agent. From 0.1.7 its owner is a session id, and its text the `result`.
 * @param {DSH.Services['jobs']} jobs
 * @param {DSH.Agent} agent
 * @param {{label: string, cancel(reason?: string): void, done: Promise<DSH.JobOutcome>}} job
 * @returns {{id: string, wait(timeout: number): Promise<unknown>}}
 */
export function startJob(jobs, agent, { label, cancel, done }) {
  const [owner, field] = jobs.events ? [agent.id, 'result'] : [agent, 'output']
  const outcome = done.then(({ text, ...rest }) => (text === undefined ? rest : { ...rest, [field]: text }))
  const id = jobs.start({ kind: 'legate', label, owner, run: () => ({ cancel, done: outcome }) })
  return { id, wait: (timeout) => jobs.wait(id, timeout, owner) }
}

// Tools

/**
 * The tools that an agent on this preset inherits, which are those that `restrict` may name.
 * @param {DSH.Context} ctx
 * @param {string} [preset]
 */
export async function inheritedTools(ctx, preset) {
  const presets = ctx.get('agentPresets')
  const lease = await presets?.acquireScope?.(preset)
  try {
    return ctx.tools.schemas(lease?.key ?? (await presets?.standingKeyFor(preset))).map(({ name }) => name).filter((name) => name !== RUN_CODE)
  } finally {
    await lease?.[Symbol.asyncDispose]()
  }
}

/**
 * From 0.2.1 a step's tools are settled before its prompt is assembled, so they are cut in the registry.
 * @param {DSH.Context} ctx
 */
function cutsInRegistry(ctx) {
  return ctx.tools.resolve !== undefined
}

/**
 * Calls the listener before an agent's first step, if its tools must be cut by then.
 * @param {DSH.Context} ctx
 * @param {(agent: DSH.Agent) => Promise<void>} listener It must not reject.
 */
export function beforeToolsSettle(ctx, listener) {
  if (!cutsInRegistry(ctx)) return
  ctx.on('agent/created', ({ agent }) => listener(agent))
  ctx.on('agent-preset/selected', async (id) => {
    const agent = ctx.get('agents')?.get(id)
    if (agent) await listener(agent)
  })
}

/**
 * The tools that an agent has, with those that `restrictTools` hides.
 * @param {DSH.Context} ctx
 * @param {DSH.Agent} agent
 */
export async function uncutTools(ctx, agent) {
  const inherited = cutsInRegistry(ctx) ? await inheritedTools(ctx, ctx.get('agentPresets')?.composedPreset(agent.ctx)) : []
  return [...new Set([...inherited, ...ctx.tools.schemas(agent).map(({ name }) => name)])]
}

/**
 * Hides all but the kept tools, where `cutAssembly` cannot.
 * @param {DSH.Context} ctx
 * @param {DSH.Agent} agent
 * @param {Set<string>} kept
 * @returns {Promise<() => void>} Undoes it.
 */
export async function restrictTools(ctx, agent, kept) {
  if (!cutsInRegistry(ctx)) return () => {}
  const inherited = await inheritedTools(ctx, ctx.get('agentPresets')?.composedPreset(agent.ctx))
  return agent.ctx.tools.restrict({ allow: inherited.filter((name) => kept.has(name)) })
}

/**
 * Gives an agent reworded copies of its tools, from a `beforeToolsSettle` listener. Later, DSH
 * would fail that step's calls of them. A tool with a condition is left, since a copy has none.
 * @param {DSH.Context} ctx
 * @param {DSH.Agent} agent
 * @param {DSH.Reword} reword
 * @returns {Promise<() => void>} Undoes it.
 */
export async function rewordTools(ctx, agent, reword) {
  const inherited = await inheritedTools(ctx, ctx.get('agentPresets')?.composedPreset(agent.ctx))
  const copies = inherited.flatMap((name) => ctx.tools.executable(name, agent) ?? []).filter((tool) => reword(tool) !== tool)
  const removers = copies.map((tool) => agent.ctx.tools.register(reword(tool)))
  return () => removers.forEach((remove) => remove())
}

/**
 * Cuts and rewords the tools of a step, if its assembly holds them.
 * @param {DSH.Assembly} assembly
 * @param {Set<string>} kept
 * @param {DSH.Reword} reword
 * @returns {DSH.Assembly}
 */
export function cutAssembly(assembly, kept, reword) {
  return assembly.tools ? { ...assembly, tools: assembly.tools.filter(({ name }) => kept.has(name)).map((tool) => reword(tool)) } : assembly
}

/**
 * The names in `excludedSkills` (0.2.3) of every skill tool that is loaded.
 * @param {DSH.Context} ctx
 */
export function excludedSkills(ctx) {
  const loaded = [...ctx.registry.values()].filter(({ name }) => name === 'tool-skill').flatMap(({ fibers }) => [...fibers])
  return new Set(loaded.flatMap(({ config }) => config?.excludedSkills ?? []))
}

// Presets

/**
 * Offers a preset with the plugins of `standard`. Until 0.1.7 a preset is a folder.
 * @param {DSH.Context} ctx
 * @param {{id: string, name: string, description: string, order: number}} preset
 */
export async function copyStandardPreset(ctx, preset) {
  const presets = ctx.agentPresets
  if (presets.register) {
    const rows = [...(ctx.get('loader')?.entries() ?? [])].map(({ options }) => options.config)
    const standard = rows.find((config) => config?.id === 'standard' && config.plugins)
    if (!standard) throw new Error('this DSH declares no preset "standard"')
    const unregister = await presets.register({ ...preset, plugins: structuredClone(standard.plugins) })
    return ctx.effect(() => unregister)
  }
  const root = presets.roots.find(({ trust }) => trust === 'user')
  if (!root) throw new Error('this DSH has no folder for presets')
  const dir = join(root.path, preset.id)
  const composition = await presets.read('standard')
  await mkdir(dir, { recursive: true })
  await writeIfChanged(join(dir, 'agent.cordis.yml'), composition)
  await writeIfChanged(join(dir, 'preset.yml'), `name: ${preset.name}\ndescription: ${preset.description}\norder: ${preset.order}\n`)
}

/**
 * Leaves a file alone if it is right, since DSH mounts a changed preset anew.
 * @param {string} path
 * @param {string} text
 */
async function writeIfChanged(path, text) {
  if (text === (await readFile(path, 'utf8').catch(() => undefined))) return
  const draft = `${path}.${process.pid}`
  await writeFile(draft, text)
  await rename(draft, path)
}
