import assert from 'node:assert/strict'
import { test } from 'node:test'
import { outcomeOf, translate } from '../lib/events.js'
import * as fake from './fakes.js'

test('only a call that writes names a path', () => {
  const paths = (name, args) => translate({ type: 'tool/call', data: { name, callId: 'c', arguments: args } }).paths
  assert.deepEqual(paths('edit', '{"file_path": "a.go"}'), ['a.go'])
  assert.equal(paths('read', '{"file_path": "a.go"}'), undefined)
  assert.equal(paths('str_replace_editor', '{"command": "view", "path": "a.go"}'), undefined)
  assert.equal(paths('write', '{"file_pa'), undefined)
})

test('only a completed turn ends well', () => {
  const ended = (reason) => outcomeOf([{ type: 'assistant/message', data: { message: { content: fake.text('hi') } } }, { type: 'turn/end', data: { reason } }])
  assert.deepEqual(ended({ kind: 'completed' }), { outcome: { text: 'hi', last_part_at: 0, stop_reason: 'end_turn', unread: [] } })
  assert.deepEqual(ended({ kind: 'error', error: { code: 'QUOTA', message: 'spent' } }).error, { code: 'RATE_LIMITED', message: 'spent', retryable: true })
  assert.equal(ended({ kind: 'a-later-reason' }).error.code, 'AGENT_ERROR')
  assert.equal(outcomeOf([]).outcome.stop_reason, 'aborted')
})

test('an answer that was finished before a steer is kept, and a steer that was never read is returned', () => {
  const said = (...content) => ({ type: 'assistant/message', data: { message: { content } } })
  const steers = ['read', 'lost'].map((id) => ({ id, content: fake.text(id) }))
  const events = [said(...fake.text('Let me look.'), { type: 'tool-call' }), said(...fake.text('née')), { type: 'user/message', data: steers[0] }, said(...fake.text('last'))]
  const { text, last_part_at, unread } = outcomeOf(events, steers).outcome
  assert.deepEqual([text, Buffer.from(text).subarray(last_part_at).toString(), unread], ['née\n\nlast', 'last', [{ text: 'lost' }]])
})
