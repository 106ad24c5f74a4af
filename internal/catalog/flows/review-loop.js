// One agent implements a task and another reviews it, until it is approved and the check passes.
//
//   legate run --flow review-loop --check "make test" "Fix the parser"
//
// reviewer   who reviews (default: another agent than the one that implements)
// rounds     the most reviews (default 5)

const rounds = Number(args.rounds ?? 5)
const available = await agents()
if (!args.task) throw new Error('review-loop needs a task')
if (!(rounds >= 1)) throw new Error('rounds must be a number, 1 or more')
if (args.reviewer && !available.includes(args.reviewer)) throw new Error(`the reviewer must be one of ${available.join(', ')}`)

const verdict = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, findings: { type: 'string' } },
  required: ['approved', 'findings'],
  additionalProperties: false,
}

log('implementing')
let work = await delegate(args.task, { role: args.role ?? 'implement', worktree: true, check: args.check })
const reviewer = args.reviewer ?? available.find((name) => name !== work.agent) ?? work.agent
const alone = reviewer === work.agent ? ` No other agent took part: ${reviewer} reviewed its own work, in a new conversation.` : ''

let reviewed
for (let round = 1; ; round++) {
  const change = await diff(work.id, { stat: !args.on })
  if (round > 1 && change.version === reviewed) throw new Error(`no progress: child ${work.id} changed nothing after review ${round - 1}\n${work.text}`)
  reviewed = change.version

  log(`review ${round} by ${reviewer}`)
  // A worker cannot reach the checkout, so there the reviewer gets the patch.
  const review = await delegate(
    `Review the change made for this task. Approve it unless it has a real defect or leaves part of the task undone.\n\n${args.task}\n\n${change.diff ?? ''}`,
    { role: 'code-review', agent: reviewer, in: args.on ? undefined : work.id, schema: verdict },
  )
  const { approved, findings } = review.output
  if (approved) return { id: work.id, rounds: round, reviewer, text: `${work.text}\n\nApproved by ${reviewer} in round ${round}.${alone}` }
  if (round >= rounds) throw new Error(`not approved in ${round} rounds: the work is in child ${work.id}\n${findings}`)

  log(`fixing after review ${round}`)
  work = await send(work.id, `A reviewer did not approve your change. Fix what is right in these findings:\n\n${findings}`)
}
