// Does one task for each of many files or items, a few at a time in one checkout.
//
//   legate run --flow each --arg "files=src/*.js" --check "npm test" "Add types to {item}"
//
// @task
// @arg files         patterns, as git takes them
// @arg items         any texts, one a line, or with commas between if there is one line
// @arg concurrency   how many children work at once (default 4)
// @worktree

/** @type {(value: unknown) => string[]} */
const list = (value) => (Array.isArray(value) ? value : String(value ?? '').split(/\n/.test(String(value)) ? '\n' : ','))
  .map((item) => (typeof item === 'string' ? item.trim() : JSON.stringify(item)))
  .filter(Boolean)

const concurrency = Number(args.concurrency ?? 4)
if (!(concurrency >= 1)) throw new Error('concurrency must be a number, 1 or more')

let items = list(args.items)
if (args.files) {
  const patterns = list(args.files).map((pattern) => `'${pattern.includes('**') ? ':(glob)' : ''}${pattern.replaceAll("'", "'\\''")}'`)
  const command = `git ls-files -z -t --cached --others --deleted --exclude-standard --error-unmatch -- ${patterns.join(' ')}`
  const found = await sh(`${command} 2>/dev/null || ${command} >/dev/null`) // Warnings stay out of the list.
  if (found.code !== 0 || found.cut) throw new Error(`git cannot list the files: mend the patterns, or give items\n${found.output.split('\0').at(-1)?.slice(-500)}`)
  const entries = found.output.split('\0').slice(0, -1) // Each is a letter, a space and a path. R marks a deleted file.
  const paths = new Set(entries.map((entry) => entry.slice(2)))
  for (const entry of entries) if (entry[0] === 'R') paths.delete(entry.slice(2))
  items = items.concat([...paths])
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
      const { id, text, work } = await delegate(`${task}\n\nOthers work on other items in this folder now: change only what yours needs, and do not commit.`)
      outcome.id = id
      if (work === 'unapplied') await apply(id) // A child on a worker has a checkout of its own.
      Object.assign(outcome, { state: 'done', note: text.trim().split('\n')[0].slice(0, 100) })
    } catch (caught) {
      const error = /** @type {CallError} */ (caught)
      Object.assign(outcome, { id: error.result?.id ?? outcome.id, note: `${error.code}: ${error.result?.error?.message ?? error.message}`.slice(0, 200) })
      errors.push(error)
    }
    log(`${++ended} of ${items.length} ended, ${errors.length} failed`)
  }
}))

const failuresFirst = outcomes.toSorted((a, b) => b.state.localeCompare(a.state))
const table = failuresFirst.map(({ state, id, item, note }) => `${state.padEnd(6)}  ${id}  ${item}  ${note}`).join('\n')
if (errors.length > 0) throw new AggregateError(errors, `${errors.length} of ${items.length} items failed\n${table}`)
return { outcomes, text: `All ${items.length} items are done.\n${table}` }
