// A child's work by file, and the ways to land it or take it back.

import { call, childPath, Refusal } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { dotted, plural, settled } from '../lib/format.js'
import { dialog } from '../lib/forms.js'
import { button, explain, href, noteList, stateIcon } from '../lib/widgets.js'
import { diffView } from './diff.js'

/** @import { Changes, Result, Turn } from '../lib/types.js' */

const places = { unapplied: 'not applied', applied: 'applied', in_place: 'made in your files', undone: 'taken back', discarded: '' }

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {() => unknown} acted
 */
export function changesPanel(id, signal, acted) {
  const [facts, buttons, files] = [h('span', { class: 'muted' }), h('div', { class: 'actions' }), h('div', { class: 'files' })]
  const [problem, outcome, notes] = [h('p', { class: 'problem', role: 'alert' }), h('div', { role: 'status' }), h('div')]
  const scope = h('select', { 'aria-label': 'Which changes', onchange: () => load() })
  const element = h('section', { class: 'card changes', hidden: true }, h('header', {}, h('h2', {}, 'Changes'), scope, facts, buttons), problem, outcome, notes, files)
  const complain = (/** @type {unknown} */ error) => patch(problem, explain(error))
  /** @type {Result | undefined} */
  let child
  /** @type {Changes | undefined} The diff on the page, which is all that an apply may bring. */
  let seen
  let [requests, standing] = [0, '']

  async function load() {
    const request = ++requests
    /** @type {Changes | undefined} */
    const fresh = await call('POST', `${childPath(id)}/diff`, { turn: Number(scope.value) }).catch((error) => {
      complain(error)
      if (error instanceof Refusal && error.status === 0) standing = '' // The next draw tries again.
    })
    if (request !== requests) return
    if (fresh?.diff !== seen?.diff) files.replaceChildren(...(fresh ? diffView(fresh.diff ?? '') : []))
    seen = fresh
    draw()
  }

  /**
   * @param {string} action
   * @param {object} body
   * @param {(done: Changes) => string} say
   */
  async function act(action, body, say) {
    if (element.ariaBusy) return
    element.ariaBusy = 'true'
    patch(problem)
    patch(outcome)
    try {
      /** @type {Changes} */
      const done = await call('POST', `${childPath(id)}/${action}`, body)
      patch(outcome, report(say(done), done))
    } finally {
      await acted()
      if (!element.hidden) await load()
      element.ariaBusy = null
    }
  }

  const count = (/** @type {Changes} */ changes) => plural(changes.changed_files?.length ?? 0, 'file')
  const apply = () => act('apply', { version: seen?.version }, (done) => `Applied the changes to ${count(done)}.`).catch(complain)

  function confirmDiscard() {
    dialog({
      title: 'Discard the worktree?',
      verb: 'Discard',
      tone: 'danger',
      fields: h('p', {}, 'This deletes the child’s checkout, with every change that has not been applied. The conversation can then be read, but not continued.'),
      action: () => act('discard', {}, () => 'Discarded the worktree.'),
    })
  }

  function draw() {
    if (!child) return
    const { work, check } = child
    const worktree = Boolean(child.worktree) || work === 'unapplied' // A flow's work is in a checkout of one of its children.
    const [whole, changed] = [!scope.value, Boolean(seen?.changed_files?.length)]
    patch(facts, dotted(seen && (changed ? count(seen) : 'none to apply'), work && places[work], check && (check.passed ? 'check passed' : 'check failed')))
    patch(notes, noteList(seen?.notices?.map((notice) => notice.message) ?? []),
      child.in && h('p', { class: 'callout' }, 'These are part of ', h('a', { href: href('children', child.in) }, 'another child’s checkout'), ', and are applied there.'))
    patch(buttons,
      whole && worktree && button('Discard', confirmDiscard),
      whole && changed && worktree && button('Apply', apply, 'primary'))
  }

  /**
   * @param {Result} current
   * @param {Turn[]} turns
   */
  function show(current, turns) {
    child = current
    element.hidden = !settled(current) || !current.worktree || current.work === 'discarded'
    const writing = turns.filter((turn) => turn.changed_files?.length)
    scope.hidden = true
    patch(scope, h('option', { value: '' }, 'All turns'), writing.map(({ turn }) => h('option', { value: turn, 'data-key': turn }, `Turn ${turn}`)))
    const now = [current.turn, current.work, element.hidden].join()
    if (now !== standing && !element.ariaBusy) {
      patch(outcome)
      patch(problem)
      if (!element.hidden) load()
    }
    standing = now
    draw()
  }

  // Files are edited by hand in other windows.
  addEventListener('focus', () => element.hidden || element.ariaBusy || load(), { signal })
  return { element, show }
}

/**
 * @param {string} summary
 * @param {Changes} done
 */
function report(summary, done) {
  return h('div', { class: 'report' }, stateIcon(done.conflicts?.length ? 'asking' : 'done'), h('div', {},
    h('p', {}, summary),
    done.commits?.map((made) => h('p', { class: 'muted' }, h('code', {}, made.id.slice(0, 8)), ` ${made.subject}`)),
    noteList(done.notices?.map((notice) => notice.message) ?? [])))
}
