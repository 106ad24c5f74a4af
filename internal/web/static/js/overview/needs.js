// What waits for the user: questions, then failures, turns to resume, and work to review.

import { canResume, resumeButton } from '../child/actions.js'
import { call, childPath } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { basename, dotted, label, moment, plural, settled } from '../lib/format.js'
import { keepCurrent, pageSize } from '../lib/live.js'
import { button, href, stateIcon, withCode } from '../lib/widgets.js'

/** @import { Result, Status } from '../lib/types.js' */
/** @typedef {Result & {note?: string}} Need */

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
  /** @type {Need[]} */
  let found = []
  let [unfolded, partial] = [false, false]

  const waiting = () => {
    const seen = new Set(dismissed())
    return found.filter((child) => child.work === 'unapplied' || !seen.has(turnName(child)))
  }

  function draw() {
    const rows = waiting()
    const shown = unfolded ? rows : rows.slice(0, foldedRows)
    patch(more, shown.length < rows.length && button(`Show ${rows.length - shown.length} more`, unfold, 'link'),
      unfolded && partial && h('span', { class: 'muted' }, 'Search by state to find older ones.'))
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
    ({ found, partial } = await loadNeeds(project))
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
 * Loads the recent failures and the unapplied work, the latest first. The failure of a
 * child's own child is its parent's to handle, and so is its work while that parent runs.
 * @param {string} project
 */
async function loadNeeds(project) {
  const since = new Date(Date.now() - failureDays * 24 * 3600 * 1000).toISOString()
  /** @type {(filter: Record<string, string>) => Promise<Status>} */
  const list = (filter) => call('GET', `/children?${new URLSearchParams({ all: '1', project, limit: String(pageSize), ...filter })}`)
  const [failed, unapplied] = await Promise.all([list({ state: 'failed', since, top_level: 'true' }), list({ state: 'done,failed,stopped', unapplied: 'true' })])
  const families = Map.groupBy(unapplied.children, (child) => child.parent ?? '')
  const work = await Promise.all([...families].map(([parent, children]) => (parent ? leftBy(parent, children) : children)))
  /** @type {Need[]} */
  const all = [...failed.children.filter((child) => child.work !== 'discarded'), ...work.flat()]
  const found = [...new Map(all.map((child) => [child.id, child])).values()].sort((a, b) => Date.parse(b.ended_at ?? '') - Date.parse(a.ended_at ?? ''))
  return { found, partial: Boolean(failed.cursor || unapplied.cursor) }
}

/**
 * Returns the rows for the work that a parent's children hold. A flow stands for
 * all of its own, since only its page says which of them it chose.
 * @param {string} id
 * @param {Result[]} children
 * @returns {Promise<Need[]>}
 */
async function leftBy(id, children) {
  /** @type {Result} */
  const parent = await call('GET', childPath(id))
  if (!settled(parent)) return []
  if (!parent.flow) return children.map((child) => ({ ...child, note: `Changes left by ${label(parent)}` }))
  return [parent.work === 'unapplied' ? parent : { ...parent, work: 'unapplied', note: `${plural(children.length, 'checkout')} to review or discard` }]
}

/**
 * @param {Need} child
 * @param {() => void} dismiss
 */
function row(child, dismiss) {
  const page = href('children', child.id)
  const unapplied = child.work === 'unapplied'
  const why = child.state === 'failed' ? child.error?.message.split('\n')[0] : child.note ?? dotted('Changes to review', child.check?.passed && 'check passed')
  return h('li', { class: child.state, 'data-key': turnName(child) },
    stateIcon(child.state),
    h('a', { href: page },
      h('span', { class: 'title clip' }, label(child)),
      h('span', { class: 'muted clip' }, withCode(dotted(basename(child.project ?? child.cwd), child.ended_at && moment(child.ended_at), why)))),
    h('div', { class: 'actions' },
      canResume(child) && resumeButton(child),
      unapplied ? h('a', { class: 'button', href: page }, 'Review') : button('Dismiss', dismiss)))
}
