// One child: its conversation as it happens, its changes, and what can be done with it.

import { call, childPath, stream } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { basename, exact, label, settled } from '../lib/format.js'
import { keepCurrent, keepRunning, live, onLive, withProgress } from '../lib/live.js'
import { button, href, stateIcon } from '../lib/widgets.js'
import { tree } from '../overview/tree.js'
import { askers, questionList } from '../questions.js'
import { openTaskDialog, startTasksIn } from '../task.js'
import { nextSteps, openMoveDialog } from './actions.js'
import { changesPanel } from './changes.js'
import { composer } from './composer.js'
import { facts } from './facts.js'
import { followEnd } from './follow.js'
import { turnPanel } from './turn.js'

/** @import { LogEvent, Result, Status, Turn, View } from '../lib/types.js' */

/** @type {View} */
export async function childView(root, signal, name) {
  /** @type {Turn[]} */
  let turns = await call('GET', `${childPath(name)}/turns`)
  if (signal.aborted) return
  const { id } = turns[0]
  /** @type {Result[]} */
  let descendants = []
  let moreBelow = false
  const current = () => turns.find((turn) => !settled(turn)) ?? turns[turns.length - 1]
  const [heading, origin, list, ending] = [h('header', { class: 'heading' }), h('div'), h('div', { class: 'turns' }), h('div')]
  const [family, side] = [h('section', { class: 'card project family' }), h('aside', { class: 'stack' })]
  const [questions, changes, compose] = [questionList(id), changesPanel(id, signal, acted), composer(id, () => acted().then(goToEnd))]
  const conversation = h('div', { class: 'stack' }, origin, list, questions.element, ending)
  root.className = 'stack child'
  root.append(heading, h('div', { class: 'columns' }, h('div', { class: 'stack' }, family, conversation, changes.element, compose.element), side))
  const goToEnd = followEnd(conversation, compose.element, !settled(current()), signal)
  startTasksIn(turns[0].project ?? '', signal)

  /** @type {Map<number, ReturnType<typeof turnPanel>>} */
  const panels = new Map()
  /** @param {number} number */
  function panel(number) {
    const found = panels.get(number) ?? turnPanel()
    if (!panels.has(number)) {
      const next = [...panels.keys()].filter((other) => other > number).sort((a, b) => a - b)[0]
      list.insertBefore(found.element, panels.get(next)?.element ?? null)
      panels.set(number, found)
    }
    return found
  }

  function draw() {
    const [turn, below] = [current(), withProgress(descendants)]
    for (const each of turns) panel(each.turn).show(each)
    family.hidden = below.length === 0
    patch(family, h('header', {}, h('h2', {}, turn.flow ? 'The flow’s children' : 'Its children'),
      h('span', { class: 'muted' }, moreBelow ? `the ${exact(below.length)} that were active last` : exact(below.length))), tree(below))
    patch(heading, header(turn, () => openMoveDialog(current()), () => openTaskDialog(current())))
    patch(origin, turn.forked_from && h('p', { class: 'muted' }, 'Forked from ', h('a', { href: href('children', turn.forked_from) }, turn.forked_from), ', whose conversation it continues.'))
    patch(ending, nextSteps(turn))
    patch(side, facts(turn, turns, below))
    questions.show(askers([turn, ...below]))
    compose.show(turn)
    changes.show(turn, turns, below)
  }

  let [requests, shown] = [0, 0]
  async function load() {
    const request = ++requests
    /** @type {[Turn[], Status]} */
    const fresh = await Promise.all([call('GET', `${childPath(id)}/turns`), call('GET', `/ui${childPath(id)}/descendants`)])
    if (request < shown) return
    shown = request
    turns = fresh[0]
    descendants = fresh[1].children.sort((a, b) => Date.parse(a.accepted_at ?? '') - Date.parse(b.accepted_at ?? ''))
    moreBelow = Boolean(fresh[1].cursor)
    draw()
    wake()
  }

  // The log's stream ends whenever the child settles; `wake` has it read on.
  let wake = () => {}
  const loadSoon = keepCurrent(signal, load)
  function acted() {
    return load().catch(loadSoon)
  }

  let after = 0
  /** @param {LogEvent[]} events */
  function take(events) {
    const logged = events.filter((event) => event.seq > after)
    after = logged.at(-1)?.seq ?? after
    for (const [turn, batch] of Map.groupBy(logged, (event) => event.turn)) panel(turn).add(batch)
    if (logged.some((event) => ['message', 'question', 'notice', 'end'].includes(event.kind))) acted()
  }

  onLive(() => {
    const listed = live.status?.children.find((child) => child.id === id)
    const turn = turns.find((turn) => turn.turn === listed?.turn)
    if (turn && listed && !settled(turn) && !settled(listed)) Object.assign(turn, { step: listed.step, usage: listed.usage, tree_usage: listed.tree_usage })
    draw()
  }, signal)
  if (turns.length > 1 && settled(current())) list.lastElementChild?.scrollIntoView()
  keepRunning(signal, async (until) => {
    while (!until.aborted) {
      const woken = new Promise((resolve) => (wake = () => resolve(undefined)))
      await stream(`${childPath(id)}/events?follow=1&after=${after}`, until, take)
      await woken
    }
  })
}

/**
 * @param {Turn} turn
 * @param {() => unknown} move
 * @param {() => unknown} fork
 */
function header(turn, move, fork) {
  const project = turn.project ?? turn.cwd
  return [
    h('div', {},
      h('p', { class: 'crumbs' }, h('a', { href: href('projects', project) }, basename(project)), ' / ',
        turn.parent && [h('a', { href: href('children', turn.parent) }, turn.parent), ' / '], turn.id),
      h('h1', {}, stateIcon(turn.state), h('span', { class: 'clip' }, label(turn)))),
    !turn.flow && h('div', { class: 'actions' }, settled(turn) && turn.work !== 'discarded' && button('Move…', move), button('Fork', fork)),
  ]
}
