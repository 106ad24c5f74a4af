// Does one task for each of many files or items, a few at a time in one checkout.
//
//   legate run --flow each --arg "files=src/*.js" --check "npm test" "Add types to {item}"
//
// files         patterns, as git takes them
// items         any texts, one a line, or with commas between if there is one line
// concurrency   how many children work at once (default 4)
//
// @worktree

/** @type {(value: unknown) => string[]} */
const list = (value) => (Array.isArray(value) ? value : String(value ?? '').split(/\n/.test(String(value)) ? '\n' : ','))
  .map((item) => (typeof item === 'string' ? item.trim() : JSON.stringify(item)))
  .filter(Boolean)

const concurrency = Number(args.concurrency ?? 4)
if (!args.task) throw new Error('each needs a task')
if (!(concurrency >= 1)) throw new Error('concurrency must be a number, 1 or more')

let items = list(args.items)
if (args.files) {
  const patterns = list(args.files).map((pattern) => `'${pattern.includes('**') ? ':(glob)' : ''}${pattern.replaceAll("'", "'\\''")}'`)
  const found = await sh(`git -c core.quotePath=false ls-files --cached --others --exclude-standard -- ${patterns.join(' ')}`)
  if (found.code !== 0 || found.cut) throw new Error(`the files cannot be listed, so give them as items\n${found.output.slice(-500)}`)
  items = items.concat([...new Set(found.output.split('\n').filter(Boolean))])
}
if (items.length === 0) throw new Error('there is nothing to do: give items, or files that exist')

const outcomes = items.map((item) => ({ item, state: 'failed', id: '-', note: '' }))
/** @type {unknown[]} */
const errors = []
let started = 0
let ended = 0
await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, async () => {
  while (started < items.length) {
    const outcome = outcomes[started++]
    const task = args.task.includes('{item}') ? args.task.split('{item}').join(outcome.item) : `${args.task}\n\nDo this for: ${outcome.item}`
    try {
      const { id, text } = await delegate(`${task}\n\nOthers work on other items in this folder now: change only what yours needs, and do not commit.`)
      Object.assign(outcome, { state: 'done', id, note: text.trim().split('\n')[0].slice(0, 100) })
    } catch (caught) {
      const error = /** @type {CallError} */ (caught)
      Object.assign(outcome, { id: error.result?.id ?? '-', note: `${error.code}: ${error.result?.error?.message ?? error.message}`.slice(0, 200) })
      errors.push(error)
    }
    log(`${++ended} of ${items.length} ended, ${errors.length} failed`)
  }
}))

const failuresFirst = outcomes.toSorted((a, b) => b.state.localeCompare(a.state))
const table = failuresFirst.map(({ state, id, item, note }) => `${state.padEnd(6)}  ${id}  ${item}  ${note}`).join('\n')
if (errors.length > 0) throw new AggregateError(errors, `${errors.length} of ${items.length} items failed\n${table}`)
return { outcomes, text: `All ${items.length} items are done.\n${table}` }
