// What surrounds every page: the connection's state, the count of questions, and the keys.

import { byId, patch } from './lib/dom.js'
import { live, onLive } from './lib/live.js'
import { withCode } from './lib/widgets.js'
import { askers } from './questions.js'
import { openTaskDialog } from './task.js'

const connections = {
  connecting: { word: 'Connecting', advice: '' },
  live: { word: 'Live', advice: '' },
  lost: {
    word: 'Offline',
    advice: 'The connection to the daemon is lost; trying again. If it was stopped or restarted, run `legate ui` for a new link. Every child is kept. What you type from now on stays in this tab only.',
  },
  locked: { word: 'Signed out', advice: 'This browser is not signed in. Run `legate ui` and open the link that it prints, which works once.' },
  refused: { word: 'Not live', advice: 'The children cannot be listed: ' },
}

/** @param {() => void} reconnected Called when a connection that was down is back. */
export function startShell(reconnected) {
  let wasDown = false
  onLive(() => {
    const { word, advice } = connections[live.connection]
    document.body.dataset.connection = live.connection
    patch(byId('connection'), word)
    patch(byId('banner'), withCode(live.connection === 'refused' ? advice + live.refusal : advice))
    byId('banner').hidden = !advice
    showQuestionCount()
    if (wasDown && !advice) {
      for (const stale of document.querySelectorAll('.problem > .offline')) stale.remove()
      reconnected()
    }
    wasDown = Boolean(advice)
  })
  byId('new-task').addEventListener('click', () => openTaskDialog())
  byId('new-task').removeAttribute('disabled')
  addEventListener('keydown', onKey)
}

function showQuestionCount() {
  const asking = askers(live.status?.children ?? []).length
  patch(byId('asking-count'), String(asking))
  byId('asking-count').hidden = asking === 0
  document.title = asking ? `(${asking}) legate` : 'legate'
}

/** @type {Record<string, () => void>} */
const keys = {
  n: () => openTaskDialog(),
  '/': () => /** @type {HTMLElement | null} */ (document.querySelector('input[type=search], .composer textarea'))?.focus(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog, .question form')
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return
  event.preventDefault()
  keys[event.key]()
}

/** @param {number} step */
function moveFocus(step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('a.row')])
  rows[rows.findIndex((row) => row === document.activeElement) + step]?.focus()
}
