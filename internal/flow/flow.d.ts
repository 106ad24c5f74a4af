// The globals of a legate flow. Save this file beside your flows as flow.d.ts.

/** The --arg values, and `task`, `check`, `agent`, `role` and `on` from the run. A key given twice is a list. */
declare const args: Record<string, any>

/** Starts a child and waits for its turn. A turn that is not done rejects with a CallError. */
declare function delegate(task: string, options?: DelegateOptions): Promise<Result>

/** Gives a child its next turn and waits for it. A message that is not a string is sent as JSON. */
declare function send(id: string, message: unknown, options?: SendOptions): Promise<Result>

/** Runs a command in the flow's folder and sandbox, or in a child's. It resolves whatever the exit status. */
declare function sh(command: string, options?: { in?: string }): Promise<{ code: number; output: string; cut?: boolean }>

declare function diff(id: string, options?: { turn?: number; stat?: boolean }): Promise<Changes>
declare function apply(id: string, options?: { branch?: string; commit?: boolean; message?: string }): Promise<Changes>
declare function discard(id: string): Promise<Changes>

/** Lists the agents that can work now, the preferred one first. */
declare function agents(): Promise<string[]>

/** Sets the flow's step. */
declare function log(...values: unknown[]): void

interface SendOptions {
  agent?: string
  model?: string
  effort?: string
  /** A duration, such as "90s" or "2h". */
  timeout?: string
  /** A JSON Schema. The answer is then the result's `output`. */
  schema?: object
  check?: string
  no_check?: boolean
}

interface DelegateOptions extends SendOptions {
  name?: string
  role?: string
  permission?: 'readonly' | 'workspace' | 'full'
  cwd?: string
  skills?: string[]
  /** The id of a child whose conversation this one starts from. */
  fork?: string
  worktree?: boolean
  from?: string
  apply?: boolean
  /** The id of a child in whose checkout this one works. */
  in?: string
  on?: string
  fallback?: string[]
  max_tokens?: number
  no_ask?: boolean
  strict?: boolean
  wait_for_limit?: boolean
  writable?: string[]
  allow?: string[]
  /** Another flow, to run as the child. */
  flow?: string
  args?: Record<string, unknown>
}

/** A turn, as `legate run --json` prints it. */
interface Result {
  id: string
  turn: number
  state: 'done' | 'failed' | 'stopped'
  /** The whole answer, however long. */
  text: string
  output?: any
  agent: string
  model: string
  role: string
  cwd: string
  worktree?: string
  /** The worker that ran it. */
  machine?: string
  changed_files?: string[]
  /** Where its changes are. */
  work?: 'unapplied' | 'applied' | 'discarded' | 'in_place' | 'undone'
  check?: { command: string; passed: boolean; attempts: number; output: string }
  usage: { input: number; cached: number; output: number; cost_usd?: number }
  notices: { code: string; message: string }[]
  error?: { code: string; message: string; retryable: boolean }
}

interface Changes {
  id: string
  changed_files: string[]
  diff?: string
  stats?: { path: string; status: 'added' | 'modified' | 'deleted'; added: number; deleted: number }[]
  /** Changes whenever the work does. */
  version?: string
  branch?: string
  commits?: { id: string; subject: string }[]
}

interface CallError extends Error {
  /** One of legate's error codes, or STOPPED. */
  code: string
  /** The turn, unless the call was refused. */
  result?: Result
}
