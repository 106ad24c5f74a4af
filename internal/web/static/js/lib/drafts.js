// What is typed but not sent or saved. It stays in this tab's storage, across pages and reloads.
// The daemon gets a copy for after a restart, when the page has another address and so another storage.

import { call } from './api.js'

/**
 * @typedef {object} Draft
 * @property {Record<string, string>} changes The fields that were edited.
 * @property {Record<string, string>} before What those fields held at first.
 * @property {string} key Names the request that sends this text, however often it is tried.
 */

const prefix = 'legate-draft '
const typingPauseMs = 300

/** @type {Set<string>} The drafts whose copy is out of date. */
const uncopied = new Set()
let copying = false

/** Sends the copies one at a time, so that the latest stays, and tries again after a failure. */
async function copyDrafts() {
  if (copying) return
  for (copying = true; uncopied.size > 0;) {
    await new Promise((resolve) => setTimeout(resolve, typingPauseMs))
    for (const name of [...uncopied]) {
      uncopied.delete(name)
      await call('PUT', '/ui/drafts', { name, value: sessionStorage.getItem(prefix + name) ?? '' }).catch((error) => error.status === 0 && uncopied.add(name))
    }
  }
  copying = false
}

/** @param {{name: string, value: string}[]} left The drafts of an earlier daemon's tabs. */
export function adoptDrafts(left) {
  for (const { name, value } of left) {
    if (!readDraft(name)) store(name, value)
  }
}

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
  if (draft || readDraft(name)) {
    uncopied.add(name)
    copyDrafts()
  }
  return store(name, draft && JSON.stringify(draft))
}

/**
 * @param {string} name
 * @param {string} [value]
 */
function store(name, value) {
  sessionStorage.removeItem(prefix + name)
  try {
    if (value) sessionStorage.setItem(prefix + name, value)
    return true
  } catch {
    return false // The storage is full.
  }
}

/** @param {string} start */
export function draftNames(start = '') {
  return Object.keys(sessionStorage).filter((key) => key.startsWith(prefix + start)).map((key) => key.slice(prefix.length))
}
