// The agents that can take a task, here and on workers.

import { call } from './lib/api.js'
import { h, patch } from './lib/dom.js'
import { dotted, moment, plural, tilde } from './lib/format.js'
import { keepCurrent } from './lib/live.js'
import { stateIcon, withCode } from './lib/widgets.js'

/** @import { Agent, View } from './lib/types.js' */

/** Workers come and go, and limits lift, with no change to any child here. */
const refreshMs = 5000

/** @type {View} */
export async function agentsView(root, signal) {
  const load = async () => patch(root, agentCards(await call('POST', '/agents', {})))
  await load()
  if (signal.aborted) return
  root.className = 'stack narrow'
  const refresh = keepCurrent(signal, load)
  const timer = setInterval(() => document.hidden || refresh(), refreshMs)
  signal.addEventListener('abort', () => clearInterval(timer))
}

/** @param {Agent[]} agents */
function agentCards(agents) {
  const usableFirst = agents.toSorted((a, b) => Number(b.available) - Number(a.available))
  const machines = [...Map.groupBy(usableFirst, (agent) => agent.machine ?? '')].sort(([a], [b]) => a.localeCompare(b))
  return [
    h('header', {}, h('h1', {}, 'Agents'),
      h('p', { class: 'muted' }, withCode('As found with the PATH and keys of the shell that ran `legate ui`. Run it again after you change them.'))),
    ...machines.map(([machine, offered]) => h('section', { class: 'card' },
      h('header', {}, h('h2', {}, machine ? `Worker ${machine}` : 'This machine'),
        offered[0].labels?.map((name) => h('span', { class: 'tag' }, name)),
        machine && h('span', { class: 'muted' }, `${offered[0].busy ?? 0} of ${plural(offered[0].slots ?? 0, 'slot')} busy`)),
      h('ul', {}, offered.map(agentRow)))),
  ]
}

/** @param {Agent} agent */
function agentRow(agent) {
  const limited = agent.limited_until && `limited until ${moment(agent.limited_until)}`
  const detail = dotted(limited, agent.path && tilde(agent.path), agent.models?.join(', '))
  return h('li', { class: 'agent' },
    stateIcon(!agent.available ? 'stopped' : limited ? 'queued' : 'done', !agent.available ? 'unavailable' : limited ? 'limited' : 'ready'),
    h('div', {},
      h('strong', {}, agent.name), agent.default && h('span', { class: 'tag accent' }, 'default'),
      h('p', { class: 'muted' }, agent.available ? detail : withCode(agent.problem ?? ''))),
    h('span', { class: 'tag' }, agent.type))
}
