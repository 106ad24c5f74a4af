// Creating and resuming the DSH agent of a native child. It uses DSH's agent
// registry, since the sub-agent service fixes a child's folder and sandbox to
// its parent's and posts every answer a second time.

import { readBinding } from './binding.js'
import { sandboxModeOf } from './caller.js'
import { descriptorVersion, eventsOf, pinRoute, readStored, RUN_CODE, seedOptions, setupOption } from './compat.js'
import { messageOf } from './legate.js'
import { Refusal } from './peer.js'
import { completedTurns, inPlanMode, TEXT_OUTPUT, withoutStrayGuidance } from './session.js'

const CHILD_RULES = 'You work for another agent, which reads only your final message: make it a complete answer. Your permissions are fixed. If the task needs more, say so instead of retrying.'

/**
 * @typedef {object} ChildSetup
 * @property {API.Spec} spec
 * @property {import('./binding.js').Binding} binding
 * @property {string[]} tools Those of DSH's that it gets.
 * @property {DSH.Tool[]} serverTools Those of legate's MCP servers.
 * @property {DSH.Agent} [parent]
 * @property {DSH.Log} [seed] The parent's completed turns, as they were at the call.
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
  const { provider, model, effort } = binding
  const options = {
    agentOptions: { provider, model },
    setup: setupOption(async (scope, agent) => {
      await ctx.get('agentPresets')?.mount(scope, binding.preset)
      recordPermission(agent.session, child)
      applyRole(scope, child)
      pinRoute(scope, agent, effort === undefined ? { provider, model } : { provider, model, reasoningEffort: effort })
    }),
  }
  if (spec.resume) {
    return ctx.agents.resume({ ...options, resumeSessionId: binding.session }).catch((error) => {
      throw new Refusal('RESUME_FAILED', `DSH cannot load this child's conversation: ${messageOf(error)}`)
    })
  }
  const delegationDepth = (parent?.session.header.delegationDepth ?? 0) + 1
  // DSH stores the header as JSON, and refuses an undefined field.
  const meta = JSON.parse(JSON.stringify({ cwd: spec.dir, origin: 'subagent', parentSession: parent?.id, delegationDepth, agentPreset: binding.preset }))
  return ctx.agents.create({ ...options, sessionId: binding.session, ...seedOptions(meta, await seedOf(ctx, child)) })
}

/**
 * @param {DSH.Context} ctx
 * @param {ChildSetup} child
 * @returns {Promise<DSH.Log | undefined>}
 */
async function seedOf(ctx, { spec, seed }) {
  if (!spec.fork) return undefined
  if (spec.fork === 'parent') {
    if (seed) return seed
    throw new Refusal('RESUME_FAILED', 'the DSH conversation to fork is no longer open: delegate again from it')
  }
  try {
    const store = ctx.get('sessionPersistence')
    if (!store) throw new Error('it stores no conversations')
    const { header, events } = await readStored(store, readBinding(spec.fork).session)
    return { header, events: completedTurns(events) }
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
  if (!spec.resume) session.append('subagent/descriptor', { version: descriptorVersion(session), mode: 'one-shot', provider: 'legate', label })
  session.append('sandbox/mode', { mode: sandboxModeOf(spec.permission), source: 'delegation' })
  session.append('approval/policy', { policy: 'never', source: 'delegation' })
  if (inPlanMode(eventsOf(session))) session.append('plan/mode', { active: false })
}

/**
 * @param {DSH.AgentContext} scope
 * @param {ChildSetup} child
 */
function applyRole(scope, { spec, tools, serverTools, ask }) {
  const own = tools.length + serverTools.length > 0 ? [questionTool(ask), ...serverTools] : []
  const offered = new Set([...tools, ...own.map(({ name }) => name), RUN_CODE])
  scope.tools.restrict({ allow: tools })
  for (const tool of own) scope.tools.register(tool)
  // A restriction does not cover a tool that another plugin gives to this one agent.
  scope.tools.guard(({ name }) => (offered.has(name) ? undefined : `your role does not have ${name}`))
  // DSH expands `{{x}}` in a section, but not in a variable.
  scope.systemPrompt.variable('legate_role', () => [spec.persona, CHILD_RULES].filter(Boolean).join('\n\n'))
  scope.systemPrompt.section({ name: 'legate:role', order: 1, text: '{{legate_role}}' })
  scope.on('system-prompt/assemble', async (_assembly, _context, next) => withoutStrayGuidance(await next(), offered))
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
    output: TEXT_OUTPUT,
    async execute(args, { signal }) {
      if (typeof args?.question !== 'string' || !args.question.trim()) throw new Error('question must be a non-empty string')
      return ask(args.question, signal)
    },
  }
}
