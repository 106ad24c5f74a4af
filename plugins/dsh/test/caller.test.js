import assert from 'node:assert/strict'
import { test } from 'node:test'
import { describeCaller, history } from '../lib/caller.js'
import * as fake from './fakes.js'

const plan = (active) => ({ type: 'plan/mode', data: { active } })

function ceiling(mode, agent, services) {
  return describeCaller(fake.context({ sandboxPolicy: { resolve: () => ({ mode, workspaceRoot: '/project' }) }, ...services }), fake.legate(), agent).ceiling
}

test("the ceiling follows DSH's sandbox, and an unknown mode is readonly", () => {
  const modes = ['read-only', 'workspace-write', 'danger-full-access', 'a-later-mode']
  assert.deepEqual(modes.map((mode) => ceiling(mode, fake.agent())), ['readonly', 'workspace', 'full', 'readonly'])
})

test("Auto review, and a conversation that cannot be read, narrow the ceiling", () => {
  const preset = (preset) => ({ type: 'permission/preset', data: { preset } })
  assert.equal(ceiling('danger-full-access', fake.agent({ events: [preset('auto')] })), 'workspace')
  assert.equal(ceiling('danger-full-access', fake.agent({ events: [preset('auto'), preset('danger-full-access')] })), 'full')
  assert.equal(ceiling('danger-full-access', fake.agent({ events: null })), 'readonly')
})

test('plan mode holds for sub-agents too, until it is left', () => {
  const parent = fake.agent({ events: [plan(true)] })
  const child = fake.agent({ header: { origin: 'subagent', parentSession: parent.id } })
  const services = { agents: new Map([[parent.id, parent]]) }
  assert.equal(ceiling('danger-full-access', child, services), 'readonly')
  parent.session.events.push(plan(false))
  assert.equal(ceiling('danger-full-access', child, services), 'full')
})

test("a fork gets completed turns only, without other plugins' messages", () => {
  const said = (text, source) => ({ type: 'user/message', data: { content: fake.text(text), source } })
  const events = [
    said('question', { kind: 'user' }), said('skills', { kind: 'skill-catalog' }), said('Background child', { kind: 'plugin', plugin: 'legate' }),
    { type: 'assistant/message', data: { message: { content: fake.text('answer') } } }, { type: 'turn/end', data: {} },
    said('in flight', { kind: 'user' }),
  ]
  assert.deepEqual(history(fake.agent({ events })), [{ message: 'question\n\nBackground child', answer: 'answer' }])
})
