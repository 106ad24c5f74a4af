// Keeps the list of children current, across dropped connections.

import { Refusal, stream } from './api.js'
import { clock, settled } from './format.js'

/** @import { Result, Status } from './types.js' */

const retryMs = 1000
export const pageSize = 50

/** @type {{status?: Status, connection: 'connecting' | 'live' | 'lost' | 'locked' | 'refused', refusal?: string}} */
export const live = { connection: 'connecting' }

const changes = new EventTarget()
const announce = () => changes.dispatchEvent(new Event('change'))

setInterval(() => live.connection === 'live' && live.status?.children.some((child) => !settled(child)) && announce(), 1000)

/**
 * Calls the listener now, whenever `live` changes, and each second while a child's clock runs.
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export function onLive(listener, signal) {
  changes.addEventListener('change', listener, { signal })
  listener()
}

/**
 * Runs a task again a moment after each time that it ends, until the signal does.
 * A browser opens only six connections to one server, so tabs that are out of
 * sight give theirs up, but for one that holds the named lock.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {string} [lock]
 */
export function keepRunning(signal, task, lock) {
  let current = new AbortController()
  const restart = () => {
    current.abort()
    current = new AbortController()
    const until = AbortSignal.any([signal, current.signal])
    const repeat = async () => {
      while (!until.aborted) {
        await task(until).catch(() => undefined)
        await new Promise((resolve) => setTimeout(resolve, retryMs))
      }
    }
    if (!document.hidden) repeat()
    else if (lock) navigator.locks.request(lock, { signal: until }, repeat).catch(() => undefined)
  }
  document.addEventListener('visibilitychange', restart, { signal })
  restart()
}

/** Follows every unsettled child and the most recently active ones, in all projects. */
export function startWatching() {
  keepRunning(new AbortController().signal, follow, 'watch')
}

/** Counts the times that a child began, asked, ended or had its work moved, or that the connection came back. */
let milestone = 0
let standing = ''

/** Has every list load again, after a change that may be to a child older than those that are watched. */
export function refresh() {
  milestone++
  announce()
}

addEventListener('focus', refresh)

/** @param {AbortSignal} signal */
async function follow(signal) {
  standing = ''
  const failure = await stream(`/watch?all=1&limit=${pageSize}`, signal, (statuses) => {
    /** @type {Status | undefined} */
    const status = statuses.findLast((line) => line.children)
    if (!status) return
    const now = JSON.stringify(status.children.map((child) => [child.id, child.turn, child.state, child.work].join()).sort())
    if (now !== standing) milestone++
    standing = now
    clock.stoppedAt = 0
    Object.assign(live, { status, connection: 'live' })
    announce()
  }).catch((error) => error)
  if (signal.aborted) return
  const status = failure instanceof Refusal ? failure.status : 0
  live.connection = status === 401 ? 'locked' : status === 0 || status === 503 ? 'lost' : 'refused'
  clock.stoppedAt ||= Date.now()
  live.refusal = failure?.message
  announce()
}

/**
 * Runs a load now and after each milestone, one at a time and at most once a
 * second, and again if it failed. It returns a function that asks for another at once.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} load
 */
export function keepCurrent(signal, load) {
  let [seen, wanted, urgent, running] = [-1, false, false, false]
  let endPause = () => {}
  async function run() {
    wanted = true
    if (running) return
    for (running = true; wanted && !signal.aborted;) {
      wanted = urgent = false
      await load().catch(() => (wanted = true))
      if (!urgent) await new Promise((resolve) => setTimeout((endPause = () => resolve(undefined)), retryMs))
    }
    running = false
  }
  onLive(() => {
    if (seen !== milestone) run()
    seen = milestone
  }, signal)
  return () => {
    urgent = true
    run()
    endPause()
  }
}

/**
 * Gives each unsettled child of a list its latest step and usage.
 * @param {Result[]} children
 */
export function withProgress(children) {
  const current = new Map(live.status?.children.map((child) => [child.id, child]))
  return children.map((child) => (settled(child) ? child : (current.get(child.id) ?? child)))
}
