// Finds children by words and state. The search is part of the address, so Back and a reload keep it.

import { call } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { keepCurrent, live, pageSize, withProgress } from '../lib/live.js'

/** @import { Result, Status } from '../lib/types.js' */

/** Each update redraws the whole list. Past this, a narrower search goes further back. */
const maxListed = 800
const typingPauseMs = 150

/** @type {Record<string, {title: string, filter: Record<string, string>}>} */
const choices = {
  '': { title: 'Any state', filter: {} },
  active: { title: 'At work', filter: { state: 'queued,running,asking' } },
  failed: { title: 'Failed', filter: { state: 'failed' } },
  stopped: { title: 'Stopped', filter: { state: 'stopped' } },
  done: { title: 'Done', filter: { state: 'done' } },
  unapplied: { title: 'Unapplied', filter: { unapplied: 'true' } },
}

/**
 * @param {string} project
 * @param {AbortSignal} signal
 * @param {() => void} changed
 */
export function childSearch(project, signal, changed) {
  const [page, query] = location.hash.split('?')
  const address = new URLSearchParams(query)
  const words = h('input', { type: 'search', value: address.get('q') ?? '', placeholder: 'Search every conversation', 'aria-label': 'Search the children' })
  const show = h('select', { 'aria-label': 'State' },
    Object.entries(choices).map(([value, { title }]) => h('option', { value, selected: value === address.get('show') }, title)))
  let [limit, timer] = [Math.min(Number(address.get('limit')) || pageSize, maxListed), 0]
  /** @type {{status?: Status, error?: unknown}} */
  let found = {}
  const isNarrowed = () => Boolean(words.value.trim() || show.value)
  const isLiveList = () => !project && !isNarrowed() && limit === pageSize

  const reload = keepCurrent(signal, async () => {
    if (isLiveList()) return
    const asked = new URLSearchParams({ all: '1', project, grep: words.value.trim(), limit: String(limit), ...choices[show.value].filter })
    try {
      found = { status: await call('GET', `/children?${asked}`) }
    } catch (error) {
      found = { error }
      throw error
    } finally {
      changed()
    }
  })

  /** @param {number} count */
  function search(count) {
    limit = count
    const kept = Object.entries({ q: words.value, show: show.value, limit: limit === pageSize ? '' : String(limit) }).filter(([, value]) => value)
    history.replaceState(null, '', (page || '#/') + (kept.length > 0 ? `?${new URLSearchParams(kept)}` : ''))
    clearTimeout(timer)
    timer = window.setTimeout(reload, typingPauseMs)
    if (isLiveList()) found = {}
    changed()
  }

  /** Returns the matches, which are undefined until the first have loaded. */
  function results() {
    const status = isLiveList() ? live.status : found.status
    const children = status && withProgress(status.children)
    // The daemon searches conversations. Agents, roles and the like are matched here, among the recent children.
    const listed = new Set(children?.map((child) => child.id))
    const labelled = live.status?.children.filter((child) =>
      words.value.trim() && !show.value && !listed.has(child.id) && (!project || child.project === project) && hasLabels(child, words.value))
    return {
      children: children?.concat(labelled ?? []),
      error: found.error,
      narrowed: isNarrowed(),
      more: Boolean(status?.cursor),
      showOlder: limit < maxListed ? () => search(limit * 2) : undefined,
    }
  }
  return { element: h('div', { class: 'search', role: 'search', oninput: () => search(pageSize) }, words, show), results }
}

/**
 * @param {Result} child
 * @param {string} words
 */
function hasLabels({ agent, model, role, state, permission, project, machine, title }, words) {
  const labels = [agent, model, role, state, permission, project, machine, title].join(' ').toLowerCase()
  return words.toLowerCase().split(/\s+/).every((word) => labels.includes(word))
}
