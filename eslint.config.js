import js from '@eslint/js'
import globals from 'globals'

const browser = ['plugins/dsh/client.js', 'internal/web/**/*.js']
const flowGlobals = ['args', 'delegate', 'send', 'sh', 'diff', 'apply', 'discard', 'agents', 'log']

export default [
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: { eqeqeq: ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error' },
  },
  { ignores: browser, languageOptions: { globals: globals.node } },
  { files: browser, languageOptions: { globals: globals.browser } },
  {
    // A flow is the body of an async function.
    files: ['internal/catalog/flows/*.js'],
    processor: { preprocess: (text) => [`export default async function () {${text}\n}`], postprocess: (messages) => messages.flat() },
    languageOptions: { globals: Object.fromEntries(flowGlobals.map((name) => [name, 'readonly'])) },
  },
]
