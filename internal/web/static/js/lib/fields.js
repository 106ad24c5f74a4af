// The fields of forms.

import { h } from './dom.js'

/** @import { Attributes, Content } from './dom.js' */

export const permissions = ['readonly', 'workspace', 'full']

/**
 * @param {string} title
 * @param {Content} control
 * @param {Content} [hint]
 */
export function field(title, control, hint) {
  return h('label', { class: 'field' }, h('span', {}, title), control, hint && h('small', {}, hint))
}

/**
 * @param {string} name
 * @param {string} [value]
 * @param {Attributes} [attributes]
 */
export function input(name, value, attributes) {
  return h('input', { name, value: value?.replaceAll('\n', ' '), spellcheck: 'false', ...attributes })
}

export function timeoutField() {
  return field('Timeout', input('timeout', '', { placeholder: 'Such as 45m', pattern: '\\s*(\\d+[hms])+\\s*' }))
}

/**
 * Makes a list to pick from. A value that is not among the options is added,
 * so that saving the form never changes it in silence.
 * @param {string} name
 * @param {string[]} options
 * @param {string} value
 * @param {string} unset What to call the empty choice, if there is one.
 */
export function select(name, options, value, unset) {
  const element = h('select', { name }, unset && h('option', { value: '' }, unset))
  addOptions(element, value ? [...options, value] : options)
  element.value = value
  return element
}

/**
 * @param {HTMLSelectElement} element
 * @param {string[]} options Those that it has are left out.
 */
export function addOptions(element, options) {
  const known = [...element.options].map(({ value }) => value)
  for (const option of new Set(options)) {
    if (!known.includes(option)) element.add(new Option(option, option))
  }
}

/**
 * @param {string} name
 * @param {string} title
 * @param {boolean} [checked]
 */
export function checkbox(name, title, checked) {
  return h('label', { class: 'check' }, h('input', { type: 'checkbox', name, checked }), title)
}
