// Each project, with its tree of children.

import { h } from '../lib/dom.js'
import { basename, breakdown, capital, cost, dotted, elapsed, label, moment, plural, settled, short, spent, tilde, tokens } from '../lib/format.js'
import { href, permissionTag, stateIcon } from '../lib/widgets.js'

/** @import { Project, Result } from '../lib/types.js' */
/** @typedef {{child: Result, below: Branch[], urgency: number}} Branch */

/** @param {Result} child */
function urgency(child) {
  return child.state === 'asking' ? 2 : settled(child) ? 0 : 1
}

/**
 * Arranges children under their parents: first the branches that hold a
 * question, then those at work, and otherwise in the order given.
 * @param {Result[]} children
 */
function grow(children) {
  const listed = new Set(children.map((child) => child.id))
  const byParent = Map.groupBy(children, ({ parent }) => (parent && listed.has(parent) ? parent : ''))
  /** @type {(parent: string) => Branch[]} */
  const under = (parent) => (byParent.get(parent) ?? []).map((child) => {
    const below = under(child.id)
    return { child, below, urgency: Math.max(urgency(child), below[0]?.urgency ?? 0) }
  }).sort((a, b) => b.urgency - a.urgency)
  return under('')
}

/**
 * @param {Result[]} children
 * @param {Project[]} projects
 * @param {boolean} withQuiet Whether to name the projects that have no listed child.
 */
export function projectTrees(children, projects, withQuiet) {
  const trees = Map.groupBy(grow(children), ({ child }) => child.project ?? child.cwd)
  const known = new Map(projects.map((project) => [project.path, project]))
  const quiet = withQuiet ? projects.filter((project) => !trees.has(project.path)) : []
  return [
    ...[...trees].map(([path, branches]) => h('section', { class: 'card project', 'data-key': path },
      projectHeader(path, known.get(path)), branchList(branches))),
    quiet.length > 0 && h('details', { class: 'card project quiet' },
      h('summary', {}, plural(quiet.length, 'earlier project')),
      quiet.map((project) => projectHeader(project.path, project))),
  ]
}

/**
 * @param {string} path
 * @param {Project} [project]
 */
function projectHeader(path, project) {
  return h('header', {},
    h('h2', { class: 'clip' }, h('a', { href: href('projects', path) }, basename(path))),
    h('span', { class: 'path clip', title: path }, tilde(path)),
    project && h('span', { class: 'muted', title: breakdown(project.usage) },
      dotted(plural(project.runs + project.running, 'run'), `${short(tokens(project.usage))} tokens`)))
}

/** @param {Result[]} children */
export function tree(children) {
  return branchList(grow(children))
}

/**
 * @param {Branch[]} branches
 * @returns {HTMLElement}
 */
function branchList(branches) {
  return h('ul', { class: 'tree' }, branches.map(({ child, below }) =>
    h('li', { 'data-key': child.id }, rememberedRow(child), below.length > 0 && branchList(below))))
}

/** @type {Map<string, {facts: string, row: HTMLElement}>} Most rows do not change between two updates. */
const rows = new Map()
const maxRemembered = 2000

/** @param {Result} child */
function rememberedRow(child) {
  const facts = [child.turn, child.state, child.step, child.question, child.agent, child.model, child.machine, child.work,
    elapsed(child), tokens(spent(child)), new Date().getDate()].join()
  let known = rows.get(child.id)
  if (known?.facts !== facts) {
    if (rows.size >= maxRemembered) rows.clear()
    known = { facts, row: childRow(child) }
    rows.set(child.id, known)
  }
  return known.row.cloneNode(true)
}

/** @param {Result} child */
function childRow(child) {
  const usage = spent(child)
  return h('a', { class: `row ${child.state}`, href: href('children', child.id) },
    stateIcon(child.state),
    h('span', { class: 'title clip' }, label(child)),
    h('span', { class: 'step clip' }, doing(child)),
    h('span', { class: 'who clip', title: child.model }, child.machine ? `${child.agent} on ${child.machine}` : child.agent),
    h('span', { class: 'role clip' }, child.flow ?? child.role),
    permissionTag(child.permission),
    h('span', { class: 'time' }, elapsed(child)),
    h('span', { class: 'tokens', title: breakdown(usage) }, `${short(tokens(usage))} tok`,
      usage.cost_usd ? h('span', { class: 'cost' }, ` · ${cost(usage.cost_usd)}`) : undefined))
}

/** @param {Result} child */
function doing(child) {
  if (child.state === 'asking') return child.question
  if (child.state === 'failed') return dotted(child.ended_at && moment(child.ended_at), child.error?.message)
  if (child.state === 'running' && child.step) return child.step
  return dotted(capital(child.state), child.work !== 'in_place' && child.work, child.turn > 1 && plural(child.turn, 'turn'), child.ended_at && moment(child.ended_at))
}
