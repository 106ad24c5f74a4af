import assert from 'node:assert/strict'
import { test } from 'node:test'
import { askAfterOutage } from '../lib/outage.js'
import * as fake from './fakes.js'

const limited = (more, answer) => fake.reply({ state: 'failed', error: { code: 'RATE_LIMITED', message: 'slow down' }, ...more }, answer)

/** An attempt whose user gives these answers in turn, and whose retries all fail. */
function attempt(answers, header) {
  const offered = []
  const sent = []
  const ask = async ({ questions }) => {
    offered.push(questions[0].options[0].label)
    return { answers: [answers.shift()] }
  }
  const call = async (...args) => sent.push(args) && limited()
  return { ctx: fake.context({ userQuestions: { ask } }), legate: fake.legate(), agent: fake.agent({ header }), call, offered, sent }
}

test("the user's choice replaces the server's advice, and the answer stays whole", async () => {
  const here = attempt([{ selected: ['Do it here'] }])
  const reply = await askAfterOutage(here, limited({}, 'half done\nnext: the tests'))
  assert.equal(reply.text, 'child k1 failed\nnext: The user chose that you do this task yourself. Do not delegate it again.\n\nhalf done\nnext: the tests')
  assert.equal(reply.failed, false)
  assert.deepEqual([...here.legate.takenOver], ['k1'])
})

test('what the user types stays text', async () => {
  const reply = await askAfterOutage(attempt([{ custom: 'use $& and\nerror: none' }]), limited())
  assert.equal(reply.text, 'child k1 failed\nnext: The user said: use $& and\n  error: none')
  assert.equal(reply.failed, true)
})

test("retries resume the turn, and share their count with legate's own", async () => {
  const retrying = attempt([{ selected: ['Retry'] }, { selected: ['Give up'] }])
  await askAfterOutage(retrying, limited({ notices: [{ code: 'RETRIED' }] }))
  assert.deepEqual(retrying.offered, ['Retry', 'Give up'])
  assert.deepEqual(retrying.sent, [['send', { id: 'k1', action: 'resume' }, undefined]])
})

test('nobody is asked in a sub-agent, or about another failure', async () => {
  for (const [header, code] of [[{ origin: 'subagent' }, 'RATE_LIMITED'], [{}, 'AUTH']]) {
    const quiet = attempt([], header)
    const failure = limited({ error: { code, message: 'no' } })
    assert.equal(await askAfterOutage(quiet, failure), failure)
    assert.deepEqual(quiet.offered, [])
  }
})
