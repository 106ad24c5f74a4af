// Ways to go on with a child, other than typing in its message box.

import { call, childPath } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { addOptions, checkbox, field, input, select, timeoutField } from '../lib/fields.js'
import { label } from '../lib/format.js'
import { dialog, settingsOf } from '../lib/forms.js'
import { refresh } from '../lib/live.js'
import { button, href, toastError } from '../lib/widgets.js'
import { usableAgents } from '../task.js'

/** @import { Content } from '../lib/dom.js' */
/** @import { Result } from '../lib/types.js' */

const carryOn = 'Carry on with the task.'

/** @param {Result} turn */
export function canResume(turn) {
  const endedEarly = turn.state === 'stopped' || (turn.state === 'failed' && (turn.flow || turn.error?.code === 'TIMEOUT'))
  return Boolean(turn.resumable || endedEarly) && turn.work !== 'discarded'
}

/**
 * @param {Result} turn
 * @param {string} [tone]
 */
export function resumeButton(turn, tone) {
  return button('Resume', () => call('POST', `${childPath(turn.id)}/resume`, {}).then(refresh, toastError), tone)
}

/**
 * Makes a button that sends a ready message as the turn after this one, once however often it is pressed.
 * @param {string} title
 * @param {Result} turn
 * @param {string} message
 * @param {string} [tone]
 */
export function sendButton(title, turn, message, tone) {
  const key = `${turn.id} ${turn.turn} ${title}`
  return button(title, () => call('POST', `${childPath(turn.id)}/turns`, { message, queue: true, key }).then(refresh, toastError), tone)
}

/**
 * Opens a dialog for a message that also changes some of the child's settings.
 * @param {Result} turn
 * @param {string} title
 * @param {Content[]} fields
 */
function sendWith(turn, title, ...fields) {
  dialog({
    title,
    verb: 'Send',
    draft: `${title} ${turn.id}`,
    fields: [...fields.flat(), field('Message', h('textarea', { name: 'message', rows: 3, required: true }, carryOn))],
    async action({ values, key }) {
      const unchecked = values.no_check === 'true' ? { no_check: true, check: undefined } : { no_check: undefined }
      await call('POST', `${childPath(turn.id)}/turns`, { ...settingsOf(values), ...unchecked, queue: true, key })
      refresh()
    },
  })
}

/** @param {Result} turn */
export function openMoveDialog(turn) {
  const agent = select('agent', [], '', `Stay with ${turn.agent}`)
  usableAgents().then((agents) => addOptions(agent, agents.map(({ name }) => name).filter((name) => name !== turn.agent)), toastError)
  sendWith(turn, `Move “${label(turn)}”`,
    h('p', { class: 'muted' }, 'The conversation goes on here, in the same folder and with the same permission.'),
    h('div', { class: 'fields' },
      field('Agent', agent),
      field('Model', input('model', '', { placeholder: 'Optional' })),
      field('Effort', input('effort', '', { placeholder: 'Optional' }))))
}

/** @param {Result} turn */
function openCheckDialog(turn) {
  sendWith(turn, 'Change the check',
    field('Check', h('textarea', { name: 'check', rows: 2, class: 'command', spellcheck: 'false' }, turn.check?.command), 'It runs after this message, and after each later one.'),
    checkbox('no_check', 'Go on without a check'))
}

/** @param {Result} turn */
function repairRequest({ check }) {
  return `The check \`${check?.command}\` fails. Find the cause and fix it. Its output ends:\n\n${check?.output}`
}

/**
 * Starts a child where a flow's work is, since a flow takes no message itself.
 * @param {Result} flow
 */
function openRepairDialog(flow) {
  const place = flow.worktree || flow.work === 'unapplied' ? { in: flow.work_of ?? flow.id } : { cwd: flow.cwd }
  dialog({
    title: 'Fix the flow’s work',
    verb: 'Start',
    draft: `repair ${flow.id}`,
    fields: [
      field('Task', h('textarea', { name: 'task', rows: 6, required: true }, repairRequest(flow))),
      field('Check', h('textarea', { name: 'check', rows: 2, class: 'command', spellcheck: 'false' }, flow.check?.command), 'For this child. The flow keeps its own.'),
    ],
    async action({ values, key }) {
      /** @type {Result} */
      const child = await call('POST', '/children', { ...settingsOf(values), ...place, permission: flow.permission, key })
      location.hash = href('children', child.id)
    },
  })
}

/**
 * Says what a person can do here about a turn that did not end well.
 * @param {Result} turn
 */
export function nextSteps(turn) {
  if (turn.work === 'discarded') return h('p', { class: 'callout stopped' }, `This ${turn.flow ? 'flow' : 'child'}’s worktree was discarded, so it cannot be continued.${turn.flow ? '' : ' A fork can go on from its conversation.'}`)
  if (turn.state !== 'failed' && turn.state !== 'stopped') return undefined
  const offer = (/** @type {string} */ advice, /** @type {Content[]} */ ...actions) =>
    h('div', { class: 'ending', 'data-key': turn.turn }, h('p', { class: 'muted' }, advice), h('div', { class: 'actions' }, ...actions))
  const [resume, move] = [canResume(turn) && resumeButton(turn, 'primary'), button('Move to another agent…', () => openMoveDialog(turn))]
  if (turn.flow && turn.error?.code === 'CHECK_FAILED' && turn.check) {
    return offer('The work is kept. Have a child fix it, or edit it yourself. Resume then runs the check again.', button('Have a child fix it…', () => openRepairDialog(turn), 'primary'), resumeButton(turn))
  }
  if (turn.flow) return offer('Resume runs the script again, and keeps the steps that finished.', resume)
  if (turn.error?.code === 'CHECK_FAILED' && turn.check) {
    return offer('The work is kept. Tell it below what to fix, or:', button('Change the check…', () => openCheckDialog(turn)), move, sendButton('Try again', turn, repairRequest(turn), 'primary'))
  }
  if (turn.error?.code === 'TIMEOUT') return offer('Resume gives it as long again.', button('Give it more time…', () => sendWith(turn, 'Give it more time', timeoutField())), resume)
  if (turn.error?.code === 'RATE_LIMITED') return offer('Resume once the limit lifts, or move to another agent now.', move, resume)
  return offer(resume ? 'Resume goes on where it was cut off.' : 'Send a message to go on.', move, resume)
}
