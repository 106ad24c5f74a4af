// legate's plugin for DeepSeek Harness. It adds what only DSH knows to each
// call, and leaves the rules to the legate program.

import { compactEarly } from './lib/compaction.js'
import { shapeConversations } from './lib/conversation.js'
import { Legate, withTimeout } from './lib/legate.js'
import { serveLight } from './lib/light.js'
import { hostChildren } from './lib/native.js'
import { provideSkills } from './lib/skills.js'
import { registerTools } from './lib/tools.js'

export const name = 'legate'

const OFF = 'delegation, skills and orchestrator mode are off'

/**
 * @typedef {object} Feature
 * @property {string} title
 * @property {string[]} needs The services without which it is off.
 * @property {(ctx: DSH.Context, legate: Legate) => void | Promise<void>} start
 */

/** @type {Feature[]} Those that need the legate program. */
const features = [
  { title: 'delegation', needs: ['tools', 'agents', 'sandboxPolicy'], start: registerTools },
  { title: 'agent "dsh"', needs: ['agents', 'sessions', 'llm', 'tools', 'systemPrompt'], start: hostChildren },
  { title: 'the skill catalog', needs: ['skills'], start: provideSkills },
  { title: 'prompt shaping', needs: ['tools', 'systemPrompt'], start: shapeConversations },
  { title: 'early compaction', needs: ['llm'], start: compactEarly },
]

/** @type {Feature} Only a profile with a page has it. It needs no program, so that it can say that there is none. */
const light = { title: 'the header light', needs: ['webServer'], start: serveLight }

/**
 * Starts each feature by itself. A throw here, or a service named in a
 * top-level `inject` and missing, would stop DSH from booting.
 * @param {DSH.Context} ctx
 * @param {import('./lib/legate.js').Settings} [settings]
 */
export async function apply(ctx, settings) {
  const legate = new Legate(settings ?? {}, ctx.baseUrl ?? 'dsh')
  try {
    ctx.effect(() => () => legate.close())
    startEach(ctx, legate, [light])
    const connected = legate.connect().then(() => {
      legate.clearWarning(OFF) // The answer may have come after the timeout.
      startEach(ctx, legate, features)
      reportMissing(ctx, legate).catch(() => {}) // A boot that fails says so itself.
    })
    await withTimeout(connected)
  } catch (error) {
    legate.warn(OFF, error)
  }
}

/**
 * @param {DSH.Context} ctx
 * @param {Legate} legate
 * @param {Feature[]} list
 */
function startEach(ctx, legate, list) {
  for (const { title, needs, start } of list) {
    ctx.inject(needs, async (scope) => {
      try {
        await start(scope, legate)
      } catch (error) {
        legate.warn(`${title} is off`, error)
      }
    })
  }
}

/**
 * @param {DSH.Context} ctx
 * @param {Legate} legate
 */
async function reportMissing(ctx, legate) {
  await ctx.get('loader')?.await()
  for (const { title, needs } of features) {
    const missing = needs.filter((service) => !ctx.get(service))
    if (missing.length > 0) legate.warn(`${title} is off`, `this DSH has no ${missing.join(' or ')} service`)
  }
}
