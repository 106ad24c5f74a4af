// Small pieces that several pages show.

import { Refusal } from './api.js'
import { h, svg } from './dom.js'
import { capital } from './format.js'

/** @import { Content } from './dom.js' */
/** @import { State } from './types.js' */

/** Each state has a shape of its own, so that colour is never the only sign. */
const marks = {
  queued: 'M8 4.8V8l2 1.4',
  running: 'M8 1.5A6.5 6.5 0 0 1 14.5 8',
  asking: 'M6.2 6.3A1.8 1.8 0 1 1 8 8.2v.6M8 11.2v.1',
  done: 'M5.2 8.3l1.9 1.9 3.7-4.2',
  failed: 'M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  stopped: 'M6.3 6.3h3.4v3.4H6.3z',
}

/**
 * @param {State} state
 * @param {string} meaning
 */
export function stateIcon(state, meaning = state) {
  const mark = svg('svg', { viewBox: '0 0 16 16' }, svg('circle', { cx: 8, cy: 8, r: 6.5 }), svg('path', { d: marks[state] }))
  return h('span', { class: `icon ${state}`, role: 'img', 'aria-label': meaning, title: capital(meaning) }, mark)
}

/** @param {string} permission */
export function permissionTag(permission) {
  return h('span', { class: `tag ${permission}` }, permission)
}

/**
 * Shows a message whose `quoted` parts are commands.
 * @param {string} message
 */
export function withCode(message) {
  return message.split('`').map((part, i) => (i % 2 ? h('code', {}, part) : part))
}

/**
 * Shows an error. One that says that the daemon does not answer is removed when it does again.
 * @param {unknown} error
 */
export function explain(error) {
  return h('span', { class: error instanceof Refusal && error.status === 0 && 'offline' }, withCode(error instanceof Error ? error.message : String(error)))
}

/** @param {string[]} notes */
export function noteList(notes) {
  return notes.length > 0 && h('ul', { class: 'callout' }, notes.map((note) => h('li', { class: 'said' }, withCode(note))))
}

/**
 * @param {string[]} names
 * @param {string} [title]
 */
export function fileList(names, title) {
  const most = 30
  return h('span', { class: 'changed' }, title, names.slice(0, most).map((name) => h('code', {}, name)), names.length > most && `and ${names.length - most} more`)
}

/**
 * @param {string} title
 * @param {() => unknown} onclick
 * @param {string} [tone]
 */
export function button(title, onclick, tone) {
  return h('button', { type: 'button', class: tone, 'data-key': title, onclick }, title)
}

/**
 * Fills a place that has nothing to show.
 * @param {string} title
 * @param {Content} advice
 * @param {Content} [action]
 */
export function empty(title, advice, action) {
  return h('div', { class: 'empty' }, h('h2', {}, title), h('p', {}, advice), action)
}

/**
 * @param {string} page
 * @param {string} subject
 */
export function href(page, subject) {
  return `#/${page}/${encodeURIComponent(subject)}`
}

/**
 * Says for a moment that something worked, or for longer why it did not.
 * @param {Content} message
 * @param {'done' | 'failed'} state
 */
export function toast(message, state = 'done') {
  document.querySelector('.toast')?.remove()
  const note = h('div', { class: 'toast', role: 'alert' }, stateIcon(state), h('span', {}, message))
  document.body.append(note)
  setTimeout(() => note.remove(), state === 'done' ? 4000 : 12000)
}

/** @param {unknown} error */
export function toastError(error) {
  toast(explain(error), 'failed')
}
