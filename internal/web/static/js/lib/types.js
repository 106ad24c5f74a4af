// The parts of the daemon's JSON that the page reads. Package api defines them.

/**
 * @typedef {'queued' | 'running' | 'asking' | 'done' | 'failed' | 'stopped'} State
 * @typedef {{input: number, cached: number, output: number, cost_usd?: number}} Usage
 * @typedef {{code: string, message: string, retry_at?: string}} Notice
 * @typedef {'unapplied' | 'applied' | 'discarded' | 'in_place' | 'undone'} Work
 * @typedef {{command: string, passed: boolean, attempts: number, output?: string}} Check
 */

/**
 * @typedef {object} Result One turn of a child.
 * @property {string} id
 * @property {number} turn
 * @property {State} state
 * @property {string} text
 * @property {string} [text_path]
 * @property {string} agent
 * @property {string} model
 * @property {string} [effort]
 * @property {string} role
 * @property {string} cwd
 * @property {string} permission
 * @property {string} enforced_by
 * @property {Usage} usage
 * @property {Usage} [total_usage]
 * @property {Usage} [tree_usage]
 * @property {Notice[] | null} notices
 * @property {Notice} [error]
 * @property {boolean} [resumable]
 * @property {boolean} [held]
 * @property {boolean} [undelivered]
 * @property {Check} [check]
 * @property {Work} [work]
 * @property {string} [in]
 * @property {string} [forked_from]
 * @property {string} [flow]
 * @property {string} [work_of]
 * @property {string} [step]
 * @property {string} [question]
 * @property {string} [question_id]
 * @property {string[]} [denied]
 * @property {string[]} [changed_files]
 * @property {unknown} [output]
 * @property {string} [name]
 * @property {string} [parent]
 * @property {string} [project]
 * @property {string} [title]
 * @property {string} [worktree]
 * @property {string} [machine]
 * @property {string} [resume_command]
 * @property {string} [accepted_at]
 * @property {string} [started_at]
 * @property {string} [ended_at]
 */

/**
 * @typedef {Result & {message: string}} Turn
 * @typedef {{path: string, state: State, running: number, runs: number, last_active?: string, usage: Usage}} Project
 * @typedef {{project: string, agent: string, role: string, runs: number, usage: Usage}} UsageRow
 * @typedef {{children: Result[], projects: Project[], usage?: UsageRow[], cursor?: string}} Status
 * @typedef {{name: string, description: string, usage?: string, needs_task?: boolean, worktree?: boolean}} Flow
 */

/**
 * @typedef {object} Changes
 * @property {string[] | null} changed_files
 * @property {string} [diff]
 * @property {string} [version]
 * @property {string} [folder]
 * @property {string} [branch]
 * @property {{id: string, subject: string}[]} [commits]
 * @property {string[]} [conflicts]
 * @property {Notice[]} [notices]
 */

/**
 * @typedef {object} LogEvent
 * @property {number} seq
 * @property {number} turn
 * @property {string} kind
 * @property {string} [text]
 * @property {string} [text_path]
 * @property {string} [tool]
 * @property {string} [call_id]
 * @property {boolean} [failed]
 * @property {Notice} [error]
 */

/**
 * @typedef {object} Role
 * @property {string} name
 * @property {string} description
 * @property {string} [level]
 * @property {string} [pack]
 * @property {string} [source]
 */

/**
 * @typedef {object} Agent
 * @property {string} name
 * @property {string} type
 * @property {boolean} available
 * @property {boolean} [default]
 * @property {string} [path]
 * @property {string} [problem]
 * @property {string[]} [models]
 * @property {string[]} [efforts]
 * @property {string} [limited_until]
 * @property {string} [machine]
 * @property {string[]} [labels]
 * @property {number} [slots]
 * @property {number} [busy]
 */

/**
 * @callback View Draws a page.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal Ends when the page is left.
 * @param {string} subject The part of the address after the page's name.
 * @returns {void | Promise<void>}
 */

export {}
