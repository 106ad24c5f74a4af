// The box for the next message. An answer has a box of its own, so that neither turns into the other.

import { call, childPath } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { checkbox } from '../lib/fields.js'
import { settled } from '../lib/format.js'
import { form } from '../lib/forms.js'
import { button, toastError } from '../lib/widgets.js'

/** @import { Result } from '../lib/types.js' */

/**
 * @param {string} id
 * @param {() => unknown} acted
 */
export function composer(id, acted) {
  const box = h('textarea', { name: 'message', rows: 1, required: true, 'aria-label': 'Message' })
  const now = checkbox('now', 'Steer now')
  const stop = button('Stop', () => call('POST', `${childPath(id)}/stop`).then(acted, toastError), 'danger')
  const send = h('button', { type: 'submit', class: 'primary' }, 'Send')
  const message = form({
    draft: `message ${id}`,
    chat: true,
    fields: box,
    footer: [now, h('kbd', {}, 'Ctrl+Enter'), stop, send],
    async action({ values, key }) {
      await call('POST', `${childPath(id)}/turns`, { message: values.message, now: !now.hidden && values.now === 'true', queue: true, key })
      acted()
    },
  })
  message.element.className = 'card'
  const element = h('div', { class: 'composer' }, message.element)

  /** @param {Result} turn */
  function show(turn) {
    element.hidden = turn.flow ? settled(turn) : turn.work === 'discarded' && !box.value
    box.disabled = send.hidden = Boolean(turn.flow)
    now.hidden = turn.state !== 'running' || box.disabled
    stop.hidden = settled(turn)
    box.placeholder = turn.flow ? 'A flow takes no messages' : settled(turn) ? 'Continue the conversation' : 'Queue a message for when this turn ends'
  }
  return { element, show }
}
