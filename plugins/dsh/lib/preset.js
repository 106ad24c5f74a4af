import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'

/** The preset whose conversations are in orchestrator mode. */
export const PRESET = 'legate-orchestrator'

const METADATA = `name: Orchestrator
description: A lean main agent that reads, plans and delegates, through legate.
order: 2
`

/**
 * Keeps the preset a copy of this DSH's `standard`, so that children have every
 * tool. The main agent's are cut as it runs.
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export async function offerPreset(ctx, legate) {
  if (!legate.settings.orchestrator) return
  const root = ctx.agentPresets.roots.find(({ trust }) => trust === 'user')
  if (!root) throw new Error('this DSH has no folder for presets')
  const dir = join(root.path, PRESET)
  const composition = await ctx.agentPresets.read('standard')
  await mkdir(dir, { recursive: true })
  await writeIfChanged(join(dir, 'agent.cordis.yml'), composition)
  await writeIfChanged(join(dir, 'preset.yml'), METADATA)
}

/**
 * Leaves a file alone if it is right, since DSH mounts a changed preset anew.
 * @param {string} path
 * @param {string} text
 */
async function writeIfChanged(path, text) {
  if (text === (await readFile(path, 'utf8').catch(() => undefined))) return
  const draft = `${path}.${process.pid}`
  await writeFile(draft, text)
  await rename(draft, path)
}
