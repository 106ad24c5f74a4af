// Forms that lose nothing typed, and dialogs.

import { h, patch } from './dom.js'
import { readDraft, writeDraft } from './drafts.js'
import { explain, toastError } from './widgets.js'

/** @import { Content } from './dom.js' */
/** @typedef {Record<string, string>} Values A form's fields by name. A box is "true" or "false". */
/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/**
 * @typedef {object} Submission
 * @property {Values} values
 * @property {Values} changes The fields that were edited.
 * @property {string} key The same for each try of the same text, so that the daemon acts on it once.
 */

/** @param {HTMLFormElement} element */
function controlsOf(element) {
  return /** @type {Control[]} */ ([...element.querySelectorAll('[name]')])
}

/** @param {HTMLFormElement} element */
export function valuesOf(element) {
  return Object.fromEntries(controlsOf(element).map((control) =>
    [control.name, control instanceof HTMLInputElement && control.type === 'checkbox' ? String(control.checked) : control.value]))
}

/**
 * Returns the values for a request: trimmed, and without the empty ones.
 * @param {Values} values
 */
export function settingsOf(values) {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.trim() || undefined]))
}

/**
 * @param {HTMLFormElement} element
 * @param {Values} values
 */
function fillIn(element, values) {
  for (const control of controlsOf(element).filter(({ name }) => name in values)) {
    const value = values[control.name]
    if (control instanceof HTMLSelectElement && ![...control.options].some((option) => option.value === value)) control.add(new Option(value))
    if (control instanceof HTMLInputElement && control.type === 'checkbox') control.checked = value === 'true'
    else control.value = value
  }
}

/**
 * Makes a form that Ctrl+Enter also submits. If the action fails, the form says why and keeps what was typed.
 * @param {object} options
 * @param {string} [options.draft] The name under which what is typed outlives the form.
 * @param {boolean} [options.chat] For a message box, which stays open to typing and is emptied of what it has sent.
 * @param {Content} options.fields
 * @param {Content} options.footer
 * @param {(submission: Submission) => Promise<unknown>} options.action
 */
export function form({ draft, chat, fields, footer, action }) {
  const [restored, problem] = [h('p', { class: 'restored', role: 'status' }), h('p', { class: 'problem', role: 'alert' })]
  const element = h('form', { autocomplete: 'off' }, restored, fields, problem, h('footer', {}, footer))
  const earlier = draft ? readDraft(draft) : null
  let before = valuesOf(element)
  // With other values around it, such as another project's folder, the same text is another request.
  let key = earlier && JSON.stringify(earlier.before) === JSON.stringify(before) ? earlier.key : crypto.randomUUID()
  const changes = () => Object.fromEntries(Object.entries(valuesOf(element)).filter(([name, value]) => value !== before[name]))

  function keep() {
    const edited = changes()
    // Choices are not worth keeping without the text that they go with.
    const worthKeeping = Object.keys(edited).length > 0 && !element.querySelector('textarea:invalid')
    if (draft && !writeDraft(draft, worthKeeping ? { changes: edited, before, key } : undefined)) {
      patch(problem, 'This text is too long to be kept if you leave the page.')
    }
  }

  function clear() {
    fillIn(element, before)
    patch(restored)
    element.dispatchEvent(new Event('input'))
  }

  /** @param {Values} sent */
  function afterSending(sent) {
    key = crypto.randomUUID()
    patch(restored)
    if (chat) {
      const { message } = valuesOf(element)
      fillIn(element, { ...before, message: message.startsWith(sent.message) ? message.slice(sent.message.length).trimStart() : message })
    } else {
      before = sent
    }
    keep()
  }

  /** @param {boolean} busy */
  function setBusy(busy) {
    element.ariaBusy = busy ? 'true' : null
    for (const control of chat ? [] : controlsOf(element)) control.toggleAttribute('readonly', busy)
  }

  if (earlier) {
    fillIn(element, earlier.changes)
    const moved = Object.keys(earlier.changes).filter((name) => name in before && earlier.before[name] !== before[name])
    patch(restored, !chat && ['What you typed earlier is back. ',
      ...moved.map((name) => `Meanwhile ${name} became “${before[name]}”, which yours would replace. `),
      h('button', { type: 'button', class: 'link', onclick: clear }, 'Clear it')])
    keep()
  }
  element.addEventListener('input', () => {
    key = crypto.randomUUID()
    keep()
  })
  element.addEventListener('submit', async (event) => {
    event.preventDefault()
    if (element.ariaBusy) return
    const values = valuesOf(element)
    setBusy(true)
    patch(problem)
    await action({ values, changes: changes(), key }).then(() => afterSending(values), (error) => {
      patch(problem, explain(error))
      if (element.isConnected) problem.scrollIntoView({ block: 'nearest' })
      else toastError(error)
    })
    setBusy(false)
  })
  element.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return
    event.preventDefault()
    element.requestSubmit()
  })
  return { element, changes, clear }
}

/**
 * Opens a form in a dialog, which closes once its action succeeds. Closing it earlier keeps the draft.
 * @param {object} options
 * @param {string} options.title
 * @param {string} options.verb The button that submits.
 * @param {'primary' | 'danger'} [options.tone]
 * @param {string} [options.draft]
 * @param {Content} options.fields
 * @param {(submission: Submission) => Promise<unknown>} options.action
 */
export function dialog({ title, verb, tone = 'primary', draft, fields, action }) {
  const element = h('dialog', { 'aria-label': title })
  const cancel = h('button', { type: 'button', onclick: () => element.close() }, 'Cancel')
  const body = form({
    draft,
    fields,
    footer: [cancel, h('button', { type: 'submit', class: tone }, verb)],
    action(submission) {
      cancel.disabled = true // A request that has left cannot be called back.
      return action(submission).then(() => element.close()).finally(() => (cancel.disabled = false))
    },
  })
  element.addEventListener('close', () => element.remove())
  element.append(h('h2', {}, title), body.element)
  document.body.append(element)
  element.showModal()
  return body.element
}
