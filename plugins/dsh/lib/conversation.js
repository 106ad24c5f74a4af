// The prompt of a main agent: which agent to prefer, and orchestrator mode.

import { PRESET } from '../preset.js'
import { beforeToolsSettle, cutAssembly, folderOf, restrictTools, rewordTools, RUN_CODE, uncutTools } from './compat.js'
import { isSubagent, withoutStrayGuidance, withSection } from './session.js'
import { shortenSections, shortenTool } from './wording.js'

const MODE_OFF = 'orchestrator mode is off'
const UNMET = 'a setting was not applied'
const UNREAD = "legate's config was not read"

/**
 * An orchestrator's tools.
 * @typedef {object} Cut
 * @property {string} available The names from which they were chosen.
 * @property {Set<string>} kept
 * @property {() => void} unrestrict
 * @property {() => void} [unword]
 */

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export function shapeConversations(ctx, legate) {
  /** @type {WeakMap<DSH.Agent, API.Briefing>} legate's config as it was when the conversation opened. */
  const briefings = new WeakMap()
  /** @type {Map<DSH.Agent, Cut>} */
  const cuts = new Map()

  /** @param {DSH.Agent} agent */
  function orchestrates(agent) {
    const presets = ctx.get('agentPresets')
    return legate.settings.orchestrator === true && (!presets || presets.composedPreset(agent.ctx) === PRESET.id)
  }

  /** @param {DSH.Agent} agent */
  async function briefingOf(agent) {
    /** @type {API.Briefing} */
    const briefing = briefings.get(agent) ?? await legate.ask('briefing', {
      cwd: folderOf(ctx, agent), prefer: legate.settings.prefer, orchestrator: legate.settings.orchestrator,
    })
    if (!briefings.has(agent)) for (const what of [MODE_OFF, UNREAD]) legate.clearWarning(what)
    briefings.set(agent, briefing)
    return briefing
  }

  /**
   * Chooses again only when DSH's tools have changed, as when an MCP server connects.
   * @param {DSH.Agent} agent
   */
  async function cutTools(agent) {
    const briefing = await briefingOf(agent)
    const available = (await uncutTools(ctx, agent)).sort()
    const known = cuts.get(agent)
    if (known?.available === available.join()) return known
    /** @type {{tools: string[], notices?: API.Notice[]}} */
    const { tools, notices = [] } = await legate.ask('mainTools', { orchestrator: briefing.orchestrator, available })
    legate.clearWarning(UNMET)
    for (const { message } of [...(briefing.notices ?? []), ...notices]) legate.warn(UNMET, message)
    const kept = new Set([...tools, RUN_CODE])
    /** @type {Cut} */
    const cut = { ...known, available: available.join(), kept, unrestrict: await restrictTools(ctx, agent, kept) }
    known?.unrestrict()
    cuts.set(agent, cut)
    return cut
  }

  /**
   * @param {DSH.Agent} agent
   * @param {DSH.Assembly} assembly
   */
  async function shape(agent, assembly) {
    const briefing = await briefingOf(agent)
    const preferring = withSection(assembly, 'prefer', briefing.prefer)
    if (!orchestrates(agent)) {
      restore(agent)
      return preferring
    }
    const { kept } = await cutTools(agent)
    legate.compactAt.set(agent, briefing.orchestrator.compact_at)
    /** @type {DSH.Assembly['variables']} */
    const variables = { ...assembly.variables, cwd: folderOf(ctx, agent) }
    const extra = briefing.orchestrator.persona_extra.replace(/\{\{(cwd|model|provider)\}\}/g, (written, name) => variables[name] ?? written)
    const lean = withoutStrayGuidance(shortenSections(cutAssembly(preferring, kept, shortenTool)), kept)
    return withSection(lean, 'orchestrator', [briefing.persona, extra].filter(Boolean).join('\n\n'))
  }

  /** @param {DSH.Agent} agent */
  function restore(agent) {
    cuts.get(agent)?.unword?.()
    cuts.get(agent)?.unrestrict()
    cuts.delete(agent)
    legate.compactAt.delete(agent)
  }

  /**
   * Leaves an agent that can do the work itself.
   * @param {DSH.Agent} agent
   * @param {unknown} error
   */
  function failOpen(agent, error) {
    restore(agent)
    legate.warn(orchestrates(agent) ? MODE_OFF : UNREAD, error)
  }

  // DSH places a section that is registered, and withdraws it when the plugin unloads.
  ctx.systemPrompt.section({ name: 'legate:orchestrator', order: 1, text: '' })
  ctx.systemPrompt.section({ name: 'legate:prefer', order: 2, text: '' })
  ctx.effect(() => () => [...cuts.keys()].forEach(restore))
  ctx.on('agent/disposed', ({ agent }) => restore(agent))

  beforeToolsSettle(ctx, async (agent) => {
    try {
      restore(agent)
      if (isSubagent(agent) || !orchestrates(agent)) return
      const cut = await cutTools(agent)
      cut.unword = await rewordTools(ctx, agent, shortenTool)
    } catch (error) {
      failOpen(agent, error)
    }
  })

  ctx.on('system-prompt/assemble', async (_assembly, { agent }, next) => {
    const assembly = await next()
    if (!agent || isSubagent(agent)) return assembly
    try {
      return await shape(agent, assembly)
    } catch (error) {
      failOpen(agent, error)
      return assembly
    }
  }, { prepend: true })

  ctx.tools.guard(({ agent, name }) => {
    const hidden = agent && cuts.get(agent)?.kept.has(name) === false
    return hidden ? `${name} is not available to the orchestrator: delegate this work` : undefined
  })

  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter' || !cuts.has(agent)) return decision
    return { ...decision, messages: decision.messages.filter(({ source }) => source.kind !== 'skill-catalog') }
  }, { prepend: true })
}
