// The catalog of roles, beside the editor of one role or of the orchestrator.

import { call } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { plural } from '../lib/format.js'
import { empty, explain, href, noteList } from '../lib/widgets.js'
import { orchestratorEditor } from './orchestrator.js'
import { roleEditor } from './role.js'

/** @import { Role, View } from '../lib/types.js' */

/** The search outlives the page, which is drawn again for each role. */
let query = ''

/** @type {View} */
export async function roleView(root, _signal, name) {
  await layOut(root, name, roleEditor(name, await call('POST', '/ui/roles/form', { name })))
}

/** @type {View} */
export async function orchestratorView(root) {
  await layOut(root, undefined, orchestratorEditor(await call('GET', '/ui/orchestrator')))
}

/**
 * @param {HTMLElement} root
 * @param {string | undefined} current The role being edited: empty for a new one, undefined for the orchestrator.
 * @param {HTMLElement} editor
 */
async function layOut(root, current, editor) {
  const results = h('div', { class: 'card results' })
  const search = h('input', { type: 'search', value: query, placeholder: 'Search roles', 'aria-label': 'Search roles', oninput: find })

  async function find() {
    const asked = (query = search.value)
    const found = await call('GET', `/roles?q=${encodeURIComponent(asked)}`).then(
      (roles) => roleRows(roles, current),
      (error) => empty('The search failed', explain(error)))
    if (asked === query) patch(results, found)
  }

  /** @type {[string[], void]} */
  const [problems] = await Promise.all([call('GET', '/ui/roles/problems'), find()])
  root.className = 'stack roles'
  patch(root,
    h('header', { class: 'heading' }, h('h1', {}, 'Roles'), h('div', { class: 'actions' },
      h('a', { class: 'button', href: '#/orchestrator', 'aria-current': current === undefined && 'page' }, 'Orchestrator'),
      h('a', { class: 'button', href: '#/roles', 'aria-current': current === '' && 'page' }, 'New role'))),
    problems.length > 0 && h('details', { class: 'skipped', open: problems.length < 4 }, h('summary', {}, `${plural(problems.length, 'problem')} in your roles and skills`), noteList(problems)),
    h('div', { class: 'columns' }, h('nav', { class: 'stack', 'aria-label': 'Roles' }, search, results), editor))
  const chosen = results.querySelector('[aria-current]')
  if (chosen instanceof HTMLElement) results.scrollTop = chosen.offsetTop - results.clientHeight / 2
}

/**
 * @param {Role[]} roles
 * @param {string | undefined} current
 */
function roleRows(roles, current) {
  if (roles.length === 0) return empty('No role matches', 'Try other words, or write a new role.')
  return roles.map((role) => h('a', { class: 'row', href: href('roles', role.name), 'aria-current': role.name === current && 'page', 'data-key': role.name },
    h('strong', { class: 'clip' }, role.name),
    h('span', { class: 'tag' }, role.pack ?? role.level),
    h('span', { class: 'muted clip', title: role.description }, role.description)))
}
