default_agent: mine
notify: [sh, -c, 'notify-send legate "$(jq -r .state)"']
agents:
  gateway: {type: openai, base_url: "https://example.com/v1", model: m, headers: {X-Team: tools}}
projects:
  ~/src/app: {default_agent: local, notify: []}
