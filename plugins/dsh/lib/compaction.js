// Compaction at a count of tokens, where DSH knows only a share of the window.

/** The tail that is kept, as a share of the threshold: 16% of a window of which the threshold is 45%. */
const TAIL = 0.16 / 0.45
/** Unwraps a service. Through its proxy, the engine would seek the pruner in this plugin's scope, and miss a preset's. */
const ORIGINAL = Symbol.for('cordis.original')
const FAILED = 'early compaction failed'

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export function compactEarly(ctx, legate) {
  ctx.on('agent/pre-step', async ({ agent, signal }, next) => {
    const threshold = legate.compactAt.get(agent)
    try {
      if (threshold) await compact(ctx, agent, threshold, signal).then(() => legate.clearWarning(FAILED))
    } catch (error) {
      if (!signal.aborted) legate.warn(FAILED, error)
    }
    return next()
  })
}

/**
 * Runs DSH's own engine, pruner included, under this conversation's policy.
 * The engine is shared, so it is given the policy through a derived object.
 * @param {DSH.Context} ctx
 * @param {DSH.Agent} agent
 * @param {number} threshold
 * @param {AbortSignal} signal
 */
async function compact(ctx, agent, threshold, signal) {
  const route = agent.session.requestHeader()?.config
  if (!route) return
  const engine = ctx.get('agentPresets')?.serviceFor(agent, 'compaction') ?? ctx.get('compaction')
  if (!engine?.config?.thresholdRatio) throw new Error('this DSH has no basic compaction engine')
  const window = (await ctx.llm.resolveModelInfo(route.provider, route.model, signal)).context?.contextWindow
  if (!window || threshold >= window * engine.config.thresholdRatio) return // DSH's own threshold comes first.

  const limits = { thresholdRatio: threshold / window, retainTokens: Math.floor(threshold * TAIL), retainRatio: undefined }
  const config = { ...engine.config, ...limits, modelPolicies: engine.config.modelPolicies.map((policy) => ({ ...policy, ...limits })) }
  await Object.create(Reflect.get(engine, ORIGINAL) ?? engine, { config: { value: config } }).compactIfNeeded(agent, 'pressure', signal)
}
