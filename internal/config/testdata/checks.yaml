default_agent: mine
check: make test
limits: {repairs: 1}
roles:
  implement: {check: make lint test}
projects:
  ~/src/app: {default_agent: local, check: npm test}
