// What happened within a turn. Tool calls, thoughts and narration are folded
// away; questions, replies and what the agent is writing now are not.

import { h } from '../lib/dom.js'
import { plural } from '../lib/format.js'

/** @import { LogEvent } from '../lib/types.js' */

/** Makes a log that only grows: an event costs the same however many came before. */
export function activityLog() {
  const element = h('div', { class: 'activity' })
  /** @type {Map<string | undefined, HTMLDetailsElement>} */
  const calls = new Map()
  /** @type {{element: HTMLElement, title: HTMLElement, calls: number} | undefined} */
  let fold
  /** @type {{kind: string, element: HTMLElement} | undefined} The text or thought being written. */
  let prose
  let messages = 0

  function openFold() {
    if (!fold) {
      const title = h('summary', {}, 'Notes')
      fold = { title, element: element.appendChild(h('details', { class: 'fold' }, title)), calls: 0 }
    }
    return fold
  }

  /** Text that something else follows was narration, not the answer. */
  function endProse() {
    if (prose?.kind === 'text') {
      prose.element.className = 'said'
      openFold().element.append(prose.element)
    }
    prose = undefined
  }

  /** @param {LogEvent} event */
  function write({ kind, text = '' }) {
    if (prose?.kind !== kind) {
      endProse()
      const parent = kind === 'text' ? element : openFold().element
      prose = { kind, element: parent.appendChild(h('p', { class: kind === 'text' ? 'said writing' : 'said thought' })) }
    }
    prose.element.append(text)
  }

  /** @param {LogEvent} event */
  function call(event) {
    endProse()
    const into = openFold()
    const summary = h('summary', {}, h('strong', {}, event.tool), h('span', { class: 'clip' }, event.text))
    calls.set(event.call_id, into.element.appendChild(h('details', { class: 'call' }, summary, h('pre', {}, event.text))))
    into.title.textContent = plural(++into.calls, 'tool call')
  }

  /** @param {LogEvent} event */
  function result(event) {
    const shown = calls.get(event.call_id)
    const rest = event.text_path ? `\n\nAll of it is in ${event.text_path}` : ''
    shown?.classList.toggle('failed', Boolean(event.failed))
    shown?.append(h('pre', {}, (event.text || '(no output)') + rest))
  }

  /** @param {HTMLElement} line */
  function unfolded(line) {
    if (prose?.kind === 'text') prose.element.className = 'said'
    prose = fold = undefined
    element.append(line)
  }

  /** @param {LogEvent} event */
  function add(event) {
    switch (event.kind) {
      case 'text':
      case 'thought':
        return write(event)
      case 'tool_call':
        return call(event)
      case 'tool_result':
        return result(event)
      case 'retry':
        endProse()
        return openFold().element.append(h('p', { class: 'said thought' }, `Trying again: ${event.error?.message}`))
      case 'step':
        endProse()
        return openFold().element.append(h('p', { class: 'said' }, event.text))
      case 'question':
        return unfolded(h('p', { class: 'callout asking said' }, event.text))
      case 'message':
        // The first is the turn's own message, which its panel shows.
        if (messages++ > 0) unfolded(h('div', { class: 'message said' }, event.text))
    }
  }

  /**
   * Takes what the answer repeats out of the text that was written last. The
   * rest stays, such as a report that a steer came in the middle of.
   * @param {string} answer
   */
  function settle(answer) {
    if (prose?.kind !== 'text') return
    const written = prose.element.textContent.trim()
    const bare = (/** @type {string} */ text) => text.replace(/\s+/g, '')
    const rest = written.endsWith(answer.trim()) ? written.slice(0, written.length - answer.trim().length) : written
    prose.element.hidden = rest === '' || bare(answer).includes(bare(rest))
    if (rest !== written && !prose.element.hidden) prose.element.textContent = rest
  }
  return { element, add, settle }
}
