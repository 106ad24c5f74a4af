// The ways to land a child's work, or take it back.

import { h } from '../lib/dom.js'
import { field, input } from '../lib/fields.js'
import { label, plural, tilde } from '../lib/format.js'
import { dialog } from '../lib/forms.js'
import { button, fileList, noteList, stateIcon } from '../lib/widgets.js'
import { sendButton } from './actions.js'

/** @import { Content } from '../lib/dom.js' */
/** @import { Changes, Result } from '../lib/types.js' */

/**
 * @typedef {object} Panel What the page shows of a child's work.
 * @property {Result} child
 * @property {Result} holder The child that has the work: for a flow, the one that it returned.
 * @property {number} checkouts How many checkouts a flow's children have.
 * @property {{turn: number, changes: Changes}} [seen] The diff, of one turn or else of the whole.
 * @property {(action: string, body: object, report: (done: Changes) => Content) => Promise<void>} act
 * @property {(error: unknown) => void} complain
 */

/** @param {Panel} panel */
export function landingButtons(panel) {
  const { child, holder, checkouts, seen } = panel
  const [own, changed] = [Boolean(holder.worktree), Boolean(seen?.changes.diff)]
  if (seen?.turn) return [!own && holder.work === 'in_place' && button(`Undo turn ${seen.turn}`, () => undo(panel))]
  // Work that no diff holds, such as an ignored file, stays unapplied after an apply.
  const inFiles = seen && !changed && (holder.work === 'applied' || holder.work === 'unapplied')
  const canCommit = (changed || inFiles) && !holder.in
  return [
    (own || checkouts > 0) && button('Discard', () => discard(panel), 'danger'),
    own && seen && button('Sync', () => sync(panel)),
    (inFiles || (seen && holder.work === 'in_place')) && button('Undo', () => undo(panel)),
    holder.work === 'undone' && button('Redo', () => redo(panel)),
    canCommit && button('Commit…', () => commit(panel, false)),
    canCommit && button('Branch…', () => commit(panel, true)),
    own && changed && button('Apply', () => apply(panel), holder.work === 'applied' || child.state !== 'done' ? undefined : 'primary'),
  ]
}

/**
 * Warns of work that is about to land although its turn was not done.
 * @param {Result} child
 */
function warning({ state, check }) {
  if (state === 'done') return undefined
  const why = check && !check.passed ? ['Its check, ', h('code', {}, check.command), ', fails.'] : `Its last turn ${state === 'failed' ? 'failed' : 'was stopped'}, so the work may be unfinished.`
  return h('p', { class: 'callout failed' }, why)
}

/** @param {Panel} panel */
function apply({ child, seen, act, complain }) {
  const send = () => act('apply', { version: seen?.changes.version }, (done) => report(`Applied the changes to ${folder(done)}. Nothing was committed.`, done))
  if (child.state === 'done') send().catch(complain)
  else dialog({ title: 'Apply unfinished work?', verb: 'Apply anyway', fields: warning(child), action: send })
}

/**
 * @param {Panel} panel
 * @param {boolean} toBranch Whether to commit to another branch than the current one.
 */
function commit({ child, seen, act }, toBranch) {
  const explanation = toBranch
    ? 'The branch is created or added to. Your files and your current branch stay as they are.'
    : 'The commits go on your current branch, and their changes into your files. Your own uncommitted work stays out of them.'
  dialog({
    title: toBranch ? 'Put the work on a branch' : 'Commit the work',
    verb: toBranch ? 'Put on the branch' : 'Commit',
    draft: `${toBranch ? 'branch' : 'commit'} ${child.id}`,
    fields: [
      warning(child),
      h('p', { class: 'muted' }, explanation),
      toBranch && field('Branch', input('branch', branchName(child), { required: true, pattern: '.*\\S.*' })),
      field('Commit message', h('textarea', { name: 'message', rows: 3, placeholder: 'From its task and its answer' }), 'Commits that the child made keep their own.'),
    ],
    action: ({ values }) => act('apply', { ...values, commit: !toBranch, version: seen?.changes.version }, (done) => {
      const where = done.branch ? ['the branch ', h('code', {}, done.branch)] : ['the current branch']
      return report(done.commits?.length ? [`Put ${plural(done.commits.length, 'commit')} on `, ...where, ` in ${folder(done)}.`] : ['There was nothing new for ', ...where, '.'], done)
    }),
  })
}

/** @param {Result} child */
function branchName(child) {
  return label(child).toLowerCase().match(/[\p{L}\p{N}]+/gu)?.slice(0, 5).join('-') ?? child.id
}

/** @param {Panel} panel */
function sync({ child, holder, act, complain }) {
  return act('sync', {}, (done) => {
    if (done.conflicts?.length) {
      const request = `Resolve the merge conflicts in: ${done.conflicts.join(', ')}`
      return report([`These files now have conflicts in the worktree, ${folder(done)}. Resolve them there, or leave it to the child:`, fileList(done.conflicts)], done,
        sendButton('Have it resolve them', holder, request))
    }
    if (!done.changed_files?.length) return report('The worktree was up to date.', done)
    return report([`Merged your changes into the worktree.${child.check ? ' The check has not run on the result.' : ''}`, fileList(done.changed_files)], done)
  }).catch(complain)
}

/**
 * @param {Panel} panel
 * @param {string[]} [include] Files to revert although someone else may have changed them.
 * @returns {Promise<void>}
 */
function undo(panel, include) {
  const { seen, act, complain } = panel
  return act('undo', { turn: seen?.turn, include }, (done) => {
    const reverted = done.changed_files ?? []
    const skipped = seen?.changes.changed_files?.filter((file) => !reverted.includes(file)) ?? []
    return report(reverted.length > 0 ? [`Took back the changes in ${folder(done)}:`, fileList(reverted)] : 'No file was changed.', done, [
      reverted.length > 0 && button('Redo', () => redo(panel)),
      !include && skipped.length > 0 && done.notices && button('Undo the skipped files too', () => undo(panel, skipped)),
    ])
  }).catch(complain)
}

/** @param {Panel} panel */
function redo({ act, complain }) {
  return act('undo', { redo: true }, (done) => report([`Brought the changes back in ${folder(done)}:`, fileList(done.changed_files ?? [])], done)).catch(complain)
}

/** @param {Panel} panel */
function discard({ child, act }) {
  const consequence = child.flow
    ? 'This deletes every checkout of the flow and its children, with every change that has not been applied.'
    : 'This deletes the child’s checkout, with every change that has not been applied. The conversation can then be read and forked, but not continued.'
  dialog({
    title: child.flow ? 'Discard the flow’s worktrees?' : 'Discard the worktree?',
    verb: 'Discard',
    tone: 'danger',
    fields: h('p', {}, consequence),
    action: () => act('discard', {}, (done) => report(child.flow ? 'Discarded the worktrees.' : 'Discarded the worktree.', done)),
  })
}

/** @param {Changes} done */
function folder(done) {
  return tilde(done.folder ?? 'your files')
}

/**
 * @param {Content} summary
 * @param {Changes} done
 * @param {Content} [next] What the user may want to do now.
 */
function report(summary, done, next) {
  return h('div', { class: 'report' }, stateIcon(done.conflicts?.length ? 'asking' : 'done'), h('div', {},
    h('p', {}, summary),
    done.commits?.map((made) => h('p', { class: 'muted' }, h('code', {}, made.id.slice(0, 8)), ` ${made.subject}`)),
    noteList(done.notices?.map((notice) => notice.message) ?? []),
    h('div', { class: 'actions' }, next)))
}
