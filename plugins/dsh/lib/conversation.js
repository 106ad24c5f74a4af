// The prompt of a main agent: which agent to prefer, and orchestrator mode.

import { PRESET } from './preset.js'
import { isSubagent, withoutStrayGuidance, withSection } from './session.js'
import { shorten } from './wording.js'

/** Code mode's one tool, through which the others are called and guarded. */
const RUN_CODE = 'run_code'
const MODE_OFF = 'orchestrator mode is off'
const UNMET = 'a setting was not applied'
const UNREAD = "legate's config was not read"

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export function shapeConversations(ctx, legate) {
  /** @type {WeakMap<DSH.Agent, API.Briefing>} legate's config as it was when the conversation opened. */
  const briefings = new WeakMap()
  /** @type {WeakMap<DSH.Agent, {available: string, kept: Set<string>}>} The tools of each orchestrator. */
  const cuts = new WeakMap()

  /** @param {DSH.Agent} agent */
  function orchestrates(agent) {
    const presets = ctx.get('agentPresets')
    return legate.settings.orchestrator === true && (!presets || presets.composedPreset(agent.ctx) === PRESET)
  }

  /** @param {DSH.Agent} agent */
  async function briefingOf(agent) {
    /** @type {API.Briefing} */
    const briefing = briefings.get(agent) ?? await legate.ask('briefing', {
      cwd: agent.session.header.cwd, prefer: legate.settings.prefer, orchestrator: legate.settings.orchestrator,
    })
    if (!briefings.has(agent)) for (const what of [MODE_OFF, UNREAD]) legate.clearWarning(what)
    briefings.set(agent, briefing)
    return briefing
  }

  /**
   * Asks again only when DSH's tools have changed, as when an MCP server connects.
   * @param {DSH.Agent} agent
   * @param {API.Briefing} briefing
   */
  async function keptTools(agent, briefing) {
    const available = ctx.tools.schemas(agent).map(({ name }) => name)
    const known = cuts.get(agent)
    if (known?.available === available.join()) return known.kept
    /** @type {{tools: string[], notices?: API.Notice[]}} */
    const { tools, notices = [] } = await legate.ask('mainTools', { orchestrator: briefing.orchestrator, available })
    legate.clearWarning(UNMET)
    for (const { message } of [...(briefing.notices ?? []), ...notices]) legate.warn(UNMET, message)
    const kept = new Set([...tools, RUN_CODE])
    cuts.set(agent, { available: available.join(), kept })
    return kept
  }

  /**
   * @param {DSH.Agent} agent
   * @param {DSH.Assembly} assembly
   */
  async function shape(agent, assembly) {
    const briefing = await briefingOf(agent)
    const preferring = withSection(assembly, 'prefer', briefing.prefer)
    if (!orchestrates(agent)) {
      release(agent)
      return preferring
    }
    const kept = await keptTools(agent, briefing)
    legate.compactAt.set(agent, briefing.orchestrator.compact_at)
    const extra = briefing.orchestrator.persona_extra.replace(/\{\{(cwd|model|provider)\}\}/g, (_, name) => assembly.variables[name] ?? '')
    const persona = [briefing.persona, extra].filter(Boolean).join('\n\n')
    const cut = withoutStrayGuidance({ ...preferring, tools: assembly.tools.filter(({ name }) => kept.has(name)) }, kept)
    return withSection(shorten(cut), 'orchestrator', persona)
  }

  /** @param {DSH.Agent} agent */
  function release(agent) {
    cuts.delete(agent)
    legate.compactAt.delete(agent)
  }

  ctx.on('system-prompt/assemble', async (_assembly, { agent }, next) => {
    const assembly = await next()
    if (!agent || isSubagent(agent)) return assembly
    try {
      return await shape(agent, assembly)
    } catch (error) {
      // Failing open leaves an agent that can do the work itself.
      release(agent)
      legate.warn(orchestrates(agent) ? MODE_OFF : UNREAD, error)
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
