// What the two editors share: a form over a file's fields, and a live preview of what it adds to the prompt.

import { call } from '../lib/api.js'
import { h, patch } from '../lib/dom.js'
import { field, input } from '../lib/fields.js'
import { plural } from '../lib/format.js'
import { form } from '../lib/forms.js'
import { explain, noteList, permissionTag } from '../lib/widgets.js'

/** @import { Content } from '../lib/dom.js' */
/** @import { Values } from '../lib/forms.js' */
/** @import { Notice } from '../lib/types.js' */
/** @typedef {{fields: Values, overrides: Values, source?: string}} Settings A file's fields, and what config.yaml sets in their place. */

const typingPauseMs = 200

/**
 * @param {object} editor
 * @param {string} editor.title
 * @param {string} editor.note Where the settings are kept.
 * @param {string} editor.path The route that saves, and below which is the one that previews.
 * @param {{role?: string, source?: string, before: Values}} editor.subject What the changes are to.
 * @param {Content} editor.fields
 * @param {Content} [editor.actions]
 * @param {(reply: any) => void} editor.saved
 */
export function settingsEditor({ title, note, path, subject, fields, actions, saved }) {
  const preview = h('section', { class: 'card preview' })
  const { element, changes } = form({
    draft: `${path} ${subject.role ?? ''}`,
    fields,
    footer: [h('small', {}, note), h('button', { type: 'submit', class: 'primary' }, 'Save')],
    async action(submission) {
      const reply = await call('PUT', path, { ...subject, changes: submission.changes })
      // The page is drawn again from the file, once the form has dropped its draft.
      setTimeout(() => {
        if (!element.isConnected) return
        saved(reply)
        dispatchEvent(new HashChangeEvent('hashchange'))
      })
    },
  })
  let [timer, requests] = [0, 0]

  async function showPreview() {
    const request = ++requests
    const shown = await call('POST', `${path}/preview`, { ...subject, changes: changes() }).then(promptParts,
      (error) => [previewHeader(), h('p', { class: 'problem' }, explain(error))])
    if (request === requests) patch(preview, shown)
  }
  element.addEventListener('input', () => {
    clearTimeout(timer)
    timer = window.setTimeout(showPreview, typingPauseMs)
  })
  showPreview()
  return h('div', { class: 'workbench' }, h('section', { class: 'card editor' }, h('header', {}, h('h2', { class: 'clip' }, title), actions), element), preview)
}

/** @param {Content[]} facts */
function previewHeader(...facts) {
  return h('header', {}, h('h2', {}, 'Added to the prompt'), ...facts)
}

/** @param {{prompt: string, permission?: string, notices: Notice[] | null}} preview */
function promptParts({ prompt, permission, notices }) {
  return [
    previewHeader(permission && permissionTag(permission), h('span', { class: 'muted' }, plural(new TextEncoder().encode(prompt).length, 'byte'))),
    noteList(notices?.map((notice) => notice.message) ?? []),
    h('pre', { tabindex: 0 }, prompt || 'Nothing.'),
  ]
}

/**
 * Makes the field for a key. It says so if config.yaml overrides the key, or if the file holds more there than a field can.
 * @param {Settings} settings
 * @param {string} title
 * @param {string} key
 * @param {object} [options]
 * @param {string} [options.hint]
 * @param {string} [options.placeholder]
 * @param {Content} [options.control] In place of a line of text.
 */
export function setting(settings, title, key, { hint, placeholder, control } = {}) {
  if (!(key in settings.fields)) return field(title, h('input', { disabled: true, value: 'Rules, kept as they are' }), 'Edit them in the file.')
  return field(title, control ?? input(key, settings.fields[key], { placeholder }), overridden(settings, key) || hint)
}

/**
 * @param {Settings} settings
 * @param {string} key
 */
export function overridden({ overrides }, key) {
  return key in overrides && h('span', { class: 'overridden' }, `In this folder config.yaml overrides it with: ${overrides[key] || 'nothing'}`)
}

/** @param {Settings} settings */
export function skillFields(settings) {
  return h('div', { class: 'fields' },
    setting(settings, 'Listed skills', 'skills', { hint: 'One line each; the agent loads one when it needs it.' }),
    setting(settings, 'Inlined skills', 'skills_inline', { hint: 'Their whole text goes into the prompt.' }))
}
