// A native child's DSH events, in legate's terms.

import { toolResultOf } from './compat.js'
import { oneLine, textOf } from './session.js'

/** @type {Record<string, string>} */
const STOP_REASONS = { completed: 'end_turn', 'max-tokens': 'max_tokens', blocked: 'refusal', aborted: 'aborted', interrupted: 'aborted' }

/** @type {Record<string, string>} */
const CHUNKS = { 'text-delta': 'text', 'reasoning-delta': 'thought' }

/** @type {Record<string, string>} */
const ERROR_CODES = {
  AUTH: 'AUTH',
  MISSING_CREDENTIAL: 'AUTH',
  INVALID_CREDENTIAL: 'AUTH',
  RATE_LIMIT: 'RATE_LIMITED',
  QUOTA: 'RATE_LIMITED',
  TRANSPORT: 'NETWORK',
  TIMEOUT: 'NETWORK',
  SERVER: 'NETWORK',
  STREAM_CLOSED: 'NETWORK',
  NO_ADAPTER: 'MODEL_NOT_FOUND',
  UNKNOWN_MODEL: 'MODEL_NOT_FOUND',
  UNSUPPORTED_REASONING_EFFORT: 'EFFORT_UNSUPPORTED',
}

/**
 * @param {DSH.Event} event
 * @returns {API.Event | undefined}
 */
export function translate({ type, data }) {
  switch (type) {
    case 'assistant/message': {
      if (!data.usage) return undefined
      const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = data.usage
      return { kind: 'usage', usage: { input: inputTokens + cacheWriteTokens, cached: cacheReadTokens, output: outputTokens } }
    }
    case 'tool/call':
      return { kind: 'tool_call', tool: data.name, call_id: data.callId, ...describeCall(data.name, data.arguments) }
    case 'tool/result': {
      const result = toolResultOf(data.message)
      return { kind: 'tool_result', call_id: result.toolCallId, text: textOf(result.content), failed: result.isError }
    }
    case 'llm/retry':
      return { kind: 'retry', error: failureOf(data.failure) }
  }
  return undefined
}

/**
 * @param {DSH.Chunk} chunk
 * @returns {API.Event | undefined}
 */
export function translateChunk({ type, text }) {
  return CHUNKS[type] ? { kind: CHUNKS[type], text } : undefined
}

/**
 * How a turn ended, from its own events.
 * @param {readonly DSH.Event[]} events
 * @param {DSH.Message[]} [steers] What the agent was sent meanwhile.
 * @returns {{outcome: API.Outcome, error?: API.Failure}}
 */
export function outcomeOf(events, steers = []) {
  const reason = events.findLast(({ type }) => type === 'turn/end')?.data.reason ?? { kind: 'aborted' }
  /** @type {DSH.Block[][]} */
  const messages = events.filter(({ type }) => type === 'assistant/message').map(({ data }) => data.message.content)
  // An earlier message that calls no tool was a whole answer, after which a steer or a job woke the agent.
  const answers = messages.slice(0, -1).filter((content) => !content.some(({ type }) => type === 'tool-call')).map(textOf).filter(Boolean)
  const earlier = answers.map((answer) => `${answer}\n\n`).join('')
  const read = new Set(events.filter(({ type }) => type === 'user/message').map(({ data }) => data.id))
  const outcome = {
    text: earlier + textOf(messages.at(-1) ?? []),
    last_part_at: Buffer.byteLength(earlier),
    stop_reason: STOP_REASONS[reason.kind] ?? 'error',
    unread: steers.filter(({ id }) => !read.has(id)).map(({ content }) => ({ text: textOf(content) })),
  }
  return outcome.stop_reason === 'error' ? { outcome, error: failureOf(reason.error ?? { message: `the turn ended as ${reason.kind}` }) } : { outcome }
}

/**
 * @param {{code?: string, message: string}} failure
 * @returns {API.Failure}
 */
function failureOf(failure) {
  const code = ERROR_CODES[failure.code ?? ''] ?? 'AGENT_ERROR'
  return { code, message: failure.message, retryable: code === 'RATE_LIMITED' || code === 'NETWORK' }
}

/**
 * @param {string} tool
 * @param {string} raw The arguments as the model wrote them.
 */
function describeCall(tool, raw) {
  let args
  try {
    args = Object(JSON.parse(raw))
  } catch {
    args = {}
  }
  const path = args.file_path ?? args.path
  const writes = tool === 'write' || tool === 'edit' || (tool === 'str_replace_editor' && args.command !== 'view')
  const gist = writes ? path : (args.command ?? args.pattern ?? path ?? args.task)
  return { text: oneLine(gist ?? raw, 200), paths: writes && typeof path === 'string' ? [path] : undefined }
}
