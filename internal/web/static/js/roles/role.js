// The editor of one role.

import { call } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { addOptions, checkbox, input, permissions, select } from '../lib/fields.js'
import { tilde } from '../lib/format.js'
import { dialog } from '../lib/forms.js'
import { button, href, toast, toastError, withCode } from '../lib/widgets.js'
import { overridden, setting, settingsEditor, skillFields } from './editor.js'

/** @import { Agent, Role } from '../lib/types.js' */
/** @typedef {import('./editor.js').Settings & {own: boolean, obstacle?: string, level?: string, pack?: string, hash?: string}} RoleForm */

/**
 * @param {string} name Empty for a new role.
 * @param {RoleForm} role
 */
export function roleEditor(name, role) {
  return settingsEditor({
    title: name || 'New role',
    note: whereSaved(name, role),
    path: '/ui/roles',
    subject: { role: name, source: role.source, before: role.fields },
    fields: [role.obstacle && h('p', { class: 'callout asking' }, 'This role cannot be saved under its name: ', withCode(role.obstacle)), ...roleFields(role)],
    actions: role.own && button('Delete', () => confirmDelete(name, role), 'link danger'),
    saved(/** @type {Role} */ saved) {
      toast(`Saved ${tilde(saved.source ?? saved.name)}.`)
      history.replaceState(null, '', href('roles', saved.name))
    },
  })
}

/**
 * @param {string} name
 * @param {RoleForm} role
 */
function whereSaved(name, role) {
  if (role.own) return `Changes only what you edit in ${tilde(role.source ?? '')}.`
  if (!name) return 'Saves a Markdown file in your roles folder.'
  if (role.obstacle) return 'Saves a copy in your roles folder, under another name.'
  return `Saves your own copy, which takes the place of the ${role.pack ?? role.level} role.`
}

/** @param {RoleForm} role */
function roleFields(role) {
  const { fields } = role
  const agent = select('agent', [], fields.agent ?? '', 'The default')
  call('POST', '/agents', {}).then((/** @type {Agent[]} */ agents) => addOptions(agent, agents.map(({ name }) => name)), toastError)
  return [
    h('div', { class: 'fields identity' },
      setting(role, 'Name', 'name', {
        control: input('name', fields.name, { required: true, placeholder: 'security-review' }),
        hint: fields.name && 'Another name saves a copy.',
      }),
      setting(role, 'Description', 'description', { hint: 'Hosts find the role by these words.' })),
    setting(role, 'Persona', 'persona', { control: h('textarea', { name: 'persona', rows: 7, placeholder: 'You review changes for…' }, fields.persona) }),
    h('div', { class: 'fields' },
      setting(role, 'Agent', 'agent', { control: agent }),
      setting(role, 'Model', 'model', { placeholder: 'The agent’s own' }),
      setting(role, 'Effort', 'effort', { placeholder: 'The agent’s own' }),
      setting(role, 'Permission', 'permission', { control: select('permission', permissions, fields.permission ?? '', 'By its tools') })),
    setting(role, 'Tools', 'tools', { placeholder: 'Every tool', hint: 'read, glob, grep, bash, write, edit, web_search, web_fetch, skill, mcp__SERVER__*' }),
    setting(role, 'Check', 'check', { placeholder: 'Such as make test', hint: 'A command that must pass before a turn is done.' }),
    skillFields(role),
    h('div', {}, checkbox('delegate', 'May start children of its own', fields.delegate === 'true'), h('small', {}, overridden(role, 'delegate'))),
  ]
}

/**
 * @param {string} name
 * @param {RoleForm} role
 */
function confirmDelete(name, role) {
  dialog({
    title: `Delete “${name}”?`,
    verb: 'Delete',
    tone: 'danger',
    fields: h('p', {}, `This deletes ${tilde(role.source ?? '')}. A built-in or pack role of the same name then applies again.`),
    async action() {
      await call('DELETE', '/ui/roles', { name, hash: role.hash })
      toast(`Deleted ${tilde(role.source ?? '')}.`)
      location.hash = '#/roles'
    },
  })
}
