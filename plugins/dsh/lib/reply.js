// A tool's answer, as legate's server gives it.

import { textOf } from './session.js'

/**
 * @typedef {object} Reply
 * @property {string} text What the model reads.
 * @property {boolean} failed
 * @property {API.Result[]} turns The turns that it describes.
 * @property {API.Parts[]} parts The text of each of those turns, before it was joined.
 */

/**
 * @param {API.ToolResult} result
 * @returns {Reply}
 */
export function readReply({ content, isError, structuredContent: facts = {}, _meta }) {
  const turns = facts.results ?? (facts.state ? [facts] : [])
  return { text: textOf(content), failed: isError === true, turns, parts: _meta?.legate.parts ?? [] }
}

/**
 * Rewords the reply about one turn with other advice on what to do next.
 * @param {Reply} reply
 * @param {string} next
 * @returns {Reply}
 */
export function withNext(reply, next) {
  const [{ facts, answer }] = reply.parts
  // As on the server, what follows a line break is indented, so that it cannot pass for a fact.
  const text = `${facts}\nnext: ${next.replaceAll('\n', '\n  ')}`
  return { ...reply, text: answer ? `${text}\n\n${answer}` : text }
}

/**
 * Whether a turn is queued or running. One that asks waits for its parent.
 * @param {API.Result} turn
 */
export function isActive({ state }) {
  return state === 'queued' || state === 'running'
}
