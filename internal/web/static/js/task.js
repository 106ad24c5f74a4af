// The dialog that starts a child: a task, a flow or a fork.

import { call, session } from './lib/api.js'
import { h, patch } from './lib/dom.js'
import { addOptions, checkbox, field, input, permissions, select, timeoutField } from './lib/fields.js'
import { label, tilde } from './lib/format.js'
import { dialog, settingsOf, valuesOf } from './lib/forms.js'
import { live } from './lib/live.js'
import { explain, href, toast } from './lib/widgets.js'

/** @import { Submission } from './lib/forms.js' */
/** @import { Agent, Flow, Result, Role } from './lib/types.js' */

/** The project that the page shows, in which a new task starts. */
let project = ''

/**
 * @param {string} path
 * @param {AbortSignal} signal Ends when the page is left.
 */
export function startTasksIn(path, signal) {
  project = path
  signal.addEventListener('abort', () => (project = ''))
}

/**
 * Opens at once, so that no key is lost. The roles and agents are filled in when they arrive.
 * @param {Result} [source] The child to fork.
 */
export function openTaskDialog(source) {
  if (document.querySelector('dialog[open]')) return
  const [roles, problem] = [h('datalist', { id: 'roles' }), h('p', { class: 'problem' })]
  const complain = (/** @type {unknown} */ error) => patch(problem, explain(error))
  const [agent, worker] = [select('agent', [], '', 'From the role'), select('on', [], '', 'From the role')]
  const [model, effort, workerField] = [input('model'), input('effort'), field('Worker', worker)]
  const placeholder = source ? 'What should the fork do? It knows the conversation so far.' : 'What should the agent do?'
  const task = h('textarea', { name: 'task', rows: 4, required: Boolean(source), autofocus: true, placeholder })
  const folder = input('cwd', source ? '' : tilde(project || session.dir), { list: 'projects', required: !source, placeholder: source && 'Same as the original' })
  const worktree = checkbox('worktree', 'Use a worktree: a checkout of its own, whose changes I apply or discard', Boolean(source?.worktree))
  const flows = source ? undefined : flowFields(task, worktree)
  const element = dialog({
    title: source ? `Fork “${label(source)}”` : 'New task',
    verb: source ? 'Fork' : 'Start',
    draft: `task ${source?.id ?? ''}`,
    fields: [
      field('Task', task),
      field('Folder', folder),
      h('datalist', { id: 'projects' }, live.status?.projects.map(({ path }) => h('option', { value: tilde(path) }))),
      roles,
      h('div', { class: 'fields' },
        field('Role', input('role', '', { list: 'roles', placeholder: source?.role ?? 'general' })),
        field('Agent', agent),
        field('Permission', select('permission', permissions, source?.permission ?? '', source ? '' : 'From the role')),
        field('Model', model),
        field('Effort', effort),
        field('Name', input('name', '', { placeholder: 'Optional' })),
        field('Check', input('check', '', { placeholder: 'Such as make test' })),
        timeoutField(),
        workerField),
      flows?.choice,
      flows?.args,
      worktree,
      source?.work === 'unapplied' && h('p', { class: 'callout asking' }, 'The fork starts from your files, without the changes that the original has not applied.'),
      problem,
    ],
    action: (submission) => start(submission, element, source),
  })

  // A fork has the original's agent, unless it is given a role of its own.
  function sayWhatIsUnset() {
    const unset = source && !valuesOf(element).role.trim() ? 'Same as the original' : 'From the role'
    model.placeholder = effort.placeholder = agent.options[0].text = worker.options[0].text = unset
  }
  element.addEventListener('input', sayWhatIsUnset)
  sayWhatIsUnset()

  // A project can have roles and flows of its own.
  async function offerChoices() {
    const typed = folder.value
    /** @type {{roles: Role[], flows: Flow[]}} */
    const found = await call('POST', '/ui/choices', { cwd: folderOf(typed) || source?.project })
    if (typed !== folder.value) return
    patch(roles, found.roles.map((role) => h('option', { value: role.name }, role.description)))
    flows?.offer(found.flows)
  }
  folder.addEventListener('change', () => offerChoices().catch(complain))
  offerChoices().catch(complain)

  flows?.show()
  workerField.hidden = !worker.value
  usableAgents().then((usable) => {
    addOptions(agent, usable.map(({ name }) => name))
    addOptions(worker, usable.flatMap(({ machine, labels = [] }) => (machine ? ['any', machine, ...labels] : [])))
    workerField.hidden = worker.length < 2
  }, complain)
}

