// The parts of DSH that the plugin relies on, and nothing else. Only lib/compat.js
// uses a member that is marked as older or newer: some versions of DSH lack it.

declare namespace DSH {
  interface Block { type: string; text?: string }
  interface Event { type: string; data: any }
  interface Route { provider: string; model: string; reasoningEffort?: string }
  interface Message { id: string; role: 'user'; content: Block[]; source: { kind: string; [field: string]: unknown } }
  interface Schema { description?: string; items?: Schema; properties?: Record<string, Schema>; [keyword: string]: unknown }
  interface JobOutcome { status: 'completed' | 'failed' | 'killed'; detail?: string; text?: string }
  interface Chunk { type: string; text?: string }
  interface Header { version: number; cwd?: string; origin?: string; parentSession?: string; delegationDepth?: number }
  interface Log { header: Header; events: readonly Event[] }

  interface Session {
    header: Header
    /** Older. */
    events?: readonly Event[]
    /** Newer. */
    snapshotEvents?(): readonly Event[]
    requestHeader(): { config: Route } | undefined
    append(type: string, data: object): void
  }

  interface Agent {
    id: string
    status: 'idle' | 'running'
    session: Session
    ctx: AgentContext
    /** Newer. */
    model?: { select(route: Route): void }
    followup(message: Message): void
    steer(message: Message): void
    cancel(cause: { kind: string }): void
    whenIdle(): Promise<void>
  }

  interface Handle { agent: Agent; dispose(): Promise<void> }
  interface Execution { name: string; arguments: any; agent?: Agent; signal: AbortSignal }
  interface ToolSchema { name: string; description: string; parameters: Schema }

  interface Tool extends ToolSchema {
    output: { schema: Schema; render(args: unknown, value: any): Block[]; presentationMeta?(args: unknown, value: any): object }
    execute(args: Record<string, any> | null, exec: Execution): Promise<unknown>
    isConcurrencySafe?(): boolean
    presentCall?(args: Record<string, any> | null): object
    presentResult?(args: unknown, result: { content: Block[] }): object
  }

  /** Returns the tool itself if it has no other words for it. */
  type Reword = <T extends ToolSchema>(tool: T) => T

  interface Assembly {
    sections: { name: string; text: string }[]
    /** Older. */
    tools?: ToolSchema[]
    variables: Record<string, string | undefined>
  }

  interface SkillLookup { cwd?: string; signal?: AbortSignal; scope?: Agent }

  interface SkillProvider {
    name: string
    list(lookup: SkillLookup): Promise<object[]>
    get(candidate: { name: string }, lookup: SkillLookup): Promise<object | undefined>
  }

  interface Compaction { config?: { thresholdRatio: number; modelPolicies: object[] } }

