// Builds and updates elements. A string always becomes text, never markup.

/**
 * @typedef {Node | string | false | null | undefined} Piece
 * @typedef {Piece | Piece[]} Content
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes
 *   A function is a listener, such as `onclick`. False and undefined are left out.
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Content[]} content
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content)
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes, ...content) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, content)
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value)
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? '' : String(value))
  }
  for (const node of nodes(content)) element.append(node)
  return element
}

/** @param {Content[]} content */
function nodes(content) {
  return content.flat().flatMap((piece) => (piece ? [typeof piece === 'string' ? new Text(piece) : piece] : []))
}

/**
 * Makes an element's children look like the content, but keeps the nodes that
 * it has, so that focus, selection and typed text survive a live update. A kept
 * node keeps its first listeners: give it a `data-key` that names what they act on.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function patch(parent, ...content) {
  const wanted = nodes(content)
  const spare = Map.groupBy([...parent.childNodes].reverse(), identity)
  const kept = wanted.map((node) => {
    const old = spare.get(identity(node))?.pop()
    if (old && !old.isEqualNode(node)) update(old, node)
    return old ?? node
  })
  for (const old of [...spare.values()].flat()) old.remove()
  const focused = document.activeElement
  let next = parent.firstChild
  for (const node of kept) {
    if (node === next) next = next.nextSibling
    else parent.insertBefore(node, next)
  }
  // A node that moves loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true })
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute('data-key')}` : node.nodeName
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function update(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element)) {
    old.nodeValue = wanted.nodeValue
    return
  }
  for (const name of old.getAttributeNames()) {
    // Whether a fold is open is the reader's choice.
    if (name !== 'open' && !wanted.hasAttribute(name)) old.removeAttribute(name)
  }
  for (const { name, value } of wanted.attributes) {
    if (name !== 'open' && old.getAttribute(name) !== value) old.setAttribute(name, value)
  }
  patch(old, [...wanted.childNodes])
}

/**
 * Returns one of index.html's elements.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id))
}
