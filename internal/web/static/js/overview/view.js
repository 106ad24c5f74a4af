// The first page: what needs the user, who is doing what, and what it costs.

import { h, patch } from '../lib/dom.js'
import { basename, breakdown, cost, dotted, exact, short, sum, tilde, tokens } from '../lib/format.js'
import { live, onLive } from '../lib/live.js'
import { button, empty, explain, withCode } from '../lib/widgets.js'
import { askers, questionList } from '../questions.js'
import { openTaskDialog, startTasksIn } from '../task.js'
import { spending, tokenChart } from './chart.js'
import { needsList } from './needs.js'
import { childSearch } from './search.js'
import { timeline } from './timeline.js'
import { projectTrees } from './tree.js'

/** @import { Status, View } from '../lib/types.js' */

/** @type {View} */
export function overview(root, signal, project) {
  const questions = questionList()
  const [needs, search] = [needsList(questions.element, project, signal, draw), childSearch(project, signal, draw)]
  const [figures, trees, charts] = [h('dl', { class: 'figures' }), h('div', { class: 'stack' }), h('aside', { class: 'stack' })]
  const body = h('div', { class: 'stack' }, figures, needs.element, h('div', { class: 'columns' }, trees, charts))
  const welcome = empty('No children yet',
    withCode('Start one here, with `legate run "a task"` in a terminal, or from a host that `legate setup` has connected. It appears at once.'),
    button('New task', () => openTaskDialog(), 'primary'))
  root.className = 'stack'
  root.append(h('header', { class: 'heading' }, title(project), search.element), welcome, body)

  function draw() {
    const unused = live.status?.children.length === 0 && live.status.projects.length === 0
    body.hidden = search.element.hidden = !live.status || unused
    welcome.hidden = !unused
    if (!live.status) return
    const [status, found] = [within(live.status, project), search.results()]
    // A question holds up its child, so those of other projects show too.
    questions.show(askers(live.status.children))
    needs.element.classList.toggle('searching', found.narrowed)
    patch(figures, totals(status, needs.counts()))
    patch(trees, listing(found, status))
    patch(charts, timeline(found.children ?? []), tokenChart(status))
  }

  startTasksIn(project, signal)
  onLive(draw, signal)
}

/**
 * @param {Status} status
 * @param {string} project
 * @returns {Status}
 */
function within(status, project) {
  if (!project) return status
  return {
    children: status.children.filter((child) => child.project === project),
    projects: status.projects.filter(({ path }) => path === project),
    usage: status.usage?.filter((row) => row.project === project),
  }
}

/**
 * @param {ReturnType<ReturnType<typeof childSearch>['results']>} found
 * @param {Status} status
 */
function listing({ children, error, narrowed, more, showOlder }, status) {
  if (!children) return [Boolean(error) && h('p', { class: 'problem' }, explain(error))]
  const nothing = narrowed ? empty('Nothing matches', 'Every word must be in a child’s messages or answers.') : empty('No children here', 'The totals include those that were pruned.')
  return [
    children.length === 0 && nothing,
    ...projectTrees(children, status.projects, !narrowed),
    more && (showOlder ? button('Show older children', showOlder, 'more') : h('p', { class: 'muted more' }, 'Search to find older children.')),
  ]
}

/** @param {string} project */
function title(project) {
  if (!project) return h('h1', {}, 'Children')
  return h('div', {}, h('p', { class: 'crumbs' }, h('a', { href: '#/' }, 'All projects'), ' / ', tilde(project)), h('h1', {}, h('span', { class: 'clip' }, basename(project))))
}

/**
 * @param {Status} status
 * @param {{failed: number, unapplied: number, partial: boolean}} needs
 */
function totals(status, { failed, unapplied, partial }) {
  const count = (/** @type {string} */ state) => status.children.filter((child) => child.state === state).length
  const some = (/** @type {number} */ number, /** @type {string} */ what) => number > 0 && `${exact(number)} ${what}`
  const asking = askers(status.children).length
  const usage = sum(spending(status).map((row) => row.usage))
  const runs = status.projects.reduce((total, project) => total + project.runs + project.running, 0)
  return [
    figure('Running', exact(count('running')), dotted(some(count('queued'), 'queued'))),
    figure('Needs you', exact(asking + failed + unapplied) + (partial ? '+' : ''),
      dotted(some(asking, 'asking'), some(failed, 'failed'), some(unapplied, 'to review'))),
    figure('Runs', exact(runs), ''),
    figure('Tokens', short(tokens(usage)), usage.cost_usd ? cost(usage.cost_usd) : '', breakdown(usage)),
  ]
}

/**
 * @param {string} name
 * @param {string} value
 * @param {string} note
 * @param {string} [tip]
 */
function figure(name, value, note, tip) {
  return h('div', { title: tip }, h('dt', {}, name), h('dd', {}, value, ' ', h('small', {}, note)))
}
