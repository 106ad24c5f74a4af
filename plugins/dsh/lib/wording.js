// Shorter words for the tools that an orchestrator keeps. Names, types and
// rules stay DSH's, and a tool or parameter that is not listed keeps its text.

/** @type {Record<string, Record<string, string>>} By tool, then by parameter; "" is the tool itself. */
const TOOLS = {
  // The persona lists the roles, and says how to delegate.
  delegate: { '': 'Hand a task to another agent and get its answer. It sees nothing of this conversation.', role: '', effort: '' },
  bash: {
    '': 'Run `bash -c` in a fresh shell: use workdir, not cd. Look into any `[exit code: N]`. Long output keeps its tail and names a file with the whole. `[sandbox: file access denied…]` is policy: never work around it, but do not assume it untried.',
    command: '',
    description: 'What it does, in 5-10 words',
    timeoutMs: 'Has a default and a cap',
    workdir: 'Default: the workspace',
    run_in_background: 'Returns a job id; no timeout',
    sandbox_permissions: 'Only after a real denial, and if approvals are on: without asking in chat, retry that command once in the narrowest mode that suffices. If the user rejects it, stop and explain',
    justification: 'Required with sandbox_permissions: one sentence for the user',
  },
  read: { '': 'Read a text file, with line numbers. Use this, not cat.', file_path: '', offset: 'First line, from 1', limit: 'Lines; default 2000' },
  read_image: { '': 'View a PNG, JPEG, WebP or GIF, if your model takes images.', file_path: '' },
  glob: {
    '': 'Find files, hidden and ignored ones too. Use this, not find. Past 100, the list is saved to a file.',
    pattern: 'Such as src/**/*.ts. Without "/" it matches basenames at any depth',
    path: 'Directory; default the workspace',
  },
  grep: {
    '': 'Search file contents. Use this, not a shell. Past 250 lines, the rest is saved to a file.',
    pattern: 'ripgrep regex',
    path: 'File or directory; default the workspace',
    include: 'One glob, such as *.{js,jsx}; no negation',
  },
  todo_write: {
    '': 'Track multi-step work. Each call replaces the ENTIRE list. Keep the current steps in_progress, and mark each completed at once.',
    todos: '',
    content: 'A short imperative line',
    status: '',
  },
  ask_user_question: {
    '': 'Ask the user for confirmation, a choice or missing information.',
    questions: '',
    id: 'Stable; echoed in the answer',
    question: '',
    header: 'Short heading',
    options: 'Put one you recommend first, its label ending in "(Recommended)"',
    label: '',
    description: 'The tradeoff, in one sentence',
    multi_select: '',
  },
  create_goal: {
    '': 'Create the one goal of this session, which continues over automatic rounds. Only for a long-running objective that a human asked for, never for single-turn work.',
    objective: 'What counts as complete',
    max_goal_rounds: '',
  },
  get_goal: { '': 'Read the goal and its state. Call before update_goal.' },
  update_goal: {
    '': 'Update the goal. edit, pause and resume need a direct human request.',
    goal_id: '',
    revision: 'From get_goal',
    action: '',
    objective: 'With edit only',
    max_goal_rounds: 'With edit only',
    blocked_reason: 'Required with blocked',
  },
  exit_plan_mode: {
    '': 'In plan mode only: present the plan. If the user approves, carry it out from your next step; else revise it on their feedback and present again.',
    plan: 'The COMPLETE plan in markdown, starting with a # heading',
  },
  job_output: {
    '': 'Read a background job: new output of a stream, or a final result. Ends in `[status: ...]`.',
    job_id: '',
    wait: 'Block until it ends or timeout_ms',
    timeout_ms: '',
  },
  job_list: { '': 'List your background jobs, running and finished.' },
  job_kill: { '': 'Ask a background job to stop; returns at once.', job_id: '', reason: '' },
}

/** @type {Record<string, string>} DSH's guidance, less what the descriptions above say. */
const SECTIONS = {
  'tool:read': '',
  'tool:glob': '',
  'tool:grep': '',
  'tool:bash': '',
  'tool:goal': 'A resumed or forked session disarms its goal: if a human asks to go on, use update_goal resume. Mark it complete only once achieved, and blocked only when one obstacle has lasted several rounds; difficulty or remaining work is none.',
  'tool:jobs': 'You are told when a background job ends: never poll, sleep on it or duplicate its work. Before your final answer, collect the jobs that still matter (wait only if blocked) and job_kill the rest.',
}

/**
 * @param {DSH.Assembly} assembly
 * @returns {DSH.Assembly}
 */
export function shortenSections(assembly) {
  return { ...assembly, sections: assembly.sections.map((section) => ({ ...section, text: section.text && (SECTIONS[section.name] ?? section.text) })) }
}

/** @type {DSH.Reword} */
export function shortenTool(tool) {
  const words = TOOLS[tool.name]
  return words ? { ...tool, description: words[''] ?? tool.description, parameters: reword(tool.parameters, words) } : tool
}

/**
 * @param {DSH.Schema} schema
 * @param {Record<string, string>} words
 * @param {string} [description] Replaces the schema's own. An empty one removes it.
 * @returns {DSH.Schema}
 */
function reword(schema, words, description = schema.description) {
  const reworded = { ...schema, description }
  if (!description) delete reworded.description
  if (schema.items) reworded.items = reword(schema.items, words)
  if (schema.properties) {
    reworded.properties = Object.fromEntries(Object.entries(schema.properties).map(([name, property]) => [name, reword(property, words, words[name])]))
  }
  return reworded
}
