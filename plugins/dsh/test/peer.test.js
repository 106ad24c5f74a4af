import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Peer } from '../lib/peer.js'

const PROGRAM = `
  const heard = []
  console.log('a line from a wrapper script')
  require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method } = JSON.parse(line)
    if (method === 'crash') process.stderr.write('out of memory', () => process.exit(1))
    if (method === 'refuse') console.log(JSON.stringify({ id, error: { message: 'no', data: { code: 'NOT_OWNER' } } }))
    if (method === 'heard') console.log(JSON.stringify({ id, result: heard }))
    heard.push(method)
  })`

function start(t, command = process.execPath) {
  const peer = new Peer({ command, args: ['-e', PROGRAM] })
  t.after(() => peer.close())
  return peer
}

test('a refusal keeps its code, and a program that died starts again', async (t) => {
  const peer = start(t)
  await assert.rejects(peer.request('refuse'), { code: 'NOT_OWNER' })
  await assert.rejects(peer.request('crash'), { code: 'INTERRUPTED', message: /out of memory/ })
  assert.deepEqual(await peer.request('heard'), [])
})

test("a cancelled request is cancelled in the program, except at DSH's shutdown", async (t) => {
  const peer = start(t)
  for (const kind of ['disposed', 'user']) {
    const stop = new AbortController()
    const request = peer.request('slow', {}, stop.signal)
    await peer.request('heard')
    stop.abort({ kind })
    await assert.rejects(request, /cancelled/)
  }
  assert.deepEqual(await peer.request('heard'), ['slow', 'heard', 'slow', 'heard', 'notifications/cancelled'])
})

test('a missing program names the fix', async (t) => {
  await assert.rejects(start(t, '/nowhere/legate').request('heard'), /legate install dsh/)
})
