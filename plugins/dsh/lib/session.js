// Reading and writing DSH's conversations.

import { randomUUID } from 'node:crypto'

/** @type {DSH.Tool['output']} That of a tool which returns a string. */
export const TEXT_OUTPUT = { schema: { type: 'string' }, render: (_args, text) => blocks(text) }

/**
 * The events up to the end of the last completed turn.
 * @param {readonly DSH.Event[]} events
 */
export function completedTurns(events) {
  return events.slice(0, events.findLastIndex((event) => event.type === 'turn/end') + 1)
}

/** @param {readonly DSH.Event[]} events */
export function inPlanMode(events) {
  return events.findLast((event) => event.type === 'plan/mode')?.data.active === true
}

/**
 * Whether DSH's "Auto review" is on: there is no sandbox, and a model reviews each call.
 * @param {readonly DSH.Event[]} events
 */
export function underReview(events) {
  return events.findLast((event) => event.type === 'permission/preset')?.data.preset === 'auto'
}

/** @param {DSH.Agent} agent */
export function isSubagent(agent) {
  return agent.session.header.origin === 'subagent'
}

/**
 * @param {string} text
 * @returns {DSH.Block[]}
 */
export function blocks(text) {
  return [{ type: 'text', text }]
}

/** @param {readonly DSH.Block[]} content */
export function textOf(content) {
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('')
}

/**
 * @param {string} text
 * @param {DSH.Message['source']} source
 * @returns {DSH.Message}
 */
export function userMessage(text, source) {
  return { id: randomUUID(), role: 'user', content: blocks(text), source }
}

/**
 * The start of a text, on one line.
 * @param {unknown} text
 */
export function oneLine(text, limit = 80) {
  const line = Array.from(String(text ?? '').trim().slice(0, limit * 8).replace(/\s+/g, ' '))
  return line.length > limit ? `${line.slice(0, limit - 1).join('')}…` : line.join('')
}

/**
 * Fills in a section that the plugin has registered. The text stays text: DSH expands `{{x}}` in a section, but not in a variable.
 * @param {DSH.Assembly} assembly
 * @param {string} name
 * @param {string} text
 * @returns {DSH.Assembly}
 */
export function withSection(assembly, name, text) {
  if (!text) return assembly
  return {
    ...assembly,
    sections: assembly.sections.map((section) => (section.name === `legate:${name}` ? { ...section, text: `{{legate_${name}}}` } : section)),
    variables: { ...assembly.variables, [`legate_${name}`]: text },
  }
}

/** @type {Record<string, string>} The sections that are not named after a tool. */
const SECTION_TOOLS = { 'tool:goal': 'get_goal', 'tool:jobs': 'job_output', 'tool:pty': 'terminal_open' }

/**
 * Empties the guidance for tools that are not on offer. A fork would keep a section that is only left out.
 * @param {DSH.Assembly} assembly
 * @param {Set<string>} offered
 * @returns {DSH.Assembly}
 */
export function withoutStrayGuidance(assembly, offered) {
  /** @param {string} name */
  const stray = (name) => name.startsWith('tool:') && !offered.has(SECTION_TOOLS[name] ?? name.slice('tool:'.length))
  return { ...assembly, sections: assembly.sections.map((section) => (stray(section.name) ? { ...section, text: '' } : section)) }
}
