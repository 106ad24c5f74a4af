// Several agents try a task in worktrees, and a judge picks among those that pass the check.
//
//   legate run --flow best-of --arg agents=claude,codex --check "make test" "Port the parser"
//
// @task
// @arg agents   who tries, and a name may repeat (default: up to three agents, or the only one three times)
// @arg judge    who picks (default: the usual agent)

const available = await agents()
const usual = available.length === 1 ? Array(3).fill(available[0]) : available.slice(0, 3)
const entrants = args.agents ? String(args.agents).split(/[\s,]+/).filter(Boolean) : usual
const absent = [...entrants, args.judge].find((name) => name && !available.includes(name))
if (absent) throw new Error(`${absent} cannot work now: choose from ${available.join(', ')}`, { cause: available })

log(`${entrants.length} attempts`)
const attempts = await Promise.all(entrants.map(async (agent) => {
  const order = Math.random() // The judge must not learn who wrote which from the order either.
  try {
    const work = await delegate(args.task, { role: args.role ?? 'implement', agent, worktree: true, check: args.check })
    const patch = (await diff(work.id)).diff
    return { agent: work.agent, id: work.id, order, patch, outcome: patch ? 'lost' : 'changed nothing' }
  } catch (error) {
    return { agent, id: /** @type {CallError} */ (error).result?.id, order, error, outcome: `failed: ${/** @type {Error} */ (error).message}` }
  }
}))
const table = () => attempts.map(({ id, agent, outcome }) => `${id ?? '-'}  ${agent}  ${outcome}`).join('\n')

const finalists = attempts.filter(({ patch }) => patch).sort((a, b) => a.order - b.order)
if (finalists.length === 0) throw new AggregateError(attempts.flatMap(({ error }) => error ?? []), `no attempt succeeded\n${table()}`)

let verdict = { winner: 1, reason: 'It was the only one to succeed.' }
if (finalists.length > 1) {
  log(`judging ${finalists.length} attempts`)
  const room = Math.floor(300_000 / finalists.length)
  const patches = finalists.map(({ patch = '' }, i) => `# Attempt ${i + 1}\n\n${patch.slice(0, room)}${patch.length > room ? '\n[The rest is left out.]' : ''}`)
  const schema = {
    type: 'object',
    properties: { winner: { type: 'integer', enum: finalists.map((_, i) => i + 1) }, reason: { type: 'string' } },
    required: ['winner', 'reason'],
    additionalProperties: false,
  }
  const task = `Pick the best of these patches to this folder: correct and complete first, then simple. The task was:\n\n${args.task}\n\n${patches.join('\n\n')}`
  verdict = (await delegate(task, { role: 'code-review', agent: args.judge, schema })).output
}
const winner = finalists[verdict.winner - 1]
winner.outcome = 'won'
const alone = new Set(entrants).size === 1 ? `\nNo other agent took part: every attempt is by ${entrants[0]}.` : ''
return {
  id: winner.id,
  attempts: attempts.map(({ id, agent, outcome }) => ({ id, agent, outcome })),
  text: `${winner.agent} won. ${verdict.reason}\n\n${table()}${alone}`,
}
