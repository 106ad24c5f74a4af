// One turn: the message, the work, and the outcome.

import { childPath, plainText } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { basename, breakdown, capital, dotted, elapsed, moment, plural, settled, short, tokens } from '../lib/format.js'
import { live } from '../lib/live.js'
import { markdown } from '../lib/markdown.js'
import { button, fileList, noteList, stateIcon, toastError, withCode } from '../lib/widgets.js'
import { activityLog } from './activity.js'

/** @import { Check, LogEvent, Turn } from '../lib/types.js' */

/** Makes the turn's panel. The turn and its events may arrive in any order. */
export function turnPanel() {
  const [message, outcome, summary] = [h('div', { class: 'message said' }), h('div', { class: 'outcome' }), h('footer')]
  const activity = activityLog()
  const element = h('article', { class: 'turn' }, message, activity.element, outcome, summary)
  /** @type {Turn | undefined} */
  let final

  function hideRepeatedText() {
    // A cut answer or a JSON value is not the text as it was written, but stands for it.
    element.classList.toggle('answered', Boolean(final?.text_path) || final?.output !== undefined)
    if (final?.text) activity.settle(final.text)
  }

  /** @param {LogEvent[]} events */
  function add(events) {
    events.forEach(activity.add)
    hideRepeatedText()
  }

  /** @param {Turn} turn */
  function show(turn) {
    if (final) return
    final = settled(turn) ? turn : undefined
    element.className = `turn ${turn.state}`
    hideRepeatedText()
    patch(message, withFilesFolded(turn.message))
    patch(outcome, final && answer(turn), remarks(turn))
    patch(summary, stateIcon(turn.state), h('span', { class: 'clip', title: breakdown(turn.usage) }, dotted(
      !final && live.connection !== 'live' && 'Last heard',
      turn.state === 'running' && turn.step ? turn.step : capital(turn.state),
      elapsed(turn),
      tokens(turn.usage) > 0 && `${short(tokens(turn.usage))} tokens`,
      turn.held ? 'its message waits for Resume, or your next one' : turn.undelivered && 'its message was not delivered',
      turn.ended_at && moment(turn.ended_at))))
  }
  return { element, show, add }
}

/** @param {string} message Its attached files follow it, each in a <file> element. */
function withFilesFolded(message) {
  const [text, ...files] = message.split('\n\n<file name="')
  return [text, ...files.map((file) => {
    const [opening] = file.split('\n', 1)
    const content = file.slice(opening.length + 1).replace(/\n<\/file>$/, '')
    return h('details', {}, h('summary', {}, basename(opening.replace(/">$/, ''))), h('pre', {}, content))
  })]
}

/** @param {Turn} turn */
function answer(turn) {
  /** @type {HTMLElement} */
  const rest = h('div', {}, button('This answer is cut. Show all of it.', () => plainText(`/ui${childPath(turn.id)}/turns/${turn.turn}/text`)
    .then((text) => patch(rest, h('pre', { class: 'all said', tabindex: 0 }, text)), toastError), 'link'))
  const value = turn.output !== undefined && h('pre', {}, JSON.stringify(turn.output, null, 2))
  // A flow can return a value that has a text of its own.
  const worded = !value || (turn.flow && typeof Object(turn.output).text === 'string')
  return [
    worded ? turn.text && markdown(turn.text) : value,
    worded && value && h('details', { class: 'fold' }, h('summary', {}, 'The value that it returned'), value),
    turn.text_path && rest,
    turn.changed_files && fileList(turn.changed_files, 'Changed'),
  ]
}

/** @param {Turn} turn */
function remarks(turn) {
  const notes = [...(turn.notices ?? []).map((notice) => notice.message), ...(turn.denied ?? []).map((call) => `Denied: ${call}`)]
  return [
    turn.error && h('div', { class: 'callout failed' },
      h('strong', {}, turn.error.code), h('p', { class: 'said' }, withCode(turn.error.message)),
      turn.error.retry_at && h('p', {}, `The limit lifts at ${moment(turn.error.retry_at)}.`)),
    turn.check && checkResult(turn.check),
    noteList(notes),
  ]
}

/** @param {Check} check */
function checkResult({ command, passed, attempts, output }) {
  return h('details', { class: 'card checked', open: !passed },
    h('summary', {}, stateIcon(passed ? 'done' : 'failed', passed ? 'passed' : 'failed'), h('code', { class: 'clip' }, command),
      h('span', { class: 'muted' }, dotted(passed ? 'Check passed' : 'Check failed', attempts > 1 && plural(attempts, 'run')))),
    h('pre', { class: 'said', tabindex: 0 }, output || '(no output)'))
}
