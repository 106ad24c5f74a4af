// Shows a git patch, a fold for each file.

import { h } from '../lib/dom.js'

/** Files start unfolded while this many lines show. The rest are drawn when opened. */
const openLines = 1500

/** @param {string} patch */
export function diffView(patch) {
  let shown = 0
  return `\n${patch}`.split('\ndiff --git ').slice(1).map((section) => {
    const { name, note, lines } = readFile(section)
    const tally = (/** @type {string} */ sign) => lines.filter((line) => line[0] === sign).length
    const summary = h('summary', {}, h('span', { class: 'path clip', title: name }, name), note && h('span', { class: 'tag clip' }, note),
      h('span', { class: 'added' }, `+${tally('+')}`), h('span', { class: 'removed' }, `−${tally('-')}`))
    const file = h('details', { class: 'file', open: shown + lines.length <= openLines }, summary)
    const draw = () => file.append(h('pre', {}, numbered(lines)))
    if (file.open) {
      shown += lines.length
      draw()
    } else {
      file.addEventListener('toggle', draw, { once: true })
    }
    return file
  })
}

/**
 * Gives each line its number: in the old file if it was removed, and otherwise in the new.
 * @param {string[]} lines
 */
function numbered(lines) {
  let [before, after] = [0, 0]
  return lines.map((line) => {
    const row = (/** @type {string | false} */ kind, /** @type {number | undefined} */ number) => h('span', { class: kind, 'data-line': number }, `${line}\n`)
    if (line[0] === '+') return row('added', after++)
    if (line[0] === '-') return row('removed', before++)
    if (line[0] === ' ') {
      before++
      return row(false, after++)
    }
    const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(line)
    if (starts) [before, after] = [Number(starts[1]), Number(starts[2])]
    return row('hunk', undefined)
  })
}

/** @param {string} section One file's part of a patch, from just after "diff --git ". */
function readFile(section) {
  const all = section.replace(/\n$/, '').split('\n')
  const firstHunk = all.findIndex((line) => line.startsWith('@@'))
  const header = firstHunk < 0 ? all : all.slice(0, firstHunk)
  const after = (/** @type {string} */ prefix) => header.find((line) => line.startsWith(prefix))?.slice(prefix.length)
  const [from, to] = [after('rename from '), after('rename to ')]
  // Unless the file moved, the first line names it twice: a/NAME b/NAME.
  const name = to ? unquote(to) : unquote(all[0].slice(0, (all[0].length - 1) / 2)).slice('a/'.length)
  const notes = [
    after('new file') && 'new',
    after('deleted file') && 'deleted',
    from && `was ${unquote(from)}`,
    after('new mode ') && `mode ${after('new mode ')}`,
    header.includes('GIT binary patch') && 'binary',
  ]
  return { name, note: notes.filter(Boolean).join(', '), lines: all.slice(header.length) }
}

/**
 * Reads a name that git has put in quotes. Control characters stay escaped.
 * @param {string} name
 */
function unquote(name) {
  if (!name.startsWith('"')) return name
  const decode = (/** @type {string} */ octets) => new TextDecoder().decode(Uint8Array.from(octets.split('\\').slice(1), (octal) => parseInt(octal, 8)))
  return name.slice(1, -1).replace(/\\(["\\])|(?:\\[23][0-7]{2})+/g, (escape, literal) => literal ?? decode(escape))
}
