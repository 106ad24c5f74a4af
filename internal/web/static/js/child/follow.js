// Keeps the end of a growing conversation in view, until the reader scrolls up or opens a fold.

/** How near to the end, in pixels, counts as being there. */
const slack = 40

/**
 * @param {HTMLElement} conversation
 * @param {HTMLElement} cover What lies over the bottom of the window.
 * @param {boolean} following Whether to begin at the end.
 * @param {AbortSignal} signal
 * @returns {() => void} Goes to the end, and follows it again.
 */
export function followEnd(conversation, cover, following, signal) {
  const hiddenPart = () => conversation.getBoundingClientRect().bottom + 16 - (innerHeight - cover.offsetHeight)
  const catchUp = () => following && hiddenPart() > 0 && scrollBy(0, hiddenPart())
  let lastY = scrollY

  // The end also moves with no event of the log, as when Markdown has been rendered.
  const observer = new ResizeObserver(catchUp)
  observer.observe(conversation)
  signal.addEventListener('abort', () => observer.disconnect())
  addEventListener('scroll', () => {
    following = hiddenPart() <= slack || (following && scrollY >= lastY)
    lastY = scrollY
  }, { signal })
  conversation.addEventListener('click', (event) => {
    if (event.target instanceof Element && event.target.closest('summary, button.link')) following = false
  })
  return () => {
    following = true
    catchUp()
  }
}
