default_agent: mine
worktree_setup: npm ci
projects:
  ~/src/app: {default_agent: local, worktree_setup: make deps}
