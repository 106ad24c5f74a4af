default_agent: mine
agents:
  mine: {type: acp, command: [my-agent], auth_method: company}
mcp_servers:
  docs: {url: "https://example.com/mcp", headers: {Authorization: "Bearer ${DOCS_TOKEN}"}}
projects:
  ~/src/app: {default_agent: local}
