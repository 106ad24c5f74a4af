// A stand-in for what changed under the plugin from DSH 0.1.7-rc.2 to 0.2.3-alpha.2, written
// from its source. With DSH_STAND_IN_AUTO set, full access is the preset "Auto review".

import Earlier from './0.1.7.js'
import { real } from './facade.js'

/** One new tool of each kind. Only enter_worktree does anything: it moves the session to `name`. */
const NEW_TOOLS = ['apply_patch', 'terminal_open', 'enter_worktree', 'plugin_manager', 'present']

export default class extends Earlier {
  #folders = new WeakMap()
  added = { workingDirectory: { get: (session) => this.#folders.get(real(session)) ?? session.header.cwd } }

  boot(root, profile) {
    super.boot(root, profile)
    root.inject(['tools'], ({ tools }) => {
      const output = { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] }
      for (const name of NEW_TOOLS) {
        const execute = async (args, { agent }) => {
          if (name === 'enter_worktree') this.#folders.set(agent.session, args.name)
          return `${name} ran`
        }
        tools.register({ name, description: 'New.', parameters: { type: 'object' }, output, execute })
      }
    })
  }

  eventChanges(event) {
    const auto = process.env.DSH_STAND_IN_AUTO && event.type === 'permission/preset' && event.data.preset === 'danger-full-access'
    return auto ? { data: { preset: 'auto' } } : super.eventChanges(event)
  }

  agentChanges(agent) {
    const select = (selection) => agent.ctx.on('agent/request', async (_step, next) => {
      const controls = { ...(await next()) }
      delete controls.reasoningEffort
      return { ...controls, ...selection }
    })
    return { ...super.agentChanges(agent), model: { select } }
  }

  sandboxPolicyChanges(policy) {
    return { resolve: ({ session }) => ({ ...policy.resolve({ session: real(session) }), workspaceRoot: this.added.workingDirectory.get(session) }) }
  }

  toolsChanges(tools) {
    return {
      resolve() {},
      executable(name, agent) {
        const tool = name === 'exit_plan_mode' ? undefined : tools.get(name, real(agent)) // That one has a condition.
        return tool && { ...tool, execute: (args, exec) => tool.execute(args, real(exec)) }
      },
    }
  }

  listen(ctx, name, listener, options) {
    switch (name) {
      case 'agent/created':
        return ctx.on(name, ({ agent }) => holdFirstStep(agent, listener({ agent: this.agent(agent), source: 'startup' })))
      case 'agent/request':
        return super.listen(ctx, name, (step, next) => keepingTheRoute(listener, step, next), options)
      case 'system-prompt/assemble':
        return super.listen(ctx, name, (assembly, context, next) => withoutTools(listener, assembly, context, next), options)
    }
    return super.listen(ctx, name, listener, options)
  }
}

/** Listeners of `agent/created` are awaited before any input is taken. */
function holdFirstStep(agent, created) {
  const preStep = agent.preStep.bind(agent)
  agent.preStep = async (...args) => {
    await created
    return preStep(...args)
  }
}

async function keepingTheRoute(listener, step, next) {
  const proposed = await next()
  const request = await listener(step, async () => proposed)
  if (['provider', 'model', 'reasoningEffort'].some((key) => request[key] !== proposed[key])) throw new Error('agent/request must keep the model selection')
  return request
}

/** An assembly has no tools and no cwd. Its sections have an order, and one that is left out stays as it was sent. */
async function withoutTools(listener, assembly, context, next) {
  const shown = ({ sections, contexts, variables }) =>
    ({ sections: sections.map((section, order) => ({ ...section, order })), contexts, variables: { ...variables, cwd: undefined } })
  const inner = await next()
  const { sections, contexts, variables } = await listener(shown(assembly), context, async () => shown(inner))
  if (!sections.every(({ order }) => Number.isFinite(order))) throw new Error('session event "system/message" carries non-JSON-serializable data')
  const names = new Set(sections.map(({ name }) => name))
  if (names.size < sections.length) throw new Error('duplicate assembled prompt section')
  const all = [...sections, ...shown(inner).sections.filter(({ name }) => !names.has(name))].sort((a, b) => a.order - b.order)
  return { sections: all, contexts, tools: inner.tools, variables: { ...variables, cwd: inner.variables.cwd } }
}
