// Starts the page, and shows the view that the address names.

import { call, session, signIn } from './lib/api.js'
import { byId, h } from './lib/dom.js'
import { adoptDrafts, draftNames } from './lib/drafts.js'
import { live, startWatching } from './lib/live.js'
import { empty, explain } from './lib/widgets.js'
import { overview } from './overview/view.js'
import { startShell } from './shell.js'

/** @type {Map<string, {section: string, load: () => Promise<import('./lib/types.js').View>}>} The first page does not wait for the others' code. */
const routes = new Map([
  ['', { section: 'children', load: async () => overview }],
  ['projects', { section: 'children', load: async () => overview }],
  ['children', { section: 'children', load: async () => (await import('./child/view.js')).childView }],
  ['roles', { section: 'roles', load: async () => (await import('./roles/view.js')).roleView }],
  ['orchestrator', { section: 'roles', load: async () => (await import('./roles/view.js')).orchestratorView }],
  ['agents', { section: 'agents', load: async () => (await import('./agents.js')).agentsView }],
])

let visit = new AbortController()

async function show() {
  visit.abort()
  visit = new AbortController()
  const { signal } = visit
  const [, name = '', subject = ''] = location.hash.split('?')[0].split('/')
  const route = routes.get(name)
  for (const link of document.querySelectorAll('.bar nav a')) {
    link.ariaCurrent = link.getAttribute('data-section') === route?.section ? 'page' : null
  }
  const root = h('div')
  byId('page').replaceChildren(root)
  try {
    if (!route) throw new Error('The dashboard has no page at this address.')
    const view = await route.load()
    if (!signal.aborted) await view(root, signal, decodeURIComponent(subject))
  } catch (error) {
    const back = h('a', { class: 'button', href: '#/' }, 'Back to the children')
    root.className = 'unavailable'
    root.replaceChildren(empty('This page cannot be shown', explain(error), live.connection === 'live' && back))
  }
}

await signIn()
// If this fails, so does the live stream, which says why.
const known = call('GET', '/ui/session').catch(() => ({}))
startWatching()
const { drafts = [], ...folders } = await known
Object.assign(session, folders)
adoptDrafts(drafts)
startShell(() => document.querySelector('.unavailable') && show())
addEventListener('hashchange', () => {
  byId('page').focus()
  scrollTo(0, 0)
  show()
})
// Drafts outlive a page and a reload, but not their tab.
addEventListener('beforeunload', (event) => draftNames().length > 0 && event.preventDefault())
show()
// A browser never asks again for a module that failed to load, so the rest are fetched while the daemon is known to answer.
setTimeout(() => routes.forEach(({ load }) => load().catch(() => undefined)), 1000)
