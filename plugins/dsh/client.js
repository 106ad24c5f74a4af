// The plugin's half in the browser: the header light, and a card for each tool.
// DSH loads it as a plain script.

window.__ModuleLoader__.load({
  id: 'dsh-legate',
  factory(shared) {
    const { createElement: h, useEffect, useState } = shared('react')

    const POLL_INTERVAL = 1000
    const TOOLS = ['delegate', 'send', 'wait', 'status', 'stop', 'catalog']
    const STYLE = `
      .legate-lights { display: flex; flex: none; gap: 2px; align-items: center; }
      .legate-light { display: inline-flex; gap: 6px; align-items: center; padding: 4px 8px; border-radius: 12px;
        font-size: 12px; line-height: 16px; color: var(--dsw-alias-label-secondary); white-space: nowrap;
        font-family: inherit; text-align: left; border: 0; background: none; cursor: pointer; }
      .legate-lights[data-dense] { display: grid; grid-auto-flow: column; grid-template-rows: repeat(3, 10px); gap: 0; }
      .legate-lights[data-dense] .legate-light { padding: 1px; }
      .legate-lights[data-dense] .legate-label { display: none; }
      @media (max-width: 1100px) { .legate-light:not(:only-child) .legate-label { display: none; } }
      @media (max-width: 800px) { .legate-label { display: none; } }
      .legate-light:hover { background: var(--dsw-alias-interactive-bg-hover); }
      .legate-light > b { font-weight: inherit; max-width: 14ch; overflow: hidden; text-overflow: ellipsis; }
      .legate-dot { flex: none; width: 8px; height: 8px; border-radius: 50%; background: var(--dsw-alias-label-tertiary); }
      .legate-dot[data-state=working] { background: var(--dsw-alias-state-business-primary); animation: legate-pulse 1.2s infinite; }
      .legate-dot[data-state=ok] { background: var(--dsw-alias-state-success-primary); }
      .legate-dot[data-state=failed] { background: var(--dsw-alias-state-error-primary); }
      .legate-dot:is([data-state=fallback], [data-state=asking]) { background: var(--dsw-alias-state-warn-primary); }
      @keyframes legate-pulse { 50% { opacity: .35; } }
      @media (prefers-reduced-motion) { .legate-dot { animation: none !important; } }
      .legate-tip { display: none; position: fixed; top: 52px; right: 8px; z-index: 100; width: max-content; box-sizing: border-box;
        max-width: min(460px, 100vw - 16px); max-height: calc(100vh - 60px); overflow: auto; padding: 10px 12px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 10px;
        background: var(--dsw-alias-bg-base); box-shadow: var(--dsw-shadow-lv2); white-space: pre-wrap; overflow-wrap: anywhere;
        line-height: 18px; color: var(--dsw-alias-label-primary); }
      .legate-light:is(:hover, :focus-visible) .legate-tip { display: block; }
      .legate-card { font-size: 14px; line-height: 24px; color: var(--dsw-alias-label-tertiary); }
      .legate-card > summary { display: flex; gap: 8px; align-items: center; cursor: pointer; white-space: nowrap; }
      .legate-card .legate-dot { margin: 0 2px 0 4px; }
      .legate-card b { font-weight: inherit; color: var(--dsw-alias-label-secondary); }
      .legate-card i { font-style: normal; overflow: hidden; text-overflow: ellipsis; }
      .legate-card pre { margin: 4px 0 4px 22px; padding: 8px 12px; max-height: 320px; overflow: auto; border-radius: 8px;
        font: inherit; font-size: 13px; line-height: 20px; white-space: pre-wrap; overflow-wrap: anywhere;
        color: var(--dsw-alias-label-secondary); background: var(--dsw-alias-markdown-code-block); }`

    /** @param {string} state */
    const dot = (state) => h('span', { className: 'legate-dot', 'data-state': state })

    /** @type {Record<string, string>} A turn's state as a card's. Any other is idle. */
    const CARD_STATES = { failed: 'failed', asking: 'asking', queued: 'working', running: 'working', done: 'ok' }
    /** A card for several turns has the first of these that any of them has. */
    const PRECEDENCE = ['failed', 'asking', 'working', 'idle', 'ok']

    /**
     * Calls one of the plugin's routes. The path is relative, since DSH's page may be under a prefix.
     * @param {string} path
     * @param {RequestInit} options
     */
    async function call(path, options) {
      const response = await fetch(`legate/${path}`, options)
      if (!response.ok) throw new Error(await response.text())
      return response.json()
    }

    /**
     * Repeats a step while the page is in view, until it returns false.
     * @param {(signal: AbortSignal) => Promise<boolean>} step
     * @param {unknown[]} dependencies
     */
    function usePolling(step, dependencies) {
      useEffect(() => {
        const gone = new AbortController()
        let timer = 0
        async function poll() {
          const again = document.hidden || await step(gone.signal)
          if (again && !gone.signal.aborted) timer = window.setTimeout(poll, POLL_INTERVAL)
        }
        void poll()
        return () => {
          gone.abort()
          clearTimeout(timer)
        }
      }, dependencies)
    }

    function Lights() {
      const [{ lights, problems }, setStatus] = useState(/** @type {API.Lights} */ ({ lights: [], problems: [] }))
      const [hint, setHint] = useState('')
      usePolling(async (signal) => {
        setStatus(await call('status', { signal }).catch((error) => ({ lights: [], problems: [`This page cannot reach the plugin: ${error.message}`] })))
        return true
      }, [])
      async function openDashboard() {
        const { opened } = await call('dashboard', { method: 'POST' }).catch(() => ({ opened: false }))
        setHint(opened ? '' : 'To open the dashboard, run `legate ui` in a terminal.\n\n')
      }
      const shown = [...lights]
      if (problems.length > 0) shown.push({ path: '', name: 'legate', state: 'failed', detail: problems.join('\n') })
      if (shown.length === 0) shown.push({ path: '', name: 'legate', state: 'idle', detail: 'No child has worked in the last 10 minutes.' })
      return h('span', { className: 'legate-lights', 'data-dense': shown.length > 3 ? '' : undefined }, shown.map(({ path, name, state, detail }) =>
        h('button', {
          key: path, type: 'button', className: 'legate-light', onClick: openDashboard,
          'data-testid': 'legate-light', 'data-state': state, 'aria-label': `${name}: ${state}`,
        },
        dot(state),
        h('b', { className: 'legate-label' }, name),
        h('span', { className: 'legate-label' }, state),
        h('span', { className: 'legate-tip', role: 'tooltip' }, hint + detail))))
    }

    /**
     * Follows the turns that were still under way when their call returned.
     * @param {API.TurnState[]} turns
     * @returns {string[]} Their states, as a card's.
     */
    function useTurnStates(turns) {
      const [latest, setLatest] = useState(/** @type {string[] | undefined} */ (undefined))
      /** @param {string} state */
      const underWay = (state) => ['working', 'asking'].includes(CARD_STATES[state])
      usePolling(async (signal) => {
        if (!turns.some(({ state }) => underWay(state))) return false
        const states = await Promise.all(turns.map(({ id, turn, state }) =>
          underWay(state) ? call(`turn?id=${encodeURIComponent(id)}&turn=${turn}`, { signal }).then((now) => now.state, () => '') : state))
        setLatest(states)
        return states.some((state) => state === '' || underWay(state))
      }, [JSON.stringify(turns)])
      return (latest ?? turns.map(({ state }) => state)).map((state) => CARD_STATES[state] ?? 'idle')
    }

    /** @param {{toolName: string, block: DSH.ToolBlock}} props */
    function Card({ toolName, block }) {
      const raw = block.call?.argsRaw ?? block.argsRaw ?? ''
      const answer = block.content?.map(({ text }) => text).join('\n')
      const states = useTurnStates(block.meta?.turns ?? [])
      const state = answer === undefined ? 'working' : block.isError ? 'failed' : PRECEDENCE.find((first) => states.includes(first)) ?? 'idle'
      const args = readArguments(raw)
      const asked = String(args.task ?? args.message ?? args.action ?? args.query ?? args.name ?? '')
      const who = [args.agent, args.role, args.flow, args.id, args.ids].filter(Boolean).join(' · ')
      return h('details', { className: 'legate-card', 'data-testid': 'legate-card', 'data-state': state },
        h('summary', { title: state }, dot(state), h('b', null, `${toolName[0].toUpperCase()}${toolName.slice(1)} ${who}`), h('i', null, asked.slice(0, 300))),
        asked && h('pre', null, asked),
        answer && h('pre', null, answer))
    }

    /**
     * @param {string} raw
     * @returns {Record<string, unknown>}
     */
    function readArguments(raw) {
      try {
        return Object(JSON.parse(raw))
      } catch {
        return {} // The model is still writing them.
      }
    }

    return {
      inject: ['slots'],
      apply(ctx) {
        ctx.effect(() => {
          const style = Object.assign(document.createElement('style'), { textContent: STYLE })
          document.head.append(style)
          return () => style.remove()
        })
        const header = 'conversation.session.header.utilities'
        ctx.slots.inject(header, () => ctx.slots.register({ name: header, id: 'legate', order: 10 }, Lights))
        const cards = 'tool.call.toolview'
        for (const key of TOOLS) ctx.slots.inject(cards, () => ctx.slots.register({ name: cards, key }, Card))
      },
    }
  },
})
