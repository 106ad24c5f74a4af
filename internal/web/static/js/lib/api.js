// Calls the daemon's API.

/** A request that the daemon turned down, or that never reached it. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status The HTTP status, or 0 with no reply.
   */
  constructor(message, status) {
    super(message)
    this.status = status
  }
}

/** A stream that carries nothing for this long has stalled: the daemon sends a blank line every 3 seconds. */
const silenceMs = 10_000
const keyName = 'legate-page-key'

/**
 * Trades the link in the address for a page key, and takes it out of the address.
 * A tab keeps its own key, so that it acts as the shell that made its link. A new tab takes the latest.
 */
export async function signIn() {
  if (location.pathname === '/open') {
    const reply = await fetch(location.href, { method: 'POST' }).catch(() => undefined)
    if (reply?.ok) {
      const key = await reply.text()
      for (const storage of [sessionStorage, localStorage]) storage.setItem(keyName, key)
    }
    if (reply) history.replaceState(null, '', `/${location.hash}`)
  }
  const key = sessionStorage.getItem(keyName) ?? localStorage.getItem(keyName)
  if (key) sessionStorage.setItem(keyName, key)
}

/** Ends the calls that are under way when a stream stalls, since they would wait for ever too. */
let calls = new AbortController()

/** @returns {never} */
function noAnswer() {
  throw new Refusal('The daemon does not answer. If it was stopped or restarted, run `legate ui` for a new link.', 0)
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} signal
 */
async function request(method, path, body, signal) {
  const headers = { 'Content-Type': 'application/json', 'Legate-Page-Key': sessionStorage.getItem(keyName) ?? '' }
  const response = await fetch(`/v1${path}`, { method, headers, body: JSON.stringify(body), signal, cache: 'no-store' }).catch(noAnswer)
  if (response.ok) return response
  const refusal = await response.json().catch(() => undefined)
  throw new Refusal(refusal?.error?.message ?? `The daemon answered with status ${response.status}.`, response.status)
}

/**
 * @param {string} method
 * @param {string} path Below /v1.
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  return (await request(method, path, body, calls.signal)).json().catch(noAnswer)
}

/** @param {string} path Below /v1. */
export async function plainText(path) {
  return (await request('GET', path, undefined, calls.signal)).text().catch(noAnswer)
}

/**
 * Reads a stream of JSON lines until it ends or stalls, in the batches in which they arrive.
 * @param {string} path Below /v1.
 * @param {AbortSignal} signal
 * @param {(values: any[]) => void} each
 */
export async function stream(path, signal, each) {
  const stalled = new AbortController()
  const giveUp = () => {
    stalled.abort()
    calls.abort()
    calls = new AbortController()
  }
  let watchdog = setTimeout(giveUp, silenceMs)
  try {
    const { body } = await request('GET', path, undefined, AbortSignal.any([signal, stalled.signal]))
    const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader()
    let partial = ''
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog)
      watchdog = setTimeout(giveUp, silenceMs)
      /** @type {string[]} */
      const lines = chunk.value.split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop() ?? ''
      const values = lines.filter(Boolean).map((line) => JSON.parse(line))
      if (values.length > 0) each(values)
    }
  } finally {
    clearTimeout(watchdog)
  }
}

/** @param {string} id */
export function childPath(id) {
  return `/children/${encodeURIComponent(id)}`
}

/** What `legate ui` knew when it made the link: its folder, and the user's. */
export const session = { dir: '', home: '' }
