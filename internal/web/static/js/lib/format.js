// Words and figures.

import { session } from './api.js'

/** @import { Result, Usage } from './types.js' */

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
const dollars = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' })
const whole = new Intl.NumberFormat('en')
const today = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' })
const anotherDay = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' })

export const short = compact.format
export const exact = whole.format

/** While the page is offline, the clocks of running turns stand at the time when it last heard. */
export const clock = { stoppedAt: 0 }

/** @param {number} usd */
export function cost(usd) {
  return usd > 0 && usd < 0.005 ? '<$0.01' : dollars.format(usd)
}

/** @param {string} time */
export function moment(time) {
  const date = new Date(time)
  return (date.toDateString() === new Date().toDateString() ? today : anotherDay).format(date)
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${exact(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** @param {Usage} [usage] */
export function tokens(usage) {
  return usage ? usage.input + usage.cached + usage.output : 0
}

/**
 * Returns what a child has used in all its turns, or a flow in its whole tree.
 * @param {Result} child
 */
export function spent(child) {
  return child.tree_usage ?? child.total_usage ?? child.usage
}

/** @param {Usage[]} usages */
export function sum(usages) {
  const total = { input: 0, cached: 0, output: 0, cost_usd: 0 }
  for (const usage of usages) {
    total.input += usage.input
    total.cached += usage.cached
    total.output += usage.output
    total.cost_usd += usage.cost_usd ?? 0
  }
  return total
}

/** @param {Usage} usage */
export function breakdown(usage) {
  const parts = [`${exact(usage.input)}\u00a0in`, `${exact(usage.cached)}\u00a0cached`, `${exact(usage.output)}\u00a0out`]
  return dotted(...parts, usage.cost_usd ? cost(usage.cost_usd) : '')
}

/**
 * Joins the parts that are not empty.
 * @param {(string | false | undefined)[]} parts
 */
export function dotted(...parts) {
  return parts.filter(Boolean).join(' · ')
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000))
  if (seconds < 60) return `${seconds}s`
  const [large, small, units] = seconds < 3600 ? [seconds / 60, seconds % 60, 'ms'] : [seconds / 3600, (seconds / 60) % 60, 'hm']
  return `${Math.floor(large)}${units[0]} ${String(Math.floor(small)).padStart(2, '0')}${units[1]}`
}

/** @param {Result} turn */
export function settled(turn) {
  return turn.state === 'done' || turn.state === 'failed' || turn.state === 'stopped'
}

/**
 * Returns when a turn ran, in milliseconds, or nothing if it never started.
 * @param {Result} turn
 */
export function span(turn) {
  if (!turn.started_at) return undefined
  return { from: Date.parse(turn.started_at), to: turn.ended_at ? Date.parse(turn.ended_at) : clock.stoppedAt || Date.now() }
}

/** @param {Result} turn */
export function elapsed(turn) {
  const ran = span(turn)
  return ran ? duration(ran.to - ran.from) : ''
}

/** @param {Result} child */
export function label(child) {
  return child.name || child.title || child.id
}

/**
 * Shortens a path in the user's home folder.
 * @param {string} path
 */
export function tilde(path) {
  const rest = path.slice(session.home.length)
  return session.home && path.startsWith(session.home) && /^([/\\]|$)/.test(rest) ? `~${rest}` : path
}

/** @param {string} path */
export function basename(path) {
  return path.split(/[/\\]/).findLast(Boolean) ?? path
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1)
}
