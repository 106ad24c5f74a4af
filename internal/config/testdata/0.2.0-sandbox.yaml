default_agent: mine
hidden: [~/private]
readable: [~/.aws]
pass_env: [GITHUB_TOKEN, AWS_*]
allow: [docker, /run/postgresql/.s.PGSQL.5432]
network: [github.com, "*.example.com", localhost:5432]
projects:
  ~/src/app: {default_agent: local}
