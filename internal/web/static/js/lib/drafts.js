// What is typed but not sent or saved. It stays in this tab's storage, across pages and reloads.

/**
 * @typedef {object} Draft
 * @property {Record<string, string>} changes The fields that were edited.
 * @property {Record<string, string>} before What those fields held at first.
 * @property {string} key Names the request that sends this text, however often it is tried.
 */

const prefix = 'legate-draft '

/**
 * @param {string} name
 * @returns {Draft | null}
 */
export function readDraft(name) {
  return JSON.parse(sessionStorage.getItem(prefix + name) ?? 'null')
}

/**
 * @param {string} name
 * @param {Draft} [draft] Without one, the draft is removed.
 */
export function writeDraft(name, draft) {
  sessionStorage.removeItem(prefix + name)
  try {
    if (draft) sessionStorage.setItem(prefix + name, JSON.stringify(draft))
    return true
  } catch {
    return false // The storage is full.
  }
}

/** @param {string} start */
export function draftNames(start = '') {
  return Object.keys(sessionStorage).filter((key) => key.startsWith(prefix + start)).map((key) => key.slice(prefix.length))
}
