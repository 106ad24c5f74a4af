import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as settle } from 'node:timers/promises'
import { Jobs } from '../lib/jobs.js'
import * as fake from './fakes.js'

/** Starts one background turn. `end` settles it, and `delivered` is what the parent's next step gets. */
function background(header) {
  const ended = Promise.withResolvers()
  const run = { agent: fake.agent({ header }), calls: [] }
  const ctx = fake.context({ jobs: { start: (job) => (run.job = job.run()) && 'legate-1', wait: async () => {} } })
  const call = async (name) => run.calls.push(name) && (name === 'wait' ? ended.promise : fake.reply({ state: 'stopped' }))
  run.jobs = new Jobs(ctx, fake.legate())
  run.told = run.jobs.follow({ agent: run.agent, call, recover: async (reply) => reply, started: fake.reply({ state: 'running' }) })
  run.end = (state, answer) => ended.resolve(fake.reply({ state }, answer)) ?? settle()
  run.delivered = async () => (await ctx.emit('agent/pre-step', {}, async () => ({ kind: 'enter', messages: run.agent.steered }))).messages
  return run
}

test('the answer wakes the parent once', async () => {
  const run = background()
  assert.equal(run.told, 'child k1 running\nnext: It is job legate-1. Its answer will come as a message: do other work, or end your turn.')
  await run.end('done', 'forty-two')
  const [notice, ...others] = await run.delivered()
  assert.match(notice.content[0].text, /^Background child k1 done.*forty-two$/s)
  assert.deepEqual(others, [])
  assert.equal((await run.job.done).status, 'completed')
})

test('a notice is dropped if a tool result brought the same answer', async () => {
  const run = background()
  await run.end('done', 'forty-two')
  run.jobs.markRead(run.agent, fake.reply({ state: 'done' }).turns)
  assert.deepEqual(await run.delivered(), [])
})

test("a sub-agent keeps the server's advice to wait", () => {
  assert.equal(background({ origin: 'subagent' }).told, "child k1 running\nnext: The server's advice.\njob: legate-1")
})

test('the notice has a source that the session format can store', async () => {
  for (const [version, kind] of [[0, 'plugin'], [3, 'plugin'], [4, 'plugin:legate']]) {
    const run = background({ version })
    await run.end('done')
    assert.equal(run.agent.steered[0].source.kind, kind)
  }
})

test('a failed turn is a failed job', async () => {
  const run = background()
  await run.end('failed')
  assert.equal((await run.job.done).status, 'failed')
})

test("job_kill stops the child, and DSH's shutdown does not", () => {
  for (const [reason, calls] of [['by the model', ['wait', 'stop']], ['owner disposed', ['wait']]]) {
    const run = background()
    run.job.cancel(reason)
    assert.deepEqual(run.calls, calls)
  }
})
