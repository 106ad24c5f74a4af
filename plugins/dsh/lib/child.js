// Creating and resuming the DSH agent of a native child. It uses DSH's agent
// registry, since the sub-agent service fixes a child's folder and sandbox to
// its parent's and posts every answer a second time.

import { readBinding } from './binding.js'
import { PERMISSIONS } from './caller.js'
import { messageOf } from './legate.js'
import { Refusal } from './peer.js'
import { blocks, completedTurns, eventsOf, inPlanMode, withoutStrayGuidance, withSection } from './session.js'

const CHILD_RULES = 'You work for another agent, which reads only your final message: make it a complete answer. Your permissions are fixed. If the task needs more, say so instead of retrying.'

/**
 * @typedef {object} ChildSetup
 * @property {API.Spec} spec
 * @property {import('./binding.js').Binding} binding
 * @property {string[]} tools
 * @property {DSH.Agent} [parent]
 * @property {readonly DSH.Event[]} [seed] The parent's completed turns, as they were at the call.
 * @property {string} label
 * @property {(question: string, signal: AbortSignal) => Promise<string>} ask
 */

/**
 * Opens the child's agent, with its whole grant applied.
 * @param {DSH.Context} ctx
 * @param {ChildSetup} child
 * @returns {Promise<DSH.Handle>}
 */
export async function openChild(ctx, child) {
  const { spec, binding, parent } = child
  const delegationDepth = (parent?.session.header.delegationDepth ?? 0) + 1
  const options = {
    agentOptions: { provider: binding.provider, model: binding.model },
    /** @param {DSH.AgentContext} scope */
    setup: async (scope) => {
      await ctx.get('agentPresets')?.mount(scope, binding.preset)
      recordPermission(scope.agent.session, child)
      applyGrant(scope, child)
    },
  }
  if (spec.resume) {
    return ctx.agents.resume({ ...options, resumeSessionId: binding.session }).catch((error) => {
      throw new Refusal('RESUME_FAILED', `DSH cannot load this child's conversation: ${messageOf(error)}`)
    })
  }
  const seed = await seedOf(ctx, child)
  // DSH stores the header as JSON, and refuses an undefined field.
  const meta = JSON.parse(JSON.stringify({
    cwd: spec.dir, origin: 'subagent', parentSession: parent?.id, delegationDepth, agentPreset: binding.preset, seedLength: seed.length || undefined,
  }))
  return ctx.agents.create({ ...options, sessionId: binding.session, meta, seed: seed.length > 0 ? seed : undefined })
}

/**
 * @param {DSH.Context} ctx
 * @param {ChildSetup} child
 */
async function seedOf(ctx, { spec, seed }) {
  if (!spec.fork) return []
  if (spec.fork === 'parent') {
    if (seed) return seed
    throw new Refusal('RESUME_FAILED', 'the DSH conversation to fork is no longer open: delegate again from it')
  }
  try {
    const source = await ctx.get('sessionPersistence')?.inspect(readBinding(spec.fork).session)
    if (source) return completedTurns(source.events)
    throw new Error('it stores no conversations')
  } catch (error) {
    throw new Refusal('RESUME_FAILED', `DSH cannot load the conversation to fork: ${messageOf(error)}`)
  }
}

/**
 * Writes the permission into the child's log, where DSH's sandbox reads it.
 * @param {DSH.Session} session
 * @param {ChildSetup} child
 */
function recordPermission(session, { spec, label }) {
  // "one-shot" lists the child in DSH's own view, and keeps DSH from continuing it without its grant.
  if (!spec.resume) session.append('subagent/descriptor', { version: 2, mode: 'one-shot', provider: 'legate', label })
  const mode = [...PERMISSIONS].find(([, permission]) => permission === spec.permission)?.[0] ?? 'read-only'
  session.append('sandbox/mode', { mode, source: 'delegation' })
  session.append('approval/policy', { policy: 'never', source: 'delegation' })
  if (inPlanMode(eventsOf(session))) session.append('plan/mode', { active: false })
}

/**
 * @param {DSH.AgentContext} scope
 * @param {ChildSetup} child
 */
function applyGrant(scope, { spec, binding, tools, ask }) {
  const { provider, model, effort } = binding
  scope.tools.restrict({ allow: tools })
  if (tools.length > 0) scope.tools.register(questionTool(ask))
  scope.on('system-prompt/assemble', async (_assembly, _context, next) => {
    const assembly = withoutStrayGuidance(await next(), new Set(tools))
    return withSection(assembly, 'role', [spec.persona, CHILD_RULES].filter(Boolean).join('\n\n'))
  })
  scope.on('agent/request', async (_step, next) => {
    const request = { ...(await next()), provider, model, reasoningEffort: effort }
    if (effort === undefined) delete request.reasoningEffort
    return request
  })
}

/**
 * Takes the place of DSH's own, whose question nobody would be shown.
 * @param {ChildSetup['ask']} ask
 * @returns {DSH.Tool}
 */
function questionTool(ask) {
  return {
    name: 'ask_user_question',
    description: 'Ask whoever gave you the task, when you cannot go on without a decision or a fact.',
    parameters: { type: 'object', properties: { question: { type: 'string' } }, required: ['question'] },
    output: { schema: { type: 'string' }, render: (_args, text) => blocks(text) },
    async execute(args, { signal }) {
      if (typeof args?.question !== 'string' || !args.question.trim()) throw new Error('question must be a non-empty string')
      return ask(args.question, signal)
    },
  }
}
