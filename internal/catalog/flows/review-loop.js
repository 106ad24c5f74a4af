// One agent implements a task and another reviews it, until it is approved and the check passes.
//
//   legate run --flow review-loop --check "make test" "Fix the parser"
//
// @task
// @arg reviewer   who reviews (default: another agent than the one that implements)
// @arg rounds     the most reviews (default 5)

const rounds = Number(args.rounds ?? 5)
const available = await agents()
if (!(rounds >= 1)) throw new Error('rounds must be a number, 1 or more')
if (args.reviewer && !available.includes(args.reviewer)) throw new Error(`the reviewer must be one of ${available.join(', ')}`, { cause: available })

const verdict = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, findings: { type: 'string' } },
  required: ['approved', 'findings'],
  additionalProperties: false,
}

log('implementing')
let work = await delegate(args.task, { role: args.role ?? 'implement', worktree: true, check: args.check })
const reviewer = args.reviewer ?? available.find((name) => name !== work.agent) ?? work.agent

let reviewed
for (let round = 1; ; round++) {
  const change = await diff(work.id, { stat: !args.on })
  if (round > 1 && change.version === reviewed) {
    // A resume asks again for a cause, and so sees what the user has changed since.
    throw new Error(`no progress: child ${work.id} changed nothing after review ${round - 1}. Change its work, and resume\n${work.text}`, { cause: change })
  }
  reviewed = change.version

  log(`review ${round} by ${reviewer}`)
  // A worker cannot reach the checkout, so there the reviewer gets the patch.
  const review = await delegate(
    `Review the change made for this task. Approve it unless it has a real defect or leaves part of the task undone.\n\n${args.task}\n\n${change.diff ?? ''}`,
    { role: 'code-review', agent: reviewer, in: args.on ? undefined : work.id, schema: verdict },
  )
  const { approved, findings } = review.output
  if (approved) {
    const alone = review.agent === work.agent ? ` No other agent took part: ${work.agent} reviewed its own work, in a new conversation.` : ''
    return { id: work.id, rounds: round, reviewer: review.agent, text: `${work.text}\n\nApproved by ${review.agent} in round ${round}.${alone}` }
  }
  if (round >= rounds) throw new AggregateError([change, review], `not approved in ${round} rounds. Change the work of child ${work.id}, and resume\n${findings}`)

  log(`fixing after review ${round}`)
  work = await send(work.id, `A reviewer did not approve your change. Fix what is right in these findings:\n\n${findings}`)
}