  interface Services {
    agentDefaultModel: { currentSelection(): Route }
    agentPresets: {
      defaultId: string
      mount(scope: AgentContext, id?: string): Promise<unknown>
      composedPreset(scope: AgentContext): string | undefined
      serviceFor(agent: Agent, name: 'compaction'): Compaction | undefined
      /** Older. */
      roots: { path: string; trust: string }[]
      read(id: string): Promise<string>
      standingKeyFor(id?: string): Promise<object>
      /** Newer. */
      register?(preset: object): Promise<() => Promise<void>>
      acquireScope?(id?: string): Promise<{ key: object } & AsyncDisposable>
    }
    agents: {
      get(id: string): Agent | undefined
      create(options: object): Promise<Handle>
      resume(options: object): Promise<Handle>
    }
    compaction: Compaction
    headlessStartup: object
    jobs: {
      start(job: { kind: string; label: string; owner: Agent | string; run(): { cancel(reason?: string): void; done: Promise<object> } }): string
      wait(id: string, timeout: number, caller: Agent | string): Promise<unknown>
      /** Newer. */
      events?: object
    }
    llm: {
      listProviders(): { id: string }[]
      listModels(provider: string): Promise<{ id: string }[]>
      resolveModelInfo(provider: string, model: string, signal?: AbortSignal): Promise<{
        context?: { contextWindow: number }
        reasoning?: { efforts: { id: string }[]; defaultEffort?: string }
      }>
    }
    loader: { await(): Promise<void>; entries(): Iterable<{ options: { config?: any } }> }
    sandbox: { confine(argv: string[], policy: { mode: string; workspaceRoot: string }): { argv: string[] } | Promise<{ argv: string[] }> }
    sandboxPolicy: { resolve(request: { session: Session }): { mode: string; workspaceRoot: string } }
    sessionPersistence: {
      /** Older. */
      inspect(id: string): Promise<{ meta: Header; events: readonly Event[] }>
      /** Newer. */
      open?(id: string, access: 'read'): Promise<{ header: Header; read(): Promise<{ events: readonly Event[] }>; close(): Promise<void> }>
    }
    sessions: { flush(session: Session): Promise<void> }
    shell: { sandboxMode?: string }
    skills: {
      registerProvider(create: (control: { invalidate: () => void }) => SkillProvider): void
      list(lookup: SkillLookup): Promise<{ name: string; provider: string }[]>
    }
    systemPrompt: {
      section(section: { name: string; order: number; text: string }): void
      variable(name: string, value: () => string): void
    }
    tools: {
      register(tool: Tool): () => void
      restrict(filter: { allow: string[] }): () => void
      guard(refuse: (exec: Execution) => string | undefined): void
      schemas(scope?: object): ToolSchema[]
      /** Newer. */
      resolve?: unknown
      executable(name: string, scope: Agent): Tool | undefined
    }
    userQuestions: {
      ask(request: { agent: Agent; signal: AbortSignal; questions: object[] }): Promise<{ answers: { selected?: string[]; custom?: string }[] }>
    }
    webServer: { register(route: { kind: 'exact'; path: string; handler(request: any, response: any, peer?: object): Promise<void> }): () => void }
    /** Newer. */
    workingDirectory: { get(session: Session): string | undefined }
  }

  type Decision = { kind: 'enter'; messages: Message[] } | { kind: 'reject' }

  interface Events {
    'agent-preset/selected'(session: string): void
    /** Newer. */
    'agent/assistant-stream'(event: { agent: Agent; frame: { type: 'chunk'; chunk: Chunk } | { type: 'start' | 'end' } }): void
    'agent/created'(event: { agent: Agent }): void
    'agent/disposed'(event: { agent: Agent }): void
    'agent/pre-step'(step: { agent: Agent; messages: Message[]; signal: AbortSignal }, next: () => Promise<Decision>): Promise<Decision>
    'agent/request'(step: object, next: () => Promise<Route>): Promise<Route>
    'session/event'(session: Session, event: Event): void
    'system-prompt/assemble'(assembly: Assembly, context: { agent?: Agent }, next: () => Promise<Assembly>): Promise<Assembly>
    'tools/execute'(exec: Execution, next: () => Promise<object>): Promise<object>
    'tools/result'(exec: Execution, result: { value?: any }): void
  }

  /** A service is a property only where `inject` has named it. */
  interface Context extends Services {
    baseUrl?: string
    registry: { values(): Iterable<{ name?: string; fibers: Iterable<{ config?: { excludedSkills?: string[] } }> }> }
    get<Name extends keyof Services>(name: Name): Services[Name] | undefined
    get(name: string): unknown
    on<Name extends keyof Events>(name: Name, listener: Events[Name], options?: { prepend: boolean }): () => void
    inject(services: string[], start: (scope: Context) => Promise<void>): void
    effect(start: () => () => unknown): void
  }

  interface AgentContext extends Context {
    /** Older. */
    agent: Agent
  }

  /** A tool call in the browser: `argsRaw` while it runs, the rest once it has ended. */
  interface ToolBlock { argsRaw?: string; call?: { argsRaw: string }; content?: Block[]; isError?: boolean; meta?: { turns?: API.TurnState[] } }

  interface React {
    createElement(type: string, props: object | null, ...children: unknown[]): object
    useState<T>(initial: T): [T, (next: T) => void]
    useEffect(start: () => () => void, dependencies: unknown[]): void
  }

  interface ClientContext {
    effect(start: () => () => void): void
    slots: {
      inject(slot: string, fill: () => unknown): void
      register(place: object, component: (props: any) => object): unknown
    }
  }
}

interface Window {
  __ModuleLoader__: {
    load(module: {
      id: string
      factory(shared: (name: 'react') => DSH.React): { inject: string[]; apply(ctx: DSH.ClientContext): void }
    }): void
  }
}
