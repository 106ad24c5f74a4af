// The questions that children wait on, each with a place to answer it.

import { call, childPath } from './lib/api.js'
import { byId, h, patch } from './lib/dom.js'
import { draftNames } from './lib/drafts.js'
import { basename, dotted, label } from './lib/format.js'
import { form } from './lib/forms.js'
import { button, href, stateIcon } from './lib/widgets.js'

/** @import { Result } from './lib/types.js' */
/** @typedef {{child: string, id?: string, text?: string}} Question As JSON, it also names the draft of its answer. */

const draftPrefix = 'answer '

/**
 * Returns the children that wait for an answer. A flow only repeats the question of one of them.
 * @param {Result[]} children
 */
export function askers(children) {
  return children.filter((child) => child.state === 'asking' && !child.flow)
}

/**
 * Makes the list. A card is never redrawn, and outlives its question while it holds text or the focus.
 * @param {string} [only] The child whose page this is.
 */
export function questionList(only) {
  const element = h('section', { class: 'questions', 'aria-label': 'Questions for you', 'aria-live': 'polite' })
  /** @type {Map<string, ReturnType<typeof questionCard>>} */
  const cards = new Map()
  /** @type {Map<string, Result>} */
  let open = new Map()

  /** @param {string} name */
  function add(name) {
    const card = questionCard(name, questionOf(name).child !== only && open.get(name), tidy)
    cards.set(name, card)
    element.append(card.element)
  }

  function tidy() {
    for (const [name, card] of cards) {
      if (open.has(name)) continue
      // Whoever has just answered a child goes on to its next question.
      if (card.answered && card.isFocused() && !card.box.value) [...cards].find(([other, { child }]) => open.has(other) && child === card.child)?.[1].box.focus()
      if (card.box.value || card.isFocused()) {
        card.close()
      } else {
        cards.delete(name)
        card.element.remove()
      }
    }
  }

  /** @param {Result[]} asking */
  function show(asking) {
    open = new Map(asking.map((child) => [draftPrefix + JSON.stringify({ child: child.id, id: child.question_id, text: child.question }), child]))
    const drafted = draftNames(draftPrefix).filter((name) => !only || questionOf(name).child === only)
    for (const name of [...open.keys(), ...drafted]) {
      if (!cards.has(name)) add(name)
    }
    tidy()
  }
  element.addEventListener('focusout', () => setTimeout(tidy))
  return { element, show }
}

/**
 * @param {string} name
 * @returns {Question}
 */
function questionOf(name) {
  return JSON.parse(name.slice(draftPrefix.length))
}

/**
 * @param {string} name
 * @param {Result | false | undefined} asker Whom to name as asking.
 * @param {() => void} changed
 */
function questionCard(name, asker, changed) {
  const question = questionOf(name)
  const box = h('textarea', { name: 'message', rows: 1, required: true, placeholder: 'Your answer', 'aria-label': `Answer to: ${question.text}` })
  const [submit, note] = [h('button', { type: 'submit' }, 'Answer'), h('p', { class: 'muted note', role: 'status' })]
  const answer = form({
    draft: name,
    chat: true,
    fields: box,
    footer: submit,
    async action({ values, key }) {
      if (submit.disabled) throw new Error('This question is closed, so nothing was sent.')
      card.answered = true
      await call('POST', `${childPath(question.child)}/turns`, { message: values.message, answers: question.id, key }).catch((error) => {
        card.answered = false
        throw error
      })
      setTimeout(changed)
    },
  })
  box.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') byId('page').focus({ preventScroll: true })
    if (event.key !== 'Enter' || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return
    event.preventDefault()
    answer.element.requestSubmit()
  })
  const link = asker && h('a', { class: 'muted', href: href('children', asker.id) }, dotted(label(asker), asker.agent, basename(asker.project ?? asker.cwd)))
  const element = h('article', { class: 'question' }, stateIcon('asking'), h('div', {}, h('p', { class: 'said' }, question.text), link, note), answer.element)

  function dismiss() {
    answer.clear()
    element.remove()
    changed()
  }
  function close() {
    element.classList.add('closed')
    submit.disabled = true
    patch(note, card.answered ? 'Answered. ' : 'This question has closed, and your text was not sent. ', button('Dismiss', dismiss, 'link'))
  }
  const card = { element, box, close, child: question.child, answered: false, isFocused: () => element.contains(document.activeElement) }
  return card
}