/**
 * @param {HTMLTextAreaElement} task A flow may do without one.
 * @param {HTMLElement} worktree The choice of one, which a flow may make itself.
 */
function flowFields(task, worktree) {
  const { placeholder } = task
  const [flow, usage] = [select('flow', [], '', 'None: one agent does the task'), h('span', { class: 'said command' })]
  const description = h('span')
  const args = field('Its arguments', h('textarea', { name: 'args', rows: 2, placeholder: 'KEY=VALUE, one a line', spellcheck: 'false' }), usage)
  /** @type {Flow[]} */
  let known = []
  function show() {
    const chosen = known.find(({ name }) => name === flow.value)
    args.hidden = !flow.value
    task.required = !flow.value || Boolean(chosen?.needs_task)
    // A flow's example is a command line, which the dialog takes the place of.
    patch(usage, chosen?.usage?.replace(/^\s*legate run .*\n*/gm, '').trim())
    const example = /legate run .*"([^"]+)"\s*$/m.exec(chosen?.usage ?? '')?.[1]
    task.placeholder = example ? `Such as: ${example}` : placeholder
    worktree.hidden = Boolean(chosen?.worktree)
    patch(description, chosen?.description, chosen?.worktree && ' In a git repository it works in a worktree of its own.')
  }
  /** @param {Flow[]} flows */
  function offer(flows) {
    known = flows
    flow.replaceChildren(...[...flow.options].filter((option) => !option.value || option.selected))
    addOptions(flow, flows.map(({ name }) => name))
    show()
  }
  flow.addEventListener('change', show)
  return { choice: field('Flow', flow, description), args, show, offer }
}

/**
 * Reads a flow's arguments. A key that is given twice is a list, and a line without a key goes on with the value above.
 * @param {string} text
 */
function readArguments(text) {
  /** @type {{key: string, value: string}[]} */
  const pairs = []
  for (const line of text.split('\n').map((line) => line.trim()).filter(Boolean)) {
    const [, key, value] = /^([\w.-]+)\s*=\s*(.*)$/.exec(line) ?? []
    const last = pairs.at(-1)
    if (key) pairs.push({ key, value })
    else if (last) last.value = `${last.value}\n${line}`.trim()
    else throw new Error(`Write the argument “${line}” as KEY=VALUE.`)
  }
  return Object.fromEntries([...Map.groupBy(pairs, ({ key }) => key)].map(([key, given]) => [key, given.length > 1 ? given.map(({ value }) => value) : given[0].value]))
}

/** @param {string} [typed] */
function folderOf(typed) {
  return typed?.trim().replace(/^~(?=[/\\]|$)/, () => session.home)
}

export async function usableAgents() {
  /** @type {Agent[]} */
  const agents = await call('POST', '/agents', {})
  return agents.filter((agent) => agent.available)
}

/**
 * @param {Submission} submission
 * @param {HTMLElement} element The form.
 * @param {Result} [source]
 */
async function start({ values, key }, element, source) {
  const settings = settingsOf(values)
  const cwd = folderOf(settings.cwd)
  const args = settings.flow && readArguments(values.args)
  /** @type {Result} */
  const child = await call('POST', '/children', { ...settings, task: values.task, args, cwd, worktree: values.worktree === 'true', fork: source?.id, key })
  if (element.isConnected) location.hash = href('children', child.id)
  else toast(['Started ', h('a', { href: href('children', child.id) }, label(child)), '.'])
}
