// legate's catalog as DSH skills. They are hidden from DSH's list in the
// prompt, which costs bytes in every request, and load by name all the same.

import { dirname } from 'node:path'
import { excludedSkills, folderOf } from './compat.js'
import { textOf, userMessage } from './session.js'

const PROVIDER = 'legate'
const OFF = "legate's skills are off"
/** DSH's own sources rank from 100 to 600, and the lowest wins. */
const RANK = 900
/** DSH refuses a whole list over one name of another shape. */
const NAME = /^[a-z0-9]+(?:-[a-z0-9]+)*$/
/** `/ecc:name`, which DSH would read as plain text. */
const QUALIFIED = /(?<=^|\s)\/([\w.-]+:[\w.-]+)(?=\s|$)/g
/** The most skills that one message can name that way. */
const MAX_INVOKED = 20

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export function provideSkills(ctx, legate) {
  let refresh = () => {}

  /**
   * @param {string} name
   * @param {string} [cwd]
   */
  async function load(name, cwd) {
    /** @type {API.Skill | null} */
    const skill = await legate.ask('skill', { name, cwd }).catch((error) => legate.warn(OFF, error))
    if (!skill || excludedSkills(ctx).has(skill.name)) return undefined
    const resourceBase = skill.source ? { resourceBase: { kind: 'directory', path: dirname(skill.source) } } : {}
    return { ...summarise(skill), ...resourceBase, content: skill.body ?? '' }
  }

  ctx.skills.registerProvider((control) => {
    refresh = control.invalidate
    return {
      name: PROVIDER,
      async list({ cwd }) {
        try {
          /** @type {API.Skill[]} */
          const skills = await legate.ask('skills', { cwd })
          legate.clearWarning(OFF)
          return skills.filter(({ name }) => NAME.test(name)).map((skill) => ({ ...summarise(skill), rank: RANK, locator: skill.name }))
        } catch (error) {
          legate.warn(OFF, error) // A throw would make DSH withhold its own list too.
          return []
        }
      },
      get: ({ name }, { cwd }) => load(name, cwd),
    }
  })

  // DSH's skill tool refuses what its list leaves out, so legate's are answered here.
  ctx.on('tools/execute', async (exec, next) => {
    const name = exec.arguments?.name
    if (exec.name !== 'skill' || typeof name !== 'string') return next()
    const cwd = exec.agent && folderOf(ctx, exec.agent)
    const known = await ctx.skills.list({ cwd, signal: exec.signal, scope: exec.agent })
    const skill = known.some((other) => other.name === name && other.provider !== PROVIDER) ? undefined : await load(name, cwd)
    if (!skill) return next()
    const { provider, resourceBase, content } = skill
    return { isError: false, value: { name: skill.name, provider, content, ...(resourceBase && { resourceBase }) } }
  })

  ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    const typed = messages.filter(({ source }) => source.kind === 'user').map(({ content }) => textOf(content)).join('\n')
    if (/(?:^|\s)\/\w/.test(typed)) refresh() // Bodies are always read afresh; this finds new names.
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const invoked = []
    for (const name of [...new Set(Array.from(typed.matchAll(QUALIFIED), (match) => match[1]))].slice(0, MAX_INVOKED)) {
      const skill = await load(name, folderOf(ctx, agent))
      if (!skill) continue
      const files = skill.resourceBase ? `Its files are in ${skill.resourceBase.path}\n\n` : ''
      const text = `<skill_content name="${name}">\n${files}${skill.content}\n</skill_content>`
      invoked.push(userMessage(text, { kind: 'skill-invocation', name, form: 'instructions' }))
    }
    return { ...decision, messages: [...decision.messages, ...invoked] }
  }, { prepend: true })
}

/** @param {API.Skill} skill */
function summarise({ name, description }) {
  return { name, description: description || name, invocation: { modelInvocable: false, userInvocable: true }, source: 'custom', provider: PROVIDER }
}
