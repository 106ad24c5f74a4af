// What waits for the user: questions, then failures, turns to resume, and work to review.

import { canResume, resumeButton } from '../child/actions.js'
import { call } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { basename, dotted, label, moment, settled } from '../lib/format.js'
import { keepCurrent, live, pageSize } from '../lib/live.js'
import { button, href, stateIcon, withCode } from '../lib/widgets.js'

/** @import { Result, Status } from '../lib/types.js' */

const failureDays = 7
const foldedRows = 5
const dismissedName = 'legate-dismissed'

/** @returns {string[]} The failed turns that the user has seen enough of. */
const dismissed = () => JSON.parse(localStorage.getItem(dismissedName) ?? '[]')
const turnName = (/** @type {Result} */ child) => `${child.id} ${child.turn}`

/**
 * @param {HTMLElement} questions
 * @param {string} project
 * @param {AbortSignal} signal
 * @param {() => void} changed
 */
export function needsList(questions, project, signal, changed) {
  const [more, list] = [h('span'), h('ul')]
  const element = h('section', { class: 'card needs' }, h('header', {}, h('h2', {}, 'Needs you'), more), questions, list)
  /** @type {Result[]} */
  let found = []
  let [unfolded, partial] = [false, false]

  const waiting = () => {
    const seen = new Set(dismissed())
    // Work below a parent that is still at it is that parent's to land.
    const working = new Set(live.status?.children.filter((child) => !settled(child)).map((child) => child.id))
    return found.filter((child) => (child.work === 'unapplied' ? !working.has(child.parent ?? '') : !seen.has(turnName(child))))
  }

  function draw() {
    const rows = waiting()
    const shown = unfolded ? rows : rows.slice(0, foldedRows)
    patch(more, shown.length < rows.length && button(`Show ${rows.length - shown.length} more`, unfold, 'link'))
    patch(list, shown.map((child) => row(child, () => dismiss(child))))
    changed()
  }

  function unfold() {
    unfolded = true
    draw()
  }

  /** @param {Result} child */
  function dismiss(child) {
    localStorage.setItem(dismissedName, JSON.stringify([...dismissed(), turnName(child)]))
    draw()
  }

  keepCurrent(signal, async () => {
    const since = new Date(Date.now() - failureDays * 24 * 3600 * 1000).toISOString()
    /** @type {(filter: Record<string, string>) => Promise<Status>} */
    const list = (filter) => call('GET', `/children?${new URLSearchParams({ all: '1', project, limit: String(pageSize), ...filter })}`)
    const lists = await Promise.all([list({ state: 'failed', since }), list({ state: 'done,failed,stopped', unapplied: 'true' })])
    const byId = new Map(lists.flatMap((status) => status.children).map((child) => [child.id, child]))
    // The failure of a child's own child is its parent's to handle.
    found = [...byId.values()].filter((child) => child.work === 'unapplied' || (child.state === 'failed' && !child.parent && child.work !== 'discarded'))
      .sort((a, b) => Date.parse(b.ended_at ?? '') - Date.parse(a.ended_at ?? ''))
    partial = lists.some((status) => status.cursor)
    draw()
  })

  function counts() {
    const rows = waiting()
    const failed = rows.filter((child) => child.state === 'failed').length
    return { failed, unapplied: rows.length - failed, partial }
  }
  return { element, counts }
}

/**
 * @param {Result} child
 * @param {() => void} dismiss
 */
function row(child, dismiss) {
  const page = href('children', child.id)
  const unapplied = child.work === 'unapplied'
  const why = child.state === 'failed' ? child.error?.message.split('\n')[0] : dotted('Changes to review', child.check?.passed && 'check passed', child.parent && `by ${child.agent}, for ${child.parent}`)
  return h('li', { class: child.state, 'data-key': turnName(child) },
    stateIcon(child.state),
    h('a', { href: page },
      h('span', { class: 'title clip' }, label(child)),
      h('span', { class: 'muted clip' }, withCode(dotted(basename(child.project ?? child.cwd), child.ended_at && moment(child.ended_at), why)))),
    h('div', { class: 'actions' },
      canResume(child) && resumeButton(child),
      unapplied ? h('a', { class: 'button', href: page }, 'Review') : button('Dismiss', dismiss)))
}
