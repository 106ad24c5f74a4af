// The preset whose conversations are in orchestrator mode. It has a row of its own in
// DSH's config: while it is the default, no conversation starts without it, so it
// must stay when the plugin is disabled or the legate program is missing.

import { copyStandardPreset } from './lib/compat.js'
import { messageOf, withTimeout } from './lib/legate.js'

export const name = 'legate-preset'

/** It has every tool, for the children. The main agent's are cut as it runs. */
export const PRESET = {
  id: 'legate-orchestrator',
  name: 'Orchestrator',
  description: 'A lean main agent that reads, plans and delegates, through legate.',
  order: 2,
}

/**
 * Returns once the preset is there, so that DSH is not ready before. A top-level
 * `inject` would do that too, but stops the boot if the service is missing.
 * @param {DSH.Context} ctx
 */
export async function apply(ctx) {
  const offered = new Promise((resolve, reject) => {
    ctx.inject(['agentPresets'], (scope) => copyStandardPreset(scope, PRESET).then(resolve, reject))
  })
  await withTimeout(offered, "DSH's presets").catch((error) => {
    console.error(`legate: the orchestrator preset is off: ${messageOf(error)}. Run \`legate install dsh\` without --orchestrator`)
  })
}
