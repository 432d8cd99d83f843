import type { LanguageModelV3 } from '@ai-sdk/provider';
import { Agent, fetch, type RequestInit } from 'undici';
import { formatDuration } from '../../../values/duration.js';
import { NodeError, type EffectContext } from '../../../engine/effect.js';
import type { Question, Reply } from '../exchange.js';
import { endpointOf, type Endpoint, type Env } from './endpoint.js';
import { mayBeBilled, modelFailure } from './failure.js';
import { priceExample, Tariff } from './prices.js';
import { callOptionsOf, replyOf } from './translate.js';

/** OpenAI's reasoning models refuse `max_tokens`, which is all that many other servers know. */
const WANTS_COMPLETION_TOKENS = /^(o\d|gpt-[5-9])/;

// Node's own fetch gives up after five minutes with no answer, which a model that reasons can take.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

// A redirect would take Anthropic's key header to any other host.
const send = ((url: string, init: RequestInit) =>
  fetch(url, { ...init, dispatcher, redirect: 'manual' })) as unknown as typeof globalThis.fetch;

/** The provider libraries make one request for each call: retries are the engine's. */
async function modelAt({ provider, name, baseUrl: baseURL, apiKey }: Endpoint): Promise<LanguageModelV3> {
  if (provider === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic({ baseURL, apiKey, fetch: send })(name);
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const limitKey = WANTS_COMPLETION_TOKENS.test(name) ? 'max_completion_tokens' : 'max_tokens';
  return createOpenAICompatible({
    name: provider,
    baseURL,
    apiKey,
    fetch: send,
    supportsStructuredOutputs: true,
    transformRequestBody: ({ max_tokens: limit, ...body }) => ({ ...body, [limitKey]: limit as unknown }),
  })(name);
}

function unpriced(message: string): NodeError {
  return new NodeError('MODEL_UNPRICED', `A budget_usd applies to this run, and cannot be kept: ${message}`);
}

export async function ask(question: Question, env: Env, { signal, addCost }: EffectContext): Promise<Reply> {
  const endpoint = endpointOf(question.model, env);
  const { label } = endpoint;
  const tariff = new Tariff(endpoint, env);
  if (question.budgeted && !tariff.isKnown) {
    throw unpriced(`${label} has no known price. Set one, as in ${priceExample(endpoint)}.`);
  }

  const model = await modelAt(endpoint);
  const deadline = AbortSignal.timeout(question.timeoutMs);
  const abortSignal = AbortSignal.any([signal, deadline]);
  let result;
  try {
    result = await model.doGenerate({ ...callOptionsOf(question), abortSignal });
  } catch (error) {
    if (mayBeBilled(error)) addCost({ provider: label, usd: null });
    if (!deadline.aborted) throw modelFailure(endpoint, error);
    const message = `${label} did not answer within ${formatDuration(question.timeoutMs)} (timeout_seconds).`;
    throw new NodeError('MODEL_TIMEOUT', message, { transient: true });
  }

  const usage = tariff.usageOf(result.response?.body);
  addCost({ provider: label, ...usage });
  if (question.budgeted && usage.usd === null) throw unpriced(`${label} answered without token counts.`);
  return { model: label, ...replyOf(result), usage };
}
