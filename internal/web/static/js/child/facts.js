// The card beside a conversation, with the child's settings.

import { h } from '../lib/dom.js'
import { breakdown, dotted, short, spent, sum, tilde, tokens } from '../lib/format.js'
import { href, permissionTag } from '../lib/widgets.js'

/** @import { Content } from '../lib/dom.js' */
/** @import { Result } from '../lib/types.js' */

/**
 * @param {Result} current
 * @param {Result[]} turns
 * @param {Result[]} descendants
 */
export function facts(current, turns, descendants) {
  const usage = current.flow ? spent(current) : sum(turns.map((turn) => turn.usage))
  const below = sum(descendants.map((child) => child.total_usage ?? child.usage))
  const enforcer = current.enforced_by === 'none' ? 'not enforced' : `enforced by ${current.enforced_by}`
  /** @type {[string, Content][]} */
  const rows = [
    ['Flow', current.flow],
    ['Agent', !current.flow && current.agent],
    ['Model', !current.flow && dotted(current.model, current.effort)],
    ['Worker', current.machine],
    ['Role', !current.flow && h('a', { href: href('roles', current.role) }, current.role)],
    ['Permission', [permissionTag(current.permission), h('small', {}, enforcer)]],
    [current.worktree || current.work === 'discarded' ? 'Worktree' : 'Folder', h('span', { class: 'path' }, current.work === 'discarded' ? 'Discarded' : tilde(current.cwd))],
    ['Check', current.check && h('code', {}, current.check.command)],
    ['Tokens', [short(tokens(usage)), h('small', {}, breakdown(usage))]],
    ['Its children', !current.flow && descendants.length > 0 && [`${short(tokens(below))} tokens`, h('small', {}, breakdown(below))]],
    ['Take over', current.work !== 'discarded' && current.resume_command && h('code', { class: 'whole' }, current.resume_command)],
  ]
  return h('dl', { class: 'card facts' }, rows.map(([name, value]) => value && h('div', { 'data-key': name }, h('dt', {}, name), h('dd', {}, value))))
}
