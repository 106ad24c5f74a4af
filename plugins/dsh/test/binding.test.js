import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bind } from '../lib/binding.js'
import * as fake from './fakes.js'

function dsh(models = { home: ['small', 'large'], east: ['shared', 'own'], west: ['shared'] }) {
  return fake.context({
    agentDefaultModel: { currentSelection: () => ({ provider: 'home', model: 'small', reasoningEffort: 'low' }) },
    llm: {
      listProviders: () => Object.keys(models).map((id) => ({ id })),
      listModels: async (provider) => models[provider].map((id) => ({ id })),
      resolveModelInfo: async () => ({ reasoning: { efforts: [{ id: 'low' }, { id: 'high' }], defaultEffort: 'high' } }),
    },
  })
}

test('effort is inherited only with the model', async () => {
  for (const [model, want] of [[undefined, 'home/small low'], ['large', 'home/large high'], ['own', 'east/own high'], ['west/shared', 'west/shared high']]) {
    const bound = await bind(dsh(), { child: 'k1', model })
    assert.equal(`${bound.provider}/${bound.model} ${bound.effort}`, want)
  }
})

test('each refusal has its own code', async () => {
  const resume = JSON.stringify(await bind(dsh(), { child: 'k1', model: 'large' }))
  await assert.rejects(bind(dsh(), { model: 'huge' }), { code: 'MODEL_NOT_FOUND' })
  await assert.rejects(bind(dsh(), { model: 'shared' }), { code: 'INVALID_INPUT', message: /east\/shared or west\/shared/ })
  await assert.rejects(bind(dsh(), { effort: 'medium' }), { code: 'EFFORT_UNSUPPORTED' })
  await assert.rejects(bind(dsh(), { resume: '{' }), { code: 'RESUME_BINDING_MISSING' })
  await assert.rejects(bind(dsh({ home: ['small'] }), { resume }), { code: 'MODEL_NOT_FOUND' })
  await assert.rejects(bind(dsh({ home: null }), { resume }), { code: 'AGENT_UNAVAILABLE', retryable: true })
})
