// What only DSH knows about a tool call.

import { eventsOf, isPluginSource } from './compat.js'
import { completedTurns, inPlanMode, isSubagent, textOf, underReview } from './session.js'

/** legate's permission for each of DSH's sandbox modes. */
const PERMISSIONS = new Map([
  ['read-only', 'readonly'],
  ['workspace-write', 'workspace'],
  ['danger-full-access', 'full'],
])

/** @param {string} permission */
export function sandboxModeOf(permission) {
  return [...PERMISSIONS].find(([, known]) => known === permission)?.[0] ?? 'read-only'
}

/**
 * Describes the caller for `_meta.legate`.
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 * @param {DSH.Agent} agent
 */
export function describeCaller(ctx, legate, agent) {
  const { mode, workspaceRoot } = ctx.sandboxPolicy.resolve({ session: agent.session })
  let ceiling = 'readonly'
  try {
    if (!planning(ctx, agent)) ceiling = PERMISSIONS.get(mode) ?? 'readonly'
    // A child's calls are not reviewed, so it gets a sandbox in place of the review.
    if (ceiling === 'full' && underReview(eventsOf(agent.session))) ceiling = 'workspace'
  } catch (error) {
    legate.warn('children are readonly, since plan mode cannot be told', error)
  }
  return { conversation: agent.id, cwd: workspaceRoot, ceiling }
}

/**
 * DSH's own sub-agents do not inherit plan mode, so their ancestors count too.
 * @param {DSH.Context} ctx
 * @param {DSH.Agent} agent
 * @returns {boolean}
 */
function planning(ctx, agent) {
  if (inPlanMode(eventsOf(agent.session))) return true
  const parent = isSubagent(agent) ? ctx.agents.get(agent.session.header.parentSession ?? '') : undefined
  return parent !== undefined && planning(ctx, parent)
}

/**
 * What was asked and answered in each completed turn, for a fork into an outside agent.
 * @param {DSH.Agent} agent
 */
export function history(agent) {
  const exchanges = []
  let messages = []
  let answer = ''
  for (const { type, data } of completedTurns(eventsOf(agent.session))) {
    if (type === 'user/message' && (data.source.kind === 'user' || isPluginSource(data.source))) {
      messages.push(textOf(data.content))
    } else if (type === 'assistant/message') {
      answer = textOf(data.message.content) || answer
    } else if (type === 'turn/end') {
      if (messages.length > 0 || answer) exchanges.push({ message: messages.join('\n\n'), answer })
      messages = []
      answer = ''
    }
  }
  return exchanges
}
