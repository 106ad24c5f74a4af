// Makes real DSH 0.1.0-rc.8 look, to legate's plugin alone, like the version in
// DSH_STAND_IN. Node loads this file first, through NODE_OPTIONS.

import { registerHooks } from 'node:module'

const version = new URL(`./${process.env.DSH_STAND_IN}.js`, import.meta.url)
delete process.env.NODE_OPTIONS // DSH's own children run as they are.

registerHooks({
  load(url, context, next) {
    if (!/\/dsh-legate\/(index|preset)\.js$/.test(url)) return next(url, context)
    const source = `
      export * from ${JSON.stringify(`${url}?real`)}
      import { apply as applyPlugin } from ${JSON.stringify(`${url}?real`)}
      import StandIn from ${JSON.stringify(version)}
      export const apply = (ctx, config) => applyPlugin(StandIn.of(ctx), config)`
    return { format: 'module', source, shortCircuit: true }
  },
})
