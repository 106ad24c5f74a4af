# Every key of release 0.1.0. Later releases must read this file, so it is never edited.
default_agent: mine
prefer: codex
sandbox: landlock
writable: [~/shared]
allowed_folders: [~/src]
agents:
  mine:
    type: acp
    command: [my-agent, --acp]
    env: {MODE: quiet}
    writable: [~/.my-agent]
    model: large
    effort: high
  local:
    type: openai
    base_url: http://localhost:11434/v1
    api_key_env: LOCAL_KEY
    api: responses
    model: qwen3
    context_window: 64000
    compact_at: 20000
limits:
  concurrent: 4
  warm: 5
  depth: 2
  children_per_tree: 20
  max_tokens: 900000
  timeout: 1h
  idle_timeout: 90s
mcp_servers:
  search: {command: [search-mcp, --stdio], env: {REGION: eu}}
roles:
  design: {disabled: true}
  implement:
    name: builder
    description: Builds what was planned
    persona: You build.
    agent: mine
    model: small
    effort: low
    permission: workspace
    tools: [read, edit, mcp__search__*]
    skills: [testing]
    skills_inline: [style]
    delegate: true
    fallback: [local]
    max_tokens: 200000
    on: gpu
orchestrator:
  name: Lead
  tools_add: [bash]
  tools_remove: [write]
  skills: [planning]
  skills_inline: [style]
  persona_extra: Be brief.
  compact_at: 80000
nats:
  url: tls://nats.example.com:4222
  credentials: ~/nats/user.creds
  ca: ~/nats/ca.pem
projects:
  ~/src/app: {default_agent: local}
