// The plugin sees DSH only through views. A version of DSH is a subclass that
// says how each view differs from the object of rc.8 behind it.

const originals = new WeakMap()
const views = new WeakMap()

/** Notes that the plugin sees an object in another form. */
export function standsFor(original, seen) {
  originals.set(seen, original)
  return seen
}

/** What rc.8 gets for something that the plugin passes. */
export function real(value) {
  if (originals.has(value)) return originals.get(value)
  if (value?.constructor !== Object || !Object.values(value).some((field) => originals.has(field))) return value
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, originals.get(field) ?? field]))
}

/** An object with some members replaced. A member that is replaced by undefined is gone. */
export function view(target, changes) {
  return standsFor(target, new Proxy({}, {
    get(_, key) {
      if (Object.hasOwn(changes, key)) return changes[key]
      const member = target[key]
      return typeof member === 'function' ? (...args) => target[key](...args.map(real)) : member
    },
  }))
}

/** Keeps one view for each object, since the plugin compares them. */
export function once(target, make) {
  if (target && !views.has(target)) views.set(target, make())
  return views.get(target)
}

export class Facade {
  static #instance

  /** The view of a plugin's context. */
  static of(ctx) {
    if (!Facade.#instance) (Facade.#instance = new this()).boot(ctx.root, ctx.baseUrl)
    return Facade.#instance.context(ctx)
  }

  /** Changes DSH itself, once. */
  boot() {}

  /** The changes to a service, or undefined if it has none. */
  serviceChanges(name, service) {
    if (name === 'agents') return { get: (id) => this.agent(service.get(id)) }
    if (name !== 'tools') return undefined
    return {
      register: (tool) => service.register({ ...tool, execute: (args, exec) => tool.execute(args, this.payload(exec)) }),
      guard: (refuse) => service.guard((exec) => refuse(this.payload(exec))),
    }
  }

  /** Services that rc.8 lacks. */
  added = {}

  listen(ctx, event, listener, options) {
    return ctx.on(event, (first, ...rest) => listener(this.payload(first), ...rest.map((arg) => this.payload(arg))), options)
  }

  /** An argument of a listener, with its agent as a view. */
  payload(value) {
    return value?.agent ? standsFor(value, { ...value, agent: this.agent(value.agent) }) : value
  }

  context(ctx) {
    const service = (name, found) => this.added[name] ?? (found && view(found, this.serviceChanges(name, found, ctx) ?? {}))
    const own = {
      baseUrl: ctx.baseUrl,
      registry: ctx.registry,
      effect: (start) => ctx.effect(start),
      get: (name) => service(name, ctx.get(name)),
      on: (event, listener, options) => this.listen(ctx, event, listener, options),
      inject: (names, start) => ctx.inject(names, (scope) => start(this.context(scope))),
    }
    return standsFor(ctx, new Proxy(own, {
      get(_, name) {
        if (name === 'agent') throw new Error('cannot get property "agent" without inject')
        return name in own ? own[name] : service(name, ctx[name])
      },
    }))
  }

  agent(agent) {
    return once(agent, () => view(agent, this.agentChanges(agent)))
  }

  agentChanges(agent) {
    return { session: this.session(agent.session), ctx: this.context(agent.ctx) }
  }

  session(session) {
    return once(session, () => view(session, this.sessionChanges(session)))
  }
}
