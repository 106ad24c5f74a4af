// The routes behind the header light and the cards. Unless DSH has a login, any
// program on the machine can call them, a sandboxed child included. So no reply
// holds a link to the dashboard, or a task that DSH's own API would not show.

import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { messageOf } from './legate.js'

const LOOPBACK_ADDRESS = /^(?:(?:::ffff:)?127(?:\.\d+){3}|::1)$/
const LOOPBACK_HOST = /^(?:localhost|127(?:\.\d+){3}|\[::1\])(?::\d+)?$/i
/** The least time between two openings of the dashboard, in milliseconds. */
const OPEN_INTERVAL = 3000

/**
 * @typedef {import('node:http').IncomingMessage} Request
 * @typedef {import('node:http').ServerResponse} Response
 */

/**
 * @param {DSH.Context} ctx
 * @param {import('./legate.js').Legate} legate
 */
export function serveLight(ctx, legate) {
  route(ctx, 'GET', '/legate/status', async (_query, signedIn) => {
    const problems = [...legate.problems]
    const lights = legate.tools.length === 0 ? [] : await legate.ask('lights', { taken_over: [...legate.takenOver], signed_in: signedIn }).catch((error) => {
      problems.push(messageOf(error))
      return []
    })
    return { lights, problems }
  })
  route(ctx, 'GET', '/legate/turn', async (query) => ({ state: await legate.ask('state', { id: query.get('id'), turn: Number(query.get('turn')) }) }))

  let lastOpened = 0
  route(ctx, 'POST', '/legate/dashboard', async () => {
    if (Date.now() - lastOpened < OPEN_INTERVAL) return { opened: false }
    lastOpened = Date.now()
    // `legate ui` gives the link to the user's browser, and writes to stderr if it cannot.
    return promisify(execFile)(legate.command, ['ui'], { env: legate.env, windowsHide: true })
      .then(({ stderr }) => ({ opened: stderr === '' }), () => ({ opened: false }))
  })
}

/**
 * @param {DSH.Context} ctx
 * @param {string} method
 * @param {string} path
 * @param {(query: URLSearchParams, signedIn: boolean) => Promise<object>} answer
 */
function route(ctx, method, path, answer) {
  /**
   * @param {Request} request
   * @param {Response} response
   * @param {object} [peer] Who is signed in, if this DSH has a login. It has then checked the request's origin too.
   */
  async function handler(request, response, peer) {
    /** @param {number} status @param {string} text */
    const refuse = (status, text) => void response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${text}\n`)
    response.setHeader('cache-control', 'no-store').setHeader('x-content-type-options', 'nosniff')
    if (!peer && !fromLocalPage(request)) return refuse(403, "legate answers only DSH's own page, on this machine")
    if (request.method !== method) return refuse(405, `use ${method}`)
    await answer(new URL(request.url ?? '', 'http://dsh').searchParams, peer !== undefined).then(
      (body) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
      (error) => refuse(503, messageOf(error)),
    )
  }
  ctx.effect(() => ctx.webServer.register({ kind: 'exact', path, handler }))
}

/**
 * Keeps out other machines, and other sites' pages in the user's browser.
 * @param {Request} request
 */
function fromLocalPage({ socket, headers }) {
  const { host = '', origin = `http://${host}`, 'sec-fetch-site': site = 'none' } = headers
  return LOOPBACK_ADDRESS.test(socket.remoteAddress ?? '') && LOOPBACK_HOST.test(host)
    && origin === `http://${host}` && (site === 'same-origin' || site === 'none')
}
