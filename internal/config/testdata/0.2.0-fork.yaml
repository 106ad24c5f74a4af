default_agent: mine
roles:
  design: {fork_parent: true}
projects:
  ~/src/app: {default_agent: local}
