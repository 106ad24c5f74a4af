// The editor of the orchestrator: DSH's main agent, when it delegates instead of working.

import { h } from '../lib/dom.js'
import { tilde } from '../lib/format.js'
import { toast } from '../lib/widgets.js'
import { setting, settingsEditor, skillFields } from './editor.js'

/** @param {import('./editor.js').Settings} settings */
export function orchestratorEditor(settings) {
  const file = tilde(settings.source ?? '')
  return settingsEditor({
    title: 'Orchestrator',
    note: `Changes only what you edit in ${file}.`,
    path: '/ui/orchestrator',
    subject: { before: settings.fields },
    fields: [
      h('p', { class: 'muted' }, 'DeepSeek Harness’s main agent in orchestrator mode, where it reads, plans and delegates.'),
      h('div', { class: 'fields' },
        setting(settings, 'Name', 'name'),
        setting(settings, 'Compact at', 'compact_at', { placeholder: '118000', hint: 'Tokens of context.' })),
      setting(settings, 'Extra persona', 'persona_extra', { control: h('textarea', { name: 'persona_extra', rows: 6 }, settings.fields.persona_extra) }),
      h('div', { class: 'fields' },
        setting(settings, 'Tools to add', 'tools_add', { hint: 'By DSH’s names; globs work.' }),
        setting(settings, 'Tools to remove', 'tools_remove')),
      skillFields(settings),
    ],
    saved: () => toast(`Saved ${file}.`),
  })
}
