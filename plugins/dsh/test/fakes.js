// The least of DSH and of legate that a module under test needs.

import { readReply } from '../lib/reply.js'

/** A plugin's context with these services. `emit` calls the listener of an event. */
export function context(services = {}) {
  const listeners = {}
  return {
    ...services,
    get: (name) => services[name],
    on: (name, listener) => (listeners[name] = listener),
    effect() {},
    emit: (name, ...args) => listeners[name](...args),
  }
}

/** An agent whose conversation holds these events. `steered` collects what it is sent. */
export function agent({ id = 'main', events = [], header = {} } = {}) {
  const steered = []
  return { id, steered, steer: (message) => steered.push(message), session: { header, events, requestHeader: () => undefined } }
}

export function legate() {
  const warnings = []
  return { warnings, maxRetries: 2, takenOver: new Set(), warn: (what) => warnings.push(what), clearWarning() {} }
}

/** The server's reply about one turn. */
export function reply(turn, answer) {
  const result = { id: 'k1', turn: 1, agent: 'codex', ...turn }
  const facts = `child ${result.id} ${result.state}`
  return readReply({
    content: [{ type: 'text', text: `${facts}\nnext: The server's advice.${answer ? `\n\n${answer}` : ''}` }],
    isError: result.state === 'failed',
    structuredContent: result,
    _meta: { legate: { parts: [{ facts, next: "The server's advice.", answer }] } },
  })
}

export const text = (text) => [{ type: 'text', text }]
