// Ways to go on with a child, other than a plain message.

import { call, childPath } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { addOptions, field, input, select } from '../lib/fields.js'
import { label } from '../lib/format.js'
import { dialog } from '../lib/forms.js'
import { toastError } from '../lib/widgets.js'
import { usableAgents } from '../task.js'

/** @import { Result } from '../lib/types.js' */

/** @param {Result} turn */
export function canResume(turn) {
  const endedEarly = turn.state === 'failed' || turn.state === 'stopped'
  return Boolean(turn.resumable || (turn.flow && endedEarly)) && turn.work !== 'discarded'
}

/** @param {string} id */
export function resume(id) {
  return call('POST', `${childPath(id)}/resume`, {}).catch(toastError)
}

/**
 * Sends a message that also moves the conversation to another agent or model, or changes its check or timeout.
 * @param {Result} turn
 * @param {() => unknown} sent
 */
export function openMoveDialog(turn, sent) {
  const agent = select('agent', [], '', `Stay with ${turn.agent}`)
  usableAgents().then((agents) => addOptions(agent, agents.map(({ name }) => name).filter((name) => name !== turn.agent)), toastError)
  dialog({
    title: `Move “${label(turn)}”`,
    verb: 'Send',
    draft: `move ${turn.id}`,
    fields: [
      h('p', { class: 'muted' }, 'The conversation goes on here, in the same folder and with the same permission.'),
      h('div', { class: 'fields' },
        field('Agent', agent),
        field('Model', input('model', '', { placeholder: 'Optional' })),
        field('Effort', input('effort', '', { placeholder: 'Optional' })),
        field('Check', input('check', '', { placeholder: turn.check?.command ?? 'Such as make test' })),
        field('Timeout', input('timeout', '', { placeholder: 'Such as 45m', pattern: '\\s*(\\d+[hms])+\\s*' }))),
      field('Message', h('textarea', { name: 'message', rows: 3, required: true }, 'Carry on with the task.')),
    ],
    async action({ values, key }) {
      const settings = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.trim() || undefined]))
      await call('POST', `${childPath(turn.id)}/turns`, { ...settings, queue: true, key })
      sent()
    },
  })
}
