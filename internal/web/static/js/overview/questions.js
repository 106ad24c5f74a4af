// The children that are waiting for an answer, each with a place to give it.

import { call, childPath } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { basename, dotted, label } from '../lib/format.js'
import { form, input } from '../lib/forms.js'
import { href, stateIcon } from '../lib/widgets.js'

/** @import { Result } from '../lib/types.js' */

/** Makes the list. A question's card is never redrawn, since someone may be typing in it. */
export function questionList() {
  const element = h('section', { class: 'questions', 'aria-label': 'Questions for you', 'aria-live': 'polite' })
  /** @type {Map<string, HTMLElement>} */
  const cards = new Map()

  /** @param {Result[]} asking */
  function show(asking) {
    const open = new Map(asking.map((child) => [`${child.id} ${child.turn} ${child.question}`, child]))
    for (const [key, card] of cards) {
      if (open.has(key)) continue
      card.remove()
      cards.delete(key)
    }
    for (const [key, child] of open) {
      if (!cards.has(key)) cards.set(key, element.appendChild(questionCard(child)))
    }
  }
  return { element, show }
}

/** @param {Result} child */
function questionCard(child) {
  const answer = form({},
    (values, element) => call('POST', `${childPath(child.id)}/turns`, values).then(() => element.reset()),
    input('message', '', { required: true, placeholder: 'Your answer', 'aria-label': `Answer for ${label(child)}` }),
    h('button', { type: 'submit' }, 'Answer'))
  return h('article', { class: 'question' },
    stateIcon('asking'),
    h('div', {},
      h('p', { class: 'said' }, child.question),
      h('a', { class: 'muted', href: href('children', child.id) }, dotted(label(child), child.agent, basename(child.project ?? child.cwd)))),
    answer)
}
