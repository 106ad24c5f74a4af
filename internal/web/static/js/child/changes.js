// A child's work by file. What can be done with it is in landing.js.

import { call, childPath, Refusal } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { dotted, plural, settled } from '../lib/format.js'
import { explain, href, noteList } from '../lib/widgets.js'
import { diffView } from './diff.js'
import { landingButtons } from './landing.js'

/** @import { Content } from '../lib/dom.js' */
/** @import { Changes, Result, Turn } from '../lib/types.js' */

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {() => unknown} acted
 */
export function changesPanel(id, signal, acted) {
  const [facts, buttons, files] = [h('span', { class: 'muted' }), h('div'), h('div', { class: 'files' })]
  const [problem, outcome, notes] = [h('p', { class: 'problem', role: 'alert' }), h('div', { role: 'status' }), h('div')]
  const scope = h('select', { 'aria-label': 'Which changes', onchange: () => load() })
  const element = h('section', { class: 'card changes', hidden: true },
    h('header', {}, h('h2', {}, 'Changes'), scope, facts, buttons), problem, outcome, notes, files)
  /** @type {{child: Result, holder: Result, checkouts: number} | undefined} */
  let subject
  /** @type {{turn: number, changes: Changes} | undefined} The diff on the page, which is all that an apply may bring. */
  let seen
  let [requests, standing, writingTurns] = [0, '', 0]

  /** @param {unknown} error */
  function complain(error) {
    patch(problem, explain(error))
    problem.scrollIntoView({ block: 'nearest' })
  }

  /** @returns {Promise<boolean>} Whether another diff took the place of the one on the page. */
  async function load() {
    const [request, turn] = [++requests, Number(scope.value)]
    /** @type {Changes | undefined} */
    const changes = await call('POST', `${childPath(id)}/diff`, { turn }).catch((error) => {
      patch(problem, explain(error))
      if (error instanceof Refusal && error.status === 0) standing = '' // The next draw tries again.
    })
    if (request !== requests) return false
    const replaced = changes?.diff !== seen?.changes.diff
    if (replaced) files.replaceChildren(...diffView(changes?.diff ?? ''))
    seen = changes && { turn, changes }
    draw()
    return replaced && Boolean(changes)
  }

  /** @type {import('./landing.js').Panel['act']} */
  async function act(action, body, report) {
    if (element.ariaBusy) throw new Error('Wait for the last action to finish.')
    element.ariaBusy = 'true'
    patch(problem)
    patch(outcome)
    /** @type {Content} */
    let said
    try {
      // These take no diff's version, so the page looks for itself.
      if (['undo', 'discard'].includes(action) && hasDiff() && await load()) throw new Error('Nothing was done, since the changes are no longer those that the page showed. Look at them again.')
      said = report(await call('POST', `${childPath(id)}/${action}`, body))
    } finally {
      await acted()
      if (hasDiff()) await load()
      element.ariaBusy = null
      outcome.replaceChildren(h('div', {}, said))
      draw()
    }
    outcome.scrollIntoView({ block: 'nearest' })
  }

  /** A flow that returned no child's work has only its children's checkouts. */
  const hasDiff = () => Boolean(subject && settled(subject.child) && subject.holder.work !== 'discarded' && (subject.holder.work || subject.holder.worktree))

  function draw() {
    if (!subject) return
    const { child, holder, checkouts } = subject
    if (!hasDiff()) {
      seen = undefined
      files.replaceChildren()
    }
    element.hidden = !settled(child) || !(hasDiff() || checkouts > 0 || outcome.textContent)
    scope.hidden = !hasDiff() || writingTurns === 0 || (writingTurns === 1 && !scope.value && files.hasChildNodes())
    patch(facts, dotted(seen && (files.hasChildNodes() ? plural(files.childElementCount, 'file') : 'no files'), seen && !seen.turn && place(holder, seen.changes)),
      child.check && hasDiff() && h('span', { class: `tag ${child.check.passed ? 'done' : 'failed'}` }, child.check.passed ? 'check passed' : 'check failed'))
    const unsaid = seen?.changes.notices?.map((notice) => notice.message).filter((note) => !outcome.textContent.includes(note))
    patch(notes, origin(child, holder, checkouts), noteList(unsaid ?? []))
    // A button that is kept would act on the diff that it was made for.
    const key = [seen?.turn, seen?.changes.version, child.turn, holder.work, checkouts].join()
    patch(buttons, h('div', { class: 'actions', 'data-key': key }, landingButtons({ ...subject, seen, act, complain })))
  }

  /**
   * @param {Result} child
   * @param {Turn[]} turns
   * @param {Result[]} descendants
   */
  function show(child, turns, descendants) {
    const returned = descendants.find((other) => other.id === child.work_of)
    const holder = returned ?? { ...child, in: host(child) }
    const checkouts = child.flow ? descendants.filter((other) => other.worktree).length : 0
    subject = { child, holder, checkouts }
    const writing = returned ? [] : turns.filter((turn) => turn.changed_files?.length)
    writingTurns = writing.length
    patch(scope, h('option', { value: '' }, holder.worktree ? 'Not in your files' : 'All turns'),
      writing.map(({ turn }) => h('option', { value: turn, 'data-key': turn }, `Turn ${turn}`)))
    const now = [child.turn, settled(child), holder.id, holder.turn, holder.state, holder.work].join()
    if (now !== standing && !element.ariaBusy) {
      patch(outcome)
      patch(problem)
      scope.value = ''
      if (hasDiff()) load()
    }
    standing = now
    draw()
  }

  // Files are edited by hand in other windows.
  addEventListener('focus', async () => {
    if (hasDiff() && !element.ariaBusy && await load()) patch(outcome, h('p', { class: 'callout asking' }, 'The files changed while you were away. This is the new diff.'))
  }, { signal })
  return { element, show }
}

/**
 * Returns the child in whose checkout this one works. One that has none of its own, and is outside its project, shares its parent's.
 * @param {Result} child
 */
function host(child) {
  const elsewhere = !child.worktree && child.work !== 'discarded' && !child.cwd.startsWith(child.project ?? '')
  return child.in ?? (elsewhere ? child.parent : undefined)
}

/**
 * Says where the work is now.
 * @param {Result} holder
 * @param {Changes} changes
 */
function place({ work, in: host }, { diff, branch }) {
  if (work === 'applied') return diff ? `on ${branch ? `the branch ${branch}` : 'a branch'}, not in your files` : 'applied'
  if (work === 'in_place') return dotted(host ? 'made in another’s checkout' : 'made in your files', branch && `put on the branch ${branch}`)
  return work === 'undone' ? 'taken back' : dotted(diff && 'not applied', branch && `last put on the branch ${branch}`)
}

/**
 * Says whose checkout holds the work, if not the child's own.
 * @param {Result} child
 * @param {Result} holder
 * @param {number} checkouts
 */
function origin(child, holder, checkouts) {
  const link = (/** @type {string} */ id) => h('a', { href: href('children', id) }, id)
  const note = (/** @type {Content[]} */ ...content) => h('p', { class: 'muted' }, ...content)
  if (holder.in) return note('These are part of the checkout of ', link(holder.in), '. Apply or commit them from its page.')
  if (holder.work === 'discarded') return undefined
  if (holder.id !== child.id) return note('The flow returned the work of ', link(holder.id), ` (${holder.agent}).`)
  return checkouts > 0 && !holder.worktree && note(`Its children have ${plural(checkouts, 'checkout')}. Open a child to review its work.`)
}
