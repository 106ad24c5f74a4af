// Which DSH session, provider, model and effort a native child is bound to.

import { randomUUID } from 'node:crypto'
import { messageOf } from './legate.js'
import { Refusal } from './peer.js'

/**
 * What legate stores to resume a native child. Defaults are pinned in it, so a
 * later change to the parent or to DSH's settings alters no child.
 * @typedef {object} Binding
 * @property {1} version
 * @property {string} session
 * @property {string} provider
 * @property {string} model
 * @property {string} [effort]
 * @property {boolean} listed The provider listed the model, and must still.
 * @property {string} [preset]
 */

/**
 * Works out a child's binding and checks it against DSH as it is now.
 * @param {DSH.Context} ctx
 * @param {API.Spec} spec
 * @param {DSH.Agent | undefined} parent
 * @returns {Promise<Binding>}
 */
export async function bind(ctx, spec, parent) {
  const binding = spec.resume ? readBinding(spec.resume) : await choose(ctx, spec, parent)
  const { provider, model } = binding
  if (!providersOf(ctx).includes(provider)) {
    throw new Refusal('MODEL_NOT_FOUND', `DSH has no provider "${provider}"; it has ${providersOf(ctx).join(', ')}`)
  }
  if (binding.listed && !(await modelsOf(ctx, provider)).includes(model)) throw await noSuchModel(ctx, `${provider}/${model}`)

  const { reasoning } = await askProvider(provider, ctx.llm.resolveModelInfo(provider, model))
  const efforts = reasoning?.efforts.map(({ id }) => id) ?? []
  const effort = binding.effort ?? reasoning?.defaultEffort
  if (effort !== undefined && !efforts.includes(effort)) {
    const fix = efforts.length > 0 ? `use ${efforts.join(', ')}` : 'it takes none'
    throw new Refusal('EFFORT_UNSUPPORTED', `${provider}/${model} has no effort "${effort}": ${fix}`)
  }
  return { ...binding, effort }
}

/**
 * @param {string} stored
 * @returns {Binding}
 */
export function readBinding(stored) {
  try {
    const binding = JSON.parse(stored)
    if (binding.version === 1 && binding.session && binding.provider && binding.model) return binding
  } catch {
    // Refused below, like one of another version.
  }
  throw new Refusal('RESUME_BINDING_MISSING', "this child's DSH binding cannot be read: start a new child")
}

/**
 * @param {DSH.Context} ctx
 * @param {API.Spec} spec
 * @param {DSH.Agent | undefined} parent
 * @returns {Promise<Binding>}
 */
async function choose(ctx, spec, parent) {
  const inherited = parent?.session.requestHeader()?.config ?? ctx.get('agentDefaultModel')?.currentSelection()
  if (!inherited) throw new Refusal('AGENT_UNAVAILABLE', 'DSH has no default model: choose one in its settings')
  const { provider, model } = spec.model ? await findModel(ctx, spec.model, inherited) : inherited
  const same = provider === inherited.provider && model === inherited.model
  const presets = ctx.get('agentPresets')
  return {
    version: 1,
    session: `legate-${spec.child}-${randomUUID().slice(0, 8)}`,
    provider,
    model,
    effort: spec.effort?.toLowerCase() ?? (same ? inherited.reasoningEffort : undefined),
    listed: !same || (await modelsOf(ctx, provider)).includes(model),
    preset: (parent && presets?.composedPreset(parent.ctx)) ?? presets?.defaultId,
  }
}

/**
 * Reads PROVIDER/MODEL, or a model of the parent's provider or of exactly one other.
 * @param {DSH.Context} ctx
 * @param {string} name
 * @param {DSH.Route} inherited
 * @returns {Promise<DSH.Route>}
 */
async function findModel(ctx, name, inherited) {
  const providers = providersOf(ctx)
  const named = providers.find((provider) => name.startsWith(`${provider}/`))
  if (named) return { provider: named, model: name.slice(named.length + 1) }
  if (name === inherited.model) return inherited

  const holders = []
  for (const provider of providers) if ((await modelsOf(ctx, provider)).includes(name)) holders.push(provider)
  if (holders.includes(inherited.provider)) return { provider: inherited.provider, model: name }
  if (holders.length === 1) return { provider: holders[0], model: name }
  if (holders.length === 0) throw await noSuchModel(ctx, name)
  throw new Refusal('INVALID_INPUT', `several providers have this model: use ${holders.map((provider) => `${provider}/${name}`).join(' or ')}`)
}

/**
 * @param {DSH.Context} ctx
 * @param {string} name
 */
async function noSuchModel(ctx, name) {
  const known = []
  for (const provider of providersOf(ctx)) {
    const models = await modelsOf(ctx, provider).catch(() => [])
    known.push(...models.map((model) => `${provider}/${model}`))
  }
  return new Refusal('MODEL_NOT_FOUND', `DSH has no model "${name}"; it has ${known.slice(0, 20).join(', ')}${known.length > 20 ? ' and more' : ''}`)
}

/** @param {DSH.Context} ctx */
function providersOf(ctx) {
  return ctx.llm.listProviders().map(({ id }) => id)
}

/**
 * @param {DSH.Context} ctx
 * @param {string} provider
 */
async function modelsOf(ctx, provider) {
  return (await askProvider(provider, ctx.llm.listModels(provider))).map(({ id }) => id)
}

/**
 * Gives a provider that cannot answer another error code than one that lacks the model.
 * @template T
 * @param {string} provider
 * @param {Promise<T>} answer
 */
function askProvider(provider, answer) {
  return answer.catch((error) => {
    if (error?.code === 'UNKNOWN_MODEL') throw new Refusal('MODEL_NOT_FOUND', messageOf(error))
    throw new Refusal('AGENT_UNAVAILABLE', `DSH's provider "${provider}" did not answer: ${messageOf(error)}`, true)
  })
}
