// The parts of legate's JSON that the plugin reads. internal/api, internal/driver
// and internal/bridge define them.

declare namespace API {
  interface Tool { name: string; description: string; inputSchema: DSH.Schema }
  interface Failure { code: string; message: string; retryable: boolean }
  interface Notice { code: string; message: string }
  interface Skill { name: string; description: string; body?: string; source?: string }

  interface Result {
    id: string
    turn: number
    state: string
    agent: string
    title?: string
    notices?: Notice[]
    error?: Failure
  }

  interface TurnState { id: string; turn: number; state: string }
  interface Outcome { text: string; last_part_at: number; stop_reason: string; unread: { text: string }[] }
  interface Parts { facts: string; next?: string; answer?: string }

  interface ToolResult {
    content: DSH.Block[]
    isError?: boolean
    structuredContent?: any
    _meta?: { legate: { parts: Parts[] } }
  }

  interface Event {
    kind: string
    text?: string
    tool?: string
    call_id?: string
    paths?: string[]
    failed?: boolean
    usage?: { input: number; cached: number; output: number }
    error?: Failure
  }

  interface Spec {
    child: string
    owner?: string
    parent?: string
    dir: string
    model?: string
    effort?: string
    persona?: string
    permission: string
    mcp_servers?: { name: string; command?: string[]; env?: Record<string, string> }[]
    resume?: string
    fork?: string
  }

  /** Each op has only the fields that it needs. */
  interface Command { id: string; op: string; target: string; spec: Spec; input: { text: string } }

  interface Briefing {
    prefer: string
    persona: string
    orchestrator: { persona_extra: string; compact_at: number }
    notices?: Notice[]
  }

  interface Lights {
    lights: { path: string; name: string; state: string; detail: string }[]
    problems: string[]
  }
}
